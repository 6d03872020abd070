#include "presets/shapes/readings.hpp"

#include <algorithm>

#include "assess/figures.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"

namespace xferbench {

Cell cell_of(const Reading& reading, const NumberFormat& format) {
  if (reading.value) return number_cell(*reading.value, format);
  Cell cell = reading.failed ? failed_cell(format.width) : missing_cell(format.width);
  cell.text.append(format.suffix.size(), ' ');
  return cell;
}

void Tally::add(const Reading& reading, Place place) {
  failed_ = failed_ || reading.failed;
  if (!reading.value) return;
  const double value = *reading.value;
  ++count_;
  sum_ += value;
  if (!lowest_ || value < lowest_->value) lowest_ = Extreme{value, place};
  if (!highest_ || value > highest_->value) highest_ = Extreme{value, place};
}

Reading Tally::mean() const { return summary(sum_ / static_cast<double>(std::max<size_t>(count_, 1))); }

Reading Tally::at_slowest_pace() const {
  return summary(lowest_ ? lowest_->value * static_cast<double>(count_) : 0);
}

Reading Tally::best() const { return highest_ ? Reading{highest_->value} : Reading{.failed = failed_}; }

Reading Tally::summary(double value) const {
  return failed_ || count_ == 0 ? Reading{.failed = failed_} : Reading{value};
}

Reading Readings::at(Place place) const {
  const auto found = by_place.find(place);
  return found == by_place.end() ? Reading{} : found->second;
}

Tally Readings::where(const std::function<bool(Place)>& counts) const {
  Tally tally;
  for (const auto& [place, reading] : by_place) {
    if (counts(place)) tally.add(reading, place);
  }
  return tally;
}

Tally Readings::all() const {
  return where([](Place) { return true; });
}

Tally Readings::column(size_t column) const {
  return where([column](Place place) { return place.column == column; });
}

double own_gbps(const JudgedTest& result, size_t entry) { return result.verdicts.at(entry).figure.value(); }

double return_gbps(const JudgedTest& result, size_t entry) { return own_gbps(result, entry + 1); }

double both_ways_gbps(const JudgedTest& result, size_t entry) {
  return own_gbps(result, entry) + return_gbps(result, entry);
}

double round_trip_us(const JudgedTest& result, size_t entry) {
  return result.verdicts.at(entry).figure.value();
}

double host_timed_gbps(const JudgedTest& result, size_t /*entry*/) {
  return gbps(total_bytes(result.test), mean(result.wall_samples_ms));
}

double combined_gbps(const JudgedTest& result, size_t /*entry*/) {
  return gbps(total_bytes(result.test), slowest_transfer_ms(result));
}

Metric probe_metric(size_t figure, double scale) {
  return [=](const JudgedTest& result, size_t entry) {
    return result.verdicts.at(entry).probe_figures.at(figure).value / scale;
  };
}

double slowest_transfer_ms(const JudgedTest& result) {
  double slowest_ms = 0;
  for (const auto& [entry, transfer] : entries_of<Transfer>(result.test)) {
    slowest_ms = std::max(slowest_ms, mean(result.entries.at(entry).samples_ms));
  }
  return slowest_ms;
}

Tally executor_rates(const JudgedTest& result) {
  Tally rates;
  for (const std::optional<double>& rate : result.executor_gbps) rates.add({rate});
  return rates;
}

std::vector<double> iteration_rates(std::uint64_t bytes, std::span<const double> samples_ms) {
  std::vector<double> rates;
  for (const double ms : samples_ms) rates.push_back(gbps(bytes, ms));
  return rates;
}

Reading reading_of(Results results, size_t test, const Metric& metric, size_t entry) {
  if (test >= results.size() || results[test].skipped()) return {};
  if (!results[test].passed()) return {.failed = true};
  return {metric(results[test], entry)};
}

Readings CellMap::read(Results results, const Metric& metric) const {
  Readings readings;
  for (const auto& [place, link] : links_) {
    readings.by_place.emplace(place, reading_of(results, link.test, metric, link.entry));
  }
  return readings;
}

}  // namespace xferbench

#include "assess/probe_figures.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "model/probe_patterns.hpp"

namespace xferbench {

namespace {

std::vector<double> probe_values(const Probe& probe, const EntryResult& measured) {
  const double ms = mean(measured.samples_ms);
  if (const auto* collective = std::get_if<Collective>(&probe)) {
    const double algbw = gbps(collective->bytes, ms);
    return {algbw, ms * 1e3, algbw * bus_factor(collective->kind, collective->executors.size())};
  }
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) {
    const double rate = gbps(adds->bytes, ms) * adds->rounds * static_cast<double>(adds->executors.size());
    return {rate * 1e9 / element_bytes(adds->type), rate};
  }
  if (const auto* chase = std::get_if<PointerChase>(&probe))
    return {ms * 1e6 / static_cast<double>(chase->loads)};
  if (const auto* launches = std::get_if<EmptyLaunches>(&probe))
    return {us_per_launch(*launches, ms),
            us_per_launch(*launches, mean(readings_of(measured, kHostMsReading)))};
  if (std::holds_alternative<Pinning>(probe)) {
    const double unpin_ms = mean(readings_of(measured, kUnpinMsReading));
    return {ms - unpin_ms, unpin_ms, ms};
  }
  return {ms * 1e3, mean(readings_of(measured, kSkewTicks)),
          mean(readings_of(measured, kTimestampCostTicks))};
}

}  // namespace

std::vector<std::string_view> probe_figure_names(const Probe& probe) {
  if (std::holds_alternative<Collective>(probe)) return {"algbw_gbps", "time_us", "busbw_gbps"};
  if (std::holds_alternative<AtomicAdds>(probe)) return {"ops_per_s", "gbps"};
  if (std::holds_alternative<PointerChase>(probe)) return {"load_ns"};
  if (std::holds_alternative<EmptyLaunches>(probe)) return {"launch_by_events_us", "launch_by_host_us"};
  if (std::holds_alternative<Pinning>(probe)) return {"pin_ms", "unpin_ms", "total_ms"};
  return {"skew_us", "skew_ticks", "timestamp_ticks"};
}

std::vector<ProbeFigure> probe_figures(const Probe& probe, const EntryResult& measured) {
  const std::vector<std::string_view> names = probe_figure_names(probe);
  std::vector<ProbeFigure> figures;
  for (const double value : probe_values(probe, measured))
    figures.push_back({names.at(figures.size()), value});
  return figures;
}

std::vector<std::pair<std::string_view, std::int64_t>> probe_parameters(const Probe& probe) {
  if (const auto* collective = std::get_if<Collective>(&probe))
    return {{"bytes", collective->bytes}, {"calls", collective->calls}};
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) return {{"rounds", adds->rounds}};
  if (const auto* chase = std::get_if<PointerChase>(&probe)) return {{"loads", chase->loads}};
  if (const auto* launches = std::get_if<EmptyLaunches>(&probe)) {
    return {{"batch", launches->batch}, {"blocks", launches->blocks}, {"block_size", launches->block_size}};
  }
  if (std::holds_alternative<Pinning>(probe)) return {};
  const auto& skew = std::get<ClockSkew>(probe);
  return {{"blocks", skew.blocks}, {"timestamps", skew.timestamps}};
}

std::vector<double> readings_of(const EntryResult& measured, size_t place) {
  std::vector<double> values(measured.readings.size());
  std::ranges::transform(measured.readings, values.begin(),
                         [&](const auto& readings) { return readings.at(place); });
  return values;
}

double us_per_launch(const EmptyLaunches& launches, double batch_ms) {
  return batch_ms * 1e3 / std::max(launches.batch, 1);
}

}  // namespace xferbench

#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "presets/preset.hpp"
#include "render/document.hpp"

// Turns results into the figures of a table. A failed test gives no figure, and fails every total that it
// would be part of.

namespace xferbench {

// A figure, a failure, or nothing where nothing was measured.
struct Reading {
  std::optional<double> value;
  bool failed = false;
};

// The number, FAIL or N/A, all of one width.
Cell cell_of(const Reading& reading, const NumberFormat& format);

// A cell of a table. In a pairing, the row is the source and the column the destination.
struct Place {
  size_t row = 0;
  size_t column = 0;

  auto operator<=>(const Place&) const = default;
};

// The sum, mean and extremes of some readings.
class Tally {
 public:
  struct Extreme {
    double value = 0;
    Place place;  // the first with that value
  };

  void add(const Reading& reading, Place place = {});

  // Each is a failure if any reading was.
  [[nodiscard]] Reading sum() const { return summary(sum_); }
  [[nodiscard]] Reading mean() const;
  [[nodiscard]] Reading least() const { return summary(lowest_ ? lowest_->value : 0); }
  [[nodiscard]] Reading most() const { return summary(highest_ ? highest_->value : 0); }
  [[nodiscard]] Reading at_slowest_pace() const;  // the least, times the count

  // These look only at the readings that have a figure.
  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] const std::optional<Extreme>& lowest() const { return lowest_; }
  [[nodiscard]] const std::optional<Extreme>& highest() const { return highest_; }
  [[nodiscard]] Reading best() const;  // the highest; a failure only if there is no figure at all

 private:
  [[nodiscard]] Reading summary(double value) const;

  size_t count_ = 0;
  double sum_ = 0;
  bool failed_ = false;
  std::optional<Extreme> lowest_;
  std::optional<Extreme> highest_;
};

struct Readings {
  std::map<Place, Reading> by_place;

  [[nodiscard]] Reading at(Place place) const;
  [[nodiscard]] Tally where(const std::function<bool(Place)>& counts) const;
  [[nodiscard]] Tally all() const;
  [[nodiscard]] Tally column(size_t column) const;
};

// A figure of a test that passed, for the entry of that number.
using Metric = std::function<double(const JudgedTest& result, size_t entry)>;

double own_gbps(const JudgedTest& result, size_t entry);
double return_gbps(const JudgedTest& result, size_t entry);     // of the transfer after it
double both_ways_gbps(const JudgedTest& result, size_t entry);  // of those two
double round_trip_us(const JudgedTest& result, size_t entry);
double host_timed_gbps(const JudgedTest& result, size_t entry);  // all bytes over the host's time
double combined_gbps(const JudgedTest& result, size_t entry);    // all bytes over the slowest transfer's time
Metric probe_metric(size_t figure, double scale = 1);  // that one of probe_figures, divided by `scale`
double slowest_transfer_ms(const JudgedTest& result);
Tally executor_rates(const JudgedTest& result);
std::vector<double> iteration_rates(std::uint64_t bytes, std::span<const double> samples_ms);

// Empty if that test has not run, or was skipped.
Reading reading_of(Results results, size_t test, const Metric& metric, size_t entry = 0);

// Remembers which test, and which entry of it, measures each place of a table.
class CellMap {
 public:
  struct Link {
    size_t test = 0;
    size_t entry = 0;
  };

  void link(Place place, size_t test, size_t entry) { links_[place] = {test, entry}; }
  [[nodiscard]] bool empty() const { return links_.empty(); }
  [[nodiscard]] const std::map<Place, Link>& links() const { return links_; }
  [[nodiscard]] Readings read(Results results, const Metric& metric = own_gbps) const;

 private:
  std::map<Place, Link> links_;
};

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "model/test_result.hpp"

namespace xferbench {

struct ProbeFigure {
  std::string_view name;  // its key in JSON, which ends in the unit
  double value = 0;
};

// The places of a collective's figures.
enum CollectiveFigure : std::uint8_t { kAlgbwFigure, kTimeFigure, kBusbwFigure };

// From the mean of the samples. CSV shows the first, and `compare` holds the last against another run's.
std::vector<ProbeFigure> probe_figures(const Probe& probe, const EntryResult& measured);
std::vector<std::string_view> probe_figure_names(const Probe& probe);

// What sets the probe apart, beyond its executors, memory and size.
std::vector<std::pair<std::string_view, std::int64_t>> probe_parameters(const Probe& probe);

std::vector<double> readings_of(const EntryResult& measured, size_t place);

double us_per_launch(const EmptyLaunches& launches, double batch_ms);

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "model/test_result.hpp"

// Arithmetic on the measurements of a test that passed.

namespace xferbench {

double spread_of(std::span<const double> samples);  // standard deviation over mean

// Without the slowest tenth of the iterations. A busy host delays one now and then, whereas a link that is
// shared or faulty slows most of them.
double steady_gbps(std::uint64_t bytes, std::span<const double> samples_ms);

inline double lap_us(double ms, int laps) { return ms * 1000 / laps; }

std::uint64_t executor_bytes(const TestResult& result, const ExecutorResult& executor);
std::uint64_t total_bytes(const TestSpec& test);

// All bytes over the host's time. Empty unless the test is transfers alone, since that time
// includes whatever else ran.
std::optional<double> aggregate_gbps(const TestResult& result);

}  // namespace xferbench

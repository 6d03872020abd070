#include "assess/figures.hpp"

#include <algorithm>
#include <vector>

#include "base/statistics.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

std::uint64_t transferred_bytes(const Entry& entry) {
  const auto* transfer = std::get_if<Transfer>(&entry);
  return transfer != nullptr ? transfer->bytes : 0;
}

}  // namespace

double spread_of(std::span<const double> samples) {
  const double centre = mean(samples);
  return centre > 0 ? standard_deviation(samples) / centre : 0;
}

double steady_gbps(std::uint64_t bytes, std::span<const double> samples_ms) {
  std::vector<double> sorted(samples_ms.begin(), samples_ms.end());
  std::ranges::sort(sorted);
  return gbps(bytes, mean(std::span(sorted).first(sorted.size() - (sorted.size() + 5) / 10)));
}

std::uint64_t executor_bytes(const TestResult& result, const ExecutorResult& executor) {
  std::uint64_t bytes = 0;
  for (const size_t number : executor.entries) bytes += transferred_bytes(result.test.entries.at(number));
  return bytes;
}

std::uint64_t total_bytes(const TestSpec& test) {
  std::uint64_t bytes = 0;
  for (const Entry& entry : test.entries) bytes += transferred_bytes(entry);
  return bytes;
}

std::optional<double> aggregate_gbps(const TestResult& result) {
  if (result.wall_samples_ms.empty() || count_of<Transfer>(result.test) != result.test.entries.size())
    return std::nullopt;
  return gbps(total_bytes(result.test), mean(result.wall_samples_ms));
}

}  // namespace xferbench

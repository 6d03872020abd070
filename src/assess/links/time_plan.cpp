#include "assess/links/time_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "assess/expected.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

// Round figures, which only have to tell a tight limit from an ample one.
constexpr double kContextS = 0.2;  // to start a GPU
constexpr double kPinningGbps = 2;
constexpr double kHostCheckGbps = 20;
constexpr double kIterationOverheadS = 0.0005;
constexpr double kGuessedGbps = 10;
constexpr double kSoftwareRdmaGbps = 0.25;

// Starting and stopping a transfer take 10 to 20 microseconds, which must stay small beside this.
constexpr double kLeastTransferS = 0.001;

double seconds_for(double bytes, double rate_gbps) { return bytes / rate_gbps / 1e9; }

// The first class to reach each kind of part, and its other direction.
bool first_reaches_a_part(LinkClass type) {
  using enum LinkClass;
  return type == MemoryCopy || type == HostToGpu || type == GpuToHost || type == GpuToGpu || type == Nic;
}

double total_s(std::span<const TestWork> tests, size_t gpus) {
  double seconds = kContextS * static_cast<double>(gpus);
  double pinned_bytes = 0;
  for (const TestWork& test : tests) {
    seconds += test.seconds();
    pinned_bytes = std::max(pinned_bytes, static_cast<double>(test.bytes) * test.host_buffers);
  }
  return seconds + seconds_for(pinned_bytes, kPinningGbps);
}

}  // namespace

double TestWork::iteration_s() const { return seconds_for(static_cast<double>(bytes), slowest_gbps); }

double TestWork::seconds() const {
  const double check_s = seconds_for(static_cast<double>(bytes) * host_buffers, kHostCheckGbps);
  return iterations * (iteration_s() + check_s + kIterationOverheadS);
}

TestWork work_of(LinkClass type, const TestSpec& test, const RunSettings& run, const Cluster& cluster) {
  const int iterations = run.warmups + std::max(run.iterations, 1);
  TestWork work{.type = type, .slowest_gbps = std::numeric_limits<double>::max(), .iterations = iterations};
  const std::vector<ExpectedRate> expected = expectations_of(test, cluster);
  std::map<int, int> host_buffers;  // by rank
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
    const Route& route = transfer.route;
    const std::optional<double> peak = expected[number].alone_gbps;
    const bool is_software = route.executor.kind == ExecutorKind::Nic &&
                             cluster.at(route.executor.rank).nics.at(route.executor.index).place.path.empty();
    work.bytes = std::max(work.bytes, transfer.bytes);
    work.slowest_gbps =
        std::min(work.slowest_gbps,
                 is_software ? kSoftwareRdmaGbps : expected[number].peak_gbps.value_or(kGuessedGbps));
    // A test of memory has to outgrow the caches, and without a peak nobody knows what size fills a link.
    const bool may_shrink = peak && !is_gpu_memory_link(type) && type != LinkClass::HostMemory;
    const std::uint64_t least = may_shrink
                                    ? std::bit_ceil(static_cast<std::uint64_t>(*peak * 1e9 * kLeastTransferS))
                                    : transfer.bytes;
    work.least_bytes = std::max(work.least_bytes, std::min(least, transfer.bytes));
    for (const std::vector<Memory>* memories : {&route.sources, &route.destinations}) {
      for (const Memory& memory : *memories) {
        if (!is_gpu_memory(memory.kind))
          work.host_buffers = std::max(work.host_buffers, ++host_buffers[memory.rank]);
      }
    }
  }
  return work;
}

size_t most_gpus(const Cluster& cluster) {
  size_t most = 0;
  for (const Machine& machine : cluster)
    most = std::max<size_t>(most, std::ranges::count(machine.gpus, false, &Gpu::busy));
  return most;
}

Economy choose_economy(std::span<const TestWork> tests, size_t gpus, double seconds) {
  if (total_s(tests, gpus) <= seconds / 2) return Economy::None;
  std::vector<TestWork> hurried(tests.begin(), tests.end());
  for (TestWork& test : hurried)
    test.iterations = std::min(test.iterations, kHurriedWarmups + kHurriedIterations);
  return total_s(hurried, gpus) <= seconds / 2 ? Economy::FewerIterations : Economy::SmallerSizes;
}

std::map<LinkClass, std::uint64_t> smaller_sizes(std::span<const TestWork> tests) {
  std::map<LinkClass, std::uint64_t> sizes;
  for (const TestWork& test : tests) sizes[test.type] = std::max(sizes[test.type], test.least_bytes);
  return sizes;
}

std::vector<size_t> most_telling_first(std::span<const LinkClass> tests) {
  std::map<LinkClass, size_t> seen;
  std::vector<std::tuple<bool, bool, size_t, size_t>> ranks;
  ranks.reserve(tests.size());
  for (const LinkClass type : tests) {
    const size_t earlier = seen[type]++;
    ranks.emplace_back(earlier > 0, !first_reaches_a_part(type), earlier, ranks.size());
  }
  std::vector<size_t> order(tests.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t test) { return ranks[test]; });
  return order;
}

double wait_limit_s(const TestWork& test, double time_limit_s) {
  return std::ceil(10 * std::max(time_limit_s / 12, 1 + 10 * test.iteration_s())) / 10;
}

double closing_s(double time_limit_s, size_t gpus, size_t ranks) {
  const double usual_s = 0.05 + std::min(time_limit_s / 50, 2.0) + 0.1 * static_cast<double>(gpus) +
                         0.001 * static_cast<double>(ranks);
  return std::min(usual_s, time_limit_s / 3);  // a short run starts few GPUs
}

void TestTimes::note(const TestWork& test, double seconds) {
  last_s_[test.type] = seconds;
  spent_s_ += seconds;
}

// The first test of a class also allocates, and one that stalled says nothing of the next. Trying a test that
// then does not fit loses less than leaving out one that would have, so the prediction is capped.
double TestTimes::predict_s(const TestWork& test) const {
  constexpr double kMostOverModel = 4;
  const auto last = last_s_.find(test.type);
  return last == last_s_.end() ? test.seconds() : std::min(last->second, kMostOverModel * test.seconds());
}

}  // namespace xferbench

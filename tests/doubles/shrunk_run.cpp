#include "tests/doubles/shrunk_run.hpp"

#include <algorithm>
#include <cstdint>
#include <variant>
#include <vector>

#include "base/units.hpp"
#include "settings/setting_names.hpp"
#include "tests/doubles/runnable_here.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kShrunkBytes = 16 * kKiB;
constexpr std::uint64_t kShrunkLoads = 256;
constexpr std::uint64_t kShrunkPieces = 4;
constexpr int kShrunkLaps = 8;
constexpr int kShrunkIterations = 2;

Settings shrunk_settings(Settings settings) {
  RunSettings& run = settings.run;
  if (run.iterations < 0 || run.iterations > kShrunkIterations) run.iterations = kShrunkIterations;
  run.warmups = std::min(run.warmups, run.inject == Fault::None ? 0 : 1);  // a fault may wait for one
  run.subiterations = std::min(run.subiterations, 2);
  settings.dma.use_hsa = false;
  return settings;
}

// All transfers shrink by one factor, so that they share links as they would have.
double shrink_factor(const TestSpec& test) {
  std::uint64_t largest = kShrunkBytes;
  for (const auto& [number, transfer] : entries_of<Transfer>(test))
    largest = std::max(largest, transfer.bytes);
  return static_cast<double>(largest) / kShrunkBytes;
}

TestSpec shrunk_test(TestSpec test) {
  const double factor = shrink_factor(test);
  for (Entry& entry : test.entries) {
    if (auto* transfer = std::get_if<Transfer>(&entry)) {
      const auto words = static_cast<std::uint64_t>(static_cast<double>(transfer->bytes) / factor / 4);
      const std::uint64_t pieces =
          transfer->piece_bytes == 0 ? 1 : std::min(transfer->bytes / transfer->piece_bytes, kShrunkPieces);
      transfer->bytes = 4 * std::max<std::uint64_t>(words / pieces, 1) * pieces;
      if (transfer->piece_bytes != 0) transfer->piece_bytes = transfer->bytes / pieces;
    } else if (auto* pingpong = std::get_if<PingPong>(&entry)) {
      pingpong->laps = std::min(pingpong->laps, kShrunkLaps);
    } else if (auto* adds = std::get_if<AtomicAdds>(&std::get<Probe>(entry))) {
      adds->bytes = std::min(adds->bytes, kShrunkBytes);
    } else if (auto* collective = std::get_if<Collective>(&std::get<Probe>(entry))) {
      const std::uint64_t least = 16 * collective->executors.size();
      collective->bytes =
          std::min(collective->bytes, std::max(kShrunkBytes / least, std::uint64_t{1}) * least);
      collective->calls = std::min(collective->calls, 2);
    } else if (auto* chase = std::get_if<PointerChase>(&std::get<Probe>(entry))) {
      chase->bytes = std::min(chase->bytes, kShrunkBytes);
      chase->loads = std::min(chase->loads, kShrunkLoads);
    } else if (auto* pinning = std::get_if<Pinning>(&std::get<Probe>(entry))) {
      pinning->bytes = std::min(pinning->bytes, kShrunkBytes);
    }
  }
  return test;
}

// The quantity that an entry's time is proportional to.
double amount_of_work(const Entry& entry) {
  if (const auto* transfer = std::get_if<Transfer>(&entry)) return static_cast<double>(transfer->bytes);
  if (const auto* pingpong = std::get_if<PingPong>(&entry)) return pingpong->laps;
  const auto& probe = std::get<Probe>(entry);
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) return static_cast<double>(adds->bytes);
  if (const auto* collective = std::get_if<Collective>(&probe)) return static_cast<double>(collective->bytes);
  if (const auto* chase = std::get_if<PointerChase>(&probe)) return static_cast<double>(chase->loads);
  return 1;
}

void stretch(std::vector<double>& samples, double factor) {
  for (double& sample : samples) sample *= factor;
}

void stretch_times(TestResult& result, const TestSpec& asked) {
  for (size_t i = 0; i < result.entries.size(); ++i) {
    stretch(result.entries[i].samples_ms,
            amount_of_work(asked.entries[i]) / amount_of_work(result.test.entries[i]));
  }
  const double factor = shrink_factor(asked);
  for (ExecutorResult& executor : result.executors) stretch(executor.samples_ms, factor);
  stretch(result.wall_samples_ms, factor);
}

}  // namespace

Machine runnable_when_shrunk(const Machine& invented) {
  constexpr int kFineClockKhz = 1'000'000'000;
  Machine machine = runnable_here(invented);
  machine.free_host_bytes = invented.free_host_bytes;
  for (size_t i = 0; i < machine.nodes.size(); ++i) {
    machine.nodes[i].free_bytes = invented.nodes[i].free_bytes;
    machine.nodes[i].cache_bytes = kShrunkBytes / 4;
  }
  for (size_t i = 0; i < machine.gpus.size(); ++i) {
    machine.gpus[i].free_bytes = invented.gpus[i].free_bytes;
    machine.gpus[i].cache_bytes = kShrunkBytes / 4;
    machine.gpus[i].clock_khz = kFineClockKhz;
  }
  return machine;
}

TestResult run_shrunk(const TestSpec& test, const Settings& settings,
                      const std::function<TestResult(const TestSpec&, const Settings&)>& run) {
  TestResult result = run(shrunk_test(test), shrunk_settings(settings));
  stretch_times(result, test);
  TestSpec asked = test;
  for (const auto& [number, transfer] : entries_of<Transfer>(asked))
    transfer.sub_executors = entry_at<Transfer>(result.test, number).sub_executors;
  result.test = asked;
  result.settings = changed_settings(settings);
  return result;
}

}  // namespace xferbench

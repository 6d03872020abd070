#include "gpu/nvidia_pcie_tuning.hpp"

#include <algorithm>
#include <vector>

#include "base/units.hpp"

namespace xferbench {
namespace {

// Three times the bytes in flight that fill PCIe 5 x16, which leaves room for a far socket or a faster link.
constexpr std::uint64_t kPcieWindowBytes = 384 * kKiB;
// A writer follows a reader that gives this share of the link's peak. It is the floor of a sound link that
// is busy both ways, so following cannot get the writer rated low.
constexpr double kSlowestLeaderShare = 0.5;

bool crosses_pcie(std::span<const OperandPlace> operands, const GpuInfo& gpu) {
  return std::ranges::any_of(operands, [&](OperandPlace place) {
    // Only a host that is reached over NVLink has native atomics.
    return place == OperandPlace::PciePeer || (place == OperandPlace::PinnedHost && !gpu.host_native_atomics);
  });
}

// Whether all tasks have the same value in that field.
bool agree_in(const LaunchTasks& launch, auto field) {
  return std::ranges::all_of(launch.tasks,
                             [&](const TransferTask& task) { return task.*field == launch.tasks[0].*field; });
}

// A relay reads over PCIe and writes back over it. The link runs one way only while its first bytes in
// flight arrive and while its last leave, so they must be few. The relays must be alike, since one that
// ended long before the others would leave its part of the window unused.
bool are_like_relays(const LaunchTasks& launch, const GpuInfo& gpu) {
  const auto is_relay = [&](const TaskPlaces& places) {
    return crosses_pcie(places.sources, gpu) && crosses_pcie(places.destinations, gpu);
  };
  return std::ranges::all_of(launch.places, is_relay) && agree_in(launch, &TransferTask::words) &&
         agree_in(launch, &TransferTask::sub_executors);
}

struct OppositeCopies {
  std::uint32_t reader;
  std::uint32_t writer;
};

// The launch as pairs of a copy from the host and one to it, all of one size. Empty if it is anything else.
std::vector<OppositeCopies> opposite_copies(const LaunchTasks& launch, const GpuInfo& gpu) {
  std::vector<std::uint32_t> readers;
  std::vector<std::uint32_t> writers;
  const std::vector host{OperandPlace::PinnedHost};
  const auto stays_on_gpu = [](const std::vector<OperandPlace>& operands) {
    return operands.empty() || operands == std::vector{OperandPlace::OwnMemory};
  };
  for (std::uint32_t task = 0; task < launch.tasks.size(); ++task) {
    const TaskPlaces& places = launch.places[task];
    if (places.sources == host && stays_on_gpu(places.destinations)) readers.push_back(task);
    if (places.destinations == host && stays_on_gpu(places.sources)) writers.push_back(task);
  }
  const bool pair_up = readers.size() == writers.size() && 2 * readers.size() == launch.tasks.size();
  if (!pair_up || !crosses_pcie(host, gpu) || !agree_in(launch, &TransferTask::words)) return {};
  std::vector<OppositeCopies> pairs;
  pairs.reserve(readers.size());
  for (size_t i = 0; i < readers.size(); ++i) pairs.push_back({readers[i], writers[i]});
  return pairs;
}

// The link carries most when both directions advance together, since it then never runs one way only.
void make_writers_follow(const LaunchTasks& launch, const KernelShape& shape, const GpuInfo& gpu) {
  if (launch.host_link_gbps == 0 || total_sub_executors(launch.tasks) > shape.resident_blocks) return;
  const std::vector<OppositeCopies> pairs = opposite_copies(launch, gpu);
  for (const OppositeCopies& pair : pairs) {
    const double slowest_gbps =
        kSlowestLeaderShare * launch.host_link_gbps / static_cast<double>(pairs.size());
    const double tile_ms = static_cast<double>(tile_bytes(shape)) / slowest_gbps / 1e6;
    launch.tasks[pair.writer].leader = {pair.reader, static_cast<float>(tile_ms * gpu.clock_khz)};
  }
}

void make_writers_read_back(const LaunchTasks& launch, const KernelShape& shape, const GpuInfo& gpu) {
  const auto reads = [&](size_t task) { return crosses_pcie(launch.places[task].sources, gpu); };
  const auto writes = [&](size_t task) { return crosses_pcie(launch.places[task].destinations, gpu); };
  std::uint64_t reading_blocks = 0;
  std::uint64_t writing_blocks = 0;
  for (size_t i = 0; i < launch.tasks.size(); ++i) {
    reading_blocks += reads(i) ? launch.tasks[i].sub_executors : 0;
    writing_blocks += writes(i) ? launch.tasks[i].sub_executors : 0;
  }
  // Readers with more blocks get their share of the link without help.
  if (reading_blocks == 0 || reading_blocks > writing_blocks) return;
  for (size_t i = 0; i < launch.tasks.size(); ++i) {
    TransferTask& task = launch.tasks[i];
    task.reads_back = writes(i) && !reads(i) && task.sub_executors * tile_bytes(shape) >= kPcieWindowBytes;
  }
}

}  // namespace

std::optional<std::uint64_t> pcie_window(const LaunchTasks& launch, const GpuInfo& gpu) {
  if (are_like_relays(launch, gpu)) return kPcieWindowBytes;
  if (launch.bulk || opposite_copies(launch, gpu).empty() || !agree_in(launch, &TransferTask::sub_executors))
    return std::nullopt;
  // A tile may be rounded down by a quarter, and each task needs a whole window.
  return launch.tasks.size() * kPcieWindowBytes * 4 / 3;
}

void limit_pcie_writers(const LaunchTasks& launch, const KernelShape& shape, const GpuInfo& gpu) {
  make_writers_read_back(launch, shape, gpu);
  make_writers_follow(launch, shape, gpu);
}

}  // namespace xferbench

#include "gpu/tuning.hpp"

#include <algorithm>
#include <random>
#include <tuple>

#include "base/units.hpp"

namespace xferbench {

const VendorTuning& tuning_of(GpuVendor vendor) {
  return vendor == GpuVendor::Nvidia ? kNvidiaTuning : kAmdTuning;
}

std::uint64_t total_sub_executors(std::span<const TransferTask> tasks) {
  std::uint64_t sub_executors = 0;
  for (const TransferTask& task : tasks) sub_executors += task.sub_executors;
  return sub_executors;
}

bool only_copies(std::span<const TransferTask> tasks) {
  return std::ranges::all_of(
      tasks, [](const TransferTask& task) { return task.source_count <= 1 && task.destination_count <= 1; });
}

bool one_way(std::span<const TransferTask> tasks) {
  return std::ranges::all_of(
      tasks, [](const TransferTask& task) { return task.source_count == 0 || task.destination_count == 0; });
}

bool fills_gpu(std::span<const TransferTask> tasks, const GpuInfo& gpu) {
  return 3 * total_sub_executors(tasks) >= 2 * static_cast<std::uint64_t>(gpu.compute_units);
}

std::uint64_t tile_bytes(const KernelShape& shape) {
  return std::uint64_t{4} * shape.word_size * shape.unroll * shape.block_size;
}

KernelShape untuned_shape(std::span<const TransferTask> tasks, const Settings& settings,
                          std::uint32_t default_unroll) {
  const GfxSettings& gfx = settings.gfx;
  return {.block_size = static_cast<std::uint32_t>(gfx.block_size.value_or(256)),
          .unroll = static_cast<std::uint32_t>(gfx.unroll.value_or(default_unroll)),
          .word_size = static_cast<std::uint32_t>(gfx.word_size.value_or(4)),
          .wave_order = static_cast<std::uint32_t>(gfx.wave_order.value_or(0)),
          .block_words = settings.data.block_bytes.value_or(kDefaultBlockBytes) / 4,
          .distribution = gfx.single_team.value_or(false) ? Distribution::Team : Distribution::Slices,
          .streaming_loads = (gfx.temporal.value_or(0) & 1) != 0,
          .streaming_stores = (gfx.temporal.value_or(0) & 2) != 0,
          .by_wave = gfx.sub_executor_type != 0,
          .copy_only = only_copies(tasks) && gfx.kernel.value_or(0) != 0};
}

KernelShape bulk_shape(std::span<const TransferTask> tasks, const Settings& settings, const GpuInfo& gpu,
                       std::uint64_t most_ring_bytes) {
  constexpr std::uint64_t kRingHeaderBytes = 256;
  const std::uint64_t ring = std::min((fills_gpu(tasks, gpu) ? 64 : 192) * kKiB, most_ring_bytes);
  const std::uint64_t staging = settings.bulk.staging_bytes.value_or(ring + kRingHeaderBytes);
  return {.block_size = static_cast<std::uint32_t>(settings.bulk.block_size.value_or(64)),
          .block_words = settings.data.block_bytes.value_or(kDefaultBlockBytes) / 4,
          .distribution = settings.data.block_bytes ? Distribution::Slices : Distribution::Tiles,
          .copy_only = true,
          .staging_bytes = static_cast<std::uint32_t>(
              staging == 0 ? gpu.shared_bytes_per_block : std::min(staging, gpu.shared_bytes_per_block))};
}

std::vector<SubExecutor> sub_executor_order(std::span<const TransferTask> tasks, int block_order,
                                            std::uint64_t seed) {
  std::vector<SubExecutor> sub_executors;
  for (std::uint32_t task = 0; task < tasks.size(); ++task) {
    for (std::uint32_t member = 0; member < tasks[task].sub_executors; ++member)
      sub_executors.push_back({task, member});
  }
  if (block_order == 1) {
    std::sort(sub_executors.begin(), sub_executors.end(), [](const SubExecutor& a, const SubExecutor& b) {
      return std::tie(a.member, a.task) < std::tie(b.member, b.task);
    });
  } else if (block_order == 2) {
    std::shuffle(sub_executors.begin(), sub_executors.end(), std::mt19937_64(seed));
  }
  return sub_executors;
}

}  // namespace xferbench

#include "gpu/nvidia_memory_tuning.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kAccessBytes = 16;

std::uint64_t traffic_of(const TransferTask& task) {
  return 4 * task.words * (task.source_count + task.destination_count);
}

// Reads that trickle in among many writes make the memory turn round for each. Bursts need the prefetching
// that came with the bulk copy engine, and data that would not have stayed in the cache anyway.
bool needs_bursts(std::span<const TransferTask> tasks, const GpuInfo& gpu) {
  std::uint64_t traffic = 0;
  for (const TransferTask& task : tasks) traffic += traffic_of(task);
  return gpu.bulk_copy && traffic >= 4 * gpu.cache_bytes &&
         std::ranges::all_of(tasks, [](const TransferTask& task) {
           return task.source_count > 0 && 2 * task.destination_count >= 3 * task.source_count;
         });
}

// The best sum of the tiles on one compute unit. Each destination adds to the stores in flight, and too
// many of those spread over too many pages.
std::uint64_t tile_bytes_per_unit(const TransferTask& task, bool bursts) {
  if (task.source_count == 0 || task.destination_count == 0) return 128 * kKiB;
  if (bursts) return (task.destination_count > 4 ? 8 : 16) * kKiB;
  return (std::min(task.source_count, task.destination_count) >= 4 ? 16 : 32) * kKiB;
}

// With more blocks than run at once, the blocks take turns, and each spends some microseconds on starting
// and ending. The shorter their turns, the more must run side by side and the larger their tiles must be.
void shape_many_blocks(const LaunchTasks& launch, const TransferTask& task, const GpuInfo& gpu,
                       std::uint64_t bytes_per_unit, KernelShape& shape) {
  const std::uint64_t blocks = total_sub_executors(launch.tasks);
  const std::uint64_t units = gpu.compute_units;
  const std::uint64_t block_traffic = traffic_of(task) / task.sub_executors;
  const std::uint64_t block_accesses = 4 * task.words / task.sub_executors / kAccessBytes;
  // Several tasks are meant to run at the same time, so more of their blocks are kept on a unit.
  std::uint64_t per_unit = launch.tasks.size() > 1 && blocks > 2 * units ? 4 : 2;
  const auto turns_are_short = [&] {
    return blocks > per_unit * units && per_unit * block_traffic < 480 * kKiB;
  };
  while (per_unit < 8 && (turns_are_short() || block_accesses < kTileThreadsPerUnit / per_unit))
    per_unit *= 2;

  const std::uint64_t running = std::min(blocks, per_unit * units);
  std::uint64_t tile = bytes_per_unit * units / running;
  const std::uint64_t turn_traffic = per_unit * block_traffic;
  if (blocks > running && turn_traffic < 800 * kKiB) {
    tile *= 2;
  } else if (blocks > running && turn_traffic < 1600 * kKiB && per_unit == 2) {
    tile += tile / 2;
  }

  shape.block_size = kTileThreadsPerUnit / per_unit;
  const std::uint64_t wanted = (tile / kAccessBytes + shape.block_size - 1) / shape.block_size;
  const std::uint64_t unroll = std::min(wanted, block_accesses / shape.block_size);
  shape.unroll = unroll >= 8 && shape.copy_only ? 8 : std::clamp<std::uint64_t>(unroll, 1, 4);
}

// A sum has several sources in flight when its unroll is short, so it gets as many threads as possible.
void shape_few_blocks(const LaunchTasks& launch, const GpuInfo& gpu, std::uint64_t bytes_per_unit,
                      KernelShape& shape) {
  const std::uint64_t running = std::min<std::uint64_t>(total_sub_executors(launch.tasks), gpu.compute_units);
  const std::uint64_t wanted = std::bit_floor(bytes_per_unit * gpu.compute_units / running * 3 / 2);
  const std::uint64_t accesses = std::min(wanted, tile_bytes(shape)) / kAccessBytes;
  shape.block_size = std::min<std::uint64_t>(accesses, kTileThreadsPerUnit);
  shape.unroll = accesses / shape.block_size;
}

// The stores are marked to leave the cache first, so that a burst stays there until it is read.
void add_bursts(const LaunchTasks& launch, const GpuInfo& gpu, KernelShape& shape) {
  constexpr std::uint32_t kMostFetchers = 64;
  shape.streaming_loads = shape.streaming_stores = true;
  const std::uint32_t resident = gpu.compute_units * (kTileThreadsPerUnit / shape.block_size);
  for (TransferTask& task : launch.tasks) {
    const std::uint64_t bytes =
        (task.destination_count > 4 * task.source_count ? 4 : 2) * kMiB / launch.tasks.size();
    const std::uint32_t tiles = std::bit_floor(bytes / task.source_count / tile_bytes(shape) * 3 / 2);
    if (tiles == 0) continue;
    const std::uint32_t fetchers = std::min(tiles, kMostFetchers);
    task.bursts = {tiles, fetchers, std::min(task.sub_executors, resident) + fetchers};
  }
}

}  // namespace

void tune_for_memory(const LaunchTasks& launch, const GpuInfo& gpu, KernelShape& shape) {
  const TransferTask& busiest = *std::ranges::max_element(launch.tasks, {}, traffic_of);
  const bool bursts = needs_bursts(launch.tasks, gpu);
  const std::uint64_t bytes_per_unit = tile_bytes_per_unit(busiest, bursts);
  const bool has_many_operands = !only_copies(launch.tasks) && !one_way(launch.tasks);
  // Halving every block for the sake of a few more would leave most units half empty. Those few wait their
  // turn.
  const int most_whole_blocks =
      has_many_operands && launch.tasks.size() == 1 ? gpu.compute_units * 3 / 2 : gpu.compute_units;
  if (std::cmp_greater(total_sub_executors(launch.tasks), most_whole_blocks)) {
    shape_many_blocks(launch, busiest, gpu, bytes_per_unit, shape);
  } else if (has_many_operands) {
    shape_few_blocks(launch, gpu, bytes_per_unit, shape);
  }
  if (bursts) add_bursts(launch, gpu, shape);
}

}  // namespace xferbench

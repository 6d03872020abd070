// On NVIDIA GPUs a launch is tuned by the bytes that it keeps in flight.

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/units.hpp"
#include "gpu/nvidia_memory_tuning.hpp"
#include "gpu/nvidia_pcie_tuning.hpp"
#include "gpu/tuning.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kLeastTileBytes = 4 * kKiB;

// One sub-executor's share of `bytes`, to the nearest power of two, and at least one tile.
std::uint64_t bytes_per_sub_executor(std::uint64_t bytes, std::span<const TransferTask> tasks) {
  return std::max(std::bit_floor(bytes / total_sub_executors(tasks) * 3 / 2), kLeastTileBytes);
}

// Memory is fastest with about 32 KiB in flight for each compute unit. More spreads the accesses over
// too many pages, except where they all go one way; but a unit by itself needs 64 KiB.
std::uint64_t tuned_tile_bytes(std::span<const TransferTask> tasks, const GpuInfo& gpu,
                               std::optional<std::uint64_t> window) {
  std::uint64_t largest_share = 0;
  for (const TransferTask& task : tasks) {
    largest_share = std::max(largest_share, 4 * task.words / task.sub_executors);
  }
  const std::uint64_t in_flight = window.value_or((one_way(tasks) ? 64 : 32) * kKiB * gpu.compute_units);
  const std::uint64_t wanted = bytes_per_sub_executor(in_flight, tasks);
  return std::clamp(std::min(wanted, std::bit_floor(largest_share)), kLeastTileBytes, 64 * kKiB);
}

// With a `window`, about that many bytes are in flight over all blocks.
KernelShape vector_shape(std::span<const TransferTask> tasks, const Settings& settings, const GpuInfo& gpu,
                         std::optional<std::uint64_t> window) {
  const GfxSettings& gfx = settings.gfx;
  KernelShape shape = untuned_shape(tasks, settings, 4);
  if (!gfx.kernel) shape.copy_only = only_copies(tasks);
  if (shape.by_wave) return shape;
  if (!gfx.single_team && !gfx.wave_order && !settings.data.block_bytes)
    shape.distribution = Distribution::Tiles;
  if (!gfx.temporal && one_way(tasks) && settings.run.cache == CacheMode::Cold) shape.streaming_loads = true;
  const std::uint64_t accesses = tuned_tile_bytes(tasks, gpu, window) / 16;
  // One-way traffic goes through its rounds twice as fast, so few threads take many accesses each.
  const std::uint64_t threads = gfx.block_size.value_or(one_way(tasks) ? 256 : 512);
  const std::uint64_t longest = threads <= 256 ? 16 : gfx.block_size ? 8 : 4;
  shape.unroll =
      gfx.unroll.value_or(std::clamp<std::uint64_t>(std::bit_floor(accesses / threads), 1, longest));
  shape.block_size =
      gfx.block_size.value_or(std::clamp<std::uint64_t>(std::bit_floor(accesses / shape.unroll), 256, 1024));
  return shape;
}

// Whether all operands are in the GPU's own memory, and no setting shapes the kernel or its blocks' places.
bool is_local_and_left_to_tuning(const LaunchTasks& launch, const KernelShape& shape,
                                 const GfxSettings& gfx) {
  const auto is_own = [](OperandPlace place) { return place == OperandPlace::OwnMemory; };
  return shape.distribution == Distribution::Tiles && !gfx.block_size && !gfx.temporal && !gfx.unroll &&
         !gfx.word_size && gfx.single_stream && gfx.cu_mask.empty() &&
         std::ranges::all_of(launch.places, [&](const TaskPlaces& places) {
           return std::ranges::all_of(places.sources, is_own) &&
                  std::ranges::all_of(places.destinations, is_own);
         });
}

// The bulk copy engine gets a few percent more out of each compute unit than loads and stores do. Its rings
// are too large for many more blocks than units.
bool prefers_bulk_engine(const LaunchTasks& launch, const GfxSettings& gfx, const GpuInfo& gpu) {
  const bool plain_copies = std::ranges::all_of(launch.tasks, [](const TransferTask& task) {
    return task.source_count == 1 && task.destination_count == 1;
  });
  return gpu.bulk_copy && !gfx.kernel && plain_copies &&
         std::cmp_less_equal(total_sub_executors(launch.tasks), gpu.compute_units * 9 / 8);
}

// Under a mask, blocks take their turns in another way.
KernelShape with_resident_blocks(KernelShape shape, const Settings& settings, const GpuInfo& gpu) {
  if (!settings.gfx.cu_mask.empty()) return shape;
  std::uint64_t per_unit = kTileThreadsPerUnit / shape.block_size;
  if (shape.staging_bytes != 0) {
    per_unit = std::min(per_unit, gpu.shared_bytes_per_block / shape.staging_bytes);
  } else if (!fits_tile_kernel(shape)) {
    return shape;
  }
  shape.resident_blocks = per_unit * gpu.compute_units;
  return shape;
}

KernelShape shape_nvidia_launch(const LaunchTasks& launch, const Settings& settings, const GpuInfo& gpu) {
  // With a mask or narrow words, fewer bytes are in flight than the counts and the tile say.
  const bool tunes_pcie = settings.gfx.cu_mask.empty() && settings.gfx.word_size.value_or(4) == 4;
  const std::optional<std::uint64_t> window = tunes_pcie ? pcie_window(launch, gpu) : std::nullopt;
  if (launch.bulk) {
    const std::uint64_t most_ring_bytes =
        window ? bytes_per_sub_executor(*window, launch.tasks) : ~std::uint64_t{0};
    return with_resident_blocks(bulk_shape(launch.tasks, settings, gpu, most_ring_bytes), settings, gpu);
  }
  KernelShape shape = vector_shape(launch.tasks, settings, gpu, window);
  if (is_local_and_left_to_tuning(launch, shape, settings.gfx)) {
    if (prefers_bulk_engine(launch, settings.gfx, gpu)) return bulk_shape(launch.tasks, {}, gpu);
    if (fills_gpu(launch.tasks, gpu)) tune_for_memory(launch, gpu, shape);
  }
  shape = with_resident_blocks(shape, settings, gpu);
  if (tunes_pcie && shape.copy_only && shape.distribution == Distribution::Tiles)
    limit_pcie_writers(launch, shape, gpu);
  return shape;
}

}  // namespace

// CUDA takes about 6 us to go from the gate kernel to a copy over a link. The lead-in has the size
// from which CUDA gives a copy from the host to a copy engine.
const VendorTuning kNvidiaTuning{.shape_launch = shape_nvidia_launch, .dma_lead_in_bytes = 64 * kKiB};

}  // namespace xferbench

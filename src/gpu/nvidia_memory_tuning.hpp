#pragma once

#include <cstdint>

#include "gpu/tuning.hpp"

// NVIDIA's tuning of a launch that stays in the GPU's own memory and has the blocks to saturate it.

namespace xferbench {

// A compute unit has the registers for this many threads of the tile kernel.
inline constexpr std::uint32_t kTileThreadsPerUnit = 1024;

// Revises the block size and the unroll of a shape that draws tiles. Where the tasks write much more than
// they read, it also sets their `bursts` and the streaming hints that those need.
void tune_for_memory(const LaunchTasks& launch, const GpuInfo& gpu, KernelShape& shape);

}  // namespace xferbench

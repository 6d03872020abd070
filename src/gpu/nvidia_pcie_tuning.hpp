#pragma once

#include <cstdint>
#include <optional>

#include "gpu/tuning.hpp"

// NVIDIA's tuning of a launch that uses PCIe in both directions.

namespace xferbench {

// The bytes that all blocks together should keep in flight, if the link decides that.
std::optional<std::uint64_t> pcie_window(const LaunchTasks& launch, const GpuInfo& gpu);

// Nothing limits a block's stores in flight, so on PCIe they crowd out the requests of a task that reads.
// This sets `reads_back` and `leader` for the writers where that is so, and where it cannot make them slow.
void limit_pcie_writers(const LaunchTasks& launch, const KernelShape& shape, const GpuInfo& gpu);

}  // namespace xferbench

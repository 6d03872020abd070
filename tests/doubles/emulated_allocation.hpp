#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "gpu/gpu_runtime.hpp"
#include "tests/doubles/emulated_driver.hpp"

namespace xferbench {

// Any kind but H. The memory holds garbage.
std::unique_ptr<GpuAllocation> allocate_emulated(const std::shared_ptr<EmulatedDriver>& driver, int gpu,
                                                 MemoryKind kind, std::uint64_t bytes, Sharing sharing);

std::unique_ptr<GpuAllocation> register_emulated(const std::shared_ptr<EmulatedDriver>& driver,
                                                 std::span<std::byte> pages);

std::unique_ptr<GpuAllocation> import_emulated(const std::shared_ptr<EmulatedDriver>& driver, int gpu,
                                               const std::string& handle);

}  // namespace xferbench

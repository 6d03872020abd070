#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "gpu/gpu_runtime.hpp"

namespace xferbench {

// GpuRuntime::register_host, with `gpu` selected.
std::unique_ptr<GpuAllocation> register_pages(int gpu, std::span<std::byte> pages);

}  // namespace xferbench

#pragma once

#include "gpu/cuda/nvml_calls.hpp"
#include "gpu/gpu_usage.hpp"

namespace xferbench {

// `device` is a GPU or a MIG instance, and `holds` says whether this process has a context on it.
// The driver lists no process from outside the caller's container. With `weigh_memory`, such processes are
// known by the memory that the listed ones do not account for.
GpuUsage nvml_usage(NvmlLookup lookup, void* device, bool holds, bool weigh_memory);

}  // namespace xferbench

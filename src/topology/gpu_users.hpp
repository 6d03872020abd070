#pragma once

#include <functional>

#include "gpu/gpu_usage.hpp"
#include "ranks/communicator.hpp"
#include "topology/machine.hpp"

namespace xferbench {

using UsageOf = std::function<GpuUsage(int gpu)>;  // of this rank's GPUs

// Sets Gpu::busy on each GPU that a process outside this run is using, alike on all ranks. A GPU stays busy.
// Every rank calls it, between tests. Returns whether it found any new one.
bool mark_busy_gpus(Cluster& cluster, const UsageOf& usage_of, Communicator& communicator);

}  // namespace xferbench

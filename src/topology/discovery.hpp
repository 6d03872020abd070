#pragma once

#include <vector>

#include "gpu/gpu_backends.hpp"
#include "gpu/gpu_runtime.hpp"
#include "ranks/communicator.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// The machine that this process runs on. `runtime` is null without a GPU. Reads settings.system,
// settings.nic and settings.storage.
Machine discover_machine(GpuRuntime* runtime, std::vector<BackendStatus> backends, const Settings& settings);

// Every rank's machine, by rank, in one collective.
Cluster gather_cluster(const Machine& own, Communicator& communicator);

}  // namespace xferbench

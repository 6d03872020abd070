#pragma once

#include <vector>

#include "model/test_spec.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// A read of storage into the memory of a GPU, and into the usable host memory nearest its drive.
Route gpu_storage_read(const Memory& storage, int gpu);
Route host_storage_read(const Memory& storage, const Cluster& cluster);

// The write that goes the other way.
inline Route write_for(const Route& read) { return {read.destinations, read.executor, read.sources}; }

// Reads and writes of these entries of one rank, by the host and by enough GPUs that each takes part.
std::vector<Route> routes_to_try(const std::vector<Memory>& entries, const Cluster& cluster);

}  // namespace xferbench

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/location.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// The GPUs that take part in a collective, rank by rank. The library takes each GPU once, so ranks that see
// the same GPUs divide them among themselves. `most_of_each_rank` limits what a rank takes.
std::vector<Executor> collective_members(const Cluster& cluster, std::optional<int> most_of_each_rank = {});

// Why the library cannot run on these members, if it cannot: "NCCL was not found on rank 3: ...".
std::optional<std::string> why_no_library(std::span<const Executor> members, const Cluster& cluster);

// Warnings of ranks whose library or variables differ from the first member's, which often makes it hang.
std::vector<std::string> unequal_libraries(std::span<const Executor> members, const Cluster& cluster);

}  // namespace xferbench

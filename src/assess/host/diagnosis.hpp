#pragma once

#include <optional>
#include <vector>

#include "assess/finding.hpp"
#include "topology/host_state.hpp"

namespace xferbench {

// What slows this machine's transfers, and what was checked and is in order. `state` is that machine's.
std::vector<Finding> diagnose(const Machine& machine, const HostState& state);

// Only the findings about the PCIe path from each GPU and NIC to the root.
std::vector<Finding> diagnose_pcie(const Machine& machine, const HostState& state);

// "no GPU was found", with the reason that each back end gave.
std::string why_no_gpu(const Machine& machine);

// Whether the host has lost a GPU, which no measurement of the others would show. `chosen` is how many
// the user named in a *_VISIBLE_DEVICES variable. If all of those were found, a missing GPU is only advice.
std::vector<Finding> gpu_census(const Machine& machine, const HostState& state, std::optional<size_t> chosen);

}  // namespace xferbench

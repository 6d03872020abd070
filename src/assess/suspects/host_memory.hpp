#pragma once

#include <optional>

#include "assess/suspects/fault_map.hpp"
#include "assess/suspects/surveyed_nics.hpp"

// The host memory that a link uses, and what can stand in for it.

namespace xferbench {

// The next NUMA node whose memory a test may use.
std::optional<int> other_node(const Machine& machine, int node);

// Whether the host memory of this NIC's link in the survey is proven faulty.
bool has_faulty_memory(const SurveyedNic& port, const FaultMap& faults, const PartFinder& parts);

}  // namespace xferbench

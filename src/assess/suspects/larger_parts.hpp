#pragma once

#include <map>
#include <vector>

#include "assess/suspects/fault_map.hpp"

namespace xferbench {

struct PartMember {
  PartUse use;
  Direction direction = Direction::Both;  // as seen from the larger part
};

// The whole GPUs, fabric ports, fabrics, NUMA nodes, hosts and rails that may be at fault, each with the
// accused uses that such a fault explains.
std::map<Part, std::vector<PartMember>> faulty_larger_parts(const FaultMap& faults, const PartFinder& parts);

// Whether a part that passes is nearly as slow as a faulty one, which gives `faulty_share` of what is usual.
bool trails_alike(const UseRecord& record, double faulty_share);

}  // namespace xferbench

#pragma once

#include <span>

#include "assess/suspects/uplink_groups.hpp"

namespace xferbench {

// Of a group and its other sides, this keeps those that agree best with the links across their edges.
void keep_likeliest_sides(UplinkGroup& group, std::span<const LinkHealth> links, const FaultMap& faults,
                          const PartFinder& parts);

}  // namespace xferbench

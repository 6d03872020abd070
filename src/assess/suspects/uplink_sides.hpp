#pragma once

#include <span>

#include "assess/suspects/uplink_groups.hpp"

namespace xferbench {

// Of a group and its other sides, this keeps those that agree best with the links across their edges.
void keep_likeliest_sides(UplinkGroup& group, std::span<const LinkHealth> links, const FaultMap& faults,
                          const PartFinder& parts);

// A rail that lacks some hosts may show only a piece of a group, or only its other side. A group whose links
// all cross the edge of a group with as many links or more becomes part of that one.
void join_groups_of_one_edge(std::vector<UplinkGroup>& groups, std::span<const LinkHealth> links);

}  // namespace xferbench

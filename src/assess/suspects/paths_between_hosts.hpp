#pragma once

#include <map>
#include <span>
#include <vector>

#include "assess/suspects/uplink_groups.hpp"

namespace xferbench {

// By rail, the places in `links` of those whose figure speaks of the network and not of a NIC. It is empty
// unless one of them hints at a fault there, or `has_slow_distant_link`.
std::map<int, std::vector<size_t>> paths_between_hosts(std::span<const LinkHealth> links,
                                                       const FaultMap& faults, const PartFinder& parts,
                                                       bool has_slow_distant_link);

// A group of all hosts for each rail on which every path between neighbours fails, although the NICs have
// passed with others of their own host.
std::vector<UplinkGroup> rails_that_fail_everywhere(std::span<const LinkHealth> links, const FaultMap& faults,
                                                    const PartFinder& parts);

}  // namespace xferbench

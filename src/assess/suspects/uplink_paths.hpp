#pragma once

#include <span>
#include <vector>

#include "assess/suspects/uplink_groups.hpp"

namespace xferbench {

// The links of the symptoms that need no other cause than this group's slow uplink. Each of their failing
// links crosses it, and gave about as much as the distant flows across it did together.
std::vector<size_t> links_held_back_by(const UplinkGroup& group, std::span<const LinkHealth> links,
                                       const FaultMap& faults);

}  // namespace xferbench

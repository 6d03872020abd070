#pragma once

#include <functional>
#include <span>
#include <vector>

#include "assess/suspects/uplink_groups.hpp"

namespace xferbench {

// Among more, groups are tried only where runs of failing links suggest them.
inline constexpr int kMostHostsToTryAllGroups = 32;

// The groups of consecutive hosts that explain the links of one rail for which `fails` holds. `of_rail` are
// places in `links`. If nearly all flows over the greatest distance fail and no one group explains
// that, all hosts of the rail are one group.
std::vector<UplinkGroup> groups_on_rail(std::span<const LinkHealth> links, const std::vector<size_t>& of_rail,
                                        const std::function<bool(const LinkHealth&)>& fails);

}  // namespace xferbench

#pragma once

#include <vector>

#include "assess/links/link_judge.hpp"

namespace xferbench {

inline constexpr size_t kLeastHostsForDistantLinks = 8;

// Links between the sound NICs of each rail, over half of its hosts, a quarter, and so on down to two.
// Each list is one round, in which every NIC sends and receives. Few hosts get none, since one switch holds
// them.
std::vector<std::vector<SurveyLink>> distant_links(const JudgedLinks& judged, const PartFinder& parts);

}  // namespace xferbench

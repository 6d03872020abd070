#pragma once

#include <vector>

#include "assess/links/link_judge.hpp"

namespace xferbench {

// A link between two NICs fails for either of them. These links give each NIC that is neither cleared nor
// singled out another partner: its other neighbour, then one on its rail that is known to be sound, then,
// with `across_rails`, one on another rail, and last the NIC itself. Partners are spread, so that the rounds
// do not grow with the hosts.
std::vector<SurveyLink> links_to_other_nics(const JudgedLinks& judged, const PartFinder& parts,
                                            bool across_rails);

}  // namespace xferbench

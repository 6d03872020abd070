#pragma once

#include <vector>

#include "assess/links/link_judge.hpp"
#include "assess/suspects/fewest_parts.hpp"

namespace xferbench {

// Other faults may spoil every test that would clear a NIC's host memory, or the uplink that its host depends
// on. Such a part could be the cause as well, so it becomes an alternative to the NIC or to its host.
void add_hidden_causes(std::vector<Culprit>& culprits, const JudgedLinks& judged, const PartFinder& parts);

}  // namespace xferbench

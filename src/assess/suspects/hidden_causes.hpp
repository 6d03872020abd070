#pragma once

#include <vector>

#include "assess/links/link_judge.hpp"
#include "assess/suspects/fewest_parts.hpp"

namespace xferbench {

// Whether a figure is clearly above that of a faulty path, which is 0 if that path is broken.
inline bool is_better_than_fault(double gbps, double faulty_gbps) { return gbps > faulty_gbps * 1.15; }

// Other faults may spoil every test that would clear a NIC's host memory, or the uplink that its host depends
// on. Such a part could be the cause as well, so it becomes an alternative to the NIC, its host or its rail.
void add_hidden_causes(std::vector<Culprit>& culprits, const JudgedLinks& judged, const PartFinder& parts);

}  // namespace xferbench

#pragma once

#include <vector>

#include "assess/links/link_judge.hpp"

// Different groups of hosts may explain the same slow flows. These tests show at whose edge the narrow place
// is.

namespace xferbench {

// One round, in which as many flows as possible cross the edge of one such group. Empty if no group is in
// doubt, or if no further round is to be tried.
std::vector<SurveyLink> links_across_edges(const JudgedLinks& judged, const PartFinder& parts);

}  // namespace xferbench

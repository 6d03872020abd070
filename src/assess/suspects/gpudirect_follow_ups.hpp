#pragma once

#include <vector>

#include "assess/links/link_judge.hpp"

namespace xferbench {

// Tests the ways between NICs and GPU memory that other faults still hide when no other partner is left to
// try. The NIC sends to itself, which leaves out its port and its partner. If its GPU is faulty, another GPU
// stands in. If their PCIe switch may be faulty, it copies within that GPU, which leaves out the switch's
// uplink. Each kind also runs on a sound NIC, to give it a sibling.
std::vector<SurveyLink> links_around_gpudirect(const JudgedLinks& judged, const PartFinder& parts);

}  // namespace xferbench

#pragma once

#include <vector>

#include "assess/links/link.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// From each NIC that is judged to the next rank that has a working one on its rail. Class Nic also lists the
// NICs that are faulty or not judged. On one rank, each NIC sends to itself.
std::vector<SurveyLink> nic_links(LinkClass type, const Cluster& cluster);

}  // namespace xferbench

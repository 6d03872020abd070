#pragma once

#include "assess/links/link.hpp"
#include "presets/health/links.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// From each NIC that is judged to the next rank that has a working one on its rail. Class Nic also lists the
// NICs that are faulty or not judged. On one rank, each NIC sends to itself.
void for_each_nic_link(LinkClass type, const Cluster& cluster, const LinkVisit& visit);

}  // namespace xferbench

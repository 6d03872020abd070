#pragma once

#include <functional>
#include <vector>

#include "assess/links/link.hpp"
#include "topology/machine.hpp"

// Every link of a cluster, and the transfers that fill it.

namespace xferbench {

using LinkVisit = std::function<void(SurveyLink&&)>;

// For SurveyLink::occupies: the link by which all that lies below a device's root port reaches the CPU.
HostResource root_link_of(const Machine& machine, const PciPlace& place);

// One link at a time, with those that cannot run. Their `parts` are left empty, for those who need them.
void for_each_link(LinkClass type, const Cluster& cluster, const LinkVisit& visit);
void add_parts(SurveyLink& link, const Cluster& cluster);

// The same links at once, with their parts.
std::vector<SurveyLink> links_of(LinkClass type, const Cluster& cluster);

}  // namespace xferbench

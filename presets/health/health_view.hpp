#pragma once

#include "assess/links/health_conclusion.hpp"
#include "presets/health/all_reduce_check.hpp"
#include "render/document.hpp"

namespace xferbench {

// A line for each class of link, in TransferBench's shape, with the links that need attention below it.
Document health_view(const HealthConclusion& conclusion, const AllReduceCheck& all_reduce,
                     const Cluster& cluster, bool verbose);

}  // namespace xferbench

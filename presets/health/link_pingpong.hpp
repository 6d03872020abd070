#pragma once

#include <optional>

#include "assess/links/link.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// A round trip between the two ends of a link of the survey, if one can run.
std::optional<PingPong> pingpong_over(const SurveyLink& link, const Cluster& cluster);

}  // namespace xferbench

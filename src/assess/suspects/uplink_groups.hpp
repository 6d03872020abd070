#pragma once

#include <optional>
#include <span>
#include <vector>

#include "assess/links/health_limits.hpp"
#include "assess/suspects/fault_map.hpp"

// Ranks that are neighbours mostly share a switch. Links between distant ranks cross its uplinks.

namespace xferbench {

// Consecutive hosts whose paths to all others fail, while their NICs are sound.
struct UplinkGroup {
  std::vector<int> ranks;
  std::vector<int> rails;
  Direction direction = Direction::Both;
  std::vector<size_t> links;                   // those that fail because of it
  std::vector<std::vector<int>> other_groups;  // the ranks of those that explain the same links
  bool holds_all_hosts = false;  // the paths among them fail, and no smaller group explains that
};

// Judges the Distant links, each against those of its distance. A sound fabric under full load has slow flows
// here and there, so a slow link fails only as part of a group. A broken one outside all groups is a symptom.
// Where most flows over a distance are slow, they fail only by a limit, by other rails, or by a flow that ran
// alone.
std::vector<UplinkGroup> judge_distant_links(std::span<LinkHealth> links, FaultMap& faults,
                                             const std::optional<HealthLimits>& limits,
                                             const PartFinder& parts);

}  // namespace xferbench

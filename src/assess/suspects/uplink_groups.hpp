#pragma once

#include <optional>
#include <span>
#include <vector>

#include "assess/links/health_limits.hpp"
#include "assess/suspects/fault_map.hpp"

// Ranks that are neighbours mostly share a switch. Links between distant ranks cross its uplinks.

namespace xferbench {

// The consecutive hosts on one side of an uplink, and the direction in which it fails as seen from them.
struct UplinkSide {
  std::vector<int> ranks;
  Direction direction = Direction::Both;

  [[nodiscard]] bool holds(int rank) const { return rank >= ranks.front() && rank <= ranks.back(); }
};

// Hosts whose paths to all others fail, while their NICs are sound.
struct UplinkGroup : UplinkSide {
  std::vector<int> rails;
  std::vector<size_t> links;            // those that fail because of it
  std::vector<UplinkSide> other_sides;  // that explain the same links
  bool holds_all_hosts = false;         // the paths among them fail, and no smaller group explains that
  bool may_be_design = false;  // a fabric that is built with this one narrow place would look the same

  void take_failures_of(const UplinkGroup& other);  // its hosts stay as they are
};

// Judges the Distant links, each against those of its distance. A sound fabric under full load has slow flows
// here and there, so a slow link fails only as part of a group. A broken one outside all groups is a symptom.
// Where most flows over a distance are slow, they fail if one narrow place explains them, or else by a limit
// or by other rails.
std::vector<UplinkGroup> judge_distant_links(std::span<LinkHealth> links, FaultMap& faults,
                                             const std::optional<HealthLimits>& limits,
                                             const PartFinder& parts);

}  // namespace xferbench

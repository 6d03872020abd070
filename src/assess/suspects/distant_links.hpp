#pragma once

#include <map>
#include <string>
#include <vector>

#include "assess/links/link_judge.hpp"

namespace xferbench {

// With fewer, every host is the neighbour of every other.
inline constexpr size_t kLeastHostsForDistantLinks = 4;

// A NIC, with the links of the survey whose ends it sends from and receives into.
struct RailEnd {
  int rank = 0;
  const SurveyLink* sending = nullptr;
  const SurveyLink* receiving = nullptr;
  std::string kind;
};

// The NICs that are sound both ways, by rail and in the order of their ranks.
std::map<int, std::vector<RailEnd>> sound_rail_ends(const JudgedLinks& judged, const PartFinder& parts);

// A link that runs together with all others of its round.
SurveyLink flow_between(const RailEnd& from, const RailEnd& to, LinkRole role, int round,
                        const Cluster& cluster);

// Links between the sound NICs of each rail, over half of its hosts, one host fewer, a quarter, and so on
// down to two. Each list is one round, in which every NIC sends and receives.
std::vector<std::vector<SurveyLink>> distant_links(const JudgedLinks& judged, const PartFinder& parts);

}  // namespace xferbench

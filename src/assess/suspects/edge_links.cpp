#include "assess/suspects/edge_links.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "assess/suspects/distant_links.hpp"
#include "assess/suspects/surveyed_nics.hpp"

namespace xferbench {
namespace {

// Places in a rail's order of sound NICs. After the last comes the first.
struct PlaceRun {
  int first = 0;
  int size = 0;

  auto operator<=>(const PlaceRun&) const = default;
};

class EdgePlanner {
 public:
  EdgePlanner(const JudgedLinks& judged, const PartFinder& parts)
      : judged_(judged), parts_(parts), by_rail_(sound_rail_ends(judged, parts)) {
    for (const LinkHealth& health : judged.links) {
      if (health.link->role != LinkRole::AcrossEdge) continue;
      tried_.insert(flow_of(*health.link));
      round_ = std::max(round_, health.link->round + 1);
    }
  }

  std::vector<SurveyLink> plan() && {
    if (std::cmp_greater_equal(round_, std::bit_width(parts_.cluster().size()))) return {};
    std::set<int> taken_rails;
    std::vector<SurveyLink> links;
    for (const UplinkGroup& group : judged_.groups) {
      for (const int rail : group.rails) {
        if (group.other_sides.empty() || taken_rails.contains(rail) ||
            by_rail_[rail].size() < kLeastHostsForDistantLinks)
          continue;
        std::vector<SurveyLink> flows = next_flows(group, rail);
        if (!flows.empty()) taken_rails.insert(rail);
        std::ranges::move(flows, std::back_inserter(links));
      }
    }
    return links;
  }

 private:
  using Flow = std::pair<int, std::vector<int>>;  // the rail, and the ranks at the ends

  static Flow flow_of(const SurveyLink& link) { return {*link.rail, ranks_of(link)}; }

  // Both sides of one uplink give the same run.
  static PlaceRun smaller_side_of(const UplinkSide& side, const std::vector<RailEnd>& ends) {
    const auto count = static_cast<int>(ends.size());
    const auto first = static_cast<int>(
        std::ranges::lower_bound(ends, side.ranks.front(), {}, &RailEnd::rank) - ends.begin());
    const auto end = static_cast<int>(std::ranges::upper_bound(ends, side.ranks.back(), {}, &RailEnd::rank) -
                                      ends.begin());
    return std::min(PlaceRun{first % count, end - first}, PlaceRun{end % count, count - (end - first)},
                    [](PlaceRun one, PlaceRun other) {
                      return std::pair(one.size, one.first) < std::pair(other.size, other.first);
                    });
  }

  [[nodiscard]] std::vector<SurveyLink> next_flows(const UplinkGroup& group, int rail) const {
    const std::vector<RailEnd>& ends = by_rail_.at(rail);
    std::set<PlaceRun> runs = {smaller_side_of(group, ends)};
    for (const UplinkSide& side : group.other_sides) runs.insert(smaller_side_of(side, ends));
    const auto is_new = [&](const SurveyLink& link) { return !tried_.contains(flow_of(link)); };
    if (runs.size() == 1) {
      std::vector<SurveyLink> flows = flows_that_place_outermost_host(*runs.begin(), group, rail);
      return std::ranges::any_of(flows, is_new) ? flows : std::vector<SurveyLink>();
    }
    for (const PlaceRun& run : runs) {
      for (const int edge : {run.first, run.first + run.size}) {
        std::vector<SurveyLink> flows = flows_across(edge, run.size, ends);
        if (std::ranges::any_of(flows, is_new)) return flows;
      }
    }
    return {};
  }

  // The `pairs` hosts after the edge each exchange data with the host that is as far before it.
  [[nodiscard]] std::vector<SurveyLink> flows_across(int edge, int pairs,
                                                     const std::vector<RailEnd>& ends) const {
    const auto count = static_cast<int>(ends.size());
    std::vector<SurveyLink> flows;
    for (int step = 0; step < pairs; ++step) {
      const RailEnd& after = ends[(edge + step) % count];
      const RailEnd& before = ends[(edge + count - 1 - step) % count];
      flows.push_back(flow_between(after, before, LinkRole::AcrossEdge, round_, parts_.cluster()));
      flows.push_back(flow_between(before, after, LinkRole::AcrossEdge, round_, parts_.cluster()));
    }
    return flows;
  }

  // The first or last host of the cluster may be left out for a slow NIC. If it is not behind the uplink of
  // its neighbours, the hosts on the other side are not consecutive. So it joins in while that uplink is
  // full, provided that a share of the uplink would be clearly less than its NIC gives.
  [[nodiscard]] std::vector<SurveyLink> flows_that_place_outermost_host(const PlaceRun& run,
                                                                        const UplinkGroup& group,
                                                                        int rail) const {
    const std::vector<RailEnd>& ends = by_rail_.at(rail);
    const auto count = static_cast<int>(ends.size());
    const int rank = run.first == 0 ? 0 : static_cast<int>(parts_.cluster().size()) - 1;
    if (run.size == 0 || 2 * run.size >= count || (run.first != 0 && run.first + run.size != count) ||
        rank == (run.first == 0 ? ends.front() : ends.back()).rank)
      return {};
    double share_gbps = 0;
    for (const size_t link : group.links) {
      const LinkHealth& health = judged_.links[link];
      if (health.link->role == LinkRole::Distant && health.link->round == 0)
        share_gbps = std::max(share_gbps, health.best_gbps() * run.size / (run.size + 1));
    }
    const RailEnd& partner = ends[(run.first + run.size) % count];
    std::vector<SurveyLink> flows;
    for (const auto& [use, port] : surveyed_nics(judged_.links, judged_.lost_ranks, parts_)) {
      if (use.part.rank != rank || port.rail() != rail ||
          share_gbps >= kLooseSiblingShare * judged_.faults.record_of(use).gbps)
        continue;
      const RailEnd own{rank, port.with_host_memory->link, port.with_host_memory->link};
      const bool sends = use.direction == Direction::Out;
      flows.push_back(flow_between(sends ? own : partner, sends ? partner : own, LinkRole::AcrossEdge, round_,
                                   parts_.cluster()));
    }
    if (!flows.empty()) std::ranges::move(flows_across(run.first, run.size, ends), std::back_inserter(flows));
    return flows;
  }

  const JudgedLinks& judged_;
  const PartFinder& parts_;
  std::map<int, std::vector<RailEnd>> by_rail_;
  std::set<Flow> tried_;
  int round_ = 0;
};

}  // namespace

std::vector<SurveyLink> links_across_edges(const JudgedLinks& judged, const PartFinder& parts) {
  return judged.groups.empty() ? std::vector<SurveyLink>() : EdgePlanner(judged, parts).plan();
}

}  // namespace xferbench

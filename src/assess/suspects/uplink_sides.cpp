#include "assess/suspects/uplink_sides.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

namespace xferbench {
namespace {

// A flow of a slow NIC is held back by something else too if it is under this share of what that NIC gives.
constexpr double kHeldBackShareOfSlowNic = 0.9;

struct EdgeFlow {
  int rail = 0;
  int round = 0;
  int from = 0;
  int to = 0;
  bool is_slow = false;
};

// Empty unless the flow crosses the side's edge in a direction that is faulty.
std::optional<Direction> faulty_crossing(const UplinkSide& side, const EdgeFlow& flow) {
  const Direction direction = side.holds(flow.from) ? Direction::Out : Direction::In;
  const bool crosses = side.holds(flow.from) != side.holds(flow.to);
  return crosses && side.direction != reversed(direction) ? std::optional(direction) : std::nullopt;
}

// Whether every link of the group crosses the side's edge in a direction that is faulty.
bool explains(const UplinkSide& side, const UplinkGroup& group, std::span<const LinkHealth> links) {
  return std::ranges::all_of(group.links, [&](size_t link) {
    const std::vector<int> ends = ranks_of(*links[link].link);
    return faulty_crossing(side, {.from = ends.front(), .to = ends.back()}).has_value();
  });
}

class SideChooser {
 public:
  SideChooser(const UplinkGroup& group, std::span<const LinkHealth> links, const FaultMap& faults,
              const PartFinder& parts) {
    double least_gbps = 0;
    for (const size_t link : group.links) {
      if (links[link].link->role == LinkRole::Distant)
        least_gbps = std::max(least_gbps, links[link].criterion_gbps);
    }
    for (const LinkHealth& health : links) {
      const SurveyLink& link = *health.link;
      if (!link.shares_fabric() || !std::ranges::binary_search(group.rails, *link.rail)) continue;
      const std::vector<int> ends = ranks_of(link);
      EdgeFlow flow{*link.rail, link.round, ends.front(), ends.back()};
      if (link.role == LinkRole::Distant) {
        if (link.round == 0) farthest_.push_back(flow);
        continue;
      }
      const bool is_broken = health.state == LinkHealth::State::Broken;
      if (is_broken ? health.shares_failure : health.figures.empty()) continue;
      double own_least_gbps = least_gbps;
      for (const Direction direction : {Direction::Out, Direction::In}) {
        const PartUse nic = parts.nic_use_of(link, direction);
        const UseRecord record = faults.record_of(nic);
        if (record.passed || !record.measured) continue;
        own_least_gbps = std::min(own_least_gbps, record.gbps * kHeldBackShareOfSlowNic);
      }
      for (const PartUse& use : parts.uses_of(link).crossed) {
        if (const UseRecord record = faults.record_of(use); record.proven)
          own_least_gbps = std::min(own_least_gbps, record.gbps * kHeldBackShareOfSlowNic);
      }
      flow.is_slow = is_broken || health.best_gbps() < own_least_gbps;
      across_.push_back(flow);
    }
  }

  // A host that had no distant links has been held back on its way to the other side.
  void take_in_held_back_hosts(UplinkSide& side) const {
    for (const EdgeFlow& flow : across_) {
      if (!flow.is_slow || side.holds(flow.from) || side.holds(flow.to)) continue;
      for (const int rank : {flow.from, flow.to}) {
        if (std::ranges::count(farthest_, rank, &EdgeFlow::from) == 0)
          side.ranks.insert(std::ranges::lower_bound(side.ranks, rank), rank);
      }
    }
  }

  // The flows that are slow although they do not cross its edge, and those that are fast although as many
  // crossed it as over the greatest distance.
  [[nodiscard]] size_t contradictions_of(const UplinkSide& side) const {
    const Loads full = loads_on(side, farthest_);
    const Loads loads = loads_on(side, across_);
    return std::ranges::count_if(across_, [&](const EdgeFlow& flow) {
      const std::optional<Direction> direction = faulty_crossing(side, flow);
      if (!direction) return flow.is_slow;
      const auto most = full.find({flow.rail, 0, *direction});
      return !flow.is_slow && most != full.end() &&
             loads.at({flow.rail, flow.round, *direction}) >= most->second;
    });
  }

 private:
  using Loads = std::map<std::tuple<int, int, Direction>, int>;  // flows, by rail and round

  static Loads loads_on(const UplinkSide& side, const std::vector<EdgeFlow>& flows) {
    Loads loads;
    for (const EdgeFlow& flow : flows) {
      if (const auto direction = faulty_crossing(side, flow)) ++loads[{flow.rail, flow.round, *direction}];
    }
    return loads;
  }

  std::vector<EdgeFlow> farthest_;
  std::vector<EdgeFlow> across_;
};

}  // namespace

void keep_likeliest_sides(UplinkGroup& group, std::span<const LinkHealth> links, const FaultMap& faults,
                          const PartFinder& parts) {
  if (group.other_sides.empty()) return;
  const SideChooser chooser(group, links, faults, parts);
  std::vector<UplinkSide> sides = std::exchange(group.other_sides, {});
  sides.insert(sides.begin(), static_cast<const UplinkSide&>(group));
  std::map<size_t, std::vector<UplinkSide>> by_contradictions;
  for (UplinkSide& side : sides) {
    chooser.take_in_held_back_hosts(side);
    by_contradictions[chooser.contradictions_of(side)].push_back(side);
  }
  const std::vector<UplinkSide>& best = by_contradictions.begin()->second;
  static_cast<UplinkSide&>(group) = best.front();
  group.other_sides.assign(best.begin() + 1, best.end());
}

void join_groups_of_one_edge(std::vector<UplinkGroup>& groups, std::span<const LinkHealth> links) {
  for (size_t small = 0; small < groups.size();) {
    const UplinkGroup& group = groups[small];
    const auto large = std::ranges::find_if(groups, [&](const UplinkGroup& other) {
      return &other != &group && other.links.size() >= group.links.size() && explains(other, group, links);
    });
    if (large == groups.end()) {
      ++small;
      continue;
    }
    std::vector<UplinkSide> sides = group.other_sides;
    sides.push_back(static_cast<const UplinkSide&>(group));
    for (const UplinkSide& side : sides) {
      const bool is_new = side.ranks != large->ranks &&
                          std::ranges::count(large->other_sides, side.ranks, &UplinkSide::ranks) == 0;
      if (is_new && explains(side, *large, links)) large->other_sides.push_back(side);
    }
    large->take_failures_of(group);
    groups.erase(groups.begin() + static_cast<std::ptrdiff_t>(small));
  }
}

}  // namespace xferbench

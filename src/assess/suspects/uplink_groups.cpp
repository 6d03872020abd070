#include "assess/suspects/uplink_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "assess/suspects/distant_links.hpp"
#include "assess/suspects/link_evidence.hpp"
#include "assess/suspects/paths_between_hosts.hpp"
#include "assess/suspects/rail_paths.hpp"
#include "assess/suspects/uplink_paths.hpp"
#include "assess/suspects/uplink_sides.hpp"

namespace xferbench {
namespace {

using NearRates = std::map<std::string_view, double>;  // by kind: what flows give over the best distance

void hold_against(LinkHealth& health, double gbps, std::string basis) {
  if (gbps <= health.criterion_gbps) return;
  health.criterion_gbps = gbps;
  health.basis = std::move(basis);
  health.state = health.best_gbps() < gbps ? LinkHealth::State::Missed : LinkHealth::State::Passed;
}

// The others may be slow too if most of the fabric is behind the group, so the upper quartile is the measure.
// If most rails are slow, it is the lower quartile of the best rail.
double usual_gbps_of(const std::vector<LinkHealth*>& sorted) {
  std::map<int, std::vector<double>> by_rail;
  for (const LinkHealth* health : sorted) by_rail[*health->link->rail].push_back(health->best_gbps());
  double usual = sorted[sorted.size() * 3 / 4]->best_gbps();
  for (const auto& [rail, figures] : by_rail) {
    if (figures.size() >= kLeastHostsForDistantLinks) usual = std::max(usual, figures[figures.size() / 4]);
  }
  return usual;
}

bool has_distant_figure(const LinkHealth& health) {
  return health.link->role == LinkRole::Distant && !health.figures.empty() &&
         health.state != LinkHealth::State::Broken;
}

NearRates hold_against_same_distance(std::span<LinkHealth> links) {
  std::map<std::pair<int, std::string_view>, std::vector<LinkHealth*>> alike;
  for (LinkHealth& health : links) {
    if (has_distant_figure(health)) alike[{health.link->round, health.link->kind}].push_back(&health);
  }
  NearRates near;
  for (auto& [kind, siblings] : alike) {
    constexpr size_t kLeastSiblings = 4;
    if (siblings.size() < kLeastSiblings) continue;
    std::ranges::sort(siblings, {}, &LinkHealth::best_gbps);
    const double usual = usual_gbps_of(siblings);
    near[kind.second] = std::max(near[kind.second], usual);
    for (LinkHealth* health : siblings) {
      health->sibling_gbps = usual;
      hold_against(*health, usual * kLooseSiblingShare, "80% of the links over the same distance");
    }
  }
  return near;
}

double least_for_near(const LinkHealth& health, const NearRates& near) {
  const auto found = near.find(health.link->kind);
  return found != near.end() ? found->second * kLooseSiblingShare : 0;
}

// It passes only because most flows over its distance are as slow.
bool is_slow_with_siblings(const LinkHealth& health, const NearRates& near) {
  return has_distant_figure(health) && health.state == LinkHealth::State::Passed &&
         std::max(health.best_gbps(), health.sibling_gbps.value_or(0)) < least_for_near(health, near);
}

bool are_all_distant(const std::vector<size_t>& chosen, std::span<const LinkHealth> links) {
  return std::ranges::all_of(chosen,
                             [&](size_t link) { return links[link].link->role == LinkRole::Distant; });
}

// The limit says what the fabric is built for, so it also excuses a flow that is slower than the others.
void hold_against_limit(LinkHealth& health, const HealthLimits& limits) {
  const double gbps = *limits.distant_gbps * (1 - limits.tolerance);
  if (limits.floors_only && gbps > health.criterion_gbps) return;
  health.criterion_gbps = 0;
  hold_against(health, gbps,
               fmt::format("{:.0f}% of the limit for {}", (1 - limits.tolerance) * 100, limits.name));
}

// Flows over a great distance are slower than near ones in a fabric that is oversubscribed by design, and
// also where half of the hosts or more are behind faulty uplinks. They fail if the narrow places can be
// named, unless a limit says what the fabric is built for. Design never slows a flow that has the uplink to
// itself, though.
void hold_against_near_flows(std::span<LinkHealth> links, const std::vector<size_t>& of_rail,
                             const NearRates& near, bool has_limit) {
  if (std::ranges::none_of(of_rail, [&](size_t link) { return is_slow_with_siblings(links[link], near); }))
    return;
  const std::vector<UplinkGroup> groups = groups_on_rail(links, of_rail, [&](const LinkHealth& health) {
    return health.fails() || health.best_gbps() < least_for_near(health, near);
  });
  for (const UplinkGroup& group : groups) {
    // Many hosts may have two sides whose edge was not found, if no shorter distance is slow.
    const auto is_farthest = [&](size_t link) { return links[link].link->round == 0; };
    const bool has_two_sides =
        std::ssize(group.ranks) > kMostHostsToTryAllGroups && std::ranges::all_of(group.links, is_farthest);
    if ((group.holds_all_hosts && !has_two_sides) || (has_limit && are_all_distant(group.links, links)))
      continue;
    for (const size_t link : group.links) {
      if (has_distant_figure(links[link]))
        hold_against(links[link], least_for_near(links[link], near), "80% of the links between near hosts");
    }
  }
}

// Leaves the flows unjudged that are slow together with their siblings. The first says why.
void state_fabric_doubt(std::span<LinkHealth> links, const NearRates& near) {
  bool is_first = true;
  for (LinkHealth& health : links) {
    if (!is_slow_with_siblings(health, near)) continue;
    if (std::exchange(is_first, false)) {
      health.note = fmt::format(
          "flows over {} hosts give {:.2f} GB/s, and those between near hosts {:.2f}. No test can tell "
          "whether "
          "the fabric is built so, or several uplinks are slow. To judge that, give the figure that it is "
          "built for as `{}` in --limits",
          health.link->distance, health.sibling_gbps.value_or(0), near.at(health.link->kind),
          kDistantLimitKey);
    }
    health.state = LinkHealth::State::Unjudged;
    health.sibling_gbps.reset();
    health.criterion_gbps = 0;
  }
}

// The slow links of the greatest distance are measured twice, since other flows collide the next time.
bool is_confirmed(const UplinkGroup& group, std::span<LinkHealth> links) {
  const auto distance_of = [&](size_t link) { return links[link].link->distance; };
  const int greatest = distance_of(std::ranges::max(group.links, {}, distance_of));
  bool confirmed = true;
  for (const size_t link : group.links) {
    if (distance_of(link) != greatest || links[link].state != LinkHealth::State::Missed ||
        links[link].figures.size() > 1)
      continue;
    links[link].state = LinkHealth::State::Pending;
    confirmed = false;
  }
  return confirmed;
}

template <class Item>
void add_missing(std::vector<Item>& items, const std::vector<Item>& more) {
  std::vector<Item> all;
  std::ranges::set_union(items, more, std::back_inserter(all));
  items = std::move(all);
}

// One switch may serve several rails. A rail lacks the hosts whose NIC is faulty, so the groups need not be
// equal.
void add_group(std::vector<UplinkGroup>& groups, UplinkGroup group) {
  for (UplinkGroup& other : groups) {
    std::vector<int> all = other.ranks;
    add_missing(all, group.ranks);
    if (other.holds_all_hosts != group.holds_all_hosts ||
        2 * all.size() > 3 * std::min(other.ranks.size(), group.ranks.size()))
      continue;
    other.ranks = std::move(all);
    other.take_failures_of(group);
    if (other.direction != group.direction) other.direction = Direction::Both;
    return;
  }
  groups.push_back(std::move(group));
}

// A rail with too few sound NICs has no distant links. Its paths between neighbours may still leave a group.
// So may links with GPU memory, which then fare as a flow with host memory did that had the uplink to itself.
void add_paths_across_edges(std::vector<UplinkGroup>& groups, std::span<const LinkHealth> links,
                            const FaultMap& faults) {
  for (UplinkGroup& group : groups) {
    std::vector<size_t> alone = group.links;
    std::erase_if(alone, [&](size_t link) { return links[link].link->shares_fabric(); });
    for (const Symptom& symptom : faults.symptoms) {
      const LinkHealth& health = links[symptom.link];
      const std::vector<int> ends = ranks_of(*health.link);
      if (group.holds(ends.front()) == group.holds(ends.back())) continue;
      const bool is_held_back =
          health.link->type != LinkClass::Nic &&
          group.direction != (group.holds(ends.front()) ? Direction::In : Direction::Out) &&
          std::ranges::any_of(alone, [&](size_t link) { return fares_no_worse(health, links[link]); });
      if (symptom.only_this_path || is_held_back) add_missing(group.links, {symptom.link});
    }
    add_missing(group.links, links_held_back_by(group, links, faults));
  }
}

}  // namespace

void UplinkGroup::take_failures_of(const UplinkGroup& other) {
  add_missing(rails, other.rails);
  add_missing(links, other.links);
  may_be_design = may_be_design && other.may_be_design;
}

std::vector<UplinkGroup> judge_distant_links(std::span<LinkHealth> links, FaultMap& faults,
                                             const std::optional<HealthLimits>& limits,
                                             const PartFinder& parts) {
  const NearRates near = hold_against_same_distance(links);
  const bool has_limit = limits && limits->distant_gbps;
  for (LinkHealth& health : links) {
    if (has_limit && has_distant_figure(health)) hold_against_limit(health, *limits);
  }
  const auto is_distant = [](const LinkHealth& health) { return health.link->role == LinkRole::Distant; };
  const bool is_any_slow = std::ranges::any_of(links, [&](const LinkHealth& health) {
    return is_distant(health) && (health.fails() || is_slow_with_siblings(health, near));
  });
  const std::map<int, std::vector<size_t>> by_rail = paths_between_hosts(links, faults, parts, is_any_slow);
  std::vector<UplinkGroup> groups;
  for (UplinkGroup& group : rails_that_fail_everywhere(links, faults, parts))
    add_group(groups, std::move(group));
  if (by_rail.empty()) return groups;
  for (const auto& [rail, of_rail] : by_rail) {
    const auto is_whole_rail = [&, own = rail](const UplinkGroup& group) {
      return std::ranges::count(group.rails, own) > 0;
    };
    if (std::ranges::any_of(groups, is_whole_rail)) continue;
    hold_against_near_flows(links, of_rail, near, has_limit);
    for (UplinkGroup& group : groups_on_rail(links, of_rail, &LinkHealth::fails)) {
      if (!is_confirmed(group, links)) continue;
      group.rails = {rail};
      group.may_be_design = !has_limit && are_all_distant(group.links, links) &&
                            links[group.links.front()].state == LinkHealth::State::Missed;
      keep_likeliest_sides(group, links, faults, parts);
      add_group(groups, std::move(group));
    }
  }
  join_groups_of_one_edge(groups, links);
  add_paths_across_edges(groups, links, faults);
  std::set<size_t> grouped;
  for (const UplinkGroup& group : groups) grouped.insert(group.links.begin(), group.links.end());
  for (size_t i = 0; i < links.size(); ++i) {
    LinkHealth& health = links[i];
    if (!is_distant(health) || !health.fails() || grouped.contains(i)) continue;
    if (health.state == LinkHealth::State::Missed) {
      health.state = LinkHealth::State::Unjudged;
    } else {
      faults.symptom_of_link[i] = faults.symptoms.size();
      faults.symptoms.push_back(
          {parts.uses_of(*health.link).tested, i, health.corrupts ? Defect::Corrupt : Defect::Dead, true});
    }
  }
  if (!has_limit) state_fabric_doubt(links, near);
  return groups;
}

}  // namespace xferbench

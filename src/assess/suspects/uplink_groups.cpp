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
#include "assess/suspects/rail_paths.hpp"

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

// Flows over a great distance are slower than near ones in a fabric that is oversubscribed by design, and
// also where half of the hosts or more are behind a faulty uplink. But design never slows a flow that has the
// uplink to itself, so if one between neighbours fails at the same place, the others fail too. Otherwise this
// returns the hosts on one side of the narrow place, if it can be found.
std::vector<int> hold_against_near_flows(std::span<LinkHealth> links, const std::vector<size_t>& of_rail,
                                         const NearRates& near) {
  if (std::ranges::none_of(of_rail, [&](size_t link) { return is_slow_with_siblings(links[link], near); }))
    return {};
  const std::vector<UplinkGroup> groups = groups_on_rail(links, of_rail, [&](const LinkHealth& health) {
    return health.fails() || health.best_gbps() < least_for_near(health, near);
  });
  if (groups.size() != 1 || groups.front().holds_all_hosts) return {};
  const UplinkGroup& group = groups.front();
  if (std::ranges::all_of(group.links,
                          [&](size_t link) { return links[link].link->role == LinkRole::Distant; }))
    return group.ranks;
  for (const size_t link : group.links) {
    if (has_distant_figure(links[link]))
      hold_against(links[link], least_for_near(links[link], near), "80% of the links between near hosts");
  }
  return {};
}

// Leaves the flows unjudged that are slow together with their siblings. The first says why.
void state_fabric_doubt(std::span<LinkHealth> links, const NearRates& near, const std::vector<int>& side) {
  bool is_first = true;
  for (LinkHealth& health : links) {
    if (!is_slow_with_siblings(health, near)) continue;
    if (std::exchange(is_first, false)) {
      health.note = fmt::format(
          "flows {} give {:.2f} GB/s, and those between near hosts {:.2f}. No test can tell whether the "
          "fabric "
          "is built so, or an uplink that half of the hosts or more depend on is slow. To judge that, give "
          "the figure that it is built for as `{}` in --limits",
          side.empty() ? fmt::format("over {} hosts", health.link->distance)
                       : fmt::format("between R{}-R{} and the other hosts", side.front(), side.back()),
          health.sibling_gbps.value_or(0), near.at(health.link->kind), kDistantLimitKey);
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
    add_missing(other.rails, group.rails);
    add_missing(other.links, group.links);
    if (other.direction != group.direction) other.direction = Direction::Both;
    return;
  }
  groups.push_back(std::move(group));
}

// A rail with too few sound NICs has no distant links. Its paths between neighbours may still leave a group.
void add_paths_across_edges(std::vector<UplinkGroup>& groups, std::span<const LinkHealth> links,
                            const FaultMap& faults) {
  for (UplinkGroup& group : groups) {
    const auto is_inside = [&](int rank) {
      return rank >= group.ranks.front() && rank <= group.ranks.back();
    };
    for (const Symptom& symptom : faults.symptoms) {
      const std::vector<int> ends = ranks_of(*links[symptom.link].link);
      if (symptom.only_this_path && is_inside(ends.front()) != is_inside(ends.back()))
        add_missing(group.links, {symptom.link});
    }
  }
}

// A NIC that has not passed has no distant links. If it does carry data to some partner, its further tests
// that break with others show a fault between the hosts.
bool is_cut_off(const LinkHealth& health, const FaultMap& faults, const PartFinder& parts) {
  const SurveyLink& link = *health.link;
  if (link.role != LinkRole::FollowUp || link.type != LinkClass::Nic || link.stays_in_nic() ||
      health.state != LinkHealth::State::Broken || health.shares_failure)
    return false;
  const UseRecord sender = faults.record_of(parts.nic_use_of(link, Direction::Out));
  const UseRecord receiver = faults.record_of(parts.nic_use_of(link, Direction::In));
  return sender.measured && receiver.measured && sender.passed != receiver.passed;
}

}  // namespace

std::vector<UplinkGroup> judge_distant_links(std::span<LinkHealth> links, FaultMap& faults,
                                             const std::optional<HealthLimits>& limits,
                                             const PartFinder& parts) {
  const NearRates near = hold_against_same_distance(links);
  const bool has_limit = limits && limits->distant_gbps;
  for (LinkHealth& health : links) {
    if (has_limit && !limits->floors_only && has_distant_figure(health))
      hold_against(health, *limits->distant_gbps * (1 - limits->tolerance),
                   fmt::format("{:.0f}% of the limit for {}", (1 - limits->tolerance) * 100, limits->name));
  }
  const auto is_distant = [](const LinkHealth& health) { return health.link->role == LinkRole::Distant; };
  if (std::ranges::none_of(links, [&](const LinkHealth& health) {
        return is_distant(health) ? health.fails() || is_slow_with_siblings(health, near)
                                  : is_cut_off(health, faults, parts);
      }))
    return {};
  std::map<int, std::vector<size_t>> by_rail;
  for (size_t i = 0; i < links.size(); ++i) {
    if (is_distant(links[i]) && (links[i].state == LinkHealth::State::Passed || links[i].fails()))
      by_rail[*links[i].link->rail].push_back(i);
  }
  // Neighbours on either side of a group's edge have a path of their own that fails.
  for (const Symptom& symptom : faults.symptoms) {
    const SurveyLink& link = *links[symptom.link].link;
    if (symptom.only_this_path && link.rail && by_rail.contains(*link.rail))
      by_rail[*link.rail].push_back(symptom.link);
  }
  for (size_t i = 0; i < links.size(); ++i) {
    if (is_cut_off(links[i], faults, parts) && by_rail.contains(*links[i].link->rail))
      by_rail[*links[i].link->rail].push_back(i);
  }
  std::vector<UplinkGroup> groups;
  std::set<size_t> grouped;
  std::vector<int> narrow_side;
  for (const auto& [rail, of_rail] : by_rail) {
    if (std::vector<int> side = hold_against_near_flows(links, of_rail, near); !side.empty())
      narrow_side = std::move(side);
    for (UplinkGroup& group : groups_on_rail(links, of_rail, &LinkHealth::fails)) {
      if (!is_confirmed(group, links)) continue;
      group.rails = {rail};
      grouped.insert(group.links.begin(), group.links.end());
      add_group(groups, std::move(group));
    }
  }
  add_paths_across_edges(groups, links, faults);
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
  if (!has_limit) state_fabric_doubt(links, near, narrow_side);
  return groups;
}

}  // namespace xferbench

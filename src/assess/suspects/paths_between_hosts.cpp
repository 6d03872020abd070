#include "assess/suspects/paths_between_hosts.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "assess/suspects/distant_links.hpp"

namespace xferbench {
namespace {

using PathsByRail = std::map<int, std::vector<size_t>>;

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

// A judged link with host memory between two ranks, on one rail and without a load on the fabric.
bool joins_sound_nics(const LinkHealth& health, const FaultMap& faults, const PartFinder& parts) {
  const SurveyLink& link = *health.link;
  return link.type == LinkClass::Nic && link.unusable.empty() && link.flaw.empty() &&
         (link.role == LinkRole::Survey || link.role == LinkRole::FollowUp || link.role == LinkRole::Retry) &&
         ranks_of(link).size() > 1 && !health.shares_failure && (health.passes() || health.fails()) &&
         faults.record_of(parts.nic_use_of(link, Direction::Out)).passed &&
         faults.record_of(parts.nic_use_of(link, Direction::In)).passed;
}

PathsByRail paths_among_many_hosts(std::span<const LinkHealth> links, const FaultMap& faults,
                                   const PartFinder& parts) {
  PathsByRail by_rail;
  for (size_t i = 0; i < links.size(); ++i) {
    if (links[i].link->role == LinkRole::Distant &&
        (links[i].state == LinkHealth::State::Passed || links[i].fails()))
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
  return by_rail;
}

// Few hosts have no distant links. A rail counts if a path failed again after both of its NICs had passed
// elsewhere, since a NIC's fault may also come and go.
PathsByRail paths_among_few_hosts(std::span<const LinkHealth> links, const FaultMap& faults,
                                  const PartFinder& parts) {
  PathsByRail by_rail;
  std::set<int> failed_again;
  for (size_t i = 0; i < links.size(); ++i) {
    const SurveyLink& link = *links[i].link;
    if (!joins_sound_nics(links[i], faults, parts)) continue;
    by_rail[*link.rail].push_back(i);
    if (link.role == LinkRole::Retry && links[i].fails()) failed_again.insert(*link.rail);
  }
  std::erase_if(by_rail, [&](const auto& rail) { return !failed_again.contains(rail.first); });
  return by_rail;
}

}  // namespace

PathsByRail paths_between_hosts(std::span<const LinkHealth> links, const FaultMap& faults,
                                const PartFinder& parts, bool has_slow_distant_link) {
  if (parts.host_count() < kLeastHostsForDistantLinks) return paths_among_few_hosts(links, faults, parts);
  const bool has_hint = has_slow_distant_link || std::ranges::any_of(links, [&](const LinkHealth& health) {
                          return is_cut_off(health, faults, parts);
                        });
  return has_hint ? paths_among_many_hosts(links, faults, parts) : PathsByRail();
}

std::vector<UplinkGroup> rails_that_fail_everywhere(std::span<const LinkHealth> links, const FaultMap& faults,
                                                    const PartFinder& parts) {
  constexpr size_t kLeastPaths = 3;  // two hosts have the sides of one uplink
  if (faults.symptoms.empty()) return {};
  std::map<int, UplinkGroup> by_rail;
  for (size_t i = 0; i < links.size(); ++i) {
    const SurveyLink& link = *links[i].link;
    if (!joins_sound_nics(links[i], faults, parts)) continue;
    UplinkGroup& group = by_rail[*link.rail];
    group.links.push_back(i);
    if (link.role == LinkRole::Survey) group.ranks.push_back(link.rank());
  }
  std::vector<UplinkGroup> groups;
  for (auto& [rail, group] : by_rail) {
    if (group.ranks.size() < kLeastPaths ||
        !std::ranges::all_of(group.links, [&](size_t link) { return links[link].fails(); }))
      continue;
    std::ranges::sort(group.ranks);
    group.rails = {rail};
    group.holds_all_hosts = true;
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace xferbench

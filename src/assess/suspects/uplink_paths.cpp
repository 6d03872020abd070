#include "assess/suspects/uplink_paths.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace xferbench {
namespace {

constexpr double kShareOfFullUplink = 0.95;

using UplinkWay = std::pair<int, Direction>;  // with its rail

// Empty unless the link crosses the group's edge on a rail and in a direction that are faulty.
std::optional<UplinkWay> way_across(const UplinkGroup& group, const SurveyLink& link) {
  const std::vector<int> ends = ranks_of(link);
  const Direction direction = group.holds(ends.front()) ? Direction::Out : Direction::In;
  if (!link.rail || group.holds(ends.front()) == group.holds(ends.back()) ||
      group.direction == reversed(direction) || !std::ranges::binary_search(group.rails, *link.rail))
    return std::nullopt;
  return UplinkWay{*link.rail, direction};
}

// The most that the flows of one round gave together.
std::map<UplinkWay, double> rates_of_uplink(const UplinkGroup& group, std::span<const LinkHealth> links) {
  std::map<std::pair<UplinkWay, int>, double> by_round;
  std::map<UplinkWay, double> rates;
  for (const LinkHealth& health : links) {
    const auto way = health.link->role == LinkRole::Distant ? way_across(group, *health.link) : std::nullopt;
    if (!way || health.figures.empty()) continue;
    const double together = by_round[{*way, health.link->round}] += health.best_gbps();
    rates[*way] = std::max(rates[*way], together);
  }
  return rates;
}

}  // namespace

std::vector<size_t> links_held_back_by(const UplinkGroup& group, std::span<const LinkHealth> links,
                                       const FaultMap& faults) {
  const std::map<UplinkWay, double> rates = rates_of_uplink(group, links);
  const auto is_held_back = [&](const LinkHealth& health) {
    if (health.state != LinkHealth::State::Missed || !health.link->flaw.empty()) return false;
    const std::optional<UplinkWay> way = way_across(group, *health.link);
    return way && rates.contains(*way) && health.best_gbps() >= kShareOfFullUplink * rates.at(*way);
  };
  std::set<size_t> with_other_cause;
  for (const auto& [link, symptom] : faults.symptom_of_link) {
    if (links[link].fails() && !is_held_back(links[link])) with_other_cause.insert(symptom);
  }
  std::set<size_t> held_back;
  for (size_t symptom = 0; symptom < faults.symptoms.size(); ++symptom) {
    const size_t link = faults.symptoms[symptom].link;
    if (!with_other_cause.contains(symptom) && is_held_back(links[link])) held_back.insert(link);
  }
  return {held_back.begin(), held_back.end()};
}

}  // namespace xferbench

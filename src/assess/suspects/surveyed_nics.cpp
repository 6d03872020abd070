#include "assess/suspects/surveyed_nics.hpp"

#include <algorithm>
#include <string_view>

namespace xferbench {

std::map<PartUse, SurveyedNic> surveyed_nics(std::span<const LinkHealth> links,
                                             std::span<const int> lost_ranks, const PartFinder& parts) {
  std::map<PartUse, SurveyedNic> ports;
  for (const LinkHealth& health : links) {
    const SurveyLink& link = *health.link;
    if (!is_nic_link(link.type) || link.role != LinkRole::Survey || !link.unusable.empty()) continue;
    // Two ranks of one host may share a NIC, which then turns the data round before its port.
    if (!link.loopback &&
        parts.nic_use_of(link, Direction::Out).part == parts.nic_use_of(link, Direction::In).part)
      continue;
    const std::vector<int> ranks = ranks_of(link);
    for (const Direction direction : {Direction::Out, Direction::In}) {
      const bool sends = direction == Direction::Out;
      if (std::ranges::binary_search(lost_ranks, sends ? ranks.front() : ranks.back())) continue;
      const PartUse use = parts.nic_use_of(link, direction);
      if (link.type == LinkClass::Nic) {
        ports.try_emplace(use, SurveyedNic{use, &health});
      } else if (sends == (link.type == LinkClass::NicFromGpu) && ports.contains(use)) {
        ports.at(use).with_gpu_memory.push_back(&health);
      }
    }
  }
  return ports;
}

SurveyLink joined_link(const SurveyLink& sending, const SurveyLink& receiving, const SurveyLink& model,
                       LinkRole role, const Cluster& cluster) {
  constexpr std::string_view kBetweenEnds = " to ";
  Route route = sending.routes.front();
  route.executor.sub_index = receiving.routes.front().executor.sub_index;
  route.destinations = receiving.routes.front().destinations;
  return {.type = model.type,
          .name = sending.name.substr(0, sending.name.find(kBetweenEnds)) +
                  receiving.name.substr(receiving.name.find(kBetweenEnds)),
          .kind = model.kind,
          .routes = {route},
          .occupies = {{cluster.at(route.executor.rank).host_id},
                       {cluster.at(route.destinations.at(0).rank).host_id}},
          .sibling_share = model.sibling_share,
          .role = role,
          .rail = model.rail};
}

std::optional<SurveyLink> link_within_nic(const SurveyLink& sending, const SurveyLink& receiving,
                                          const SurveyLink& model, const Cluster& cluster) {
  SurveyLink link = joined_link(sending, receiving, model, LinkRole::FollowUp, cluster);
  if (!link.stays_in_nic() ||
      cluster.at(link.rank()).nics.at(link.routes.front().executor.index).place.path.empty())
    return std::nullopt;
  link.kind += " within one NIC";
  link.sibling_share = std::min(link.sibling_share, kLooseSiblingShare);
  return link;
}

}  // namespace xferbench

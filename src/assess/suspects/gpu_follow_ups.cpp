#include "assess/suspects/gpu_follow_ups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "assess/suspects/host_memory.hpp"

namespace xferbench {
namespace {

bool is_one_way_host_link(LinkClass type) {
  return type == LinkClass::HostToGpu || type == LinkClass::GpuToHost;
}

SurveyLink follow_up_of(SurveyLink link, LinkRole role) {
  link.role = role;
  link.design_floor = {};
  return link;
}

// `side` is Out to do without the source, and In to do without the destination.
SurveyLink without_memory(const SurveyLink& surveyed, Direction side, const Cluster& cluster) {
  SurveyLink link = follow_up_of(surveyed, LinkRole::FollowUp);
  Route& route = link.routes.front();
  std::vector<Memory>& memory = side == Direction::Out ? route.sources : route.destinations;
  route.executor = {.rank = link.rank(), .kind = ExecutorKind::Gfx, .index = memory.at(0).index};
  memory.clear();
  if (is_host_link(link.type))
    link.sub_executors = cluster.at(link.rank()).gpus.at(route.executor.index).compute_units;
  if (link.type == LinkClass::GpuToGpu && side == Direction::In) link.type = LinkClass::PeerRead;
  link.kind += " without memory";
  link.name += side == Direction::Out ? " without the source's memory" : " without the destination's memory";
  return link;
}

class BypassFinder {
 public:
  BypassFinder(const JudgedLinks& judged, const PartFinder& parts) : judged_(judged), parts_(parts) {
    for (const LinkHealth& health : judged.links) {
      if (health.link->role == LinkRole::FollowUp) tried_.emplace(health.link->type, health.link->name);
    }
  }

  std::vector<SurveyLink> find() && {
    for (const bool with_sound_partner : {true, false}) {
      for (const LinkHealth& health : judged_.links) {
        const SurveyLink& link = *health.link;
        const bool is_hidden = health.cause != nullptr && is_gpu_memory_link(health.cause->type);
        if (is_hidden && link.role == LinkRole::Survey && !link.kind.empty() &&
            (is_one_way_host_link(link.type) || link.type == LinkClass::GpuToGpu))
          consider(link, with_sound_partner);
      }
    }
    for (const LinkHealth& health : kinds_.empty() ? std::span<const LinkHealth>() : judged_.links) {
      for (const Direction side : {Direction::In, Direction::Out}) {
        if (health.passes() && health.link->role == LinkRole::Survey &&
            kinds_.erase({health.link->type, health.link->kind, side}) > 0)
          add(*health.link, side);
      }
    }
    return std::move(links_);
  }

 private:
  [[nodiscard]] bool is_accused(const Part& part) const {
    return judged_.faults.record_of({part, Direction::In}).symptom ||
           judged_.faults.record_of({part, Direction::Out}).symptom;
  }

  void consider(const SurveyLink& link, bool with_sound_partner) {
    const LinkUses uses = parts_.uses_of(link);
    std::vector<PartUse> open = uses.tested;
    std::erase_if(open, [&](const PartUse& use) { return judged_.faults.record_of(use).passed; });
    const auto is_in_hand = [&](const PartUse& use) { return use.by_peer || planned_.contains(use); };
    const auto is_proven = [&](const PartUse& use) { return judged_.faults.record_of(use).proven; };
    if (link.indirect || std::ranges::all_of(open, is_in_hand) || std::ranges::any_of(open, is_proven) ||
        (with_sound_partner && open.size() > 1))
      return;
    std::vector<std::tuple<Defect, double, Direction>> faulty_sides;
    bool reads_are_faulty = false;
    for (const PartUse& use : uses.crossed) {
      if (use.part.kind != PartKind::GpuMemory) continue;
      if (is_accused(use.part)) {
        const UseRecord memory = judged_.faults.record_of(use);
        faulty_sides.emplace_back(memory.defect, memory.gbps, use.direction);
      }
      reads_are_faulty = reads_are_faulty || is_accused({PartKind::PeerReads, use.part.rank, use.part.index});
    }
    // A transfer needs one of its memories, so it does without the worse.
    std::ranges::sort(faulty_sides);
    if (faulty_sides.empty() ||
        (faulty_sides.size() > 1 && std::get<Defect>(faulty_sides[1]) != Defect::Slow))
      return;
    const auto side = std::get<Direction>(faulty_sides.front());
    if ((reads_are_faulty && is_peer_link(link.type) && side == Direction::In) || !add(link, side)) return;
    planned_.insert(open.begin(), open.end());
    kinds_.emplace(link.type, link.kind, side);
  }

  bool add(const SurveyLink& surveyed, Direction side) {
    SurveyLink link = without_memory(surveyed, side, parts_.cluster());
    if (!tried_.emplace(link.type, link.name).second) return false;
    links_.push_back(std::move(link));
    return true;
  }

  const JudgedLinks& judged_;
  const PartFinder& parts_;
  std::set<std::pair<LinkClass, std::string>> tried_;
  std::set<PartUse> planned_;
  std::set<std::tuple<LinkClass, std::string, Direction>> kinds_;  // that still need a sound sibling
  std::vector<SurveyLink> links_;
};

template <class Link>
auto& host_memory_of(Link& link) {
  return link.type == LinkClass::HostToGpu ? link.routes.front().sources.at(0)
                                           : link.routes.front().destinations.at(0);
}

}  // namespace

std::vector<SurveyLink> links_without_faulty_memory(const JudgedLinks& judged, const PartFinder& parts) {
  return BypassFinder(judged, parts).find();
}

std::vector<SurveyLink> links_from_other_nodes(const JudgedLinks& judged, const PartFinder& parts) {
  std::set<std::tuple<LinkClass, int, int>> sound_nodes;
  std::set<std::pair<LinkClass, Executor>> tried;
  std::vector<const SurveyLink*> failing;
  for (const LinkHealth& health : judged.links) {
    const SurveyLink& link = *health.link;
    if (!is_one_way_host_link(link.type)) continue;
    if (link.role == LinkRole::OtherNode) tried.emplace(link.type, link.routes.front().executor);
    if (link.role != LinkRole::Survey && link.role != LinkRole::FollowUp) continue;
    if (health.passes()) sound_nodes.emplace(link.type, link.rank(), host_memory_of(link).index);
    if (health.fails() && !health.shares_failure && link.unusable.empty()) failing.push_back(&link);
  }
  std::vector<SurveyLink> links;
  for (const SurveyLink* surveyed : failing) {
    const Machine& machine = parts.cluster().at(surveyed->rank());
    const int own = host_memory_of(*surveyed).index;
    const std::optional<int> node = other_node(machine, own);
    if (!node || sound_nodes.contains({surveyed->type, surveyed->rank(), own}) ||
        tried.contains({surveyed->type, surveyed->routes.front().executor}))
      continue;
    SurveyLink& link = links.emplace_back(follow_up_of(*surveyed, LinkRole::OtherNode));
    host_memory_of(link).index = *node;
    link.name += fmt::format(" with NUMA node {}", *node);
    link.occupies = {{machine.host_id}};
  }
  return links;
}

}  // namespace xferbench

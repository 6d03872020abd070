#include "assess/suspects/link_evidence.hpp"

#include <algorithm>

namespace xferbench {
namespace {

// Another kind of transfer gets at least this much of what a part gave in its own test.
constexpr double kExplainedShare = 0.7;
// The same for a NIC's own GPUDirect link, which differs from the NIC's test only in the memory.
constexpr double kExplainedShareOfOwnNic = 0.88;
// RDMA with GPU memory that is this much faster than an accused part has gone round that part's fault.
constexpr double kFasterThanFault = 1.3;
constexpr double kKeepsUpShare = 0.965;  // of its siblings
constexpr double kSameFigure = 1.08;     // one slow part gives figures within this factor
constexpr double kFasterFromOtherNode = 1.15;
constexpr double kFasterWithoutPort = 1.15;

// Of what a sound link gives. Where all siblings are slow, the criterion tells.
double share_of_usual(const LinkHealth& health) {
  constexpr double kLeastShareOfCriterion = 0.89;
  const double usual =
      std::max(health.sibling_gbps.value_or(0),
               health.criterion_gbps / std::max(health.link->sibling_share, kLeastShareOfCriterion));
  return usual > 0 ? std::min(1.0, health.best_gbps() / usual) : 1;
}

// It stays within a NIC whose links in the survey lead to another.
bool skips_port(const SurveyLink& link) { return link.stays_in_nic() && !link.loopback; }

// Of a link with GPU memory at one end: whether this is the NIC that uses host memory.
bool is_at_far_end(const PartUse& use, const LinkUses& uses) {
  return use.part.kind == PartKind::Nic && uses.tested.size() == 1 &&
         use.direction != uses.tested.front().direction;
}

Defect defect_of(const LinkHealth& health) {
  if (health.state == LinkHealth::State::Broken) return health.corrupts ? Defect::Corrupt : Defect::Dead;
  return health.link->flaw.empty() ? Defect::Slow : Defect::Flawed;
}

}  // namespace

bool fares_no_worse(const LinkHealth& one, const LinkHealth& other) {
  const bool broken = one.state == LinkHealth::State::Broken;
  return broken == (other.state == LinkHealth::State::Broken) &&
         (broken || one.best_gbps() >= kExplainedShareOfOwnNic * other.best_gbps());
}

void LinkEvidence::note_working_nic(size_t link) {
  const LinkHealth& health = links_[link];
  if (health.figures.empty() || health.state == LinkHealth::State::Broken) return;
  for (const PartUse& use : uses_[link].crossed) {
    if (is_at_far_end(use, uses_[link])) working_nics_.insert(use);
  }
}

void LinkEvidence::record(size_t link) {
  const LinkHealth& health = links_[link];
  const bool sound = health.passes() && health.link->flaw.empty();
  for (const PartUse& use : uses_[link].tested) {
    UseRecord& record = map_.uses[use];
    if (health.link->type == LinkClass::Nic && health.link->stays_in_nic())
      record.loopback_gbps = health.best_gbps();
    // A port may be slower than the fault that failed its NIC's loopback, and then cannot clear that NIC.
    if (sound && health.link->role == LinkRole::CrossRail && slow_loopbacks_.contains(use.part) &&
        health.best_gbps() < record.loopback_gbps * kSameFigure)
      continue;
    if (health.link->loopback && health.state == LinkHealth::State::Missed) slow_loopbacks_.insert(use.part);
    if (health.figures.empty() || health.state == LinkHealth::State::Broken || uses_[link].both_ways)
      continue;
    record.measured = true;
    if (health.link->role == LinkRole::OtherNode) gbps_with_other_node_[use] = health.best_gbps();
    if (health.state == LinkHealth::State::Unjudged) continue;
    record.passed = record.passed || sound;
    if (sound && use.part.kind == PartKind::GpuDirect && !skips_port(*health.link))
      passed_through_port_.insert(use);
    record.keeps_up =
        record.keeps_up || (sound && health.best_gbps() >= kKeepsUpShare * health.sibling_gbps.value_or(0));
    record.gbps = std::max(record.gbps, health.best_gbps());
    record.share = std::max(record.share, share_of_usual(health));
  }
  record_peer_traffic(link);
  if (const auto node = node_behind(link); node && health.state == LinkHealth::State::Broken)
    ++broken_on_node_[node->part];
  for (const PartUse& use : uses_[link].crossed) {
    if (use.part.kind == PartKind::Nic) record_crossed_nic(link, use);
    const UseRecord memory = use.part.kind == PartKind::GpuMemory ? map_.record_of(use) : UseRecord();
    if (!memory.symptom || memory.gbps == 0) continue;
    for (const LinkFigure& figure : health.figures)
      memory_load_[{figure.where.test, use.part}] +=
          figure.gbps / static_cast<double>(health.link->routes.size()) / memory.gbps;
  }
}

// Of a link with GPU memory. One that passes without the port says nothing of a NIC that fails with it.
void LinkEvidence::record_crossed_nic(size_t link, const PartUse& nic) {
  const LinkHealth& health = links_[link];
  if (!skips_port(*health.link))
    gbps_through_port_[nic] = std::max(gbps_through_port_[nic], health.best_gbps());
  if (!is_at_far_end(nic, uses_[link]) || (skips_port(*health.link) && !health.fails())) return;
  double& gbps = map_.uses[nic].far_end_gbps;
  gbps = std::max(gbps, health.best_gbps());
}

// A GPU's host link pairs with its NIC in the same direction, or with another GPU's in the opposite one.
void LinkEvidence::record_peer_traffic(size_t link) {
  const LinkHealth& health = links_[link];
  const bool by_nic = is_nic_link(health.link->type);
  if (!by_nic && !is_peer_link(health.link->type)) return;
  if (health.figures.empty() && (health.state != LinkHealth::State::Broken || health.shares_failure)) return;
  const double gbps = health.state == LinkHealth::State::Broken ? 0 : health.best_gbps();
  for (const PartUse& gpu : uses_[link].crossed) {
    if (gpu.part.kind != PartKind::HostLink || gpu.by_peer) continue;
    for (const PartUse& other : uses_[link].crossed) {
      const bool is_partner =
          by_nic ? other.part.kind == PartKind::Nic && other.direction == gpu.direction
                 : other.part.kind == PartKind::HostLink && !other.by_peer && other.part > gpu.part;
      if (is_partner && (map_.record_of(gpu).symptom || map_.record_of(other).symptom))
        map_.peer_traffic.emplace(gpu.part.rank, PeerTraffic{gpu, other, gbps, skips_port(*health.link)});
    }
  }
}

bool LinkEvidence::is_held_back_by(size_t link, const PartUse& use) const {
  const LinkHealth& health = links_[link];
  if (use.part.kind == PartKind::GpuMemory) {
    // Any of its measurements will do, since one may have been disturbed.
    return std::ranges::any_of(health.figures, [&](const LinkFigure& figure) {
      const auto load = memory_load_.find({figure.where.test, use.part});
      return load != memory_load_.end() && load->second >= kExplainedShare;
    });
  }
  const UseRecord record = map_.record_of(use);
  const Part& tested = uses_[link].tested.front().part;
  const bool own_nic =
      use.part == Part{PartKind::Nic, tested.rank, tested.index} && tested.kind == PartKind::GpuDirect;
  if (use.part.kind == PartKind::Nic && skips_port(*health.link))
    return health.best_gbps() >= kExplainedShare * record.loopback_gbps;
  if (tested.kind == PartKind::GpuDirect && record.gbps > 0 &&
      health.best_gbps() > kFasterThanFault * record.gbps)
    return false;
  const double least = own_nic ? kExplainedShareOfOwnNic : kExplainedShare;
  const bool same_medium =
      use.by_peer || (use.part.kind != PartKind::HostLink && use.part.kind != PartKind::NumaNode);
  return health.best_gbps() >= least * record.gbps ||
         (same_medium && share_of_usual(health) >= least * record.share);
}

PartUse LinkEvidence::slowest_of(const std::vector<PartUse>& uses) const {
  return *std::ranges::min_element(uses, {}, [&](const PartUse& use) { return map_.record_of(use).share; });
}

double LinkEvidence::with_other_node(const PartUse& use) const {
  return gbps_with_other_node_.contains(use) ? gbps_with_other_node_.at(use) : 0;
}

// The host memory of a host link.
std::optional<PartUse> LinkEvidence::node_behind(size_t link) const {
  const std::vector<PartUse>& crossed = uses_[link].crossed;
  const auto node =
      std::ranges::find(crossed, PartKind::NumaNode, [](const PartUse& use) { return use.part.kind; });
  return is_host_link(links_[link].link->type) && node != crossed.end() ? std::optional(*node) : std::nullopt;
}

// A fault near the criterion fails some of its links and passes others. Its part then trails on all.
std::vector<PartUse> LinkEvidence::candidates_for_slowness(size_t link) const {
  const LinkUses& uses = uses_[link];
  const double share = share_of_usual(links_[link]);
  std::vector<PartUse> trailing = uses.crossed;
  std::erase_if(trailing, [&](const PartUse& use) {
    const UseRecord record = map_.record_of(use);
    // Where all siblings are near the floor, a NIC that just passes with host memory is no better for that.
    const bool is_as_slow = use.part.kind == PartKind::Nic && !links_[link].trails_siblings &&
                            links_[link].best_gbps() >= kKeepsUpShare * record.gbps;
    return !record.passed || (record.keeps_up && !is_as_slow) || record.share > share * kSameFigure ||
           !is_held_back_by(link, use);
  });
  if (!trailing.empty()) return {slowest_of(trailing)};
  if (uses.both_ways) return uses.tested;

  const PartUse slowest = slowest_of(uses.tested);
  const UseRecord least = map_.record_of(slowest);
  // A loopback may pass by a low floor alone, so it clears GPUDirect only if it is clearly faster.
  if (slowest.part.kind == PartKind::GpuDirect && !skips_port(*links_[link].link) &&
      !passed_through_port_.contains(slowest) && least.gbps < links_[link].best_gbps() * kFasterWithoutPort)
    return {slowest};
  if (const auto node = node_behind(link);
      node && with_other_node(slowest) > links_[link].best_gbps() * kFasterFromOtherNode)
    return {*node};
  std::vector<PartUse> candidates = uses.tested;
  std::erase_if(candidates, [&](const PartUse& use) {
    const UseRecord record = map_.record_of(use);
    // A read without siblings may pass by its floor alone, and be just as slow.
    if (use.part.kind == PartKind::PeerReads && links_[link].link->role == LinkRole::Survey &&
        links_[link].best_gbps() >= kKeepsUpShare * record.gbps)
      return false;
    // A link without sound siblings overstates its share, so the figure must be higher too.
    return record.passed || (record.share > std::max(share, least.share) * kSameFigure &&
                             record.gbps > links_[link].best_gbps() * kSameFigure);
  });
  if (candidates.empty() && !least.keeps_up) candidates = {slowest};
  return candidates;
}

// A link with GPU memory singles out GPUDirect only if its NICs and its host link have done better elsewhere.
void LinkEvidence::add_untested_parts(Symptom& symptom) const {
  const double gbps = links_[symptom.link].best_gbps();
  const double loopback_margin = skips_port(*links_[symptom.link].link) ? kSameFigure : kFasterWithoutPort;
  // If GPUDirect is faster elsewhere too, a faster loopback does not set it apart from the NIC's port.
  const bool loopback_tells = map_.record_of(symptom.candidates.front()).gbps <= gbps * kFasterWithoutPort;
  for (const PartUse& use : uses_[symptom.link].crossed) {
    const UseRecord record = map_.record_of(use);
    // A NIC may pass by a low floor alone, and be just as slow.
    const bool is_as_slow = use.part.kind == PartKind::Nic && gbps >= kKeepsUpShare * record.gbps;
    const bool was_faster = (record.passed && !is_as_slow) || record.gbps > gbps * kSameFigure ||
                            (loopback_tells && record.loopback_gbps > gbps * loopback_margin);
    const bool has_done_better = symptom.defect == Defect::Slow ? was_faster : record.measured;
    if ((use.part.kind == PartKind::Nic || use.part.kind == PartKind::HostLink) && !has_done_better)
      symptom.candidates.push_back(use);
  }
}

// GPUDirect has passed on another link, such as a loopback. That leaves the parts on this link that have not
// done better anywhere. A loopback says nothing of a port.
std::vector<PartUse> LinkEvidence::parts_not_shown_better(size_t link) const {
  const double better_gbps = links_[link].best_gbps() * kSameFigure;
  const auto has_done_better = [&](const PartUse& use) {
    const auto through_port = gbps_through_port_.find(use);
    return map_.record_of(use).gbps > better_gbps ||
           (through_port != gbps_through_port_.end() && through_port->second > better_gbps);
  };
  std::vector<PartUse> open = uses_[link].crossed;
  std::erase_if(open, [&](const PartUse& use) {
    return (use.part.kind != PartKind::Nic && use.part.kind != PartKind::HostLink) ||
           map_.record_of(use).passed || has_done_better(use);
  });
  if (const PartUse& way = uses_[link].tested.front(); !open.empty() && !has_done_better(way))
    open.insert(open.begin(), way);
  return open;
}

Symptom LinkEvidence::symptom_of(size_t link) {
  Symptom symptom{uses_[link].tested, link, defect_of(links_[link])};
  if (symptom.defect == Defect::Slow) {
    symptom.candidates = candidates_for_slowness(link);
  } else if (!uses_[link].both_ways) {
    std::erase_if(symptom.candidates, [&](const PartUse& use) {
      const UseRecord record = map_.record_of(use);
      return symptom.defect == Defect::Flawed ? record.passed
                                              : record.measured || working_nics_.contains(use);
    });
  }
  // A NIC that fails by itself is at fault only in a direction that fails with its partner too.
  if (uses_[link].both_ways && links_[link].link->role == LinkRole::FollowUp) {
    symptom.candidates = uses_[link].tested;
    std::erase_if(symptom.candidates, [&](const PartUse& use) { return !in_doubt_.contains(use); });
  } else if (links_[link].link->type == LinkClass::Nic) {
    in_doubt_.insert(symptom.candidates.begin(), symptom.candidates.end());
  }
  // A read that stands in for a write is held against the link. The survey judges the reads themselves.
  const auto is_read = [](const PartUse& use) { return use.part.kind == PartKind::PeerReads; };
  if (links_[link].link->role == LinkRole::FollowUp && std::ranges::all_of(symptom.candidates, is_read))
    symptom.candidates.clear();
  // The link works with another node. One failure might be chance, but not several on the same node.
  if (const auto node = node_behind(link);
      node && symptom.candidates.empty() && with_other_node(uses_[link].tested.front()) > 0 &&
      broken_on_node_.contains(node->part) && broken_on_node_.at(node->part) > 1)
    symptom.candidates = {*node};
  if (!symptom.candidates.empty()) {
    if (symptom.candidates.front().part.kind == PartKind::GpuDirect) add_untested_parts(symptom);
  } else if (links_[link].link->role == LinkRole::Survey &&
             uses_[link].tested.front().part.kind == PartKind::GpuDirect) {
    symptom.candidates = parts_not_shown_better(link);
  }
  symptom.only_this_path = symptom.candidates.empty();
  if (symptom.only_this_path) symptom.candidates = uses_[link].tested;
  return symptom;
}

}  // namespace xferbench

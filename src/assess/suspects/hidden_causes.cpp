#include "assess/suspects/hidden_causes.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "assess/suspects/distant_links.hpp"

namespace xferbench {
namespace {

constexpr double kBetterThanFault = 1.15;
constexpr int kMostHostsCutOff = 8;  // among more, some are sound and test the uplink

// Ranks that follow each other. After the last rank comes the first.
struct RankRun {
  int first = 0;
  int size = 0;
  int ranks = 0;  // of the cluster

  [[nodiscard]] bool holds(int rank) const { return (rank - first + ranks) % ranks < size; }
  // An uplink is named for the side that does not go round.
  [[nodiscard]] Part uplink() const {
    return first + size <= ranks ? Part{PartKind::Uplink, first, first + size - 1}
                                 : Part{PartKind::Uplink, first + size - ranks, first - 1};
  }
};

// One direction of a NIC, and the link that accuses it.
struct AccusedNic {
  PartUse use;
  const LinkHealth* failing = nullptr;

  [[nodiscard]] bool is_beaten_by(double gbps) const {
    return gbps > (failing->state == LinkHealth::State::Broken ? 0 : failing->best_gbps()) * kBetterThanFault;
  }
  [[nodiscard]] bool is_beaten_by(const LinkHealth& other) const {
    return other.state != LinkHealth::State::Broken && !other.figures.empty() &&
           (other.passes() || is_beaten_by(other.best_gbps()));
  }
};

class HiddenCauses {
 public:
  HiddenCauses(const JudgedLinks& judged, const PartFinder& parts)
      : judged_(judged), parts_(parts), links_of_host_(parts.cluster().size()) {
    for (const LinkHealth& health : judged.links) {
      if (!health.link->unusable.empty()) continue;
      for (const int rank : ranks_of(*health.link))
        links_of_host_.at(parts.first_rank_on_host(rank)).push_back(&health);
    }
  }

  void add_to(Culprit& culprit) const {
    const std::vector<AccusedNic> nics = nics_of(culprit);
    if (nics.empty()) return;
    for (const std::optional<Part>& cause : {untested_node(nics), untested_uplink(nics)}) {
      if (cause && std::ranges::count(culprit.alternatives, *cause) == 0)
        culprit.alternatives.push_back(*cause);
    }
  }

 private:
  // Empty unless links between NICs are all that speaks against it.
  [[nodiscard]] std::vector<AccusedNic> nics_of(const Culprit& culprit) const {
    if (culprit.part.kind != PartKind::Nic && culprit.part.kind != PartKind::Host) return {};
    std::vector<AccusedNic> nics;
    for (const size_t number : culprit.symptoms) {
      const Symptom& symptom = judged_.faults.symptoms[number];
      const LinkHealth& health = judged_.links[symptom.link];
      if (health.link->type != LinkClass::Nic || symptom.defect == Defect::Flawed) return {};
      for (const PartUse& use : symptom.candidates) {
        if (use.part.kind == PartKind::Nic && host_of(use.part.rank) == host_of(culprit.part.rank))
          nics.push_back({use, &health});
      }
    }
    return nics;
  }

  [[nodiscard]] int host_of(int rank) const { return parts_.first_rank_on_host(rank); }

  // The one NUMA node of these NICs, if no link with its memory has done better than they have.
  [[nodiscard]] std::optional<Part> untested_node(const std::vector<AccusedNic>& nics) const {
    std::set<Part> nodes;
    for (const AccusedNic& nic : nics) {
      const std::vector<PartUse> crossed = parts_.uses_of(*nic.failing->link).crossed;
      const auto node = std::ranges::find_if(crossed, [&](const PartUse& use) {
        return use.part.kind == PartKind::NumaNode && use.direction == nic.use.direction;
      });
      if (node == crossed.end()) return std::nullopt;
      const auto clears_node = [&](const LinkHealth* health) {
        if (!nic.is_beaten_by(*health)) return false;
        const LinkUses uses = parts_.uses_of(*health->link);
        return std::ranges::count(uses.crossed, *node) + std::ranges::count(uses.tested, *node) > 0;
      };
      if (std::ranges::any_of(links_of_host_[host_of(nic.use.part.rank)], clears_node)) return std::nullopt;
      nodes.insert(node->part);
    }
    return nodes.size() == 1 ? std::optional(*nodes.begin()) : std::nullopt;
  }

  // Of the longest run of hosts that may be cut off together with these NICs, which must work by themselves.
  [[nodiscard]] std::optional<Part> untested_uplink(const std::vector<AccusedNic>& nics) const {
    const auto ranks = static_cast<int>(parts_.cluster().size());
    const auto may_be_sound = [&](const AccusedNic& nic) {
      const UseRecord record = judged_.faults.record_of(nic.use);
      return record.passed || nic.is_beaten_by(record.loopback_gbps);
    };
    if (parts_.cluster().size() < kLeastHostsForDistantLinks || !std::ranges::all_of(nics, may_be_sound))
      return std::nullopt;
    const int rank = nics.front().use.part.rank;
    for (int size = std::min(ranks / 2, kMostHostsCutOff); size > 1; --size) {
      for (int before = 0; before < size; ++before) {
        const RankRun run{(rank - before + ranks) % ranks, size, ranks};
        if (std::ranges::all_of(nics, [&](const AccusedNic& nic) { return is_cut_off_with(nic, run); }))
          return run.uplink();
      }
    }
    return std::nullopt;
  }

  // Nothing has crossed the edge of the run any better, and the NIC has not failed alike with a sound partner
  // inside. On one rail alone, a single cable is the simpler cause.
  [[nodiscard]] bool is_cut_off_with(const AccusedNic& nic, const RankRun& run) const {
    const bool sends = nic.use.direction == Direction::Out;
    std::set<std::optional<int>> failing_rails;
    for (int step = 0; step < run.size; ++step) {
      for (const LinkHealth* health : links_of_host_[host_of((run.first + step) % run.ranks)]) {
        const SurveyLink& link = *health->link;
        const std::vector<int> ends = ranks_of(link);
        const int near = sends ? ends.front() : ends.back();
        if (ends.size() < 2 || !is_nic_link(link.type) || !run.holds(near)) continue;
        const bool crosses = !run.holds(sends ? ends.back() : ends.front());
        if (crosses && nic.is_beaten_by(*health)) return false;
        if (link.type != LinkClass::Nic || !health->fails() || near != nic.use.part.rank) continue;
        if (crosses && link.role != LinkRole::CrossRail) failing_rails.insert(link.rail);
        const bool is_alike = health->state == nic.failing->state;
        if (!crosses && is_alike && parts_.nic_use_of(link, nic.use.direction) == nic.use &&
            judged_.faults.record_of(parts_.nic_use_of(link, reversed(nic.use.direction))).passed)
          return false;
      }
    }
    return failing_rails.size() > 1;
  }

  const JudgedLinks& judged_;
  const PartFinder& parts_;
  std::vector<std::vector<const LinkHealth*>> links_of_host_;  // by its first rank
};

}  // namespace

void add_hidden_causes(std::vector<Culprit>& culprits, const JudgedLinks& judged, const PartFinder& parts) {
  if (culprits.empty()) return;
  const HiddenCauses causes(judged, parts);
  for (Culprit& culprit : culprits) causes.add_to(culprit);
}

}  // namespace xferbench

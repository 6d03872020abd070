#include "assess/suspects/hidden_causes.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

namespace xferbench {
namespace {

constexpr int kMostHostsCutOff = 8;  // among more, some are sound and test the uplink

// Ranks that follow each other. After the last rank comes the first.
struct RankRun {
  int first = 0;
  int size = 0;
  int ranks = 0;  // of the cluster

  [[nodiscard]] bool holds(int rank) const { return (rank - first + ranks) % ranks < size; }
  [[nodiscard]] RankRun rest() const { return {(first + size) % ranks, ranks - size, ranks}; }
  // An uplink is named for each of its sides that does not go round.
  [[nodiscard]] std::vector<Part> uplinks() const {
    std::vector<Part> sides;
    for (const RankRun& side : {*this, rest()}) {
      if (side.first + side.size <= ranks)
        sides.push_back({PartKind::Uplink, side.first, side.first + side.size - 1});
    }
    return sides;
  }
};

// One direction of a NIC, and the link that accuses it.
struct AccusedNic {
  PartUse use;
  const LinkHealth* failing = nullptr;
  double best_gbps = 0;  // of all its failing links, since that one may have shared an uplink with others
  bool has_fault_in_other_direction = false;  // for which another part is named

  [[nodiscard]] bool is_beaten_by(double gbps) const {
    return is_better_than_fault(gbps, failing->state == LinkHealth::State::Broken ? 0 : best_gbps);
  }
  // A link between NICs may pass by a lower criterion and be just as slow. Copies both ways count as one of
  // their two routes.
  [[nodiscard]] bool is_beaten_by(const LinkHealth& other) const {
    const bool is_lenient = is_nic_link(other.link->type) || other.link->shares_fabric();
    const bool passes = other.passes() && (!is_lenient || other.best_gbps() >= failing->criterion_gbps);
    return other.state != LinkHealth::State::Broken && !other.figures.empty() &&
           (passes || is_beaten_by(other.best_gbps() / static_cast<double>(other.link->routes.size())));
  }
};

class HiddenCauses {
 public:
  HiddenCauses(const JudgedLinks& judged, const PartFinder& parts)
      : judged_(judged), parts_(parts), links_of_host_(parts.cluster().size()) {
    for (const LinkHealth& health : judged.links) {
      if (!health.link->unusable.empty() || health.link->role == LinkRole::AcrossEdge) continue;
      for (const int rank : ranks_of(*health.link))
        links_of_host_.at(parts.first_rank_on_host(rank)).push_back(&health);
    }
  }

  // `part` is the culprit's own, or one of its alternatives.
  void add_to(Culprit& culprit, const Part& part) const {
    const bool is_gpudirect = part == culprit.part && part.kind == PartKind::GpuDirect;
    const std::vector<AccusedNic> nics =
        is_gpudirect ? nics_with_gpu_memory_of(culprit) : nics_of(culprit, part);
    if (nics.empty()) return;
    std::vector<Part> causes = untested_uplinks(nics);
    if (const auto node = is_gpudirect ? std::nullopt : untested_node(nics))
      causes.insert(causes.begin(), *node);
    for (const Part& cause : causes) {
      if (std::ranges::count(culprit.alternatives, cause) == 0) culprit.alternatives.push_back(cause);
    }
  }

 private:
  // Empty unless links between NICs are all that speaks against it.
  [[nodiscard]] std::vector<AccusedNic> nics_of(const Culprit& culprit, const Part& part) const {
    const bool is_rail = part.kind == PartKind::Rail && part == culprit.part;
    if (part.kind != PartKind::Nic && part.kind != PartKind::Host && !is_rail) return {};
    const auto is_its_own = [&](const Part& nic) {
      return is_rail ? std::ranges::binary_search(culprit.members, nic)
                     : host_of(nic.rank) == host_of(part.rank);
    };
    std::vector<AccusedNic> nics;
    for (const size_t number : culprit.symptoms) {
      const Symptom& symptom = judged_.faults.symptoms[number];
      const LinkHealth& health = judged_.links[symptom.link];
      if (!is_nic_link(health.link->type) || symptom.defect == Defect::Flawed) return {};
      for (const PartUse& use : symptom.candidates) {
        if (use.part.kind != PartKind::Nic || !is_its_own(use.part)) continue;
        const UseRecord record = judged_.faults.record_of(use);
        const std::optional<size_t> back =
            judged_.faults.record_of({use.part, reversed(use.direction)}).symptom;
        nics.push_back({use, &health, std::max(health.best_gbps(), record.passed ? 0 : record.gbps),
                        back && std::ranges::count(culprit.symptoms, *back) == 0});
      }
    }
    return nics;
  }

  // Empty unless links to other hosts are all that speaks against it.
  [[nodiscard]] std::vector<AccusedNic> nics_with_gpu_memory_of(const Culprit& culprit) const {
    std::vector<AccusedNic> nics;
    for (const LinkHealth* on_host : links_of_host_[host_of(culprit.part.rank)]) {
      const LinkHealth& health = *on_host;
      const auto symptom = judged_.faults.symptom_of_link.find(on_host - judged_.links.data());
      if (!health.fails() || symptom == judged_.faults.symptom_of_link.end() ||
          std::ranges::count(culprit.symptoms, symptom->second) == 0)
        continue;
      if (ranks_of(*health.link).size() < 2) return {};
      const bool sends = health.link->type == LinkClass::NicFromGpu;
      nics.push_back({parts_.nic_use_of(*health.link, sends ? Direction::Out : Direction::In), &health,
                      health.best_gbps()});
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

  [[nodiscard]] bool fails_alike_by_itself(const AccusedNic& nic) const {
    if (nic.has_fault_in_other_direction) return false;  // which spoils a loopback too
    return std::ranges::any_of(links_of_host_[host_of(nic.use.part.rank)], [&](const LinkHealth* health) {
      const SurveyLink& link = *health->link;
      if (link.type != LinkClass::Nic || !link.stays_in_nic() ||
          parts_.nic_use_of(link, nic.use.direction) != nic.use ||
          health->state == LinkHealth::State::Explained || health->shares_failure)
        return false;
      // A loopback that fares much worse shows another fault, in the NIC's other direction.
      if (health->state == LinkHealth::State::Broken) return nic.failing->state == LinkHealth::State::Broken;
      return !health->figures.empty() && !nic.is_beaten_by(health->best_gbps()) &&
             !is_better_than_fault(nic.failing->best_gbps(), health->best_gbps());
    });
  }

  // Of the longest run of hosts that may be cut off together with these NICs, and of their host alone. The
  // NICs may be on the smaller or the larger side of an uplink, so each has its longest run.
  [[nodiscard]] std::vector<Part> untested_uplinks(std::vector<AccusedNic> nics) const {
    const auto ranks = static_cast<int>(parts_.cluster().size());
    std::erase_if(nics, [&](const AccusedNic& nic) { return fails_alike_by_itself(nic); });
    if (parts_.host_count() < 2 || nics.empty()) return {};
    const int rank = nics.front().use.part.rank;
    const auto uplinks_of_run = [&](int size) {
      for (int before = 0; before < size; ++before) {
        const RankRun run{(rank - before + ranks) % ranks, size, ranks};
        const auto is_cut_off = [&](const AccusedNic& nic) {
          return is_cut_off_with(nic, run.holds(nic.use.part.rank) ? run : run.rest());
        };
        if (std::ranges::all_of(nics, is_cut_off)) return run.uplinks();
      }
      return std::vector<Part>();
    };
    std::vector<Part> uplinks;
    for (const auto& [least, most] :
         {std::pair(2, ranks / 2), std::pair(ranks / 2 + 1, ranks - 1), std::pair(1, 1)}) {
      std::vector<Part> of_run;
      for (int size = std::min(most, kMostHostsCutOff); size >= least && of_run.empty(); --size)
        of_run = uplinks_of_run(size);
      std::ranges::copy(of_run, std::back_inserter(uplinks));
    }
    return uplinks;
  }

  // The failing link crosses the edge of the run, nothing on its rail has done so any better, and the NIC has
  // not failed alike with a sound partner inside. Any cable could be the uplink of a single host, so there
  // all rails must fail.
  [[nodiscard]] bool is_cut_off_with(const AccusedNic& nic, const RankRun& run) const {
    const bool sends = nic.use.direction == Direction::Out;
    const auto is_inside = [&](int rank) { return run.holds(rank); };
    if (std::ranges::all_of(ranks_of(*nic.failing->link), is_inside)) return false;
    for (int step = 0; step < run.size; ++step) {
      for (const LinkHealth* health : links_of_host_[host_of((run.first + step) % run.ranks)]) {
        const SurveyLink& link = *health->link;
        const std::vector<int> ends = ranks_of(link);
        const int near = sends ? ends.front() : ends.back();
        if (ends.size() < 2 || !is_nic_link(link.type) || !run.holds(near)) continue;
        const bool crosses = !run.holds(sends ? ends.back() : ends.front());
        const bool is_on_rail = run.size == 1 || link.rail == nic.failing->link->rail;
        if (crosses && is_on_rail && nic.is_beaten_by(*health)) return false;
        if (link.type != LinkClass::Nic || !health->fails() || near != nic.use.part.rank) continue;
        const bool is_alike = health->state == nic.failing->state;
        if (!crosses && is_alike && parts_.nic_use_of(link, nic.use.direction) == nic.use &&
            judged_.faults.record_of(parts_.nic_use_of(link, reversed(nic.use.direction))).passed)
          return false;
      }
    }
    return true;
  }

  const JudgedLinks& judged_;
  const PartFinder& parts_;
  std::vector<std::vector<const LinkHealth*>> links_of_host_;  // by its first rank
};

}  // namespace

void add_hidden_causes(std::vector<Culprit>& culprits, const JudgedLinks& judged, const PartFinder& parts) {
  if (culprits.empty()) return;
  const HiddenCauses causes(judged, parts);
  for (Culprit& culprit : culprits) {
    std::vector<Part> named = culprit.alternatives;
    named.insert(named.begin(), culprit.part);
    for (const Part& part : named) causes.add_to(culprit, part);
  }
}

}  // namespace xferbench

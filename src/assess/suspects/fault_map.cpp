#include "assess/suspects/fault_map.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>

#include "assess/suspects/link_evidence.hpp"

namespace xferbench {
namespace {

bool breaks_links(Defect defect) { return defect <= Defect::Corrupt; }

class FaultLocator {
 public:
  FaultLocator(std::span<LinkHealth> links, const PartFinder& parts)
      : links_(links), parts_(parts), uses_(links.size()), evidence_(links_, uses_, map_) {
    for (size_t i = 0; i < links.size(); ++i) {
      const SurveyLink& link = *links[i].link;
      const bool counts = !link.shares_fabric() && (link.unusable.empty() || !link.flaw.empty());
      if (counts) {
        uses_[i] = parts.uses_of(link);
        by_stage_.at(uses_[i].stage).push_back(i);
        if (is_nic_link(link.type) && link.unusable.empty() && ranks_of(link).size() > 1) {
          between_ranks_.emplace(ranks_of(link), i);
          evidence_.note_working_nic(i);
        }
      }
      rails_are_joined_ = rails_are_joined_ || (link.role == LinkRole::CrossRail && links[i].passes());
      if (link.role == LinkRole::OtherGpu && links[i].passes())
        possible_detours_.emplace(link.type, link.kind);
    }
  }

  FaultMap locate() && {
    for (const std::vector<size_t>& stage : by_stage_) {
      for (const size_t link : stage) evidence_.record(link);
      std::vector<Symptom> open;
      for (const size_t link : stage) {
        if (!is_evidence(links_[link]) || explain(link) || follows_broken_path(link)) continue;
        Symptom symptom = evidence_.symptom_of(link);
        if (!symptom.only_this_path || links_[link].link->role == LinkRole::Survey) {
          open.push_back(std::move(symptom));
        } else if (links_[link].link->type == LinkClass::Nic && breaks_links(symptom.defect)) {
          broken_paths_.insert(nics_of(link));
        }
      }
      prove(open);
      for (Symptom& symptom : open) settle(std::move(symptom));
    }
    return std::move(map_);
  }

 private:
  // A far NUMA node is slower by design. So may be another rail or another GPU, and a NIC may not reach those
  // at all.
  [[nodiscard]] bool is_evidence(const LinkHealth& health) const {
    const LinkRole role = health.link->role;
    return health.fails() && role != LinkRole::OtherNode &&
           (role != LinkRole::CrossRail || rails_are_joined_) &&
           (role != LinkRole::OtherGpu || possible_detours_.contains({health.link->type, health.link->kind}));
  }

  [[nodiscard]] std::pair<PartUse, PartUse> nics_of(size_t link) const {
    return {parts_.nic_use_of(*links_[link].link, Direction::Out),
            parts_.nic_use_of(*links_[link].link, Direction::In)};
  }

  // A further test with GPU memory shows nothing if the network between its two NICs is broken.
  [[nodiscard]] bool follows_broken_path(size_t link) const {
    const SurveyLink& own = *links_[link].link;
    return own.role != LinkRole::Survey && is_nic_link(own.type) && broken_paths_.contains(nics_of(link));
  }

  [[nodiscard]] std::optional<size_t> earlier_symptom_on(size_t link) const {
    const bool broken = links_[link].state == LinkHealth::State::Broken;
    for (const PartUse& use : uses_[link].crossed) {
      // A slow memory delays its other direction too.
      UseRecord record = map_.record_of(use);
      if (!record.symptom && !broken && use.part.kind == PartKind::GpuMemory)
        record = map_.record_of({use.part, reversed(use.direction)});
      if (record.symptom && breaks_links(record.defect) == broken &&
          (broken || evidence_.is_held_back_by(link, use)))
        return record.symptom;
    }
    for (const PartUse& use : uses_[link].crossed) {
      const auto [first, last] = failing_paths_.equal_range(use);
      for (auto path = first; path != last; ++path) {
        const Symptom& symptom = map_.symptoms[path->second];
        const auto is_crossed = [&](const PartUse& end) {
          return std::ranges::count(uses_[link].crossed, end) > 0;
        };
        if (breaks_links(symptom.defect) == broken && std::ranges::all_of(symptom.candidates, is_crossed))
          return path->second;
      }
    }
    if (const auto symptom = symptom_of_network_under(link)) return symptom;
    if (!links_[link].link->indirect) return std::nullopt;
    const int rank = uses_[link].tested.front().part.rank;
    for (auto use = map_.uses.lower_bound({{PartKind::DirectLink, rank}});
         use != map_.uses.end() && use->first.part.kind == PartKind::DirectLink &&
         use->first.part.rank == rank;
         ++use) {
      if (use->second.symptom && (!broken || breaks_links(use->second.defect))) return use->second.symptom;
    }
    return std::nullopt;
  }

  // A link with GPU memory shows nothing new if host memory fares alike between the same two NICs. The same
  // holds for any two NICs of those hosts, if nothing between the hosts has done better.
  [[nodiscard]] std::optional<size_t> symptom_of_network_under(size_t link) const {
    const LinkHealth& own = links_[link];
    if (!is_nic_link(own.link->type) || own.link->type == LinkClass::Nic) return std::nullopt;
    std::optional<size_t> of_hosts;
    bool any_is_better = false;
    const auto [first, last] = between_ranks_.equal_range(ranks_of(*own.link));
    for (auto row = first; row != last; ++row) {
      const LinkHealth& other = links_[row->second];
      const bool is_alike = fares_no_worse(own, other);
      any_is_better =
          any_is_better || (!is_alike && other.state != LinkHealth::State::Broken && !other.figures.empty());
      const auto symptom = map_.symptom_of_link.find(row->second);
      if (!is_alike || !other.fails() || other.link->type != LinkClass::Nic ||
          symptom == map_.symptom_of_link.end())
        continue;
      if (nics_of(row->second) == nics_of(link)) return symptom->second;
      of_hosts = symptom->second;
    }
    return any_is_better ? std::nullopt : of_hosts;
  }

  bool explain(size_t link) {
    LinkHealth& health = links_[link];
    const std::optional<size_t> symptom = health.link->flaw.empty() ? earlier_symptom_on(link) : std::nullopt;
    if (!symptom) return false;
    map_.symptom_of_link[link] = *symptom;
    health.cause = links_[map_.symptoms[*symptom].link].link;
    health.state = LinkHealth::State::Explained;
    health.shares_failure = false;
    return true;
  }

  [[nodiscard]] std::optional<size_t> proven_cause_of(const Symptom& symptom) const {
    for (const PartUse& use : symptom.candidates) {
      const UseRecord record = map_.record_of(use);
      if (record.proven && (breaks_links(record.defect) || !breaks_links(symptom.defect)))
        return record.symptom;
    }
    return std::nullopt;
  }

  void prove_use(const PartUse& use, const Symptom& symptom) {
    UseRecord& record = map_.uses[use];
    const auto is_cleared = [&](const PartUse& other) {
      return other.part == use.part || map_.record_of(other).passed;
    };
    if (std::ranges::all_of(uses_[symptom.link].tested, is_cleared)) ++record.isolations;
    if (use.part.kind == PartKind::NumaNode && record.gbps == 0)
      record.gbps = links_[symptom.link].best_gbps();
    if (record.proven && record.defect <= symptom.defect) return;
    if (!record.proven) {
      record.symptom = map_.symptoms.size();
      map_.symptoms.emplace_back();
    }
    map_.symptoms[*record.symptom] = {{use}, symptom.link, symptom.defect};
    record.proven = true;
    record.defect = symptom.defect;
  }

  // A link that uses a part both ways accuses both directions, unless another link has singled one out.
  void prove(const std::vector<Symptom>& open) {
    for (const size_t candidates : {1, 2}) {
      for (const Symptom& symptom : open) {
        if (symptom.candidates.size() != candidates || symptom.only_this_path ||
            links_[symptom.link].shares_failure)
          continue;
        if (candidates == 2 && (!uses_[symptom.link].both_ways ||
                                (symptom.defect != Defect::Flawed && has_known_cause(symptom))))
          continue;
        if (links_[symptom.link].link->role == LinkRole::FollowUp && earlier_symptom_on(symptom.link))
          continue;
        for (const PartUse& use : symptom.candidates) prove_use(use, symptom);
      }
    }
  }

  // Copies both ways are also slowed by a NUMA node that its own stage has only just accused.
  [[nodiscard]] bool has_known_cause(const Symptom& symptom) const {
    return proven_cause_of(symptom) || earlier_symptom_on(symptom.link);
  }

  // The links that share a failure on one rank have one symptom between them.
  void settle(Symptom symptom) {
    LinkHealth& health = links_[symptom.link];
    if (const auto cause = proven_cause_of(symptom)) {
      map_.symptom_of_link[symptom.link] = *cause;
      health.shares_failure = false;
      return;
    }
    if ((uses_[symptom.link].both_ways || health.link->role == LinkRole::FollowUp) && explain(symptom.link))
      return;
    size_t number = map_.symptoms.size();
    if (health.shares_failure)
      number = shared_.try_emplace({health.failed_test, health.link->rank()}, number).first->second;
    map_.symptom_of_link[symptom.link] = number;
    if (symptom.only_this_path && symptom.candidates.size() > 1)
      failing_paths_.emplace(symptom.candidates.front(), number);
    for (const PartUse& use : symptom.only_this_path ? std::vector<PartUse>() : symptom.candidates) {
      UseRecord& record = map_.uses[use];
      if (record.symptom) continue;
      record.symptom = number;
      record.defect = symptom.defect;
    }
    if (number == map_.symptoms.size()) return map_.symptoms.push_back(std::move(symptom));
    std::vector<PartUse>& all = map_.symptoms[number].candidates;
    all.insert(all.end(), symptom.candidates.begin(), symptom.candidates.end());
  }

  std::span<LinkHealth> links_;
  const PartFinder& parts_;
  std::vector<LinkUses> uses_;  // beside links_
  std::array<std::vector<size_t>, kLinkStages> by_stage_;
  std::multimap<std::vector<int>, size_t> between_ranks_;  // links, by sender and receiver
  bool rails_are_joined_ = false;
  std::set<std::pair<LinkClass, std::string>>
      possible_detours_;                                // kinds of link with another GPU that have passed
  std::map<std::pair<size_t, int>, size_t> shared_;     // symptoms, by test and rank
  std::multimap<PartUse, size_t> failing_paths_;        // symptoms between two sound parts, by the first
  std::set<std::pair<PartUse, PartUse>> broken_paths_;  // of further tests between two NICs that work
  FaultMap map_;
  LinkEvidence evidence_;
};

}  // namespace

FaultMap locate_faults(std::span<LinkHealth> links, const PartFinder& parts) {
  const auto needs_map = [](const LinkHealth& health) { return health.fails() || health.lost_rank; };
  return std::ranges::any_of(links, needs_map) ? FaultLocator(links, parts).locate() : FaultMap();
}

}  // namespace xferbench

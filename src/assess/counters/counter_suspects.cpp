#include "assess/counters/counter_suspects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "assess/counters/counter_findings.hpp"
#include "assess/counters/counter_rules.hpp"
#include "assess/suspects/part_use.hpp"
#include "assess/suspects/suspect_list.hpp"
#include "assess/suspects/suspect_words.hpp"
#include "topology/rails.hpp"

namespace xferbench {
namespace {

using PartCounters = std::vector<const CounterChange*>;  // the gravest first

void put_gravest_first(PartCounters& counters) {
  std::ranges::sort(counters, {},
                    [](const CounterChange* change) { return std::pair(change->verdict, change); });
}

bool fail_their_part(const PartCounters& counters) {
  return counters.front()->verdict == CounterVerdict::Fails;
}

// Congestion, old errors and damage from an earlier hop say nothing about which part is at fault.
bool point_at_their_part(const PartCounters& counters) {
  return fail_their_part(counters) || std::ranges::any_of(counters, [](const CounterChange* change) {
           const CounterRule* rule = counter_rule(change->name);
           return change->verdict == CounterVerdict::Warns && change->rise > 0 && rule != nullptr &&
                  !rule->elsewhere;
         });
}

bool is_piece_of_gpu(PartKind kind) {
  return kind == PartKind::GpuMemory || kind == PartKind::HostLink || kind == PartKind::FabricPort;
}

bool is_end_of_link(const Part& end, const Part& link) {
  return link.kind == PartKind::DirectLink && end.rank == link.rank &&
         (end.kind == PartKind::FabricPort || end.kind == PartKind::Gpu) &&
         (end.index == link.index || end.index == link.other);
}

bool holds_part(const Part& whole, const Part& piece) {
  return is_end_of_link(whole, piece) || (whole.kind == PartKind::Gpu && is_piece_of_gpu(piece.kind) &&
                                          whole.rank == piece.rank && whole.index == piece.index);
}

bool parts_overlap(const Part& one, const Part& other) {
  return one == other || holds_part(one, other) || holds_part(other, one);
}

Part link_between_ports(const Part& port, const Part& other) {
  return {PartKind::DirectLink, port.rank, std::min(port.index, other.index),
          std::max(port.index, other.index)};
}

// A counter that another part than the suspect keeps is given with that part's name.
std::string evidence_for_suspect(const std::string& suspect, const PartCounters& counters) {
  std::vector<CounterChange> named;
  PartCounters in_order;
  named.reserve(counters.size());
  for (const CounterChange* change : counters) {
    in_order.push_back(&named.emplace_back(*change));
    if (const std::string part = name_of(change->part); part != suspect)
      named.back().evidence = fmt::format("on {}, {}", part, change->evidence);
  }
  return joint_evidence(in_order);
}

class CounterWeigher {
 public:
  CounterWeigher(Assessment& run, const Cluster& cluster) : run_(run), cluster_(cluster), finder_(cluster) {}

  void weigh() {
    collect();
    for (Suspect& suspect : run_.suspects) choose_among_alternatives(suspect);
    for (const Suspect& suspect : run_.suspects) suspected_.push_back(part_named(suspect.part));
    join_ends_of_links();
    join_rails();
    // A counter of a whole GPU, such as an Xid, often echoes one of its pieces, so those go first.
    for (const bool whole_gpu : {false, true}) {
      for (const auto& [part, counters] : by_part_) {
        if (fail_their_part(counters) && (part.kind == PartKind::Gpu) == whole_gpu) accuse(part, counters);
      }
    }
    for (const auto& [part, counters] : by_part_) {
      if (Suspect* suspect = fail_their_part(counters) ? nullptr : suspect_with(part))
        add_evidence(*suspect, counters);
    }
  }

 private:
  // Ranks of one host read the same counters, and one reading of each is enough.
  void collect() {
    PartCounters telling;
    for (const CounterChange& change : run_.counters) {
      if (change.verdict <= CounterVerdict::Explains) telling.push_back(&change);
    }
    if (telling.empty()) return;
    put_gravest_first(telling);
    for (const CounterChange* change : telling) {
      PartCounters& counters = by_part_[finder_.first_name_of(change->part)];
      if (counters.empty() || counters.front()->part.rank == change->part.rank) counters.push_back(change);
    }
  }

  void choose_among_alternatives(Suspect& suspect) const {
    if (suspect.alternatives.empty()) return;
    std::vector<std::string> candidates = suspect.alternatives;
    candidates.push_back(suspect.part);
    std::erase_if(candidates, [&](const std::string& name) {
      const std::optional<Part> part = part_named(name);
      return !part || !by_part_.contains(*part) || !point_at_their_part(by_part_.at(*part));
    });
    if (candidates.size() != 1) return;
    std::string evidence = suspect.evidence.substr(0, suspect.evidence.find(kUntoldApart)) +
                           "; of the parts that could explain this, only it counts errors";
    const Direction direction = candidates.front() == suspect.part ? suspect.direction : Direction::Both;
    suspect = suspect_for(part_named(candidates.front()).value(), direction, std::move(evidence), cluster_);
  }

  void merge_into(const Part& whole, const std::vector<Part>& pieces) {
    PartCounters& counters = by_part_[whole];
    for (const Part& piece : pieces) {
      counters.insert(counters.end(), by_part_.at(piece).begin(), by_part_.at(piece).end());
      by_part_.erase(piece);
    }
    put_gravest_first(counters);
  }

  [[nodiscard]] bool counts_errors(const Part& part) const {
    return by_part_.contains(part) && fail_their_part(by_part_.at(part));
  }

  // AMD counts for all links of a GPU together. If just two GPUs of a host count errors, their link explains
  // both. It is in doubt unless it is slow too.
  void join_ends_of_links() {
    std::map<int, std::vector<Part>> by_rank;
    for (const auto& [part, counters] : by_part_) {
      if (part.kind == PartKind::FabricPort && fail_their_part(counters)) by_rank[part.rank].push_back(part);
    }
    for (const auto& [rank, ports] : by_rank) {
      if (ports.size() != 2 || !has_direct_xgmi(ports[0], ports[1])) continue;
      const Part link = link_between_ports(ports[0], ports[1]);
      merge_into(link, ports);
      in_doubt_[link] = ports;
    }
  }

  [[nodiscard]] bool has_direct_xgmi(const Part& port, const Part& other) const {
    if (port.rank != other.rank || port.index == other.index) return false;
    const GpuLink& link = cluster_[port.rank].gpus.at(port.index).links.at(other.index);
    return link.type == LinkType::Xgmi && !link.switched && link.hops <= 1;
  }

  // Where most hosts count errors on the same rail, its switch is the likelier cause. Two hosts may also have
  // a fault each, or share a cable.
  void join_rails() {
    std::vector<Part> nics;
    for (const auto& [part, counters] : by_part_) {
      if (part.kind == PartKind::Nic && fail_their_part(counters) &&
          !counters.front()->name.starts_with("aer_"))
        nics.push_back(part);
    }
    if (nics.size() < 2) return;
    const Rails rails(cluster_);
    std::map<int, std::vector<Part>> by_rail;
    for (const Part& nic : nics) by_rail[rails.rail_of(nic.rank, nic.index)].push_back(nic);
    for (const auto& [number, members] : by_rail) {
      if (members.size() < 2 || 2 * members.size() <= finder_.host_count()) continue;
      const Part rail{PartKind::Rail, 0, number};
      merge_into(rail, members);
      if (members.size() == 2) in_doubt_[rail] = members;
    }
  }

  // A slow link accounts for the errors that a GPU counts for all of its links only if its other end has
  // errors too. Otherwise they may come from any of that GPU's ports.
  [[nodiscard]] bool may_lie_beside_link(const Part& part, const Part& link) const {
    if (!is_end_of_link(part, link) || !counts_errors(part)) return false;
    const Part far_end{PartKind::FabricPort, link.rank, part.index == link.index ? link.other : link.index};
    return part.kind == PartKind::Gpu ? !counts_errors(link) : !counts_errors(far_end);
  }

  Suspect* suspect_with(const Part& part) {
    const auto found = std::ranges::find_if(suspected_, [&](const std::optional<Part>& other) {
      return other && parts_overlap(*other, part) && !may_lie_beside_link(part, *other);
    });
    return found != suspected_.end() ? &run_.suspects[found - suspected_.begin()] : nullptr;
  }

  // The other parts that could have made these counters rise.
  [[nodiscard]] std::set<Part> alternatives_to(const Part& part) const {
    if (in_doubt_.contains(part)) return {in_doubt_.at(part).begin(), in_doubt_.at(part).end()};
    std::set<Part> alternatives;
    for (const std::optional<Part>& link : suspected_) {
      if (link && is_end_of_link(part, *link) && !counts_errors(*link)) alternatives.insert(*link);
    }
    for (const auto& [other, counters] : by_part_) {
      if (part.kind == PartKind::FabricPort && other.kind == part.kind && fail_their_part(counters) &&
          has_direct_xgmi(part, other))
        alternatives.insert(link_between_ports(part, other));
    }
    return alternatives;
  }

  static void add_evidence(Suspect& suspect, const PartCounters& counters) {
    const bool only_congestion = counters.front()->verdict == CounterVerdict::Explains;
    suspect.evidence += (only_congestion ? "; congestion may have a share in this: " : "; ") +
                        evidence_for_suspect(suspect.part, counters);
  }

  void accuse(const Part& part, const PartCounters& counters) {
    const std::string& cure = counters.front()->cure;
    if (Suspect* known = suspect_with(part)) {
      add_evidence(*known, counters);
      if (part.kind != PartKind::Rail && known->cure.find(cure) == std::string::npos)
        known->cure = cure + "; " + known->cure;
      return;
    }
    Suspect suspect =
        suspect_for(part, Direction::Both, evidence_for_suspect(name_of(part), counters), cluster_);
    if (part.kind == PartKind::Rail) {
      std::set<int> ranks;
      for (const CounterChange* change : counters) ranks.insert(change->part.rank);
      suspect.ranks.assign(ranks.begin(), ranks.end());
      suspect.evidence =
          fmt::format("this NIC of {} hosts counts errors: {}", ranks.size(), suspect.evidence);
    } else {
      suspect.cure = cure;
    }
    for (const Part& other : alternatives_to(part)) suspect.alternatives.push_back(name_of(other));
    state_doubt(suspect);
    suspected_.emplace_back(part);
    run_.suspects.push_back(std::move(suspect));
  }

  Assessment& run_;
  const Cluster& cluster_;
  PartFinder finder_;
  std::map<Part, PartCounters> by_part_;
  std::map<Part, std::vector<Part>> in_doubt_;  // for a joined part, the pieces that may be at fault instead
  std::vector<std::optional<Part>> suspected_;  // beside run_.suspects
};

}  // namespace

void weigh_counters(Assessment& run, const Cluster& cluster) { CounterWeigher(run, cluster).weigh(); }

}  // namespace xferbench

#include "assess/suspects/fewest_parts.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "assess/suspects/larger_parts.hpp"
#include "assess/suspects/switch_faults.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

// For each symptom that a part explains, the use by which it does.
using Explanation = std::multimap<size_t, PartMember>;

// Among parts that explain as much, the smallest is named first.
int size_of_part(const Part& part) {
  switch (part.kind) {
    case PartKind::FabricPort:
    case PartKind::PeerReads:
      return 1;
    case PartKind::Gpu:
    case PartKind::PcieSwitch:
      return 2;
    case PartKind::HostFabric:
    case PartKind::NumaNode:
      return 3;
    case PartKind::Rail:
      return 4;
    case PartKind::Host:
      return 5;
    default:
      return 0;
  }
}

// RDMA with GPU memory does not cross the uplink of the switch at the GPU's end. At the far end, it does.
bool stays_behind_switch(const Symptom& symptom, const PartUse& device) {
  const PartUse way{{PartKind::GpuDirect, device.part.rank, device.part.index}, device.direction};
  return symptom.candidates.front().part.kind == PartKind::GpuDirect &&
         (device.part.kind != PartKind::Nic || std::ranges::count(symptom.candidates, way) > 0);
}

class Cover {
 public:
  Cover(const FaultMap& faults, const PartFinder& parts, std::vector<bool> settled)
      : faults_(faults),
        cluster_(parts.cluster()),
        explained_(std::move(settled)),
        explainers_(faults.symptoms.size()),
        possible_switches_(faults.symptoms.size()) {
    std::map<PartUse, std::vector<size_t>> symptoms_of;
    for (size_t i = 0; i < faults.symptoms.size(); ++i) {
      for (const PartUse& use : faults.symptoms[i].candidates) {
        symptoms_of[use].push_back(i);
        add(use.part, i, {use, use.direction});
      }
    }
    for (const auto& [whole, members] : faulty_larger_parts(faults, parts)) {
      for (const PartMember& member : members) {
        for (const size_t symptom : symptoms_of[member.use]) add(whole, symptom, member);
      }
    }
    for (const auto& [part, support, members] : switch_faults(faults, parts)) {
      if (support == SwitchFault::Support::Shown) shown_switches_.insert(part);
      for (const PartMember& member : members) {
        for (const size_t symptom : symptoms_of[member.use]) {
          if (stays_behind_switch(faults.symptoms[symptom], member.use)) continue;
          if (support != SwitchFault::Support::Shown) possible_switches_[symptom].insert(part);
          if (support != SwitchFault::Support::Possible) add(part, symptom, member);
        }
      }
    }
    find_hosts_above_switches(parts);
  }

  // Takes the part that explains the most, again and again. A part's count can only fall, so it is
  // worked out anew only when that part is at the top. Switches whose devices are shown to be sound go first.
  // With `rails_first`, the rails of more than two hosts come next.
  std::vector<Culprit> choose(bool rails_first) && {
    using Place = std::tuple<int, std::ptrdiff_t, int, Part>;
    const auto place_of = [&](const Part& part) {
      const std::ptrdiff_t count = std::ssize(open_symptoms(part));
      const int turn = shown_switches_.contains(part) || hosts_above_switches_.contains(part) ? 0
                       : rails_first && is_long_rail(part)                                    ? 1
                                                                                              : 2;
      return Place{count == 0 ? 2 : turn, -count, size_of_part(part), part};
    };
    std::priority_queue<Place, std::vector<Place>, std::greater<>> queue;
    for (const auto& [part, explanation] : explanations_) queue.push(place_of(part));
    std::vector<Culprit> culprits;
    while (!queue.empty() && std::get<1>(queue.top()) < 0) {
      const Place top = queue.top();
      queue.pop();
      const Place now = place_of(std::get<Part>(top));
      now == top ? culprits.push_back(take(std::get<Part>(top))) : queue.push(now);
    }
    return culprits;
  }

 private:
  void add(const Part& part, size_t symptom, const PartMember& member) {
    explanations_[part].emplace(symptom, member);
    explainers_[symptom].insert(part);
  }

  // What all switches of a host share on their way to it lies in the host. Two may well have a fault each.
  void find_hosts_above_switches(const PartFinder& parts) {
    std::map<Part, int> covered;
    for (const Part& pcie_switch : shown_switches_) {
      const auto host = explanations_.find({PartKind::Host, parts.first_rank_on_host(pcie_switch.rank)});
      const auto own = explanations_.find(pcie_switch);
      if (host == explanations_.end() || own == explanations_.end()) continue;
      const auto is_shared = [&](const auto& row) { return host->second.contains(row.first); };
      if (std::ranges::all_of(own->second, is_shared) && ++covered[host->first] > 2)
        hosts_above_switches_.insert(host->first);
    }
  }

  // Two hosts may well have a fault each.
  [[nodiscard]] bool is_long_rail(const Part& part) const {
    if (part.kind != PartKind::Rail) return false;
    std::set<Part> nics;
    for (const auto& [symptom, member] : explanations_.at(part)) nics.insert(member.use.part);
    return nics.size() > 2;
  }

  [[nodiscard]] std::vector<size_t> open_symptoms(const Part& part) const {
    std::vector<size_t> open;
    for (const auto& [symptom, member] : explanations_.at(part)) {
      if (!explained_[symptom] && (open.empty() || open.back() != symptom)) open.push_back(symptom);
    }
    return open;
  }

  // A fault near the criterion may fail one direction and just pass the other.
  [[nodiscard]] Direction direction_of(const Part& part) const {
    std::set<Direction> directions;
    for (const auto& [symptom, member] : explanations_.at(part)) {
      if (explained_[symptom] && member.use.part == part) continue;
      directions.insert(member.direction);
      const UseRecord own = faults_.record_of(member.use);
      const UseRecord back =
          faults_.record_of({member.use.part, reversed(member.use.direction), member.use.by_peer});
      if (own.defect == Defect::Slow && back.passed && trails_alike(back, own.share))
        directions.insert(Direction::Both);
    }
    return directions.size() == 1 ? *directions.begin() : Direction::Both;
  }

  Culprit take(const Part& part) {
    Culprit culprit{part, direction_of(part), open_symptoms(part)};
    for (const size_t symptom : culprit.symptoms) explained_[symptom] = true;
    std::set<Part> members;
    for (const auto& [symptom, member] : explanations_.at(part)) {
      if (member.use.part != part) members.insert(member.use.part);
    }
    culprit.members.assign(members.begin(), members.end());
    const std::set<Part> alternatives = alternatives_to(culprit);
    culprit.alternatives.assign(alternatives.begin(), alternatives.end());
    return culprit;
  }

  // The parts of this kind that explain the culprit's symptoms between them. Empty if they leave any.
  [[nodiscard]] std::set<Part> other_explainers_of(const Culprit& culprit, PartKind kind) const {
    std::set<Part> others;
    for (const size_t symptom : culprit.symptoms) {
      const auto other = std::ranges::find(explainers_[symptom], kind, &Part::kind);
      if (other == explainers_[symptom].end()) return {};
      others.insert(*other);
    }
    return others;
  }

  [[nodiscard]] std::set<Part> alternatives_to(const Culprit& culprit) const {
    const Part& part = culprit.part;
    const bool is_shown = shown_switches_.contains(part);
    std::set<Part> alternatives;
    for (const Part& other : explainers_[culprit.symptoms.front()]) {
      const auto is_explained = [&](size_t symptom) { return explanations_.at(other).contains(symptom); };
      if (other.kind == PartKind::Host && part.kind != PartKind::Host) continue;  // it holds the part anyway
      if (is_shown && !shown_switches_.contains(other)) continue;
      if (other != part && std::ranges::all_of(culprit.symptoms, is_explained)) alternatives.insert(other);
    }
    // The ports of all GPUs, or of all but one, would do the same as the fabric between them.
    for (const Part& member : part.kind == PartKind::HostFabric ? culprit.members : std::vector<Part>()) {
      alternatives.insert({PartKind::FabricPort, member.rank, member.index});
      if (member.kind == PartKind::DirectLink)
        alternatives.insert({PartKind::FabricPort, member.rank, member.other});
    }
    if (part.kind == PartKind::PcieSwitch && !is_shown)
      alternatives.insert(culprit.members.begin(), culprit.members.end());

    if (part.kind == PartKind::Host) alternatives.merge(other_explainers_of(culprit, PartKind::Rail));
    // A NIC that only links with GPU memory accuse may be no more than what two other faults have in common.
    if (part.kind == PartKind::Nic && !other_explainers_of(culprit, PartKind::GpuDirect).empty()) {
      for (const size_t symptom : culprit.symptoms) {
        for (const PartUse& use : faults_.symptoms[symptom].candidates) {
          if (use.part != part) alternatives.insert(use.part);
        }
      }
    }

    // Only a GPU's host link is tested with a second NUMA node.
    if (is_shown && std::ranges::count(culprit.members, PartKind::HostLink, &Part::kind) == 0) {
      const Nic& nic = cluster_.at(part.rank).nics.at(culprit.members.front().index);
      alternatives.insert({PartKind::NumaNode, part.rank, nic.place.node});
    }
    for (const Part& pcie_switch : possible_switches_[culprit.symptoms.front()]) {
      const auto is_possible = [&](size_t symptom) {
        return possible_switches_[symptom].contains(pcie_switch);
      };
      if (pcie_switch != part && std::ranges::all_of(culprit.symptoms, is_possible))
        alternatives.insert(pcie_switch);
    }
    return alternatives;
  }

  const FaultMap& faults_;
  const Cluster& cluster_;
  std::vector<bool> explained_;                    // by symptom
  std::vector<std::set<Part>> explainers_;         // by symptom
  std::vector<std::set<Part>> possible_switches_;  // by symptom
  std::map<Part, Explanation> explanations_;
  std::set<Part> shown_switches_;
  std::set<Part> hosts_above_switches_;
};

int first_partition_of(const Machine& machine, int gpu) {
  const auto card_of = [](const Gpu& one) { return pci_card_at(one.pci_address); };
  const std::string card = card_of(machine.gpus.at(gpu));
  return card.empty()
             ? gpu
             : static_cast<int>(std::ranges::find(machine.gpus, card, card_of) - machine.gpus.begin());
}

// The partitions of a card are replaced together, so the first that is accused stands for the others.
std::vector<Culprit> one_for_each_card(std::vector<Culprit> culprits, const Cluster& cluster) {
  std::ranges::sort(culprits, {}, [](const Culprit& culprit) {
    return std::pair(culprit.part.kind != PartKind::Gpu, culprit.part);
  });
  std::vector<Culprit> kept;
  std::map<std::pair<int, int>, size_t> place_of_card;  // by rank and first partition
  for (Culprit& culprit : culprits) {
    const Part part = culprit.part;
    size_t place = kept.size();
    if (part.kind == PartKind::Gpu || part.kind == PartKind::GpuMemory) {
      const int first = first_partition_of(cluster.at(part.rank), part.index);
      // Only the first has links to test, so the others are no more than their memory.
      if (first != part.index) std::erase(culprit.alternatives, Part{PartKind::Gpu, part.rank, part.index});
      if (first == part.index || culprit.alternatives.empty())
        place = place_of_card.try_emplace({part.rank, first}, place).first->second;
    }
    if (place == kept.size()) {
      kept.push_back(std::move(culprit));
      continue;
    }
    Culprit& first = kept[place];
    if (first.members.empty()) first.members = {first.part};
    first.members.push_back(part);
    first.symptoms.insert(first.symptoms.end(), culprit.symptoms.begin(), culprit.symptoms.end());
    if (first.direction != culprit.direction) first.direction = Direction::Both;
  }
  return kept;
}

}  // namespace

std::vector<Culprit> fewest_parts(const FaultMap& faults, const PartFinder& parts,
                                  const std::vector<bool>& settled) {
  if (faults.symptoms.empty()) return {};
  const auto parts_and_hosts_in = [](const std::vector<Culprit>& culprits) {
    const auto kind_of = [](const Culprit& culprit) { return culprit.part.kind; };
    return std::pair(culprits.size(), std::ranges::count(culprits, PartKind::Host, kind_of));
  };
  std::vector<Culprit> culprits = Cover(faults, parts, settled).choose(false);
  // A host with a faulty GPU may have taken a NIC that only shares the fault of its rail.
  if (parts_and_hosts_in(culprits).second > 0) {
    std::vector<Culprit> others = Cover(faults, parts, settled).choose(true);
    if (parts_and_hosts_in(others) < parts_and_hosts_in(culprits)) culprits = std::move(others);
  }
  return one_for_each_card(std::move(culprits), parts.cluster());
}

}  // namespace xferbench

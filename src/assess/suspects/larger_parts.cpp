#include "assess/suspects/larger_parts.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "topology/rails.hpp"

namespace xferbench {
namespace {

constexpr double kClearlyWorse = 0.8;  // of the share that the other members give
constexpr double kSameShare = 0.02;    // sound siblings differ by this much

// Members that one fault would all affect. A host has several such sets: its GPUs, its NICs, and so on.
struct MemberSet {
  Part whole;
  Direction direction = Direction::Both;
  PartKind of = PartKind::Gpu;

  auto operator<=>(const MemberSet&) const = default;
};

using MemberSets = std::map<MemberSet, std::vector<PartUse>>;

Part device_with(const Part& part) {
  const bool is_nic = part.kind == PartKind::Nic || part.kind == PartKind::GpuDirect;
  return {is_nic ? PartKind::Nic : PartKind::Gpu, part.rank, part.index};
}

// For each GPU with direct links, the lowest GPU that they lead to, over any number of others.
std::map<Part, int> hives_of(const FaultMap& faults) {
  std::map<Part, int> lowest;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const auto& [use, record] : faults.uses) {
      const auto& [kind, rank, one, other] = use.part;
      if (kind != PartKind::DirectLink) continue;
      int& first = lowest.try_emplace({PartKind::Gpu, rank, one}, one).first->second;
      int& second = lowest.try_emplace({PartKind::Gpu, rank, other}, other).first->second;
      changed = changed || first != second;
      first = second = std::min(first, second);
    }
  }
  return lowest;
}

// The NUMA node that a host link leads to. Empty if those of all GPUs lead there.
std::optional<Part> one_of_several_nodes(const Part& host_link, const PartFinder& parts) {
  const std::vector<Gpu>& gpus = parts.cluster()[host_link.rank].gpus;
  const int node = gpus.at(host_link.index).place.node;
  if (std::ranges::all_of(gpus, [&](const Gpu& gpu) { return gpu.place.node == node; })) return std::nullopt;
  return parts.first_name_of({PartKind::NumaNode, host_link.rank, node});
}

MemberSets member_sets(const FaultMap& faults, const PartFinder& parts) {
  std::set<int> faulty_hosts;
  for (const auto& [use, record] : faults.uses) {
    if (record.symptom) faulty_hosts.insert(parts.first_rank_on_host(use.part.rank));
  }
  const Rails rails(parts.cluster());
  const std::map<Part, int> hives = hives_of(faults);
  MemberSets sets;
  for (const auto& row : faults.uses) {
    const PartUse& use = row.first;
    const auto add = [&](const Part& whole, Direction direction, PartKind of = PartKind::Gpu) {
      sets[{whole, direction, of}].push_back(use);
    };
    const auto& [kind, rank, index, other] = use.part;
    if (kind == PartKind::Nic) {
      const bool is_there = index < std::ssize(parts.cluster()[rank].nics);
      add({PartKind::Rail, 0, is_there ? rails.rail_of(rank, index) : index}, use.direction, kind);
    }
    const Part host{PartKind::Host, parts.first_rank_on_host(rank)};
    if (!faulty_hosts.contains(host.rank) || use.by_peer || kind == PartKind::NumaNode) continue;
    if (kind == PartKind::Nic || kind == PartKind::GpuDirect || kind == PartKind::PeerReads) {
      add(host, use.direction, kind);
      continue;
    }
    add(host, Direction::Both);
    if (kind == PartKind::HostLink) {
      add(host, use.direction, kind);
      if (const auto node = one_of_several_nodes(use.part, parts)) add(*node, reversed(use.direction), kind);
    }
    add({PartKind::Gpu, rank, index}, use.direction);
    if (kind == PartKind::FabricPort) add({PartKind::HostFabric, rank}, Direction::Both);
    if (kind != PartKind::DirectLink) continue;
    add({PartKind::Gpu, rank, other}, reversed(use.direction));
    add({PartKind::FabricPort, rank, index}, use.direction);
    add({PartKind::FabricPort, rank, other}, reversed(use.direction));
    add({PartKind::HostFabric, rank, hives.at({PartKind::Gpu, rank, index})}, Direction::Both);
  }
  return sets;
}

// A member that no test could reach speaks neither for nor against.
bool is_faulty_throughout(const MemberSet& set, const std::vector<PartUse>& members, const FaultMap& faults) {
  size_t accused = 0;
  double mildest = 0;
  for (const PartUse& use : members) {
    const UseRecord record = faults.record_of(use);
    accused += record.symptom ? 1 : 0;
    if (record.symptom && record.defect == Defect::Slow) mildest = std::max(mildest, record.share);
  }
  // Two GPUs share all of their reads, and one fault of GPUDirect says nothing of the host.
  if ((set.of == PartKind::PeerReads || set.of == PartKind::GpuDirect) && accused < 3) return false;
  // The same goes for one host link, and for two of many.
  if (set.of == PartKind::HostLink && accused < (set.whole.kind == PartKind::Host ? 2U : 3U)) return false;
  // Another fault may hide that one of many host links shares the loss.
  if (set.of == PartKind::HostLink && 4 * accused > 3 * members.size()) return true;
  // Two of three hosts may well have a fault each.
  if (set.whole.kind == PartKind::Rail && accused > std::max<size_t>(2, members.size() / 2)) return true;
  return accused > 0 && std::ranges::all_of(members, [&](const PartUse& use) {
           const UseRecord record = faults.record_of(use);
           // Where all NICs are near their floor, it is chance which of them pass.
           const bool is_as_slow = set.of == PartKind::Nic && record.share <= mildest + kSameShare;
           return record.symptom || !record.passed || is_as_slow || trails_alike(record, mildest);
         });
}

// Each is held against the milder members of its own kind, since shares of different kinds are not alike.
std::vector<PartUse> explained_members(const std::vector<PartUse>& members, const FaultMap& faults) {
  using Fate = std::pair<Defect, double>;
  std::map<std::pair<PartKind, Direction>, std::vector<std::pair<Fate, PartUse>>> by_kind;
  for (const PartUse& use : members) {
    const UseRecord record = faults.record_of(use);
    const Direction direction = use.part.kind == PartKind::DirectLink ? Direction::Both : use.direction;
    // The far end of a direct link may add its own way of breaking it.
    const Defect defect =
        direction == Direction::Both ? std::max(record.defect, Defect::Corrupt) : record.defect;
    if (record.symptom) by_kind[{use.part.kind, direction}].push_back({{defect, record.share}, use});
  }
  std::vector<PartUse> explained;
  for (auto& [kind, fates] : by_kind) {
    std::ranges::sort(fates);
    // One in eight may seem milder than it is, if another fault left only a different test to measure it.
    const auto [defect, share] = fates[fates.size() - 1 - fates.size() / 8].first;
    for (const auto& [fate, use] : fates) {
      if (fate >= Fate{defect, defect == Defect::Slow ? share * kClearlyWorse : 0}) explained.push_back(use);
    }
  }
  return explained;
}

// A host or a rail is more than one device, and a fabric more than separate pairs.
bool is_more_than_its_members(const Part& whole, const std::vector<PartUse>& members) {
  std::set<Part> devices;
  for (const PartUse& use : members) {
    devices.insert(device_with(use.part));
    if (use.part.kind == PartKind::DirectLink) devices.insert({PartKind::Gpu, use.part.rank, use.part.other});
  }
  if (whole.kind == PartKind::HostFabric) return devices.size() > 2;
  return devices.size() > 1 || (whole.kind != PartKind::Host && whole.kind != PartKind::Rail);
}

}  // namespace

bool trails_alike(const UseRecord& record, double faulty_share) {
  constexpr double kAlike = 0.06;
  return record.measured && !record.keeps_up && record.share <= faulty_share + kAlike;
}

std::map<Part, std::vector<PartMember>> faulty_larger_parts(const FaultMap& faults, const PartFinder& parts) {
  std::map<Part, std::vector<PartMember>> larger;
  std::map<Part, std::vector<PartUse>> accused;
  for (const auto& [set, members] : member_sets(faults, parts)) {
    if (!is_faulty_throughout(set, members, faults)) continue;
    for (const PartUse& use : explained_members(members, faults))
      larger[set.whole].push_back({use, set.direction});
    std::ranges::copy_if(members, std::back_inserter(accused[set.whole]),
                         [&](const PartUse& use) { return faults.record_of(use).symptom.has_value(); });
  }
  std::erase_if(larger,
                [&](const auto& row) { return !is_more_than_its_members(row.first, accused[row.first]); });
  return larger;
}

}  // namespace xferbench

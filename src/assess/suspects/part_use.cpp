#include "assess/suspects/part_use.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace xferbench {
namespace {

template <class Predicate>
void take_as_tested(LinkUses& uses, const Predicate& is_tested) {
  for (const PartUse& use : uses.crossed) {
    if (is_tested(use.part.kind)) uses.tested.push_back(use);
  }
  std::erase_if(uses.crossed, [&](const PartUse& use) { return is_tested(use.part.kind); });
}

void take_kind_as_tested(LinkUses& uses, PartKind tested) {
  take_as_tested(uses, [&](PartKind kind) { return kind == tested; });
}

// The GPUs that data leaves and enters. Where a route has no source or destination, its executor is that end.
std::pair<int, int> gpus_at_ends(const Route& route) {
  return {route.sources.empty() ? route.executor.index : route.sources[0].index,
          route.destinations.empty() ? route.executor.index : route.destinations[0].index};
}

void sort_out_pair(LinkUses& uses, const SurveyLink& link, const Machine& machine) {
  const auto [from, to] = gpus_at_ends(link.routes.front());
  const auto at_both_ends = [&, sender = from, receiver = to](PartKind kind) {
    uses.tested = {{{kind, link.rank(), sender}, Direction::Out},
                   {{kind, link.rank(), receiver}, Direction::In}};
  };
  std::vector<PartUse> over_pcie;
  for (const PartUse& use : uses.crossed) {
    if (use.part.kind == PartKind::HostLink) over_pcie.push_back({use.part, use.direction, true});
  }
  uses.stage = 2;
  if (link.type == LinkClass::PeerRead && link.role == LinkRole::Survey) {
    uses.stage = 3;
    uses.crossed.insert(uses.crossed.end(), over_pcie.begin(), over_pcie.end());
    at_both_ends(PartKind::PeerReads);
  } else if (link.indirect) {
    uses.stage = 3;
    at_both_ends(PartKind::FabricPort);
  } else {
    uses.tested = over_pcie;
    take_as_tested(
        uses, [](PartKind kind) { return kind == PartKind::FabricPort || kind == PartKind::DirectLink; });
    // Without the receiver's memory, only a read can test the link.
    if (link.type != LinkClass::PeerRead) return;
    uses.tested.push_back({{PartKind::PeerReads, link.rank(), to}, Direction::In});
    // A third GPU would show in the survey whether the sender can be read.
    if (machine.gpus.size() == 2)
      uses.tested.push_back({{PartKind::PeerReads, link.rank(), from}, Direction::Out});
  }
}

bool has_switched_gpus(const Machine& machine) {
  return std::ranges::any_of(
      machine.gpus, [](const Gpu& gpu) { return std::ranges::any_of(gpu.links, &GpuLink::switched); });
}

template <class Device>
std::optional<int> index_of_same(const std::vector<Device>& devices, const std::string& key,
                                 const auto& key_of) {
  const auto found = std::ranges::find(devices, key, key_of);
  return key.empty() || found == devices.end() ? std::nullopt : std::optional<int>(found - devices.begin());
}

}  // namespace

PartFinder::PartFinder(const Cluster& cluster) : cluster_(&cluster) {
  std::map<std::string, size_t> hosts;
  for (int rank = 0; rank < std::ssize(cluster); ++rank) {
    const std::string& id = cluster[rank].host_id;
    const size_t host =
        id.empty() ? ranks_of_host_.size() : hosts.try_emplace(id, ranks_of_host_.size()).first->second;
    if (host == ranks_of_host_.size()) ranks_of_host_.emplace_back();
    ranks_of_host_[host].push_back(rank);
    host_of_.push_back(host);
  }
}

Part PartFinder::first_name_of(Part part) const {
  const Machine& own = cluster_->at(part.rank);
  for (const int rank : ranks_of_host_[host_of_[part.rank]]) {
    if (rank == part.rank) break;
    const Machine& other = (*cluster_)[rank];
    if (part.kind == PartKind::Host || part.kind == PartKind::NumaNode) return {part.kind, rank, part.index};
    if (part.kind == PartKind::PcieSwitch) {
      const std::string address = identity_of(part, *cluster_).pci_address;
      if (const auto same = index_of_same(pcie_switches(other), address, std::identity()))
        return {part.kind, rank, *same};
      continue;
    }
    if (part.kind == PartKind::Nic || part.kind == PartKind::GpuDirect) {
      if (part.index >= std::ssize(own.nics)) break;
      if (const auto nic = index_of_same(other.nics, own.nics[part.index].name, &Nic::name))
        return {part.kind, rank, *nic};
      continue;
    }
    const auto same_gpu = [&](int gpu) {
      return index_of_same(other.gpus, own.gpus.at(gpu).pci_address, &Gpu::pci_address);
    };
    const std::optional<int> gpu = same_gpu(part.index);
    if (gpu && part.kind != PartKind::DirectLink) return {part.kind, rank, *gpu};
    if (const auto peer = same_gpu(part.other); gpu && peer && *gpu < *peer)
      return {part.kind, rank, *gpu, *peer};
  }
  return part;
}

// Memories and NICs come from the routes. A path gives a memory no direction, and a NIC two: one on PCIe, and
// the other at its port.
std::vector<PartUse> PartFinder::path_of_uses(const SurveyLink& link) const {
  std::vector<PartUse> uses;
  const auto add_memory = [&](const Memory& memory, Direction direction) {
    const PartUse use{is_gpu_memory(memory.kind)
                          ? Part{PartKind::GpuMemory, memory.rank, memory.index}
                          : Part{PartKind::NumaNode, memory.rank, node_of(cluster_->at(memory.rank), memory)},
                      direction};
    if (std::ranges::count(uses, use) == 0) uses.push_back(use);
  };
  for (const Route& route : link.routes) {
    for (const Memory& memory : route.sources) add_memory(memory, Direction::Out);
    for (const Memory& memory : route.destinations) add_memory(memory, Direction::In);
  }
  for (const auto& [part, direction] : link.parts) {
    if (direction != Direction::Both && part.kind != PartKind::Nic) uses.push_back({part, direction});
  }
  if (!is_nic_link(link.type) || !link.unusable.empty()) return uses;
  for (const Direction direction : {Direction::Out, Direction::In})
    uses.push_back(nic_use_of(link, direction));
  return uses;
}

PartUse PartFinder::nic_use_of(const SurveyLink& link, Direction direction) const {
  const Route& route = link.routes.front();
  const Part nic =
      direction == Direction::Out
          ? Part{PartKind::Nic, route.executor.rank, route.executor.index}
          : Part{PartKind::Nic, route.destinations.at(0).rank, route.executor.sub_index.value_or(0)};
  return {first_name_of(nic), direction};
}

// What a flaw is about need not be on the link's path: a pair that has lost its NVLink goes over PCIe.
std::vector<PartUse> PartFinder::flawed_uses(const SurveyLink& link) const {
  const int rank = link.rank();
  const int device = link.routes.front().executor.index;
  if (!is_peer_link(link.type)) {
    const PartKind kind = is_nic_link(link.type)               ? PartKind::Nic
                          : is_host_link(link.type)            ? PartKind::HostLink
                          : link.type == LinkClass::HostMemory ? PartKind::NumaNode
                                                               : PartKind::GpuMemory;
    return {{{kind, rank, device}, Direction::In}, {{kind, rank, device}, Direction::Out}};
  }
  const auto [from, to] = gpus_at_ends(link.routes.front());
  if (has_switched_gpus(cluster_->at(rank)))
    return {{{PartKind::FabricPort, rank, from}, Direction::Out},
            {{PartKind::FabricPort, rank, to}, Direction::In}};
  return {{{PartKind::DirectLink, rank, std::min(from, to), std::max(from, to)},
           from < to ? Direction::Out : Direction::In}};
}

LinkUses PartFinder::uses_of(const SurveyLink& link) const {
  LinkUses uses{.crossed = path_of_uses(link)};
  if (is_gpu_memory_link(link.type) || link.type == LinkClass::HostMemory) {
    std::swap(uses.tested, uses.crossed);
  } else if (is_host_link(link.type)) {
    uses.stage = 1;
    take_kind_as_tested(uses, PartKind::HostLink);
  } else if (is_peer_link(link.type)) {
    sort_out_pair(uses, link, cluster_->at(link.rank()));
  } else if (link.type == LinkClass::Nic) {
    uses.stage = 2;
    take_kind_as_tested(uses, PartKind::Nic);
  } else {
    uses.stage = 3;
    uses.tested = {nic_use_of(link, link.type == LinkClass::NicFromGpu ? Direction::Out : Direction::In)};
    const Route& route = link.routes.front();
    if (link.type == LinkClass::NicFromGpu && is_gpu_memory(route.destinations.at(0).kind))
      uses.tested.push_back(nic_use_of(link, Direction::In));
    for (PartUse& use : uses.tested) use.part.kind = PartKind::GpuDirect;
  }
  if (!link.flaw.empty()) {
    uses.tested = flawed_uses(link);
    uses.stage = std::min(uses.stage, 2);
  }
  for (std::vector<PartUse>* list : {&uses.tested, &uses.crossed}) {
    for (PartUse& use : *list) use.part = first_name_of(use.part);
  }
  uses.both_ways = uses.tested.size() == 2 && uses.tested[0].part == uses.tested[1].part;
  // A NIC that sends to itself leaves out its port, so that clears it only where the port is not tested at
  // all.
  if (link.flaw.empty() && (link.loopback || uses.stage == 3)) uses.both_ways = false;
  return uses;
}

std::vector<int> ranks_of(const SurveyLink& link) {
  const std::vector<Memory>& destinations = link.routes.front().destinations;
  if (destinations.empty() || destinations[0].rank == link.rank()) return {link.rank()};
  return {link.rank(), destinations[0].rank};
}

}  // namespace xferbench

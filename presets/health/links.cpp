#include "presets/health/links.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "assess/links/busy_gpus.hpp"
#include "assess/links/fabric_flaws.hpp"
#include "presets/health/nic_links.hpp"
#include "presets/shapes/devices.hpp"
#include "topology/host_link.hpp"
#include "topology/pcie.hpp"
#include "topology/usable_node.hpp"

namespace xferbench {
namespace {

enum class Fabric : std::uint8_t { Mesh, Switched, Shared };

// Whether each pair has a link of its own, each GPU a port of its own, or neither.
Fabric fabric_of(const Machine& machine, const std::vector<int>& gpus) {
  bool mesh = true;
  bool switched = true;
  for (const int from : gpus) {
    for (const int to : gpus) {
      const GpuLink& link = machine.gpus[from].links.at(to);
      if (link.type == LinkType::None || !link.peer_access) continue;
      mesh = mesh && link.type != LinkType::Pcie && !link.switched && link.hops <= 1;
      switched = switched && link.switched;
    }
  }
  return mesh ? Fabric::Mesh : switched ? Fabric::Switched : Fabric::Shared;
}

// The partitions of a card share its links, so the first of them stands for all.
std::vector<int> one_gpu_of_each_card(const Machine& machine) {
  std::set<std::string> cards;
  std::vector<int> gpus;
  for (int gpu = 0; std::cmp_less(gpu, machine.gpus.size()); ++gpu) {
    const std::string& address = machine.gpus[gpu].pci_address;
    if (address.empty() || cards.insert(pci_card_at(address)).second) gpus.push_back(gpu);
  }
  return gpus;
}

class LinkFinder {
 public:
  LinkFinder(LinkClass type, const Cluster& cluster, int rank, const LinkVisit& visit)
      : type_(type), cluster_(cluster), rank_(rank), machine_(cluster.at(rank)), visit_(visit) {}

  void find() {
    if (type_ == LinkClass::HostMemory) return add_nodes();
    if (is_gpu_memory_link(type_)) {
      for (int gpu = 0; std::cmp_less(gpu, machine_.gpus.size()); ++gpu) add_memory(gpu);
    } else {
      for (const int gpu : one_gpu_of_each_card(machine_)) add_host_link(gpu);
    }
  }

  void find_pairs(const FabricFlaws& flaws) {
    const std::vector<int> gpus = one_gpu_of_each_card(machine_);
    const Fabric fabric = fabric_of(machine_, gpus);
    for (size_t step = 1; step < gpus.size(); ++step) {
      for (size_t i = 0; i < gpus.size(); ++i) {
        const int from = gpus[i];
        const int to = gpus[(i + step) % gpus.size()];
        SurveyLink link = pair_link(from, to, fabric, static_cast<int>(gpus.size()) - 1);
        if (type_ == LinkClass::GpuToGpu) link.flaw = flaws.of_pair(rank_, from, to);
        if (type_ == LinkClass::GpuToGpu || (link.unusable.empty() && !link.indirect)) add(std::move(link));
      }
    }
  }

 private:
  [[nodiscard]] Memory gpu_memory(int gpu) const { return {MemoryKind::Gpu, gpu, rank_}; }
  [[nodiscard]] std::string name(const Memory& device) const {
    return device_name(device, cluster_.size() > 1);
  }
  [[nodiscard]] std::string card(int gpu) const { return pci_card_at(machine_.gpus[gpu].pci_address); }
  [[nodiscard]] HostResource in_host(std::string name = "") const {
    return {machine_.host_id, std::move(name)};
  }

  [[nodiscard]] Memory memory_near(const PciPlace& place, int rank) const {
    return {MemoryKind::Pinned, nearest_usable_node(cluster_.at(rank), place.node), rank};
  }

  void add(SurveyLink link) {
    if (link.unusable.empty()) link.unusable = why_skipped(link.routes.front(), cluster_).value_or("");
    if (type_ == LinkClass::HostMemory && !link.unusable.empty()) return;  // a node without usable cores
    link.type = type_;
    visit_(std::move(link));
  }

  void add_memory(int index) {
    const Gpu& gpu = machine_.gpus[index];
    const Memory own = gpu_memory(index);
    Route route{{own}, executor_on(own), {own}};
    if (type_ == LinkClass::MemoryRead) route.destinations.clear();
    if (type_ == LinkClass::MemoryWrite) route.sources.clear();
    if (type_ == LinkClass::MemoryAdd) route.sources.push_back(own);
    add({.name = name(own),
         .kind = fmt::format("{} {}", gpu.name, gpu.compute_units),
         .routes = {route},
         .sub_executors = gpu.compute_units,
         .occupies = {in_host(card(index))},
         .sibling_share =
             rule_of(machine_.vendor == GpuVendor::Amd ? RuleKind::AmdMemory : RuleKind::NvidiaMemory)
                 .siblings});
  }

  // Host links run together only if they are known to share neither a NUMA node nor a root port.
  [[nodiscard]] std::vector<HostResource> occupied_by_host_link(const Gpu& gpu, const Memory& host) const {
    const auto may_share = [](const Gpu& one) { return !one.place.node_known || one.confidential; };
    if (std::ranges::any_of(machine_.gpus, may_share)) return {in_host()};
    return {in_host(fmt::format("node {}", host.index)), root_link_of(machine_, gpu.place)};
  }

  // The slot is no part of the kind, so that a card behind a narrow bridge stands out.
  void add_host_link(int index) {
    const Gpu& gpu = machine_.gpus[index];
    const Memory own = gpu_memory(index);
    const Memory host = memory_near(gpu.place, rank_);
    const Executor engine = executor_on(own, ExecutorKind::Dma);
    std::vector<Route> routes;
    if (type_ != LinkClass::GpuToHost) routes.push_back({{host}, engine, {own}});
    if (type_ != LinkClass::HostToGpu) routes.push_back({{own}, engine, {host}});
    const bool both_ways = type_ == LinkClass::BothWays;
    RuleKind rule = both_ways ? RuleKind::PcieBothWays : RuleKind::PcieDma;
    if (host_link_of(machine_, gpu).kind != HostLinkKind::Pcie)
      rule = both_ways ? RuleKind::CoherentBothWays : RuleKind::CoherentHostLink;
    // Under confidential computing the CPU sets the speed.
    add({.name = name(own),
         .kind = gpu.confidential ? "" : fmt::format("{} {}", gpu.name, host.index == gpu.place.node),
         .routes = routes,
         .occupies = occupied_by_host_link(gpu, host),
         .sibling_share = rule_of(rule).siblings,
         .design_floor = host_link_floor(machine_, gpu, both_ways)});
  }

  [[nodiscard]] std::string peer_kind(int from, int to) const {
    const Gpu& sender = machine_.gpus[from];
    const Gpu& receiver = machine_.gpus[to];
    const GpuLink& link = sender.links.at(to);
    const std::string ends = fmt::format("{} {} {}", sender.name, receiver.name, sender.compute_units);
    if (link.type == LinkType::Pcie) {
      return fmt::format("{} PCIe {} {}", ends, shared_hops(sender.place, receiver.place),
                         sender.place.node == receiver.place.node);
    }
    // The peak counts the links that are up, so a port that has lost some must not be a kind of its own.
    if (link.switched) return ends + " switched";
    // The driver picks the way through other GPUs, and each link on it is judged by itself.
    if (link.hops > 1) return "";
    if (link.peak_gbps > 0 || !has_uneven_links(machine_, sender))
      return fmt::format("{} peak {}", ends, link.peak_gbps);
    // Such a link may differ from the others by design, but not from the way back or from another host's.
    return fmt::format("{} pair {} {}", ends, std::min(from, to), std::max(from, to));
  }

  [[nodiscard]] RuleKind peer_rule(int from, int to) const {
    const Gpu& sender = machine_.gpus[from];
    const LinkType type = sender.links.at(to).type;
    if (type == LinkType::NvLink) return RuleKind::NvLinkKernel;
    if (type == LinkType::Xgmi) return RuleKind::Xgmi;
    // Where the firmware hides the sockets, near and far pairs are of one kind.
    const bool place_known = sender.place.node_known && machine_.gpus[to].place.node_known;
    return place_known ? RuleKind::PciePeer : RuleKind::PcieThroughCpu;
  }

  // Data goes from `from` to `to`, whichever of them moves it.
  [[nodiscard]] SurveyLink pair_link(int from, int to, Fabric fabric, int peers) const {
    const bool reads = type_ == LinkClass::PeerRead;
    const Memory source = gpu_memory(from);
    const Memory destination = gpu_memory(to);
    const Gpu& mover = machine_.gpus[reads ? to : from];
    SurveyLink link{.name = fmt::format("{} to {}", name(source), name(destination)),
                    .kind = peer_kind(from, to),
                    .routes = {{{source}, executor_on(reads ? destination : source), {destination}}},
                    .sub_executors = mover.compute_units,
                    .occupies = {in_host()},
                    .sibling_share = rule_of(peer_rule(from, to)).siblings,
                    .design_floor = pair_floor(machine_, from, to, reads),
                    .indirect = peer_kind(from, to).empty(),
                    .unusable = mover.links.at(reads ? from : to).peer_access ? "" : "no peer access"};
    // NVLink is up to a tenth slower while its other direction is busy, which is more than siblings may
    // differ. So each is measured one way at a time.
    if (fabric == Fabric::Switched) link.occupies = {in_host(card(from)), in_host(card(to))};
    if (fabric == Fabric::Mesh) {
      const bool one_way = machine_.vendor != GpuVendor::Amd;
      link.occupies = {in_host(one_way && to < from ? card(to) + card(from) : card(from) + card(to))};
      link.sub_executors = std::max(1, link.sub_executors / peers);
    }
    return link;
  }

  // Each node's own memory, and the way to the next node.
  void add_nodes() {
    std::vector<int> usable;
    for (int node = 0; std::cmp_less(node, machine_.nodes.size()); ++node) {
      if (machine_.nodes[node].memory_allowed) usable.push_back(node);
    }
    for (const int node : usable) add_nodes(node, node);
    for (size_t i = 0; usable.size() > 1 && i < usable.size(); ++i)
      add_nodes(usable[i], usable[(i + 1) % usable.size()]);
  }

  void add_nodes(int from, int to) {
    const NumaNode& node = machine_.nodes[from];
    const Memory source{MemoryKind::Pinned, from, rank_};
    const Memory destination{MemoryKind::Pinned, to, rank_};
    add({.name = from == to ? name(source) : fmt::format("{} to {}", name(source), name(destination)),
         .kind = fmt::format("{} {} {} {}", node.cpu_model, node.cores, node.distances.at(to), from == to),
         .routes = {{{source}, executor_on(source), {destination}}},
         .occupies = {in_host()}});
  }

  LinkClass type_;
  const Cluster& cluster_;
  int rank_;
  const Machine& machine_;
  const LinkVisit& visit_;
};

}  // namespace

HostResource root_link_of(const Machine& machine, const PciPlace& place) {
  return {machine.host_id, "to " + (place.path.empty() ? "" : place.path.front().address)};
}

void for_each_link(LinkClass type, const Cluster& cluster, const LinkVisit& visit) {
  const bool any_busy = has_busy_gpu(cluster);
  const LinkVisit found = [&](SurveyLink&& link) {
    if (any_busy && link.unusable.empty()) {
      link.unusable = why_busy(link, cluster);
      link.left_out = !link.unusable.empty();
    }
    visit(std::move(link));
  };
  if (is_nic_link(type)) return for_each_nic_link(type, cluster, found);
  std::optional<FabricFlaws> flaws;
  if (is_peer_link(type)) flaws.emplace(cluster);
  for (int rank = 0; std::cmp_less(rank, cluster.size()); ++rank) {
    LinkFinder finder(type, cluster, rank, found);
    flaws ? finder.find_pairs(*flaws) : finder.find();
  }
}

void add_parts(SurveyLink& link, const Cluster& cluster) {
  if (link.unusable.empty()) link.parts = parts_crossed(link.routes, cluster);
}

std::vector<SurveyLink> links_of(LinkClass type, const Cluster& cluster) {
  std::vector<SurveyLink> links;
  for_each_link(type, cluster,
                [&](SurveyLink&& link) { add_parts(links.emplace_back(std::move(link)), cluster); });
  return links;
}

}  // namespace xferbench

#include "presets/health/nic_links.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "assess/finding.hpp"
#include "assess/links/nic_flaws.hpp"
#include "presets/preset.hpp"
#include "presets/shapes/devices.hpp"
#include "topology/host_link.hpp"
#include "topology/nic_bond.hpp"
#include "topology/nic_route.hpp"
#include "topology/pcie.hpp"
#include "topology/usable_node.hpp"

namespace xferbench {
namespace {

constexpr double kNicGbpsOfOneNode = 200;  // what the memory of a socket with such NICs can feed
constexpr int kRanksAtOnce = 128;

// The GPUs that are tested through a NIC: each through its first, and one at least through every NIC.
std::vector<int> gpus_tested_through(const Machine& machine, int nic) {
  std::vector<int> gpus;
  std::set<std::string> cards;
  std::optional<int> served;
  for (int gpu = 0; std::cmp_less(gpu, machine.gpus.size()); ++gpu) {
    const std::vector<int>& nics = machine.gpus[gpu].nearest_nics;
    if (std::ranges::count(nics, nic) == 0) continue;
    if (!served) served = gpu;
    // The partitions of a card share its link.
    const std::string& address = machine.gpus[gpu].pci_address;
    if (nics.front() == nic && (address.empty() || cards.insert(pci_card_at(address)).second))
      gpus.push_back(gpu);
  }
  if (gpus.empty() && served) gpus.push_back(*served);
  return gpus;
}

std::string why_no_gpudirect(const Machine& machine, const Gpu& gpu, const Nic& nic) {
  if (nic.place.path.empty()) return "software RDMA cannot reach GPU memory";
  if (gpu.confidential) return "confidential computing keeps NICs from GPU memory";
  if (lacks_gpudirect_by_design(gpu) ||
      (host_link_of(machine, gpu).kind == HostLinkKind::SamePackage && product_of(gpu) == nullptr))
    return "this product has no GPUDirect RDMA";
  return "";
}

// A host that is checked by itself need not be set up for RDMA yet, and its NICs must not be blamed for that.
std::string why_memory_cannot_be_locked(const Machine& machine) {
  if (machine.lockable_bytes == 0 || machine.lockable_bytes > 2 * kDefaultBytes * machine.nics.size())
    return "";
  return "the limit on locked memory is too low for RDMA; raise it with `ulimit -l unlimited`";
}

class NicLinkFinder {
 public:
  NicLinkFinder(LinkClass type, const Cluster& cluster, const LinkVisit& visit)
      : type_(type), cluster_(cluster), flaws_(cluster), visit_(visit) {}

  void find() {
    std::map<int, std::vector<NicEnd>> working;  // by rail
    for (int rank = 0; std::cmp_less(rank, cluster_.size()); ++rank) {
      for (const auto& [rail, nic] : flaws_.judged(rank)) {
        if (nic && !why_nic_is_out(cluster_[rank], *nic)) working[rail].push_back({rank, *nic});
      }
    }
    // All rails of some ranks come before the next ranks, so that their machines stay in the caches.
    for (int first = 0; std::cmp_less(first, cluster_.size()); first += kRanksAtOnce) {
      for (const auto& [rail, ends] : working) {
        if (ends.size() > 1 || loops_back(ends.front())) add_part_of_ring(rail, ends, first);
      }
    }
    for (int rank = 0; type_ == LinkClass::Nic && std::cmp_less(rank, cluster_.size()); ++rank) {
      list_unmeasured(rank, working);
      if (cluster_.size() > 1) list_not_judged(rank);
    }
  }

 private:
  [[nodiscard]] const Nic& nic_at(const NicEnd& end) const { return cluster_[end.rank].nics[end.nic]; }

  // The NICs of one host may be on rails that are not connected, and a link that cannot exist fails only
  // after half a minute of retries. So each sends to itself. Software RDMA would then measure only the CPU.
  [[nodiscard]] bool loops_back(const NicEnd& end) const {
    return cluster_.size() == 1 && !nic_at(end).place.path.empty();
  }

  [[nodiscard]] std::string name(const NicEnd& end) const {
    return (cluster_.size() > 1 ? fmt::format("R{} ", end.rank) : "") + nic_subject(end.nic);
  }

  [[nodiscard]] Memory memory_near(const NicEnd& end) const {
    return {MemoryKind::Pinned, nearest_usable_node(cluster_[end.rank], nic_at(end).place.node), end.rank};
  }

  static Executor writer(const NicEnd& from, const NicEnd& to) {
    return {.rank = from.rank, .kind = ExecutorKind::Nic, .index = from.nic, .sub_index = to.nic};
  }

  [[nodiscard]] std::string kind_of_end(const NicEnd& end) const {
    return fmt::format("{} {}", nic_model(cluster_[end.rank], end.nic),
                       memory_near(end).index == nic_at(end).place.node);
  }

  void add(SurveyLink link) {
    link.type = type_;
    if (link.unusable.empty()) link.unusable = why_skipped(link.routes.front(), cluster_).value_or("");
    visit_(std::move(link));
  }

  // All rails run at once, but for NICs that share a root port, or that would ask too much of one node's
  // memory. Software RDMA needs its host's CPUs.
  void occupy(SurveyLink& link, const NicEnd& end, const Memory& memory) const {
    const Machine& machine = cluster_[end.rank];
    const Nic& nic = nic_at(end);
    link.occupies.push_back(nic.place.path.empty() ? HostResource{machine.host_id}
                                                   : root_link_of(machine, nic.place));
    if (is_gpu_memory(memory.kind))
      return link.occupies.push_back(root_link_of(machine, machine.gpus[memory.index].place));
    const auto earlier = std::ranges::count_if(flaws_.judged(end.rank), [&](const auto& other) {
      return other.second && *other.second < end.nic &&
             machine.nics[*other.second].place.node == nic.place.node;
    });
    const double load_gbps = std::max(nic.rate_gbps, 1.0) * (link.loopback ? 2 : 1);
    const auto at_once = static_cast<int>(std::max(1.0, kNicGbpsOfOneNode / load_gbps));
    link.occupies.push_back(
        {machine.host_id, fmt::format("node {} share {}", memory.index, earlier % at_once)});
  }

  void add_between(SurveyLink link, const NicEnd& from, const NicEnd& to) {
    occupy(link, from, link.routes[0].sources[0]);
    occupy(link, to, link.routes[0].destinations[0]);
    add(std::move(link));
  }

  void add_links(int rail, const NicEnd& from, const NicEnd& to) {
    const Memory here = memory_near(from);
    const Memory there = memory_near(to);
    SurveyLink link{.name = fmt::format("{} to {}", name(from), name(to)),
                    .kind = fmt::format("{} {} {}", kind_of_end(from), kind_of_end(to),
                                        same_host(cluster_, from.rank, to.rank)),
                    .routes = {{{here}, writer(from, to), {there}}},
                    .loopback = loops_back(from),
                    .rail = rail};
    // Software RDMA is as fast as the CPU is idle, and a loopback as fast as PCIe in both directions at once.
    if (!nic_at(from).place.path.empty() && !nic_at(to).place.path.empty() && !link.loopback)
      link.sibling_share = rule_of(RuleKind::Nic).siblings;
    if (nic_at(from).ports > 1 || nic_at(to).ports > 1) link.sibling_share = kUnevenBondShare;
    if (link.loopback) link.unusable = why_memory_cannot_be_locked(cluster_[from.rank]);
    if (type_ != LinkClass::Nic) return add_gpu_links(link, from, to);
    if (link.sibling_share > kLooseSiblingShare && !link.loopback)
      link.design_floor = port_floor(nic_at(from), nic_at(to));
    if (const std::string flaw = flaws_.of_nic(from.rank, from.nic);
        !flaw.empty() && (!link.loopback || should_be_cabled(from.rank)))
      link.flaw = fmt::format("{} ({}) {}", name(from), nic_at(from).name, flaw);
    add_between(std::move(link), from, to);
  }

  void add_part_of_ring(int rail, const std::vector<NicEnd>& ends, int first_rank) {
    for (auto from = std::ranges::lower_bound(ends, first_rank, {}, &NicEnd::rank);
         from != ends.end() && from->rank < first_rank + kRanksAtOnce; ++from)
      add_links(rail, *from, from + 1 == ends.end() ? ends.front() : from[1]);
  }

  // Only one end is a GPU, so that a slow figure points at that GPU's way to its NIC.
  void add_gpu_links(const SurveyLink& between_hosts, const NicEnd& from, const NicEnd& to) {
    const bool sends = type_ == LinkClass::NicFromGpu;
    const NicEnd& end = sends ? from : to;
    const Machine& machine = cluster_[end.rank];
    for (const int index : gpus_tested_through(machine, end.nic)) {
      const Gpu& gpu = machine.gpus[index];
      const Memory memory{MemoryKind::Gpu, index, end.rank};
      const std::string gpu_name =
          fmt::format("{} by {}", device_name(memory, cluster_.size() > 1), nic_subject(end.nic));
      SurveyLink link = between_hosts;
      link.name = fmt::format("{} to {}", sends ? gpu_name : name(from), sends ? name(to) : gpu_name);
      (sends ? link.routes[0].sources : link.routes[0].destinations) = {memory};
      const PciPlace& port = nic_at(end).place;
      link.kind +=
          fmt::format(" {} {} {}", gpu.name, passes_cpu(gpu.place, port), gpu.place.node == port.node);
      if (const std::string why = why_no_gpudirect(machine, gpu, nic_at(end)); !why.empty()) {
        link.unusable = why;
        link.by_design = true;
      } else if (link.loopback && machine.lacks_peer_memory && !gpu.dma_buf) {
        link.unusable = "there is neither dma-buf nor a peer-memory module, so NICs cannot reach GPU memory";
      }
      add_between(std::move(link), from, to);
    }
  }

  [[nodiscard]] SurveyLink lone_nic(const NicEnd& end, std::string why) const {
    return {.name = fmt::format("{} ({})", name(end), nic_at(end).name),
            .routes = {{{}, writer(end, end), {}}},
            .unusable = std::move(why)};
  }

  // A host that is tested by itself may not be cabled yet. That most of its ports are up shows that it is.
  [[nodiscard]] bool should_be_cabled(int rank) const {
    if (!same_host(cluster_, rank, 0) || !same_host(cluster_, rank, static_cast<int>(cluster_.size()) - 1))
      return true;
    const NicFlaws::RailNics& nics = flaws_.judged(rank);
    const auto is_up = [&](const auto& rail) {
      return rail.second && cluster_[rank].nics[*rail.second].active;
    };
    return 2 * std::ranges::count_if(nics, is_up) > std::ssize(nics);
  }

  void list_unmeasured(int rank, std::map<int, std::vector<NicEnd>>& working) {
    for (const auto& [rail, nic] : flaws_.judged(rank)) {
      if (!nic) {
        const std::string flaw = "is absent, and other ranks have one on its rail";
        add({.name = fmt::format("R{} {}", rank, nic_subject(rail)),
             .routes = {{{}, writer({rank, rail}, {rank, rail}), {}}},
             .unusable = flaw,
             .flaw = flaw,
             .absent = true,
             .rail = rail});
        continue;
      }
      if ((working[rail].size() > 1 || loops_back({rank, *nic})) && !why_nic_is_out(cluster_[rank], *nic))
        continue;
      const std::string flaw = flaws_.of_nic(rank, *nic);
      if (flaw.empty() && cluster_.size() == 1) continue;
      SurveyLink link =
          lone_nic({rank, *nic}, flaw.empty() ? "no other rank has a working NIC on its rail" : flaw);
      link.rail = rail;
      if (should_be_cabled(rank)) link.flaw = flaw;
      link.by_design = link.flaw.empty() && cluster_.size() == 1;
      add(std::move(link));
    }
  }

  void list_not_judged(int rank) {
    for (int nic = 0; std::cmp_less(nic, cluster_[rank].nics.size()); ++nic) {
      if (std::ranges::count(flaws_.judged(rank), nic, &NicFlaws::RailNics::value_type::second) > 0) continue;
      SurveyLink link = lone_nic({rank, nic}, why_nic_is_not_judged(cluster_[rank], nic));
      link.by_design = true;
      add(std::move(link));
    }
  }

  LinkClass type_;
  const Cluster& cluster_;
  NicFlaws flaws_;
  const LinkVisit& visit_;
};

}  // namespace

void for_each_nic_link(LinkClass type, const Cluster& cluster, const LinkVisit& visit) {
  NicLinkFinder(type, cluster, visit).find();
}

}  // namespace xferbench

#include "topology/path.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "topology/host_link.hpp"
#include "topology/nic_route.hpp"
#include "topology/pcie.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

// Where data starts, turns or stops: a GPU, a NIC, a drive, or with none of them the host.
struct RouteEnd {
  int rank = 0;
  std::optional<int> gpu;
  std::optional<int> nic;
  std::optional<int> drive;
};

std::string suffix_of(Direction direction) { return direction == Direction::In ? " in" : " out"; }

class RouteTracer {
 public:
  explicit RouteTracer(const Cluster& cluster) : cluster_(cluster) { crossings_.reserve(6); }

  std::vector<Crossing> trace(const Route& route) && {
    if (runs_on_nic(route.executor.kind)) {
      trace_nic(route);
    } else if (runs_as_dma(route.executor.kind)) {
      // A copy for each destination, on an engine that the driver picks at one of its ends.
      for (const Memory& to : route.destinations) {
        const RouteEnd source = touch(route.sources.at(0), route.executor);
        travel(source, touch(to, route.executor));
      }
    } else {
      RouteEnd executor{.rank = route.executor.rank};
      if (runs_on_gpu(route.executor.kind)) executor.gpu = route.executor.index;
      for (const Memory& from : route.sources) travel(touch(from, route.executor), executor);
      for (const Memory& to : route.destinations) travel(executor, touch(to, route.executor));
    }
    if (crossings_.empty()) cross({.name = "host memory"}, {.rank = route.executor.rank});
    return std::move(crossings_);
  }

 private:
  [[nodiscard]] const Gpu& gpu_at(const RouteEnd& end) const {
    return cluster_.at(end.rank).gpus.at(*end.gpu);
  }
  [[nodiscard]] const Nic& nic_at(const RouteEnd& end) const {
    return cluster_.at(end.rank).nics.at(*end.nic);
  }

  [[nodiscard]] std::string label(const RouteEnd& end) const {
    const std::string rank = cluster_.size() > 1 ? fmt::format(FMT_COMPILE("R{} "), end.rank) : "";
    return fmt::format(FMT_COMPILE("{}{} {}"), rank, end.gpu ? "GPU" : "NIC", end.gpu ? *end.gpu : *end.nic);
  }

  [[nodiscard]] const std::string& address_of(const RouteEnd& end) const {
    return end.gpu ? gpu_at(end).pci_address : nic_at(end).name;
  }

  // Of the device, or with `suffix` of one of its channels.
  [[nodiscard]] std::string identity(const RouteEnd& end, std::string_view suffix = "") const {
    const std::string& host = cluster_.at(end.rank).host_id;
    std::string text;
    text.reserve(host.size() + 1 + address_of(end).size() + suffix.size());
    text.append(host).append(" ").append(address_of(end)).append(suffix);
    return text;
  }

  [[nodiscard]] bool is_same_device(const RouteEnd& one, const RouteEnd& other) const {
    return address_of(one) == address_of(other) &&
           cluster_.at(one.rank).host_id == cluster_.at(other.rank).host_id;
  }

  void cross(Channel channel, const Part& part, Direction direction = Direction::Both) {
    channel.part = part;
    channel.direction = direction;
    for (Crossing& earlier : crossings_) {
      if (earlier.channel.identity != channel.identity) continue;
      ++earlier.times;
      return;
    }
    crossings_.push_back({std::move(channel)});
  }

  RouteEnd touch(const Memory& memory, const Executor& executor) {
    if (is_storage(memory.kind)) return {.rank = memory.rank, .drive = memory.index};
    if (!is_gpu_memory(memory.kind)) return {.rank = memory.rank};
    const RouteEnd end{.rank = memory.rank, .gpu = memory.index};
    const bool own =
        runs_on_gpu(executor.kind) && executor.index == memory.index && executor.rank == memory.rank;
    if (memory.kind == MemoryKind::Managed && !own) {
      cross({.name = "managed memory, which may migrate", .identity = "managed"}, {.rank = memory.rank});
    }
    cross({ChannelKind::GpuMemory, "GPU memory", label(end), identity(end, " memory"),
           gpu_at(end).memory_peak_gbps},
          {PartKind::GpuMemory, end.rank, *end.gpu});
    return end;
  }

  void trace_nic(const Route& route) {
    const NicRoute nics = nic_route(route, cluster_);
    RouteEnd sender{.rank = nics.posting.rank, .nic = nics.posting.nic};
    RouteEnd receiver{.rank = nics.far.rank, .nic = nics.far.nic};
    if (!nics.writes) std::swap(sender, receiver);
    for (const Memory& from : route.sources) travel(touch(from, route.executor), sender);
    if (!is_same_device(sender, receiver)) {  // a NIC turns its own traffic round before the port
      cross_port(sender, Direction::Out);
      cross_port(receiver, Direction::In);
    }
    for (const Memory& to : route.destinations) travel(receiver, touch(to, route.executor));
  }

  void cross_port(const RouteEnd& end, Direction direction) {
    const double rate = nic_at(end).rate_gbps;
    cross({ChannelKind::NicPort, rate > 0 ? fmt::format("{:g} Gb/s port", rate * 8) : "NIC port", label(end),
           identity(end, " port" + suffix_of(direction)), rate},
          {PartKind::Nic, end.rank, *end.nic}, direction);
  }

  void travel(const RouteEnd& from, const RouteEnd& to) {
    if (from.gpu && to.gpu) {
      if (is_same_device(from, to)) return;
      const GpuLink link = link_between(from, to);
      if (link.type != LinkType::Pcie && link.type != LinkType::None) return cross_gpu_link(link, from, to);
    }
    cross_pcie(from, to, Direction::Out);
    cross_pcie(to, from, Direction::In);
  }

  // Of a GPU that the sender's rank cannot see, all that is known is that a switch leads everywhere.
  [[nodiscard]] GpuLink link_between(const RouteEnd& from, const RouteEnd& to) const {
    const std::vector<Gpu>& gpus = cluster_.at(from.rank).gpus;
    const std::vector<GpuLink>& links = gpu_at(from).links;
    const auto seen = std::ranges::find(gpus, gpu_at(to).pci_address, &Gpu::pci_address);
    if (same_host(cluster_, from.rank, to.rank) && seen != gpus.end()) return links.at(seen - gpus.begin());
    const auto port = std::ranges::find(links, true, &GpuLink::switched);
    return port != links.end() ? *port : GpuLink{.type = LinkType::Other};
  }

  void cross_gpu_link(const GpuLink& link, const RouteEnd& from, const RouteEnd& to) {
    const std::string name = link.type == LinkType::NvLink ? "NVLink"
                             : link.type == LinkType::Xgmi ? "xGMI"
                                                           : "GPU link";
    if (link.switched) {
      cross({ChannelKind::GpuLink, name, "out of " + label(from), identity(from, " out"), link.peak_gbps},
            {PartKind::FabricPort, from.rank, *from.gpu}, Direction::Out);
      cross({ChannelKind::GpuLink, name, "into " + label(to), identity(to, " in"), link.peak_gbps},
            {PartKind::FabricPort, to.rank, *to.gpu}, Direction::In);
    } else {
      cross({ChannelKind::GpuLink, name, label(from) + " to " + label(to), identity(from) + identity(to),
             link.peak_gbps},
            {PartKind::DirectLink, from.rank, std::min(*from.gpu, *to.gpu), std::max(*from.gpu, *to.gpu)},
            *from.gpu < *to.gpu ? Direction::Out : Direction::In);
    }
  }

  // From the device up to the root, or to the switch that it shares with the other end.
  void cross_pcie(const RouteEnd& end, const RouteEnd& other, Direction direction) {
    if (end.drive) return cross_drive(end, other, direction);
    if (!end.gpu && !end.nic) return;
    const Part part{end.gpu ? PartKind::HostLink : PartKind::Nic, end.rank, end.gpu ? *end.gpu : *end.nic};
    const std::string way = " PCIe" + suffix_of(direction);
    const std::string way_back =
        " PCIe" + suffix_of(direction == Direction::In ? Direction::Out : Direction::In);
    const Machine& machine = cluster_.at(end.rank);
    // The CPU's speed at encrypting is the limit, and no peak is known for it.
    if (end.gpu && gpu_at(end).confidential) {
      return cross(
          {ChannelKind::Pcie, "encryption for confidential computing", label(end), identity(end, way)}, part,
          direction);
    }
    if (const HostLink link = end.gpu ? host_link_of(machine, gpu_at(end)) : HostLink();
        link.kind != HostLinkKind::Pcie) {
      return cross({ChannelKind::CoherentHostLink, std::string(name_of(link.kind)), label(end),
                    identity(end, way), link.peak_gbps, identity(end, way_back)},
                   part, direction);
    }
    if (!cross_links_above(end, other, part, direction)) {
      const bool on_pcie = end.gpu || !nic_at(end).place.path.empty();
      cross({ChannelKind::Pcie, on_pcie ? "PCIe" : "software RDMA", label(end), identity(end, way)}, part,
            direction);
    }
  }

  void cross_drive(const RouteEnd& end, const RouteEnd& other, Direction direction) {
    const Part part{PartKind::Drive, end.rank, *end.drive};
    if (cross_links_above(end, other, part, direction)) return;
    const Drive& drive = cluster_.at(end.rank).drives.at(*end.drive);
    cross({ChannelKind::Storage, "storage", hardware_of(drive), name_of(part)}, part, direction);
  }

  // False if none of them has a known rate.
  bool cross_links_above(const RouteEnd& end, const RouteEnd& other, const Part& part, Direction direction) {
    std::vector<PciHop> links = links_above(end);
    const std::vector<PciHop> others = links_above(other);
    std::erase_if(links, [&](const PciHop& link) {
      return pcie_gbps(link) == 0 || std::ranges::count(others, link.address, &PciHop::address) > 0;
    });
    std::ranges::reverse(links);  // among equal links, the card's own is named
    for (const PciHop& link : links) {
      // The functions of one card share its link.
      const std::string card = cluster_.at(end.rank).host_id + pci_card_at(link.address) + " PCIe";
      cross({ChannelKind::Pcie,
             pcie_name(link),
             link.address,
             card + suffix_of(direction),
             pcie_gbps(link),
             card + suffix_of(direction == Direction::In ? Direction::Out : Direction::In),
             {},
             {},
             link.generation},
            part, direction);
    }
    return !links.empty();
  }

  [[nodiscard]] std::vector<PciHop> links_above(const RouteEnd& end) const {
    if (end.gpu) return pcie_links(gpu_at(end));
    if (end.drive) return pcie_links(cluster_.at(end.rank).drives.at(*end.drive).place.path);
    return end.nic ? pcie_links(nic_at(end).place.path) : std::vector<PciHop>();
  }

  const Cluster& cluster_;
  std::vector<Crossing> crossings_;
};

}  // namespace

std::vector<Crossing> path_of(const Route& route, const Cluster& cluster) {
  return RouteTracer(cluster).trace(route);
}

bool crosses_pcie(const Route& route, const Cluster& cluster) {
  return std::ranges::any_of(path_of(route, cluster), [](const Crossing& crossing) {
    return crossing.channel.kind == ChannelKind::Pcie;
  });
}

}  // namespace xferbench

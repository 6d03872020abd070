#include "tests/doubles/data_paths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <string>

#include "topology/part.hpp"

namespace xferbench {
namespace {

PlantSide opposite_of(PlantSide side) { return side == PlantSide::In ? PlantSide::Out : PlantSide::In; }

std::string gpu_part(int gpu) { return fmt::format("gpu{}", gpu); }

// The GPUs on the way with the fewest direct links, both ends included, and the widest of such ways.
std::vector<int> way_over_direct_links(const Machine& machine, int from, int to) {
  std::map<int, std::pair<std::vector<int>, double>> reached{{from, {{from}, INFINITY}}};
  for (std::deque<int> next{from}; !next.empty(); next.pop_front()) {
    const auto [way, gbps] = reached[next.front()];
    const std::vector<GpuLink>& links = machine.gpus[way.back()].links;
    for (int peer = 0; peer < std::ssize(links); ++peer) {
      if (!is_direct_link(links[peer])) continue;
      auto& [known, known_gbps] = reached[peer];
      const double narrowest = std::min(gbps, links[peer].peak_gbps);
      if (known.empty()) next.push_back(peer);
      if (!known.empty() && (known.size() <= way.size() || narrowest <= known_gbps)) continue;
      known = way;
      known.push_back(peer);
      known_gbps = narrowest;
    }
  }
  return reached.contains(to) ? reached[to].first : std::vector{from, to};
}

class LegTracer {
 public:
  LegTracer(const Machine& machine, const EmulatorOptions& options, const PathLeg& leg, double at_s)
      : machine_(machine), leg_(leg), builder_(machine.host_id, options, at_s) {}

  DataPath trace() && {
    if (leg_.end >= 0) cross_gpu_memory();
    if (leg_.mover == DataMover::Nic) {
      trace_nic();
    } else if (leg_.mover == DataMover::Drive) {
      trace_drive();
    } else if (leg_.mover == DataMover::Cpu) {
      trace_cpu();
    } else if (leg_.end == kHostEnd) {
      cross_host_link(leg_.device, mover_side(), nullptr);
    } else if (leg_.end != leg_.device) {
      trace_peer();
    }
    return builder_.path();
  }

 private:
  [[nodiscard]] PlantSide mover_side() const { return leg_.reads ? PlantSide::In : PlantSide::Out; }
  [[nodiscard]] PlantSide memory_side() const { return opposite_of(mover_side()); }

  [[nodiscard]] PathBuilder::Passage passage(PlantSide side) const {
    return {side, leg_.mover == DataMover::Kernel || leg_.mover == DataMover::Cpu, leg_.reads};
  }

  [[nodiscard]] bool on_other_sockets(int node, int other) const {
    constexpr int kLeastDistanceBetweenSockets = 20;
    const std::vector<int>& distances = machine_.nodes.at(node).distances;
    return other < std::ssize(distances) && distances[other] >= kLeastDistanceBetweenSockets;
  }

  double cross_gpu_part(int gpu, const char* piece, PlantSide side) {
    return std::min(builder_.cross_part(gpu_part(gpu), side),
                    builder_.cross_part(gpu_part(gpu) + piece, side));
  }

  void cross_gpu_memory() {
    const SoundMemory memory = sound_memory(machine_, machine_.gpus[leg_.end]);
    const std::string name = gpu_part(leg_.end) + "/memory";
    const double share = leg_.copies ? memory.copy : leg_.reads ? memory.read : memory.write;
    const double factor = cross_gpu_part(leg_.end, "/memory", memory_side());
    if (leg_.mover == DataMover::Cpu) return;  // far too slow to load that memory
    builder_.add_hop(name, memory.peak_gbps * share * builder_.sibling_share(name, memory.spread) * factor);
  }

  // Every function on the way bounds the rate, so a card's inner bridge cannot widen its link. Data turns
  // round at the first bridge that the other device lies below too.
  void cross_pcie(const std::vector<PciHop>& hops, const std::string& owner, const Gpu* gpu, PlantSide side,
                  const PciPlace* other) {
    const std::vector<std::string> switches = pcie_switches(machine_);
    for (const PciHop& hop : hops) {
      if (hop.width == 0) continue;
      if (other != nullptr && std::ranges::count(other->path, hop.address, &PciHop::address) > 0) continue;
      const size_t first = builder_.next_hop();
      builder_.add_link(hop.address, owner, sound_pcie(hop, gpu), passage(side));
      const auto uplink = std::ranges::find(switches, hop.address);
      if (uplink == switches.end()) continue;
      const std::string name = fmt::format("switch{}", uplink - switches.begin());
      builder_.slow_down(first, name, side, builder_.cross_part(name, side));
    }
  }

  void cross_host_link(int index, PlantSide side, const PciPlace* other) {
    const Gpu& gpu = machine_.gpus[index];
    const std::string name = gpu_part(index) + "/hostlink";
    const size_t first = builder_.next_hop();
    if (const auto coherent = sound_coherent_host_link(machine_, gpu)) {
      builder_.add_link(name, name, *coherent, {side, false, side == PlantSide::In});
    } else {
      const Gpu* shares_of = leg_.mover == DataMover::Nic ? nullptr : &gpu;
      const SoundLink card = sound_pcie({"", gpu.pcie_generation, gpu.pcie_width}, shares_of);
      builder_.add_link("card " + gpu.pci_address, name, card, passage(side));
      cross_pcie(gpu.place.path, name, shares_of, side, other);
    }
    builder_.slow_down(first, name, side, cross_gpu_part(index, "/hostlink", side));
  }

  void cross_switch_port(int gpu, const GpuLink& link, PlantSide side) {
    const std::string name = gpu_part(gpu) + "/fabric";
    const size_t first = builder_.next_hop();
    builder_.add_link(name, name, sound_fabric(machine_.gpus[gpu], link), passage(side));
    builder_.slow_down(first, name, side, cross_gpu_part(gpu, "/fabric", side));
  }

  void cross_gpu_link(int from, int to) {
    const std::string name = fmt::format("gpu{}-gpu{}", std::min(from, to), std::max(from, to));
    const PlantSide side = from < to ? PlantSide::Out : PlantSide::In;
    const size_t first = builder_.next_hop();
    const Gpu& sender = machine_.gpus[from];
    builder_.add_link(name, name, sound_fabric(sender, sender.links[to]), passage(side));
    builder_.slow_down(
        first, name, side,
        std::min({cross_gpu_part(from, "/fabric", PlantSide::Out), builder_.cross_part(name, side),
                  cross_gpu_part(to, "/fabric", PlantSide::In)}));
  }

  // The way to a pod is as fast as the GPU's best link to a neighbour.
  void trace_pod() {
    const GpuLink link = std::ranges::max(machine_.gpus[leg_.device].links, {}, &GpuLink::peak_gbps);
    if (is_fabric(link)) return cross_switch_port(leg_.device, link, mover_side());
    cross_host_link(leg_.device, mover_side(), nullptr);
  }

  void trace_peer() {
    if (leg_.end == kPodEnd) return trace_pod();
    const int from = leg_.reads ? leg_.end : leg_.device;
    const int to = leg_.reads ? leg_.device : leg_.end;
    const GpuLink& link = machine_.gpus[from].links.at(to);
    const size_t first = builder_.next_hop();
    if (!is_fabric(link)) {
      cross_pcie_between(from, to);
    } else if (link.switched) {
      cross_switch_port(from, link, PlantSide::Out);
      cross_switch_port(to, link, PlantSide::In);
    } else {
      const std::vector<int> way =
          is_direct_link(link) ? std::vector{from, to} : way_over_direct_links(machine_, from, to);
      for (size_t i = 1; i < way.size(); ++i) cross_gpu_link(way[i - 1], way[i]);
    }
    if (!leg_.reads) return;
    builder_.slow_down(first, fmt::format("reads of {} by {}", from, to), PlantSide::In,
                       std::min(builder_.cross_part(gpu_part(from) + "/peer-reads", PlantSide::Out),
                                builder_.cross_part(gpu_part(to) + "/peer-reads", PlantSide::In)));
  }

  void cross_pcie_between(int from, int to) {
    const PciPlace& sender = machine_.gpus[from].place;
    const PciPlace& receiver = machine_.gpus[to].place;
    const size_t first = builder_.next_hop();
    cross_host_link(from, PlantSide::Out, &receiver);
    cross_host_link(to, PlantSide::In, &sender);
    if (!on_other_sockets(sender.node, receiver.node)) return;
    const std::string name = fmt::format("far peers {} {}", from, to);
    builder_.add_hop(
        name, builder_.sound_gbps(first) * kFarPeerShare * builder_.sibling_share(name, kFarPeerSpread));
  }

  // A NIC sends what it reads from memory, so that is its direction out.
  void trace_nic() {
    const Nic& nic = machine_.nics.at(leg_.device);
    const std::string name = fmt::format("nic{}", leg_.device);
    const PciPlace* gpu = leg_.end >= 0 ? &machine_.gpus[leg_.end].place : nullptr;
    const PlantSide side = memory_side();
    const size_t first = builder_.next_hop();
    if (gpu != nullptr) cross_host_link(leg_.end, memory_side(), &nic.place);

    const size_t first_of_nic = builder_.next_hop();
    cross_pcie(nic.place.path, name, nullptr, mover_side(), gpu);
    if (leg_.uses_port || builder_.next_hop() == first_of_nic)
      builder_.add_link(name, name, sound_port(nic), passage(side));
    builder_.slow_down(first_of_nic, name, side, builder_.cross_part(name, side));
    if (gpu == nullptr) return;

    if (on_other_sockets(nic.place.node, gpu->node)) {
      builder_.add_hop(fmt::format("{} to the far socket {}", name, leg_.reads),
                       builder_.sound_gbps(first) * kFarGpuDirectShare);
    }
    builder_.slow_down(first, name + "/gpudirect", side, builder_.cross_part(name + "/gpudirect", side));
  }

  // These rates are assumed. A drive reads at most of what its link carries, and writes at half of that.
  void trace_drive() {
    constexpr double kReadShareOfLink = 0.85;
    constexpr double kReadGbpsWithoutLink = 2;
    constexpr double kSpread = 0.03;
    const Drive& drive = machine_.drives.at(leg_.device);
    const std::string name = fmt::format("drive{}", leg_.device);
    if (leg_.end >= 0) cross_host_link(leg_.end, memory_side(), nullptr);
    const size_t first = builder_.next_hop();
    cross_pcie(drive.place.path, name, nullptr, mover_side(), nullptr);
    const double read_gbps =
        builder_.next_hop() > first ? builder_.sound_gbps(first) * kReadShareOfLink : kReadGbpsWithoutLink;
    builder_.add_hop(name, read_gbps * (leg_.reads ? 0.5 : 1) * builder_.sibling_share(name, kSpread));
    builder_.slow_down(first, name, mover_side(), builder_.cross_part(name, mover_side()));
  }

  void trace_cpu() {
    if (leg_.end >= 0) return cross_host_link(leg_.end, memory_side(), nullptr);
    const std::string name = fmt::format("node{}", leg_.node);
    const double share =
        builder_.sibling_share(name, SoundMemory().spread) * builder_.cross_part(name, memory_side());
    builder_.add_hop(name, kNodeMemoryGbps * share);
    if (leg_.node == leg_.device) return;
    const auto [from, to] =
        leg_.reads ? std::pair(leg_.node, leg_.device) : std::pair(leg_.device, leg_.node);
    builder_.add_hop(fmt::format("node{} to node{}", from, to), kBetweenNodesGbps * share);
  }

  const Machine& machine_;
  PathLeg leg_;
  PathBuilder builder_;
};

}  // namespace

const DataPath& DataPaths::of(const PathLeg& leg, double at_s) const {
  std::vector<bool> holding;
  holding.reserve(options_.plants.size());
  for (const Plant& plant : options_.plants) holding.push_back(plant.holds_at(at_s));
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = known_[holding].try_emplace(leg);
  if (is_new) entry->second = LegTracer(machine_, options_, leg, at_s).trace();
  for (const std::string& part : entry->second.erring_parts)
    options_.errors->note_load(options_.rank, part, at_s);
  return entry->second;
}

bool DataPaths::lacks_gpudirect(int nic) const {
  PathBuilder builder(machine_.host_id, options_, options_.elapsed_s());
  builder.cross_part(fmt::format("nic{}/gpudirect", nic), PlantSide::Both);
  return builder.path().dead;
}

}  // namespace xferbench

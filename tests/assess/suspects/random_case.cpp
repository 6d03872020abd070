#include "tests/assess/suspects/random_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

namespace xferbench {
namespace {

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}
  int below(int count) { return static_cast<int>(random_() % count); }

 private:
  std::mt19937_64 random_;
};

int hosts_behind(const FleetFault& uplink) { return uplink.index - uplink.host + 1; }

FleetFault any_fault(const RandomCase& made, Dice& dice) {
  const FleetShape& shape = made.shape;
  FleetFault fault{.piece = static_cast<FleetPiece>(dice.below(13)),
                   .effect = static_cast<FleetEffect>(dice.below(5))};
  // Faults gather on a few hosts and devices, and on neighbours, where they are hardest to tell apart.
  const bool is_near = !made.faults.empty() && dice.below(3) > 0;
  fault.host = is_near ? (made.faults.back().host + dice.below(2)) % shape.hosts : dice.below(shape.hosts);
  fault.index =
      is_near && dice.below(3) == 0 ? made.faults.back().index % shape.gpus : dice.below(shape.gpus);
  fault.share = dice.below(4) == 0 ? 0.01 * (1 + dice.below(10)) : 0.1 + 0.01 * dice.below(66);
  if (fault.piece == FleetPiece::DirectLink) fault.other = dice.below(shape.gpus);
  if (fault.piece == FleetPiece::Node) fault.index = 0;
  if (fault.piece == FleetPiece::Nic || fault.piece == FleetPiece::Rail)
    fault.in_cable = shape.hosts > 1 && dice.below(2) == 0;
  if (fault.piece == FleetPiece::Host && fault.host > 0 && dice.below(4) == 0)
    fault = {FleetPiece::Host, fault.host, 0, dice.below(8), FleetEffect::Lost};
  if (fault.piece == FleetPiece::Uplink) {
    const int size = 2 + dice.below(std::max(1, dice.below(2) == 0 ? shape.hosts / 4 - 1 : shape.hosts - 3));
    if (fault.host + size > shape.hosts) fault.host = std::max(0, shape.hosts - size);
    fault.index = fault.host + size - 1;
    // The hosts outside a large group can fill only a part of its uplink.
    fault.share = std::min(fault.share, 0.6) * std::min(1.0, static_cast<double>(shape.hosts - size) / size);
  }
  return fault;
}

bool is_part_of(const FleetFault& fault, const FleetShape& shape) {
  switch (fault.piece) {
    case FleetPiece::Fabric:
    case FleetPiece::PeerReads:
      return shape.gpus > 1;
    case FleetPiece::DirectLink:
      return shape.mesh && fault.index < fault.other;
    case FleetPiece::Rail:
      return shape.hosts > 1;
    case FleetPiece::Uplink:  // one switch holds fewer hosts
      return shape.hosts >= 8;
    default:
      return true;
  }
}

// Counts the faults that meet on each GPU, NIC, rail and host against what each can hold.
class FaultSpacing {
 public:
  explicit FaultSpacing(const FleetShape& shape) : shape_(shape) {}

  void add(const FleetFault& fault) {
    add_to_gpus(fault);
    add_to_network(fault);
    // These lie on all paths of their hosts, and so hide any milder fault there.
    const bool is_wide = fault.piece == FleetPiece::Host || fault.piece == FleetPiece::Node ||
                         fault.piece == FleetPiece::Uplink;
    const int last = fault.piece == FleetPiece::Uplink ? fault.index : fault.host;
    for (int host = fault.host; host <= last; ++host) take(fmt::format("host {}", host), 5, is_wide ? 5 : 1);
    for (int nic = 0; is_wide && nic < shape_.nics; ++nic) take_nic(fault.host, nic);
    // One direction of a host is that of its NICs, so with one NIC it is that NIC's.
    if (fault.piece == FleetPiece::Host && shape_.nics == 1 && fault.direction() != "both") apart_ = false;
    if (fault.piece != FleetPiece::Uplink) return;
    // The flows of a larger group, or of two, leave too few sound ones to tell it from the fabric's design.
    take("uplinks", 1);
    // Two hosts that are cut off have only each other as partners.
    const bool cuts_off_two = fault.effect >= FleetEffect::Dead && shape_.hosts - hosts_behind(fault) == 2;
    for (int host = 0; cuts_off_two && host < shape_.hosts; ++host) {
      if (host < fault.host || host > fault.index) take(fmt::format("host {}", host), 5, 5);
    }
    if (4 * std::min(hosts_behind(fault), shape_.hosts - hosts_behind(fault)) > shape_.hosts) apart_ = false;
  }

  [[nodiscard]] bool are_apart() const { return apart_; }

 private:
  void take(const std::string& what, int limit, int count = 1) {
    apart_ = (used_[what] += count) <= limit && apart_;
  }

  // If all pieces of a GPU are faulty, the GPU is the shorter explanation, and so is the host for all of its
  // GPUs.
  void take_gpu(int host, int gpu, int pieces) {
    const int most = shape_.gpus > 2 ? 2 : 1;
    const std::string name = fmt::format("gpu {} {}", host, gpu);
    if (used_[name] == 0) take(fmt::format("gpus {}", host), std::max(1, shape_.gpus / 2));
    take(name, most, std::min(pieces, most));
  }

  // The same goes for a rail and most of its NICs.
  void take_nic(int host, int nic) {
    take(fmt::format("nic {} {}", host, nic), 1);
    take(fmt::format("rail {}", nic), std::max(1, (shape_.hosts - 1) / 2));
  }

  void add_to_gpus(const FleetFault& fault) {
    const FleetPiece piece = fault.piece;
    // A host is its only GPU and NIC.
    if (shape_.gpus == 1 && (piece == FleetPiece::Gpu || piece == FleetPiece::Nic))
      take(fmt::format("devices {}", fault.host), 1);
    // Two such hosts also explain a rail of three, but for one path.
    if (shape_.gpus == 1 && shape_.hosts == 3 && (piece == FleetPiece::Gpu || piece == FleetPiece::Rail))
      take("gpus and rail", 2);
    // A transfer needs one of its two memories, so no test reaches a link between two that are of no use.
    const bool is_useless =
        piece == FleetPiece::Memory && (fault.effect >= FleetEffect::Dead || fault.share < 0.1);
    if (is_useless || piece == FleetPiece::DirectLink) take(fmt::format("memories {}", fault.host), 2);
    if (piece <= FleetPiece::HostLink || piece == FleetPiece::Switch) take_gpu(fault.host, fault.index, 1);
    if (piece < FleetPiece::Fabric || piece > FleetPiece::PeerReads) return;
    for (const int gpu : std::set{fault.index, piece == FleetPiece::DirectLink ? fault.other : fault.index}) {
      take_gpu(fault.host, gpu, piece == FleetPiece::Gpu || piece == FleetPiece::PeerReads ? 2 : 1);
      take(fmt::format("links {} {}", fault.host, gpu), 1);
    }
  }

  void add_to_network(const FleetFault& fault) {
    const FleetPiece piece = fault.piece;
    const std::string place = fmt::format("{} {}", fault.host, fault.index);
    const bool is_of_gpu =
        piece == FleetPiece::Memory || piece == FleetPiece::HostLink || piece == FleetPiece::Gpu;
    // A switch is told from its devices by the traffic between them, which must therefore be sound.
    if (piece == FleetPiece::Switch || is_of_gpu) take("switch " + place, 2, is_of_gpu ? 1 : 2);
    // Where its own GPU is faulty, a NIC's way to GPU memory needs another GPU, and a sibling with two more.
    if (shape_.gpus < 4 && (piece == FleetPiece::GpuDirect || is_of_gpu))
      take("way " + place, 2, is_of_gpu ? 1 : 2);
    if (piece == FleetPiece::Nic || piece == FleetPiece::GpuDirect || piece == FleetPiece::Switch)
      take_nic(fault.host, fault.index);
    // On a host by itself, half of the NICs with their GPUs must be left as sound siblings.
    if (shape_.hosts == 1 && (piece == FleetPiece::Nic || piece == FleetPiece::GpuDirect))
      take_gpu(0, fault.index, 1);
    if (piece == FleetPiece::Rail) take(fmt::format("rail {}", fault.index), shape_.hosts, shape_.hosts);
    if (piece == FleetPiece::Nic || piece == FleetPiece::Rail)
      take("nics", std::max(1, shape_.hosts > 2 ? 2 * shape_.nics - 1 : shape_.nics / 2),
           piece == FleetPiece::Rail ? shape_.nics : 1);
    if (piece == FleetPiece::Nic) take(fmt::format("nics {}", fault.host), std::max(1, shape_.nics / 2 - 1));
  }

  FleetShape shape_;
  std::map<std::string, int> used_;
  bool apart_ = true;
};

}  // namespace

bool RandomCase::faults_are_apart() const {
  FaultSpacing spacing(shape);
  for (const FleetFault& fault : faults) spacing.add(fault);
  return spacing.are_apart() &&
         std::ranges::none_of(faults, [&](const FleetFault& fault) { return looks_sound(fault); });
}

bool RandomCase::cannot_be_singled_out(const FleetFault& fault) const {
  const bool lacks_other_rail = shape.nics == 1 || !shape.rails_are_joined;
  // A NIC and its GPU's host link that both fail, with each other too, may have a switch that fails as a
  // whole.
  const auto has_fault_beside = [&](FleetPiece one, FleetPiece other) {
    return std::ranges::any_of(faults, [&](const FleetFault& beside) {
      return (beside.piece == one || beside.piece == other) && beside.index == fault.index &&
             (beside.host == fault.host || beside.piece == FleetPiece::Rail);
    });
  };
  switch (fault.piece) {
    case FleetPiece::Fabric:
    case FleetPiece::DirectLink:
    case FleetPiece::PeerReads:  // without its memory, a GPU can only read from its peers
      return shape.gpus == 2 || (fault.piece != FleetPiece::PeerReads &&
                                 has_fault_beside(FleetPiece::Memory, FleetPiece::Memory));
    case FleetPiece::Switch:  // no traffic between its devices can be started
      return fault.effect == FleetEffect::Dead;
    case FleetPiece::HostLink:
      return has_fault_beside(FleetPiece::Nic, FleetPiece::Rail);
    case FleetPiece::Nic:
      return (shape.hosts == 2 && lacks_other_rail && fault.in_cable) ||
             has_fault_beside(FleetPiece::HostLink, FleetPiece::Gpu);
    case FleetPiece::Rail:
      return shape.hosts == 2 && lacks_other_rail;
    case FleetPiece::Uplink:  // the hosts on its other side are consecutive too
      return fault.host == 0 || fault.index == shape.hosts - 1;
    default:
      return false;
  }
}

bool RandomCase::may_be_an_uplink(const FleetFault& fault) const {
  const auto spoils_neighbour = [&](const FleetFault& other) {
    const int steps = (other.host - fault.host + shape.hosts) % shape.hosts;
    const bool is_of_nic = other.piece == FleetPiece::Nic || other.piece == FleetPiece::Switch;
    return (steps == 1 || steps == shape.hosts - 1) &&
           (other.piece == FleetPiece::Host || (is_of_nic && other.index == fault.index));
  };
  return fault.piece == FleetPiece::Nic && fault.in_cable &&
         (shape.nics == 1 + std::ranges::count(faults, FleetPiece::Rail, &FleetFault::piece) ||
          std::ranges::any_of(faults, spoils_neighbour));
}

bool RandomCase::has_no_telling_direction(const FleetFault& fault) const {
  const bool lacks_other_rail = shape.nics == 1 || !shape.rails_are_joined;
  if (fault.piece == FleetPiece::Rail) return lacks_other_rail;
  return shape.hosts == 1 &&
         (fault.piece == FleetPiece::Host || (fault.piece == FleetPiece::Nic && lacks_other_rail));
}

bool RandomCase::looks_sound(const FleetFault& fault) const {
  if (shape.hosts > 1 || fault.effect >= FleetEffect::Dead || fault.share < 0.5) return false;
  if (fault.piece == FleetPiece::PeerReads)
    return shape.gpus == 2 && fault.effect == FleetEffect::Slow && fault.share > 0.55;
  // The floor of a loopback is that of PCIe in both directions at once.
  return fault.piece == FleetPiece::Host && fault.direction() != "both";
}

std::string RandomCase::description() const {
  constexpr std::array kEffects = {"slow", "slow-in", "slow-out", "dead", "corrupt", "lost"};
  std::string text =
      fmt::format("{} hosts of {} GPUs, {}, rails {}:", shape.hosts, shape.gpus,
                  shape.mesh ? "mesh" : "switched", shape.rails_are_joined ? "joined" : "apart");
  for (const FleetFault& fault : faults) {
    text += fmt::format(" {}:{}={:.2f}{}", fault.part(), kEffects.at(static_cast<size_t>(fault.effect)),
                        fault.share, fault.in_cable ? " (cable)" : "");
    if (fault.rail) text += fmt::format(" (rail {})", *fault.rail);
  }
  return text;
}

// Most clusters are small, and most large ones have small hosts, which keeps the test short.
FleetShape random_shape(int number, int most_hosts) {
  Dice dice(-number);
  const int size = number % 600 == 0   ? 10
                   : number % 100 == 0 ? 6 + dice.below(3)
                   : number % 5 == 0   ? 3 + dice.below(3)
                                       : dice.below(3);
  FleetShape shape;
  shape.hosts = std::min(most_hosts, size == 10 ? 1024 : (1 << size) + dice.below(1 << size));
  shape.mesh = dice.below(2) == 0;
  shape.gpus = shape.hosts > 100  ? 1
               : shape.hosts > 16 ? 1 + dice.below(2)
               : shape.hosts > 2  ? std::array{1, 2, 4, 4}.at(dice.below(4))
                                  : std::array{2, 4, 4, 8}.at(dice.below(4));
  if (number % 200 == 15) shape.gpus = 8;
  shape.nics = shape.gpus;
  shape.rails_are_joined = dice.below(4) > 0;
  return shape;
}

RandomCase random_case(int number, const FleetShape& shape) {
  Dice dice(number);
  RandomCase made{shape};
  const size_t count = 1 + dice.below(5);
  for (int tries = 0; tries < 200 && made.faults.size() < count; ++tries) {
    const FleetFault fault = any_fault(made, dice);
    if (!is_part_of(fault, shape) || std::ranges::count(made.faults, fault.part(), &FleetFault::part) > 0)
      continue;
    made.faults.push_back(fault);
    if (number % 2 == 0 && !made.faults_are_apart()) made.faults.pop_back();
  }
  return made;
}

RandomCase random_case_with_uplink(int number, FleetShape shape) {
  shape.hosts = std::max(shape.hosts, 2);
  RandomCase made = random_case(number, shape);
  Dice dice(~number);
  made.faults.resize(std::min<size_t>(made.faults.size(), dice.below(4)));
  const int size = 1 + dice.below(shape.hosts - 1);
  FleetFault uplink{.piece = FleetPiece::Uplink, .host = dice.below(shape.hosts - size + 1)};
  uplink.index = uplink.host + size - 1;
  uplink.effect = static_cast<FleetEffect>(dice.below(5));
  uplink.share = 0.01 * (2 + dice.below(68)) * std::min(1.0, static_cast<double>(shape.hosts - size) / size);
  // On one rail, the uplink of a single host is like its cable.
  if (size > 1 && size < shape.hosts - 1 && dice.below(3) == 0) uplink.rail = dice.below(shape.nics);
  std::erase_if(made.faults, [](const FleetFault& fault) { return fault.piece == FleetPiece::Uplink; });
  made.faults.push_back(uplink);
  return made;
}

}  // namespace xferbench

#include "topology/part.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <utility>

#include "topology/pcie.hpp"
#include "topology/rails.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

// By PartKind. The arguments are the rank, the index and the other index.
constexpr std::array<std::string_view, 15> kPartNames = {"R{0}",
                                                         "R{0}/gpu{1}/memory",
                                                         "R{0}/gpu{1}/hostlink",
                                                         "R{0}/gpu{1}/fabric",
                                                         "R{0}/gpu{1}-gpu{2}",
                                                         "R{0}/nic{1}",
                                                         "R{0}/gpu{1}",
                                                         "rail{1}",
                                                         "R{0}/numa{1}",
                                                         "R{0}/switch{1}",
                                                         "R{0}/gpu{1}/peer-reads",
                                                         "R{0}/nic{1}/gpudirect",
                                                         "R{0}/fabric",
                                                         "R{0}-R{1}/uplink",
                                                         "R{0}/drive{1}"};

// The first three numbers in a text, and zeros for those that it lacks.
std::array<int, 3> numbers_in_part_name(std::string_view text) {
  std::array<int, 3> numbers{};
  for (int& number : numbers) {
    text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  }
  return numbers;
}

template <class Item>
const Item* item_at(const std::vector<Item>& items, int index) {
  return index >= 0 && index < std::ssize(items) ? &items[index] : nullptr;
}

PartIdentity identity_of_device(std::string name, std::string pci_address, const Identity& known) {
  PartIdentity identity{.name = std::move(name),
                        .pci_address = std::move(pci_address),
                        .serial = known.serial.empty() ? known.uuid : known.serial,
                        .guid = known.port_guid.empty() ? known.node_guid : known.port_guid,
                        .firmware = known.firmware};
  if (identity.serial.empty()) identity.serial = identity.guid;
  if (!known.module_id.empty()) identity.slot = "module " + known.module_id;
  if (!known.slot.empty()) identity.slot += (identity.slot.empty() ? "slot " : " in slot ") + known.slot;
  return identity;
}

PartIdentity identity_of_gpu(const Machine& machine, int index) {
  const Gpu* gpu = item_at(machine.gpus, index);
  return gpu != nullptr ? identity_of_device(gpu->name, gpu->pci_address, gpu->identity) : PartIdentity();
}

PartIdentity identity_of_pair(PartIdentity first, const PartIdentity& second) {
  for (const auto field : {&PartIdentity::name, &PartIdentity::pci_address, &PartIdentity::serial,
                           &PartIdentity::slot, &PartIdentity::firmware}) {
    if (first.*field == second.*field) continue;
    const auto shown = [](const std::string& value) { return value.empty() ? "unknown" : value; };
    first.*field = shown(first.*field) + ", " + shown(second.*field);
  }
  return first;
}

PartIdentity identity_in_machine(const Part& part, const Machine& machine) {
  switch (part.kind) {
    case PartKind::Host:
    case PartKind::HostFabric:
      return identity_of_device(machine.identity.model, "", machine.identity);
    case PartKind::DirectLink:
      return identity_of_pair(identity_of_gpu(machine, part.index), identity_of_gpu(machine, part.other));
    case PartKind::Nic:
    case PartKind::GpuDirect: {
      const Nic* nic = item_at(machine.nics, part.index);
      if (nic == nullptr) return {};
      return identity_of_device(nic->name, pci_address_at(nic->place), nic->identity);
    }
    case PartKind::Drive: {
      const Drive* drive = item_at(machine.drives, part.index);
      if (drive == nullptr) return {};
      return identity_of_device(hardware_of(*drive), pci_address_at(drive->place), drive->identity);
    }
    case PartKind::NumaNode: {
      const NumaNode* node = item_at(machine.nodes, part.index);
      return {.name = node != nullptr ? node->cpu_model : ""};
    }
    case PartKind::PcieSwitch: {
      const std::vector<std::string> switches = pcie_switches(machine);
      const std::string* address = item_at(switches, part.index);
      return {.pci_address = address != nullptr ? *address : ""};
    }
    default:
      return identity_of_gpu(machine, part.index);
  }
}

}  // namespace

std::string name_of(const Part& part) {
  return fmt::format(fmt::runtime(kPartNames.at(static_cast<size_t>(part.kind))), part.rank, part.index,
                     part.other);
}

std::optional<Part> part_named(std::string_view name) {
  const auto [first, second, third] = numbers_in_part_name(name);
  for (size_t row = 0; row < kPartNames.size(); ++row) {
    const auto kind = static_cast<PartKind>(row);
    const Part part = kind == PartKind::Rail ? Part{kind, 0, first} : Part{kind, first, second, third};
    if (name_of(part) == name && (kind != PartKind::DirectLink || part.index < part.other)) return part;
  }
  return std::nullopt;
}

std::string_view name_of(Direction direction) {
  constexpr std::array<std::string_view, 3> kNames = {"in", "out", "both"};
  return kNames.at(static_cast<size_t>(direction));
}

std::vector<std::string> pcie_switches(const Machine& machine) {
  std::set<std::string> upstream_ports;
  // Below the root port, each switch adds an upstream and a downstream port to a path.
  const auto add_above = [&](const PciPlace& place, int card_bridges) {
    for (int hop = 1; hop + 2 + card_bridges < std::ssize(place.path); hop += 2)
      upstream_ports.insert(place.path[hop].address);
  };
  for (const Gpu& gpu : machine.gpus) add_above(gpu.place, gpu.card_bridges);
  for (const Nic& nic : machine.nics) add_above(nic.place, 0);
  return {upstream_ports.begin(), upstream_ports.end()};
}

PartIdentity identity_of(const Part& part, const Cluster& cluster) {
  const Machine* machine = item_at(cluster, part.rank);
  if (machine == nullptr) return {};
  if (part.kind == PartKind::Rail) {
    const Nic* typical = item_at(cluster[Rails(cluster).typical_rank()].nics, part.index);
    return {.name = typical != nullptr ? typical->name : ""};
  }
  if (part.kind == PartKind::Uplink) {
    const Machine* last = item_at(cluster, part.index);
    return {.host = machine->hostname + (last != nullptr && last != machine ? " to " + last->hostname : "")};
  }
  PartIdentity identity = identity_in_machine(part, *machine);
  identity.host = machine->hostname;
  return identity;
}

}  // namespace xferbench

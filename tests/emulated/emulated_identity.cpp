#include "tests/emulated/emulated_identity.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "topology/pcie.hpp"

namespace xferbench {

void give_identities(Machine& machine, bool keeps_given) {
  const auto number_of = [&](const std::string& device) -> std::uint64_t {
    return std::hash<std::string>()(machine.host_id + " " + device);
  };
  const auto set = [&](std::string& field, std::string value) {
    if (field.empty() || !keeps_given) field = std::move(value);
  };
  const auto serial_of = [&](const std::string& device) {
    return fmt::format("EMU{:016X}", number_of(device));
  };
  const auto uuid_of = [&](const std::string& device) {
    return fmt::format("{:08x}-0000-4000-8000-{:012x}", number_of(device) >> 32,
                       number_of(device) & 0xffff'ffff'ffff);
  };
  set(machine.identity.serial, serial_of("host"));
  set(machine.identity.uuid, uuid_of("host"));
  for (Gpu& gpu : machine.gpus) {
    set(gpu.identity.serial, serial_of(gpu.pci_address));
    set(gpu.identity.uuid, "GPU-" + uuid_of(gpu.pci_address));
  }
  for (Nic& nic : machine.nics) {
    // As for a user other than root, a NIC has no serial number unless the file gives one.
    if (!nic.identity.serial.empty())
      set(nic.identity.serial, serial_of(pci_card_at(pci_address_at(nic.place))));
    set(nic.identity.node_guid, fmt::format("0x{:016x}", number_of(nic.name)));
    set(nic.identity.port_guid, nic.identity.node_guid);
  }
  for (Drive& drive : machine.drives) set(drive.identity.serial, serial_of(drive.name));
}

}  // namespace xferbench

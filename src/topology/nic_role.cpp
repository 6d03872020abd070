#include "topology/nic_role.hpp"

#include <algorithm>
#include <array>

#include "topology/pcie.hpp"

namespace xferbench {
namespace {

// udev names a device after its protocol (ibp16s0, rocep16s0), and starts with "rdma" if that is none of
// the standard ones. Without udev the name starts with the driver's.
bool is_named_like_efa(const Nic& nic) {
  return nic.link_layer != LinkLayer::Ethernet &&
         (nic.name.starts_with("rdmap") || nic.name.starts_with("rdmaP") || nic.name.starts_with("efa_"));
}

// The bridge to the NVSwitches of an HGX B200 or B300 shows as up to four InfiniBand ports of one card.
// A network card has two ports at most, and more than two PCIe lanes.
bool looks_like_nvswitch_bridge(const Machine& machine, const Nic& nic) {
  if (nic.link_layer != LinkLayer::InfiniBand || nic.place.path.empty()) return false;
  const int lanes = nic.place.path.back().width;
  const bool has_blackwell =
      std::ranges::any_of(machine.gpus, [](const Gpu& gpu) { return gpu.architecture.starts_with("sm_10"); });
  const bool is_narrow = lanes > 0 && lanes <= 2;
  if (!is_narrow && !has_blackwell) return false;
  const auto ports = std::ranges::count_if(
      machine.nics, [&](const Nic& other) { return on_one_card(nic.place, other.place); });
  return ports == 4 || (ports >= 2 && is_narrow);
}

}  // namespace

NicKind kind_of_nic(const Machine& machine, int nic) {
  const Nic& device = machine.nics.at(nic);
  if (device.kind != NicKind::Unknown) return device.kind;
  if (is_named_like_efa(device)) return NicKind::WithoutRc;
  return looks_like_nvswitch_bridge(machine, device) ? NicKind::NvSwitchManagement : NicKind::Network;
}

NicRole role_of_nic(const Machine& machine, int nic) {
  const NicKind kind = kind_of_nic(machine, nic);
  if (kind == NicKind::NvSwitchManagement) return NicRole::NvSwitchManagement;
  if (kind == NicKind::WithoutRc) return NicRole::WithoutRc;
  const auto is_served = [&](const Gpu& gpu) { return std::ranges::count(gpu.nearest_nics, nic) > 0; };
  if (std::ranges::any_of(machine.gpus, is_served)) return NicRole::ServesGpus;
  return machine.nics[nic].active ? NicRole::ServesHost : NicRole::Spare;
}

std::string_view name_of(NicRole role) {
  constexpr std::array<std::string_view, 5> kNames = {"serves GPUs", "serves the host", "spare",
                                                      "manages NVSwitches", "no RC queue pairs"};
  return kNames.at(static_cast<size_t>(role));
}

std::optional<std::string> why_nic_carries_no_traffic(const Machine& machine, int nic) {
  const NicKind kind = kind_of_nic(machine, nic);
  if (kind == NicKind::NvSwitchManagement)
    return "only manages the NVSwitches of its own board, and leads to no other host";
  if (kind == NicKind::WithoutRc)
    return "is an EFA or iWARP device, which lacks the RC queue pairs of InfiniBand and RoCE that xferbench "
           "uses";
  return std::nullopt;
}

}  // namespace xferbench

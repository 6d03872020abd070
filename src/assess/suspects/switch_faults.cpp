#include "assess/suspects/switch_faults.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "topology/host_link.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

// Shares of the rate of the fastest accused device, which is all that the uplink would give.
constexpr double kFasterThanUplink = 1.08;
constexpr double kHeldBackByUplink = 0.75;

// Empty if its data does not go over PCIe.
const std::vector<PciHop>& pcie_path_of(const Part& device, const Cluster& cluster) {
  static const std::vector<PciHop> none;
  const Machine& machine = cluster.at(device.rank);
  if (device.kind == PartKind::Nic)
    return device.index < std::ssize(machine.nics) ? machine.nics[device.index].place.path : none;
  const Gpu& gpu = machine.gpus.at(device.index);
  return host_link_of(machine, gpu).kind == HostLinkKind::Pcie ? gpu.place.path : none;
}

// A NIC sends what it reads from the host, so its Out is the switch's In.
Direction direction_at_switch(const PartUse& use) {
  return use.part.kind == PartKind::Nic ? reversed(use.direction) : use.direction;
}

// One direction of the devices behind one switch.
class SwitchExamination {
 public:
  SwitchExamination(const PartUse& uplink, std::vector<PartUse> devices, const FaultMap& faults,
                    const Cluster& cluster)
      : uplink_(uplink), devices_(std::move(devices)), faults_(faults), cluster_(cluster) {
    for (const PartUse& use : devices_) {
      if (is_accused(use)) uplink_gbps_ = std::max(uplink_gbps_, gbps_of(use));
    }
  }

  [[nodiscard]] std::optional<SwitchFault> fault() const {
    SwitchFault fault{uplink_.part, SwitchFault::Support::Untested};
    std::set<std::string> affected_cards;
    std::set<std::string> explained_cards;
    bool shown = false;
    for (const PartUse& use : devices_) {
      const UseRecord record = faults_.record_of(use);
      const bool accused = is_accused(use);
      // A NIC may be accused for its port or its partner, and still show by itself what the uplink carries.
      if (rules_out_uplink(accused ? UseRecord{.loopback_gbps = record.loopback_gbps} : record, uplink_gbps_))
        return std::nullopt;
      // One that passes may be held back a little, or be too slow by design to tell. Another fault may hide
      // it.
      if (!accused && record.keeps_up && !has_loopback_at_uplink_rate(use)) continue;
      const std::string card = pci_card_at(pcie_path_of(use.part, cluster_).back().address);
      affected_cards.insert(card);
      const std::optional<double> with_peer = best_peer_gbps(use);
      // A NIC moves data alike with both memories. A GPU's own copies may be less efficient than a peer's.
      // One that is not accused may have been held back by host memory, so it must beat the uplink too.
      const double with_host = accused ? gbps_of(use) : std::max(gbps_of(use), uplink_gbps_);
      const bool better_with_peer =
          with_peer.value_or(0) > with_host * (use.part.kind == PartKind::Nic ? 1.05 : 1.15);
      shown = shown || better_with_peer;
      // Devices take their orders from the host, so with a dead uplink they may not reach each other either.
      if (with_peer && (!accused || record.defect != Defect::Dead))
        fault.support = SwitchFault::Support::Possible;
      if (!accused || (!better_with_peer && gbps_of(use) < uplink_gbps_ * kHeldBackByUplink)) continue;
      fault.members.push_back({use, uplink_.direction});
      // One slow direction of the uplink slows a loopback, which accuses both directions of its NIC.
      if (const PartUse back{use.part, reversed(use.direction)};
          is_slow_only_by_loopback(use) && is_slow_only_by_loopback(back))
        fault.members.push_back({back, uplink_.direction});
      explained_cards.insert(card);
    }
    if (affected_cards.size() < 2 || fault.members.empty()) return std::nullopt;
    if (explained_cards.size() < 2) fault.support = SwitchFault::Support::Possible;
    if (shown) fault.support = SwitchFault::Support::Shown;
    return fault;
  }

 private:
  [[nodiscard]] bool is_accused(const PartUse& use) const {
    const UseRecord record = faults_.record_of(use);
    return record.symptom && record.defect != Defect::Flawed;
  }

  // A loopback loads a NIC's way to the host beyond the rate of its port.
  [[nodiscard]] bool has_loopback_at_uplink_rate(const PartUse& use) const {
    const UseRecord record = faults_.record_of(use);
    return record.loopback_gbps >= uplink_gbps_ * kHeldBackByUplink;
  }

  [[nodiscard]] bool is_slow_only_by_loopback(const PartUse& use) const {
    const UseRecord record = faults_.record_of(use);
    if (!record.symptom || record.defect != Defect::Slow || record.loopback_gbps == 0) return false;
    // Only a loopback proves both directions at once. A slow partner may have measured the NIC besides.
    const UseRecord back = faults_.record_of({use.part, reversed(use.direction)});
    return !record.measured ||
           (record.proven && back.proven && back.symptom &&
            faults_.symptoms[*record.symptom].link == faults_.symptoms[*back.symptom].link);
  }

  // On its way to the host. A NIC whose partner has slow host memory shows that only with the partner's GPU.
  [[nodiscard]] double gbps_of(const PartUse& use) const {
    const UseRecord record = faults_.record_of(use);
    if (is_slow_only_by_loopback(use)) return record.loopback_gbps;
    return record.symptom && record.defect != Defect::Slow ? 0 : std::max(record.gbps, record.far_end_gbps);
  }

  // With another device behind this switch. Empty if that was not tested.
  [[nodiscard]] std::optional<double> best_peer_gbps(const PartUse& use) const {
    std::optional<double> best;
    const auto [first, last] = faults_.peer_traffic.equal_range(use.part.rank);
    for (auto row = first; row != last; ++row) {
      const auto& [one, other, gbps, skips_port] = row->second;
      // A NIC that is better without its port may have a faulty cable.
      const double telling_gbps = skips_port && use.part.kind == PartKind::Nic ? 0 : gbps;
      if ((one == use || other == use) &&
          is_behind_switch((one == use ? other : one).part, uplink_.part, cluster_))
        best = std::max(best.value_or(0), telling_gbps);
    }
    return best;
  }

  PartUse uplink_;
  std::vector<PartUse> devices_;
  const FaultMap& faults_;
  const Cluster& cluster_;
  double uplink_gbps_ = 0;
};

}  // namespace

std::vector<SwitchFault> switch_faults(const FaultMap& faults, const PartFinder& parts) {
  const auto is_device = [](const PartUse& use) {
    return !use.by_peer && (use.part.kind == PartKind::HostLink || use.part.kind == PartKind::Nic);
  };
  std::map<int, std::vector<std::string>> switches;  // of the ranks with an accused device
  for (const auto& [use, record] : faults.uses) {
    if (record.symptom && is_device(use) && !switches.contains(use.part.rank))
      switches[use.part.rank] = pcie_switches(parts.cluster()[use.part.rank]);
  }
  std::map<PartUse, std::vector<PartUse>> devices;
  for (const auto& [use, record] : faults.uses) {
    if (!is_device(use) || !switches.contains(use.part.rank)) continue;
    const std::vector<std::string>& addresses = switches.at(use.part.rank);
    for (const PciHop& hop : pcie_path_of(use.part, parts.cluster())) {
      const auto number = static_cast<int>(std::ranges::find(addresses, hop.address) - addresses.begin());
      if (number < std::ssize(addresses))
        devices[{{PartKind::PcieSwitch, use.part.rank, number}, direction_at_switch(use)}].push_back(use);
    }
  }
  std::vector<SwitchFault> found;
  for (auto& [uplink, behind] : devices) {
    if (auto fault = SwitchExamination(uplink, std::move(behind), faults, parts.cluster()).fault())
      found.push_back(*std::move(fault));
  }
  return found;
}

bool rules_out_uplink(const UseRecord& device, double uplink_gbps) {
  return (device.measured && uplink_gbps == 0) ||
         std::max(device.gbps, device.loopback_gbps) > uplink_gbps * kFasterThanUplink;
}

bool is_behind_switch(const Part& device, const Part& pcie_switch, const Cluster& cluster) {
  return device.rank == pcie_switch.rank &&
         std::ranges::count(pcie_path_of(device, cluster), identity_of(pcie_switch, cluster).pci_address,
                            &PciHop::address) > 0;
}

}  // namespace xferbench

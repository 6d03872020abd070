#include "assess/links/nic_flaws.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "assess/links/asymmetries.hpp"
#include "topology/absent_machine.hpp"
#include "topology/nic_role.hpp"
#include "topology/pcie.hpp"
#include "topology/rails.hpp"

namespace xferbench {
namespace {

std::vector<int> nics_for_data(const Machine& machine) {
  std::vector<int> nics;
  for (int nic = 0; std::cmp_less(nic, machine.nics.size()); ++nic) {
    const NicRole role = role_of_nic(machine, nic);
    if (role == NicRole::ServesGpus ||
        (role == NicRole::ServesHost && machine.gpus.empty() && !why_nic_is_out(machine, nic)))
      nics.push_back(nic);
  }
  return nics;
}

}  // namespace

NicFlaws::NicFlaws(const Cluster& cluster) : cluster_(cluster), judged_(cluster.size()) {
  const Rails rails(cluster);
  std::map<std::string, RailNics> fullest;  // among ranks with the same GPUs
  for (int rank = 0; std::cmp_less(rank, cluster.size()); ++rank) {
    const Machine& machine = cluster[rank];
    for (const int nic : nics_for_data(machine)) {
      judged_[rank][rails.rail_of(rank, nic)] = nic;
      double& fastest = fastest_gbps_[nic_model(machine, nic)];
      if (machine.nics[nic].active) fastest = std::max(fastest, machine.nics[nic].rate_gbps);
    }
    if (RailNics& most = fullest[gpu_inventory(machine)]; judged_[rank].size() > most.size())
      most = judged_[rank];
  }
  for (int rank = 0; std::cmp_less(rank, cluster.size()); ++rank) {
    if (is_absent(cluster[rank])) continue;
    const RailNics& most = fullest.at(gpu_inventory(cluster[rank]));
    for (const auto& [rail, of_other] : most) {
      const std::optional<int> nic = rails.nic_on(rank, rail);
      if (judged_[rank].size() < most.size() && (!nic || why_nic_is_out(cluster[rank], *nic)))
        judged_[rank].emplace(rail, nic);
    }
  }
}

std::string NicFlaws::of_nic(int rank, int nic) const {
  const Machine& machine = cluster_.at(rank);
  if (const auto state = why_nic_is_out(machine, nic)) return *state;
  const double rate = machine.nics[nic].rate_gbps;
  const double fastest = fastest_gbps_.at(nic_model(machine, nic));
  if (rate == 0 || rate >= fastest) return "";
  return fmt::format("has trained to only {:g} Gb/s, where others like it have {:g}", rate * 8, fastest * 8);
}

std::optional<std::string> why_nic_is_out(const Machine& machine, int nic) {
  const Nic& port = machine.nics.at(nic);
  if (!port.active) return "is down";
  if (port.link_layer != LinkLayer::InfiniBand && !port.gid_index) return "has no usable GID";
  return std::nullopt;
}

std::string why_nic_is_not_judged(const Machine& machine, int nic) {
  if (const auto by_design = why_nic_carries_no_traffic(machine, nic)) return *by_design;
  if (!machine.nics[nic].active) return "is a spare port, which has no link and serves no GPU";
  return why_nic_is_out(machine, nic).value_or("serves no GPU, so it is taken for storage or the front end");
}

std::string nic_model(const Machine& machine, int nic) {
  const Nic& port = machine.nics.at(nic);
  // Without GPUs nothing tells one network of a host from another, so only namesakes are alike.
  return fmt::format("{} {} {}", machine.gpus.empty() ? port.name : machine.gpus.front().name, port.pci_id,
                     port.place.path.empty() ? 0 : pcie_gbps(port.place.path.back()));
}

}  // namespace xferbench

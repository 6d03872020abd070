#include "assess/suspects/suspect_words.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace xferbench {
namespace {

std::string what_went_wrong(const LinkHealth& health) {
  if (health.state != LinkHealth::State::Broken) return failure_of(health);
  const char* what = health.corrupts ? "the data arrived damaged" : "the transfer broke off";
  return health.shares_failure ? fmt::format("{} in a test that it shared with other links", what) : what;
}

std::string_view piece_of_gpu(PartKind kind) {
  return kind == PartKind::GpuMemory  ? "its memory"
         : kind == PartKind::HostLink ? "its host link"
                                      : "its links to other GPUs";
}

bool are_host_links(const std::vector<Part>& members) {
  return !members.empty() &&
         std::ranges::count(members, PartKind::HostLink, &Part::kind) == std::ssize(members);
}

}  // namespace

void state_doubt(Suspect& suspect) {
  if (!suspect.alternatives.empty())
    suspect.evidence += fmt::format("{} {}", kUntoldApart, fmt::join(suspect.alternatives, " or "));
}

std::string evidence_of(const LinkHealth& health, size_t links) {
  return fmt::format("{}, {}: {}{}", title_of(*health.link), health.link->name, what_went_wrong(health),
                     links > 1 ? fmt::format("; {} failed measurements point to it", links) : "");
}

std::string summary_of_members(const Part& whole, const std::vector<Part>& members) {
  if (members.empty()) return "";
  std::set<std::string_view> pieces;
  std::set<int> gpus;
  std::set<int> nics;
  for (const Part& member : members) {
    pieces.insert(piece_of_gpu(member.kind));
    (member.kind == PartKind::Nic || member.kind == PartKind::GpuDirect ? nics : gpus).insert(member.index);
    if (member.kind == PartKind::DirectLink) gpus.insert(member.other);
  }
  if (whole.kind == PartKind::Rail) return fmt::format("it affects this NIC of {} hosts; ", members.size());
  if (whole.kind == PartKind::Gpu) return fmt::format("it affects {}; ", fmt::join(pieces, " and "));
  if (whole.kind == PartKind::GpuMemory)
    return fmt::format("it affects the partitions {} of this card; ", fmt::join(gpus, ", "));
  if (whole.kind == PartKind::FabricPort) return "it affects all links of this GPU; ";
  if (whole.kind != PartKind::PcieSwitch && are_host_links(members))
    return fmt::format("it affects the host links of {} GPUs alike; ", gpus.size());
  std::vector<std::string> counts;
  if (!gpus.empty()) counts.push_back(fmt::format("{} GPU(s)", gpus.size()));
  if (!nics.empty()) counts.push_back(fmt::format("{} NIC(s)", nics.size()));
  return fmt::format("it affects {}{}; ", fmt::join(counts, " and "),
                     whole.kind == PartKind::PcieSwitch ? " on their way to the host" : "");
}

std::string_view usual_cure_for(PartKind kind) {
  switch (kind) {
    case PartKind::GpuMemory:
      return "check the GPU's temperature, clocks and ECC counts; if they are in order, replace it";
    case PartKind::HostLink:
      return "check the link's width and speed, and reseat the GPU and its riser; then try another slot";
    case PartKind::FabricPort:
      return "reset the GPU and look at `nvidia-smi nvlink -s` or `amd-smi xgmi`; then reseat or replace it";
    case PartKind::DirectLink:
      return "reseat both GPUs and any bridge between them; then replace the bridge or the baseboard";
    case PartKind::Nic:
      return "reseat or swap its cable and transceiver, and check its switch port, or that switch's uplink "
             "if no other host of this check is on it; then replace the NIC";
    case PartKind::Gpu:
      return "check the GPU's power, cooling and clocks; if they are in order, replace it";
    case PartKind::Rail:
      return "check the switch of this rail, and its ports' settings";
    case PartKind::NumaNode:
      return "check that all DIMMs of this CPU are there and at full speed, and that no other job loads them";
    case PartKind::PcieSwitch:
      return "check the width and speed of its uplink; then reseat or replace its board";
    case PartKind::PeerReads:
      return "turn ACS off on the bridges above this GPU, and boot with iommu=pt";
    case PartKind::GpuDirect:
      return "check nvidia-peermem or dma-buf, ACS, and the PCIe switch between the NIC and its GPU";
    case PartKind::HostFabric:
      return "check the fabric manager and the switches between the GPUs; then replace the baseboard";
    case PartKind::Drive:
      return "check the drive's link, temperature, wear and fill level, and that no other job loads it; then "
             "reseat or replace it";
    case PartKind::Uplink:
      return "check the switch that these hosts share, and its uplinks";
    default:
      return "take the host out of service; check its power, cooling and BIOS settings, and run `xferbench "
             "doctor`";
  }
}

std::string_view cure_for(const Part& whole, const std::vector<Part>& members) {
  if (whole.kind == PartKind::PcieSwitch || !are_host_links(members)) return usual_cure_for(whole.kind);
  return "look for what these links share: the BIOS's PCIe and power settings, the IOMMU, the speed of the "
         "host's memory, and other jobs or virtual machines. `xferbench doctor` shows how each link has "
         "trained";
}

Finding absence_of_rank(int rank) {
  return {Severity::Problem,
          Topic::LostRank,
          "",
          "its rank did not join, or was lost before the first test, so nothing on this host was checked",
          "see whether the host is up and its process started, and whether it can reach rank 0's address and "
          "port; that rank's own output may say why",
          rank};
}

Finding loss_of_rank(int rank) {
  return {Severity::Problem,
          Topic::LostRank,
          "",
          "its rank was lost during the check",
          "see whether the process was killed or ran out of memory, and whether the host is still up",
          rank};
}

}  // namespace xferbench

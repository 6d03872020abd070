#include "assess/finding.hpp"

#include <fmt/format.h>

#include <array>

namespace xferbench {

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 4> kNames = {"problem", "advice", "not checked", "ok"};
  return kNames.at(static_cast<size_t>(severity));
}

std::string_view name_of(Topic topic) {
  constexpr std::array<std::string_view, 20> kNames = {
      "Bandwidth",     "PCIe link",      "PCIe counters",  "ACS",         "IOMMU",
      "BAR size",      "NUMA distance",  "NUMA balancing", "Throttling",  "Other processes",
      "Locked memory", "GPUDirect RDMA", "Peer writes",    "GPU count",   "Confidential computing",
      "NVLink fabric", "Counters",       "Versions",       "Collectives", "Lost rank"};
  return kNames.at(static_cast<size_t>(topic));
}

std::string gpu_subject(size_t index) { return fmt::format("GPU {:02}", index); }
std::string nic_subject(size_t index) { return fmt::format("NIC {:02}", index); }

}  // namespace xferbench

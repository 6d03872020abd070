#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace xferbench {

enum class Severity : std::uint8_t {
  Problem,  // something is broken, or far below what the parts can do
  Advice,   // it may cost speed, and may be intended
  NotChecked,
  Ok,
};

enum class Topic : std::uint8_t {
  Bandwidth,
  PcieLink,
  PcieErrors,
  Acs,
  Iommu,
  Bar,
  Numa,
  NumaBalancing,
  Throttling,
  OtherProcesses,
  Memlock,
  GpuDirect,
  PeerWrites,
  GpuCount,
  Confidential,
  FabricHealth,
  Counters,
  Versions,
  Collectives,
  LostRank,  // the reader of result files takes this for the last
};

struct Finding {
  Severity severity = Severity::Ok;
  Topic topic = Topic::PcieLink;
  std::string subject;  // "GPU 00", "NIC 03"; empty for the whole host
  std::string evidence;
  std::string cure;
  int rank = 0;
  bool of_one_host = true;  // if not, `rank` is only the one that reported it

  bool operator==(const Finding&) const = default;
};

std::string_view name_of(Severity severity);
std::string_view name_of(Topic topic);

std::string gpu_subject(size_t index);
std::string nic_subject(size_t index);

}  // namespace xferbench

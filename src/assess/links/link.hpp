#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "assess/links/round_schedule.hpp"
#include "assess/sound/floors.hpp"
#include "model/test_spec.hpp"
#include "topology/part.hpp"

namespace xferbench {

enum class LinkClass : std::uint8_t {
  MemoryRead,
  MemoryWrite,
  MemoryCopy,
  MemoryAdd,
  HostToGpu,
  GpuToHost,
  BothWays,
  GpuToGpu,
  Nic,  // from host memory to the next rank's
  HostMemory,
  PeerRead,
  NicFromGpu,
  NicToGpu,
};

// For links of which nothing is known, or whose figure is mostly the time to start.
inline constexpr double kLooseSiblingShare = 0.80;

// Why a link is measured.
enum class LinkRole : std::uint8_t {
  Survey,      // on every machine that has it
  FollowUp,    // to tell suspects apart, like the next four
  Retry,       // a path between two NICs that failed, after both have passed with others
  OtherNode,   // a host link, with the memory of a far NUMA node
  OtherGpu,    // a NIC, with the memory of a GPU that is not its own
  CrossRail,   // between NICs of different rails
  Distant,     // between hosts that are no neighbours, to cross the uplinks of their switches
  AcrossEdge,  // the same, only to show which hosts are behind a slow uplink
};

struct PartCrossed {
  Part part;
  Direction direction = Direction::Both;

  auto operator<=>(const PartCrossed&) const = default;
};

struct SurveyLink {
  LinkClass type = LinkClass::HostMemory;
  std::string name;                    // "GPU 03", "GPU 00 to GPU 01"
  std::string kind;                    // sound links of one kind are equally fast; empty: it is like no other
  std::vector<Route> routes;           // run at once; their figures add up
  int sub_executors = 0;               // as in a Transfer
  std::vector<HostResource> occupies;  // links that share any of these are not measured together
  double sibling_share = kLooseSiblingShare;  // it fails under this share of its siblings' median
  DesignFloor design_floor;
  bool indirect = false;           // it leads through other GPUs, by a way that the driver picks
  std::string unusable;            // why it cannot be measured; empty if it can
  bool by_design = false;          // it is unusable because it is not meant for such traffic
  bool left_out = false;           // it is unusable only in this run, for a busy GPU or for lack of time
  std::string flaw;                // what it lacks that it should have; empty if nothing
  std::vector<PartCrossed> parts;  // all that its routes cross, sorted; empty if it is unusable
  bool absent = false;             // its flaw is that its NIC is not there
  bool loopback = false;  // its host is checked by itself, so its NIC sends to itself and is judged by that
  LinkRole role = LinkRole::Survey;
  std::optional<int> rail;  // of a link between NICs
  int round = 0;            // of a distant link, from 0 for the greatest distance
  int distance = 1;         // in hosts on its rail

  // Follow-ups show only in the evidence against a suspect.
  [[nodiscard]] bool is_shown() const { return role == LinkRole::Survey || role == LinkRole::Distant; }
  // It runs while many hosts load the fabric, so a slow figure says nothing of its NICs.
  [[nodiscard]] bool shares_fabric() const {
    return role == LinkRole::Distant || role == LinkRole::AcrossEdge;
  }
  [[nodiscard]] int rank() const { return routes.front().executor.rank; }
  [[nodiscard]] bool stays_in_nic() const;  // one NIC of one rank is both of its ends
};

inline bool is_gpu_memory_link(LinkClass type) { return type <= LinkClass::MemoryAdd; }
inline bool is_host_link(LinkClass type) {
  return type >= LinkClass::HostToGpu && type <= LinkClass::BothWays;
}
inline bool is_peer_link(LinkClass type) {
  return type == LinkClass::GpuToGpu || type == LinkClass::PeerRead;
}
inline bool is_nic_link(LinkClass type) { return type == LinkClass::Nic || type >= LinkClass::NicFromGpu; }

std::string_view title_of(LinkClass type);  // "GPU memory copy"
std::string_view title_of(const SurveyLink& link);

std::string name_without_ranks(std::string_view link_name);  // "R0 NIC 02 to R1 NIC 02" is "NIC 02 to NIC 02"

std::vector<PartCrossed> parts_crossed(const std::vector<Route>& routes, const Cluster& cluster);

// The part that a link is meant to test. Where it has one at each end, this is the sender's.
Part tested_part(const SurveyLink& link);

// Where in a run a link is measured. Tests count from 0 here.
struct LinkMeasurement {
  size_t test = 0;
  size_t first_transfer = 0;
};

struct SurveyEntry {
  SurveyLink link;
  std::vector<LinkMeasurement> measurements;  // in running order; none if the link is unusable
  std::optional<size_t> pingpong_test;
  size_t pingpong = 0;
};

// "GPU 00 to GPU 01 and 3 more: no peer access", once for each reason. Empty reasons are left out.
using LinkReasons = std::vector<std::pair<const SurveyLink*, std::string>>;
std::vector<std::string> links_by_reason(const LinkReasons& reasons);

}  // namespace xferbench

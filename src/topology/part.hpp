#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topology/machine.hpp"

namespace xferbench {

enum class PartKind : std::uint8_t {
  Host,
  GpuMemory,
  HostLink,    // a GPU's link to its host
  FabricPort,  // a GPU's NVLink or xGMI ports
  DirectLink,  // between two GPUs
  Nic,         // with its port and cable
  Gpu,         // as a whole
  Rail,        // the NICs of one rail on most hosts, hence their switch. Its rank is 0
  NumaNode,    // a CPU with its memory
  PcieSwitch,  // its index is into pcie_switches()
  PeerReads,   // only the reads between a GPU and the others
  GpuDirect,   // only a NIC's access to GPU memory
  HostFabric,  // all that joins the GPUs of a host, such as their switches
  Uplink,      // what joins the hosts from `rank` to `index` to all others
  Drive,       // the one that holds that entry of TB_STORAGE_PATHS
};

// Something that a person can replace or reseat.
struct Part {
  PartKind kind = PartKind::Host;
  int rank = 0;
  int index = 0;  // of the GPU, NIC, rail, node or switch; of a direct link, its lower GPU
  int other = 0;  // a direct link's higher GPU

  auto operator<=>(const Part&) const = default;
};

// Of data, seen from the part. For a direct link it is seen from its lower GPU.
enum class Direction : std::uint8_t { In, Out, Both };

// "R0", "R0/gpu2", "R0/gpu2/memory", "R0/gpu2/hostlink", "R0/gpu2/fabric", "R0/gpu2-gpu5", "R0/nic4",
// "R0/numa1", "R0/switch3", "rail4", "R0/gpu2/peer-reads", "R0/nic4/gpudirect", "R0/fabric",
// "R8-R15/uplink" or "R0/drive1".
std::string name_of(const Part& part);
std::optional<Part> part_named(std::string_view name);  // empty for any other text

std::string_view name_of(Direction direction);  // "in", "out" or "both"

// The addresses of the upstream ports of the switches above a machine's GPUs and NICs, in order. A switch
// on a GPU's own card is not among them.
std::vector<std::string> pcie_switches(const Machine& machine);

// What a repair ticket needs. A field is empty if it does not apply, or if the system hides it. For a
// direct link, a field has the values of both GPUs, with a comma between them.
struct PartIdentity {
  std::string host;
  std::string name;  // "NVIDIA H100 80GB HBM3", "mlx5_4"
  std::string pci_address;
  std::string serial;  // the serial number, else the UUID or GUID
  std::string guid;    // of a NIC's port, else of its node. The fabric's tools know a NIC by it
  std::string slot;    // "module 3", "slot 12" or "module 3 in slot 12"
  std::string firmware;

  bool operator==(const PartIdentity&) const = default;
};

// Of a part that the cluster lacks, it gives at most the host.
PartIdentity identity_of(const Part& part, const Cluster& cluster);

}  // namespace xferbench

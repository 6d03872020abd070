#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpu/gpu_backends.hpp"
#include "gpu/gpu_info.hpp"
#include "model/identity.hpp"
#include "model/location.hpp"

// The hardware as a plain value. A zero figure means unknown.

namespace xferbench {

struct NumaNode {
  int os_index = 0;
  // The OS numbers of the CPUs that this process may use: one of every core first, then siblings.
  std::vector<int> cpus;
  int cores = 0;  // how many cores those CPUs lie on
  std::string cpu_model;
  bool memory_allowed = true;  // it has memory, and the cpuset lets this process use it
  std::uint64_t total_bytes = 0;
  std::uint64_t free_bytes = 0;   // with what the kernel can reclaim, within the cgroup's limit
  std::uint64_t cache_bytes = 0;  // all of its last-level caches
  std::vector<int> distances;     // to each node of Machine::nodes

  bool operator==(const NumaNode&) const = default;
};

// A PCIe function, with the most that the link above it can carry.
struct PciHop {
  std::string address;
  int generation = 0;
  int width = 0;

  bool operator==(const PciHop&) const = default;
};

struct PciPlace {
  int node = 0;              // the nearest of Machine::nodes; always valid
  bool node_known = true;    // false where firmware says -1
  std::string host_bridge;   // "0000:16"; empty for a device that is not on PCIe
  std::vector<PciHop> path;  // from the root port down to the device itself

  bool operator==(const PciPlace&) const = default;
};

struct Gpu : GpuInfo {
  PciPlace place;
  std::vector<int> nearest_nics;  // in slot order; chosen by position, so a port may be down
  int card_bridges = 0;           // how many of the last bridges of its path are on the card itself
  bool busy = false;              // mark_busy_gpus() saw another process on it. Files do not hold this

  bool operator==(const Gpu&) const = default;
};

enum class LinkLayer : std::uint8_t { InfiniBand, Ethernet };

// What a verbs device is built for.
enum class NicKind : std::uint8_t {
  Unknown,
  Network,
  NvSwitchManagement,  // on an HGX B200 or B300 board, it leads only to the NVSwitches
  WithoutRc,           // it has no reliable connected queue pairs, like Amazon's EFA
};

// One verbs device, as seen on the port IB_PORT_NUMBER.
struct Nic {
  std::string name;
  PciPlace place;
  bool active = false;
  LinkLayer link_layer = LinkLayer::InfiniBand;
  double rate_gbps = 0;  // bytes, like every GB/s here
  std::uint64_t max_message_bytes = 0;
  std::optional<int> gid_index;  // RoCE: empty if none fits the settings. InfiniBand: empty for 0
  std::string gid_description;
  NicKind kind = NicKind::Unknown;  // as discovery found it; kind_of_nic() also covers the rest
  std::string pci_id;               // vendor and device, "0x15b3:0x1021"
  std::string subnet;               // of its GID, "192.0.2.0/24" or "fe80::/64"; empty if unknown
  std::vector<int> partition_keys;  // InfiniBand: its P_Key table, with 0 in rows not to be used
  int ports = 1;                    // that carry its traffic; more in a bond, whose rate is that of all
  Identity identity;

  bool operator==(const Nic&) const = default;
};

// NCCL or RCCL, as one rank has it. All is empty unless the command looked for it.
struct CollectiveLibraryInfo {
  std::string name;
  std::string version;  // empty if it is absent
  std::string file;
  std::string why_absent;
  std::vector<std::string> variables;  // "NCCL_ALGO=Ring"

  [[nodiscard]] bool present() const { return !version.empty(); }
  bool operator==(const CollectiveLibraryInfo&) const = default;
};

// What an entry of TB_STORAGE_PATHS turned out to be.
enum class StorageKind : std::uint8_t {
  Folder,  // or a name that does not exist yet. Tests get nameless files of their own there
  File,
  BlockDevice,
  Unusable,
  Hung,  // it did not answer
};

// One entry of TB_STORAGE_PATHS, with the drive that it lies on.
struct Drive {
  std::string path;    // as given
  std::string target;  // the folder, file or device, with links resolved
  StorageKind kind = StorageKind::Folder;
  std::string problem;        // why it is unusable
  std::string write_problem;  // why a file or device cannot be written even where that is allowed
  std::string file_id;        // of a file "DEVICE/INODE", of a block device its number
  std::string disk_id;        // of a partition, the number of its disk
  std::uint64_t bytes = 0;    // of a file or block device
  std::uint64_t allocated_bytes = 0;

  std::string file_system;  // "ext4"
  std::string volume;       // equal for entries that draw on the same free space
  bool shared = false;      // its file system is one that other hosts may mount too
  std::uint64_t total_bytes = 0;
  std::uint64_t free_bytes = 0;

  std::string name;  // of the disk, such as "nvme0n1"; empty without one
  PciPlace place;    // it has a path only for a single NVMe drive, whose link is its own
  Identity identity;

  // Whether it holds data that is not ours.
  [[nodiscard]] bool is_users() const {
    return kind == StorageKind::File || kind == StorageKind::BlockDevice;
  }
  bool operator==(const Drive&) const = default;
};

// What one rank sees.
struct Machine {
  std::string hostname;
  std::string host_id;  // equal for ranks that run under one kernel
  std::string origin;   // empty if discovered, else where the description comes from
  std::string pod;      // empty if in none
  GpuVendor vendor = GpuVendor::None;
  std::vector<BackendStatus> backends;
  std::vector<NumaNode> nodes;        // by logical index
  int hidden_nodes = 0;               // those without cores, unless TB_SHOW_ALL_NUMA
  std::uint64_t free_host_bytes = 0;  // over all nodes, within the cgroup's limit
  std::vector<Gpu> gpus;
  std::vector<Nic> nics;
  // What limits RDMA for this process. They are read only on a host with NICs.
  std::uint64_t lockable_bytes = 0;  // 0 if there is no limit
  bool lacks_peer_memory = false;    // no such module is loaded, so NICs reach GPUs only by dma-buf
  Identity identity;
  CollectiveLibraryInfo collective_library;
  std::vector<Drive> drives;

  bool operator==(const Machine&) const = default;
};

using Cluster = std::vector<Machine>;  // by rank

// The logical node of host memory, which for P is the one nearest the GPU. Of storage, the one nearest
// the drive.
inline int node_of(const Machine& machine, const Memory& memory) {
  if (is_storage(memory.kind)) return machine.drives.at(memory.index).place.node;
  return indexed_by_gpu(memory.kind) ? machine.gpus.at(memory.index).place.node : memory.index;
}

// Ranks that run under one kernel share its memory, its cores and its GPUs.
inline bool same_host(const Cluster& cluster, int rank, int other_rank) {
  const std::string& host = cluster.at(rank).host_id;
  return rank == other_rank || (!host.empty() && host == cluster.at(other_rank).host_id);
}

}  // namespace xferbench

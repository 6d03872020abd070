#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "topology/machine.hpp"
#include "topology/system_files.hpp"

// What can change on a host from run to run, as a plain value. What the system hides is an empty optional.

namespace xferbench {

struct PciFunctionState {
  PciHop trained;                              // a loaded link's fastest state, else the present
  std::optional<bool> redirects_peer_traffic;  // by ACS; read for switch ports only
  std::optional<std::string> iommu_mode;       // "identity", "DMA", "DMA-FQ" or "none"
  std::uint64_t largest_bar_bytes = 0;
};

struct GpuUnderLoad {
  GpuCondition seen;         // the fastest link, every throttle reason and the most processes
  bool link_loaded = false;  // a test crossed its host link
};

// A data-centre GPU that the PCI bus lists and the GPU runtime does not.
struct UnusedGpu {
  std::string address;
  bool responds = true;
  bool has_driver = true;
};

struct HostState {
  std::map<std::string, PciFunctionState> pci;  // by address, for every GPU and NIC and the bridges above
  std::map<int, GpuUnderLoad> gpus;             // by index, for those that a test used
  std::vector<UnusedGpu> unused_gpus;
  std::optional<bool> numa_balancing;
  std::optional<std::uint64_t> lockable_bytes;  // UINT64_MAX if unlimited
  bool peer_memory_module = false;              // a kernel module lets NICs reach GPU memory

  // These give an all-unknown state for a function that was not read, or a GPU that no test used.
  [[nodiscard]] PciFunctionState function(const std::string& address) const {
    return pci.contains(address) ? pci.at(address) : PciFunctionState();
  }
  [[nodiscard]] GpuUnderLoad gpu(int index) const {
    return gpus.contains(index) ? gpus.at(index) : GpuUnderLoad();
  }
};

// The state at this moment. LoadWatch adds what only shows during a run.
HostState read_host_state(const Machine& machine, const SystemFiles& files);

// Gives a machine with NICs its `lockable_bytes` and `lacks_peer_memory`.
void read_rdma_limits(const SystemFiles& files, Machine& machine);

}  // namespace xferbench

#include "topology/host_state.hpp"

#include <linux/capability.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <string_view>

#include "base/units.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

// `resource` has a line of start, end and flags for each of the six BARs, then for other windows.
std::uint64_t largest_bar_bytes(const std::string& resource) {
  std::istringstream lines(resource);
  std::uint64_t largest = 0;
  for (std::uint64_t bar = 0, start = 0, end = 0, flags = 0;
       bar < 6 && lines >> std::hex >> start >> end >> flags; ++bar) {
    if (end > start) largest = std::max(largest, end - start + 1);
  }
  return largest;
}

// Whether ACS makes a port send peer-to-peer traffic up to the root. Empty for a user other than root,
// who can read only the first 64 bytes of the configuration space.
std::optional<bool> redirects_peer_traffic(const std::string& config) {
  constexpr size_t kFirstExtendedCapability = 0x100;
  constexpr unsigned kAcsCapability = 0x000D;
  constexpr size_t kAcsControl = 6;
  constexpr unsigned kRedirectRequestsOrCompletions = 0b1100;
  if (config.size() <= kFirstExtendedCapability) return std::nullopt;
  const auto word = [&](size_t at) -> unsigned {
    return static_cast<std::uint8_t>(config[at]) | (static_cast<std::uint8_t>(config[at + 1]) << 8U);
  };
  size_t at = kFirstExtendedCapability;
  // A faulty device's list of capabilities may loop, so the steps are counted.
  for (size_t steps = 0; steps < config.size() && at >= kFirstExtendedCapability && at + 8 <= config.size();
       ++steps) {
    if (word(at) == kAcsCapability) return (word(at + kAcsControl) & kRedirectRequestsOrCompletions) != 0;
    at = (word(at + 2) >> 4U) & ~3U;
  }
  return false;
}

PciFunctionState read_pci_function(const SystemFiles& files, const std::string& address, bool switch_port) {
  const std::filesystem::path folder = pci_folder(address);
  PciFunctionState state{.trained = pcie_state(files, address),
                         .largest_bar_bytes = largest_bar_bytes(files.contents(folder / "resource"))};
  if (switch_port) state.redirects_peer_traffic = redirects_peer_traffic(files.contents(folder / "config"));
  if (files.exists(folder / "iommu_group/type"))
    state.iommu_mode = files.first_line(folder / "iommu_group/type");
  if (files.exists(folder) && !files.exists(folder / "iommu_group")) state.iommu_mode = "none";
  return state;
}

// Leaves out the VGA class, where a server's console chip often has no driver, and SR-IOV functions.
// Integrated and laptop chips have the same classes as data-centre GPUs, but smaller BARs.
bool is_data_centre_gpu(const SystemFiles& files, const std::filesystem::path& folder) {
  const std::string vendor = files.first_line(folder / "vendor");
  if (vendor != "0x10de" && vendor != "0x1002") return false;
  const std::string type = files.first_line(folder / "class");
  return (type.starts_with("0x0302") || type.starts_with("0x0380") || type.starts_with("0x1200")) &&
         !files.exists(folder / "physfn") &&
         largest_bar_bytes(files.contents(folder / "resource")) >= 32 * kGiB;
}

std::vector<UnusedGpu> read_unused_gpus(const Machine& machine, const SystemFiles& files) {
  if (!machine.origin.empty()) return {};  // this host's bus says nothing about a machine from a file
  // The kernel still lists a card that has fallen off the bus, but every read of it gives all ones.
  const std::string no_answer(12, '\xff');
  std::vector<UnusedGpu> unused;
  for (const std::string& address : files.names_in(pci_folder(""))) {
    const std::filesystem::path folder = pci_folder(address);
    if (!is_data_centre_gpu(files, folder) ||
        std::ranges::count(machine.gpus, address, &Gpu::pci_address) > 0)
      continue;
    unused.push_back({address, !files.contents(folder / "config").starts_with(no_answer),
                      files.exists(folder / "driver")});
  }
  return unused;
}

std::optional<std::uint64_t> memlock_limit_in(const SystemFiles& files) {
  const std::string limits = files.contents("proc/self/limits");
  if (limits.empty()) return std::nullopt;
  return number_after(limits, "Max locked memory").value_or(UINT64_MAX);
}

// CAP_IPC_LOCK, which root has outside containers, lifts that limit.
bool may_lock_any_memory(const SystemFiles& files) {
  constexpr std::string_view kLabel = "CapEff:";
  const std::string status = files.contents("proc/self/status");
  const size_t at = status.find(kLabel);
  return at != std::string::npos &&
         (std::strtoull(status.c_str() + at + kLabel.size(), nullptr, 16) & (1U << CAP_IPC_LOCK)) != 0;
}

bool has_peer_memory_module(const SystemFiles& files) {
  constexpr std::array kModules = {"sys/module/nvidia_peermem", "sys/module/nv_peer_mem",
                                   "sys/kernel/mm/memory_peers/amdkfd", "sys/kernel/memory_peers/amdkfd"};
  return std::ranges::any_of(kModules, [&](const char* module) { return files.exists(module); });
}

}  // namespace

HostState read_host_state(const Machine& machine, const SystemFiles& files) {
  HostState state{.unused_gpus = read_unused_gpus(machine, files)};
  const auto read_path = [&](const std::vector<PciHop>& path) {
    for (size_t i = 0; i < path.size(); ++i)
      state.pci[path[i].address] = read_pci_function(files, path[i].address, i > 0 && i + 1 < path.size());
  };
  for (const Gpu& gpu : machine.gpus) read_path({{gpu.pci_address}});
  for (const Gpu& gpu : machine.gpus) read_path(gpu.place.path);
  for (const Nic& nic : machine.nics) read_path(nic.place.path);
  if (const auto setting = files.number("proc/sys/kernel/numa_balancing"))
    state.numa_balancing = *setting != 0;
  state.lockable_bytes = memlock_limit_in(files);
  state.peer_memory_module = has_peer_memory_module(files);
  return state;
}

void read_rdma_limits(const SystemFiles& files, Machine& machine) {
  if (machine.nics.empty()) return;
  const std::uint64_t limit = memlock_limit_in(files).value_or(UINT64_MAX);
  if (limit != UINT64_MAX && !may_lock_any_memory(files))
    machine.lockable_bytes = std::max<std::uint64_t>(limit, 1);
  machine.lacks_peer_memory = !has_peer_memory_module(files);
}

}  // namespace xferbench

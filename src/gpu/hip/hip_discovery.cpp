#include <fmt/format.h>
#include <hip/hip_version.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "gpu/adapter/vendor.hpp"
#include "gpu/hip/amd_chips.hpp"
#include "gpu/hip/amdgpu_files.hpp"
#include "gpu/hip/amdgpu_monitor.hpp"
#include "gpu/hip/hip_calls.hpp"
#include "gpu/hip/hsa_agents.hpp"
#include "gpu/pid_namespace.hpp"
#include "gpu/runtime_variables.hpp"

namespace xferbench::vendor {
namespace {

// Block-wide votes keep some shared memory for themselves.
constexpr std::uint64_t kKernelsOwnSharedBytes = 512;

std::string why_no_gpu(hipError_t status) {
  if (access("/dev/kfd", F_OK) != 0) {
    return "no AMD GPU driver: /dev/kfd is missing (load amdgpu, or pass the device to the container)";
  }
  if (access("/dev/kfd", R_OK | W_OK) != 0) return "no permission to use /dev/kfd; join the group render";
  if (status == hipSuccess || status == hipErrorNoDevice) {
    return "ROCm shows no GPU; check rocminfo, HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES";
  }
  return fmt::format("HIP does not start: {} ({})", hipGetErrorString(status), hipGetErrorName(status));
}

int hip_runtime_version() {
  int number = 0;
  check(hipRuntimeGetVersion(&number), "hipRuntimeGetVersion");
  return number;
}

AmdgpuFiles files_of(int gpu) { return {"/sys", reported_pci_address(agent_of(gpu))}; }

// Without the features, as in "gfx942:sramecc+:xnack-".
std::string architecture_of(const hipDeviceProp_t& properties) {
  const std::string target = properties.gcnArchName;
  return target.substr(0, target.find(':'));
}

int wall_clock_khz(int gpu) {
  int khz = 0;
  check(hipDeviceGetAttribute(&khz, hipDeviceAttributeWallClockRate, gpu), "hipDeviceGetAttribute");
  return khz;
}

std::uint64_t free_bytes_of(int gpu) {
  select(gpu);
  std::size_t free = 0;
  std::size_t total = 0;
  check(hipMemGetInfo(&free, &total), "hipMemGetInfo");
  return free;
}

bool exports_dma_buf() {
  bool supported = false;
  check(hsa_system_get_info(HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED, &supported), "hsa_system_get_info");
  return supported;
}

// HSA lists the engines that suit the pair and that this process is not using just now.
std::uint32_t engines_between(int from, int to) {
  std::uint32_t mask = 0;
  return hsa_amd_memory_copy_engine_status(agent_of(to), agent_of(from), &mask) == HSA_STATUS_SUCCESS ? mask
                                                                                                      : 0;
}

HostLinkKind host_link_kind_of(hsa_agent_t agent, const hipDeviceProp_t& properties) {
  if (properties.integrated != 0) return HostLinkKind::SamePackage;
  const auto cpu = agent_info<hsa_agent_t>(agent, HSA_AMD_AGENT_INFO_NEAREST_CPU);
  const hsa_amd_link_info_type_t type = link_between(agent, cpu).link_type;
  if (type == HSA_AMD_LINK_INFO_TYPE_XGMI) return HostLinkKind::Xgmi;
  return type == HSA_AMD_LINK_INFO_TYPE_PCIE ? HostLinkKind::Pcie : HostLinkKind::Unknown;
}

}  // namespace

GpuVendor identity() { return GpuVendor::Amd; }

int start() {
  int count = 0;
  const hipError_t status = hipGetDeviceCount(&count);
  if (status != hipSuccess || count == 0) throw InputError(why_no_gpu(status));
  find_agents(count);
  return count;
}

std::string version() {
  const int number = hip_runtime_version();
  return fmt::format("HIP {}.{} (runtime {}.{})", HIP_VERSION_MAJOR, HIP_VERSION_MINOR, number / 10'000'000,
                     number / 100'000 % 100);
}

LaunchLimits launch_limits(int gpu) {
  const hipDeviceProp_t properties = properties_of(gpu);
  return {.compute_units = static_cast<unsigned>(properties.multiProcessorCount),
          .wave_size = static_cast<unsigned>(properties.warpSize),
          .threads_per_unit = static_cast<unsigned>(properties.maxThreadsPerMultiProcessor)};
}

GpuInfo describe(int gpu) {
  const hipDeviceProp_t properties = properties_of(gpu);
  const hsa_agent_t agent = agent_of(gpu);
  const AmdgpuFiles files = files_of(gpu);
  const auto cache_bytes = agent_info<std::array<std::uint32_t, 4>>(agent, HSA_AGENT_INFO_CACHE_SIZE);

  GpuInfo info;
  info.architecture = architecture_of(properties);
  info.name = properties.name[0] != '\0' ? properties.name : "AMD " + info.architecture;
  info.pci_address = files.pci_address();
  info.xccs = xcc_count(gpu);
  info.dma_engines = static_cast<int>(agent_info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_NUM_SDMA_ENG) +
                                      agent_info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG));
  info.clock_khz = wall_clock_khz(gpu);
  info.shared_bytes_per_block = properties.sharedMemPerBlock - kKernelsOwnSharedBytes;
  info.total_bytes = properties.totalGlobalMem;
  info.free_bytes = free_bytes_of(gpu);
  info.cache_bytes = amd_l2_bytes(info.architecture, info.xccs, cache_bytes[1]);
  info.memory_side_cache_bytes = cache_bytes[2];
  // A partition reports the whole chip's memory bus, of which it can use an unstated part.
  if (!files.partitioned()) {
    info.memory_peak_gbps =
        amd_memory_peak_gbps(info.architecture, properties.memoryClockRate, properties.memoryBusWidth);
  }
  info.pcie_generation = files.max_pcie_generation();
  info.pcie_width = files.max_pcie_width();
  info.host_link = host_link_kind_of(agent, properties);
  info.fabric_links = files.xgmi_links();
  info.large_bar = properties.isLargeBar != 0;
  info.pageable_access = properties.pageableMemoryAccess != 0;
  info.host_native_atomics = properties.hostNativeAtomicSupported != 0;
  info.managed_memory = properties.managedMemory != 0;
  info.bulk_copy = info.architecture.starts_with("gfx1250");
  info.batch_copy = HIP_VERSION >= 70100000;
  info.dma_buf = exports_dma_buf();
  info.lacks_fine_grained = !pools_serve(MemoryKind::FineGrained, memory_pool_flags(agent));
  // The way to ask for a DMA engine is fixed when the module is compiled.
  describe_hip_variables(info, HIP_VERSION < 60100000 ? HIP_VERSION : hip_runtime_version(), std::getenv);
#ifdef hipHostMallocUncached
  info.host_uncached_memory = true;
#endif
#ifdef XFERBENCH_HIP_HAS_FABRIC
  info.pod = files.pod();
#endif
  return info;
}

bool can_access_peer(int gpu, int owner) {
  int can = 0;
  check(hipDeviceCanAccessPeer(&can, gpu, owner), "hipDeviceCanAccessPeer");
  return can != 0;
}

GpuLink link(int from, int to) {
  // HSA describes no link between GPUs that cannot reach each other.
  if (!can_access_peer(from, to)) return {.type = LinkType::Pcie, .hops = 2};
  std::uint32_t type = 0;
  std::uint32_t hops = 0;
  check(hipExtGetLinkTypeAndHopCount(from, to, &type, &hops), "hipExtGetLinkTypeAndHopCount");
  const hsa_amd_memory_pool_link_info_t path = link_between(agent_of(from), agent_of(to));
  GpuLink route{.type = type == HSA_AMD_LINK_INFO_TYPE_PCIE ? LinkType::Pcie : LinkType::Other,
                .hops = static_cast<int>(hops),
                .peer_access = true,
                .native_atomics = path.atomic_support_32bit && path.atomic_support_64bit,
                .dma_engines = engines_between(from, to)};
  if (type != HSA_AMD_LINK_INFO_TYPE_XGMI) return route;
  route.type = LinkType::Xgmi;
  // Between partitions there is either no link, or one that they share with others.
  if (!files_of(from).partitioned() && !files_of(to).partitioned()) {
    route.peak_gbps =
        xgmi_peak_gbps(architecture_of(properties_of(from)), path.min_bandwidth, path.max_bandwidth);
  }
  return route;
}

GpuCondition condition(int gpu) {
  // The driver's process ids may be those of another namespace. With a queue of our own on the GPU,
  // exactly one of its users is this process.
  keep_queue_on(gpu);
  GpuCondition now =
      files_of(gpu).condition(agent_info<std::uint32_t>(agent_of(gpu), HSA_AMD_AGENT_INFO_DRIVER_UID));
  if (now.other_processes > 0) --now.other_processes;
  return now;
}

GpuUsage usage(int gpu) {
  const AmdgpuFiles files = files_of(gpu);
  const auto gpu_id = agent_info<std::uint32_t>(agent_of(gpu), HSA_AMD_AGENT_INFO_DRIVER_UID);
  const std::vector<std::string> ids = files.processes_on(gpu_id);
  if (ids.empty() || has_process_ids_of_host())
    return {static_cast<int>(ids.size()), std::ranges::count(ids, std::to_string(getpid())) > 0};
  // A container does not know its id on the host, and the runtime makes queues unasked. One small queue
  // settles that this process is among those counted.
  keep_queue_on(gpu);
  return {static_cast<int>(files.processes_on(gpu_id).size()), true};
}

std::unique_ptr<GpuMonitor> open_monitor(int gpu) { return open_amdgpu_monitor(files_of(gpu)); }

}  // namespace xferbench::vendor

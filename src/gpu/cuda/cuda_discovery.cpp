#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/error.hpp"
#include "gpu/adapter/vendor.hpp"
#include "gpu/cuda/cuda_calls.hpp"
#include "gpu/cuda/nvlink.hpp"
#include "gpu/cuda/nvml.hpp"
#include "gpu/cuda/nvml_monitor.hpp"
#include "gpu/pid_namespace.hpp"
#include "gpu/runtime_variables.hpp"

// Single attributes are used throughout: cudaGetDeviceProperties reads them all, and some are slow.

namespace xferbench::vendor {
namespace {

constexpr int kGlobalTimerKhz = 1'000'000;
constexpr int kFirstWithBatches = 12080;

std::string cuda_version_text(int number) { return fmt::format("{}.{}", number / 1000, number % 1000 / 10); }

// Zero if there is no driver.
int cuda_driver_version() {
  int number = 0;
  check(cudaDriverGetVersion(&number), "cudaDriverGetVersion");
  return number;
}

std::string why_no_gpu(cudaError_t status) {
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    return "the NVIDIA driver shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
  }
  if (status == cudaErrorInsufficientDriver) {
    if (cuda_driver_version() == 0) return "no NVIDIA driver is installed";
    return fmt::format("the NVIDIA driver supports CUDA {} but this build needs {}; update it, or rebuild",
                       cuda_version_text(cuda_driver_version()), cuda_version_text(CUDART_VERSION));
  }
  if (status == cudaErrorSystemNotReady) return "the NVLink fabric is not ready; start nvidia-fabricmanager";
  return fmt::format("CUDA does not start: {} ({})", cudaGetErrorString(status), cudaGetErrorName(status));
}

std::string pci_address_of(int gpu) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", device_attribute(gpu, cudaDevAttrPciDomainId),
                     device_attribute(gpu, cudaDevAttrPciBusId),
                     device_attribute(gpu, cudaDevAttrPciDeviceId));
}

std::string name_of(int gpu) {
  std::array<char, 256> name{};
  XFERBENCH_DRIVER(cuDeviceGetName)(name.data(), static_cast<int>(name.size()), driver_device(gpu));
  return name.data();
}

std::uint64_t total_bytes_of(int gpu) {
  std::size_t bytes = 0;
  XFERBENCH_DRIVER(cuDeviceTotalMem)(&bytes, driver_device(gpu));
  return bytes;
}

// As NVML writes it. Of a MIG instance, it is the instance's.
std::string uuid_of(int gpu) {
  CUuuid uuid{};
  XFERBENCH_DRIVER(cuDeviceGetUuid)(&uuid, driver_device(gpu));
  std::string text;
  for (int i = 0; i < 16; ++i) {
    const bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

// CUDA gives the free memory only within a context, which takes far longer to create than NVML takes to
// answer.
std::uint64_t free_bytes_of(int gpu, const NvmlGpu& managed) {
  if (const auto bytes = managed.instance(uuid_of(gpu)).free_bytes()) return *bytes;
  select(gpu);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free;
}

// For every memory technology, CUDA states the clock as half the rate of a pin.
double memory_peak_gbps_of(int gpu) {
  const double transfers_a_second = 2e3 * device_attribute(gpu, cudaDevAttrMemoryClockRate);
  return transfers_a_second * device_attribute(gpu, cudaDevAttrGlobalMemoryBusWidth) / 8 / 1e9;
}

bool has_fabric_handles([[maybe_unused]] int gpu) {
#if CUDA_VERSION >= 12040
  return driver_supports(gpu, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED);
#else
  return false;
#endif
}

// Asked once a GPU, not once a pair.
const NvLinkPorts& nvlink_ports_of(int gpu) {
  static std::mutex mutex;
  static std::map<int, NvLinkPorts> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(gpu)) known[gpu] = NvmlGpu(pci_address_of(gpu)).nvlink_ports();
  return known[gpu];
}

bool has_context(int gpu) {
  unsigned flags = 0;
  int active = 0;
  XFERBENCH_DRIVER(cuDevicePrimaryCtxGetState)(driver_device(gpu), &flags, &active);
  return active != 0;
}

}  // namespace

GpuVendor identity() { return GpuVendor::Nvidia; }

int start() {
  // Both libraries are slow to start, so they do it side by side.
  const std::future<void> nvml = std::async(std::launch::async, NvmlGpu::load_library);
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  nvml.wait();
  if (status != cudaSuccess || count == 0) throw InputError(why_no_gpu(status));
  return count;
}

std::string version() {
  return fmt::format("CUDA {} (driver {})", cuda_version_text(CUDART_VERSION),
                     cuda_version_text(cuda_driver_version()));
}

LaunchLimits launch_limits(int gpu) {
  const auto limit = [gpu](cudaDeviceAttr name) {
    return static_cast<unsigned>(device_attribute(gpu, name));
  };
  return {.compute_units = limit(cudaDevAttrMultiProcessorCount),
          .wave_size = limit(cudaDevAttrWarpSize),
          .threads_per_unit = limit(cudaDevAttrMaxThreadsPerMultiProcessor)};
}

GpuInfo describe(int gpu) {
  const int major = device_attribute(gpu, cudaDevAttrComputeCapabilityMajor);
  GpuInfo info;
  info.name = name_of(gpu);
  info.architecture = fmt::format("sm_{}{}", major, device_attribute(gpu, cudaDevAttrComputeCapabilityMinor));
  info.pci_address = pci_address_of(gpu);
  info.dma_engines = device_attribute(gpu, cudaDevAttrAsyncEngineCount);
  info.clock_khz = kGlobalTimerKhz;
  info.shared_bytes_per_block = device_attribute(gpu, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  info.total_bytes = total_bytes_of(gpu);
  info.cache_bytes = device_attribute(gpu, cudaDevAttrL2CacheSize);
  info.memory_peak_gbps = memory_peak_gbps_of(gpu);
  info.pageable_access = device_attribute(gpu, cudaDevAttrPageableMemoryAccess) != 0;
  info.host_native_atomics = device_attribute(gpu, cudaDevAttrHostNativeAtomicSupported) != 0;
  info.managed_memory = device_attribute(gpu, cudaDevAttrManagedMemory) != 0;
  info.bulk_copy = major >= 9 && XFERBENCH_BUILT_WITH_BULK_COPY != 0;
  info.batch_copy = CUDART_VERSION >= kFirstWithBatches && cuda_driver_version() >= kFirstWithBatches;
  info.dma_buf = driver_supports(gpu, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED);

  const NvmlGpu managed(info.pci_address);
  info.identity = managed.identity();
  info.free_bytes = free_bytes_of(gpu, managed);
  info.pcie_generation = managed.max_pcie_generation();
  info.pcie_width = managed.max_pcie_width();
  info.fabric_links = active_link_count(nvlink_ports_of(gpu));
  if (device_attribute(gpu, cudaDevAttrIntegrated) != 0) {
    info.host_link = HostLinkKind::SamePackage;
  } else if (!info.host_native_atomics) {
    info.host_link = HostLinkKind::Pcie;
  } else if (const double gbps = managed.c2c_gbps(); gbps > 0) {
    info.host_link = HostLinkKind::NvLinkC2c;
    info.host_link_gbps = gbps;
  }
  if (has_fabric_handles(gpu)) info.pod = managed.pod();
  info.confidential = NvmlGpu::confidential_computing();
  describe_cuda_variables(info, std::getenv);
  return info;
}

bool can_access_peer(int gpu, int owner) {
  int can = 0;
  check(cudaDeviceCanAccessPeer(&can, gpu, owner), "cudaDeviceCanAccessPeer");
  return can != 0;
}

GpuLink link(int from, int to) {
  // Without peer access, copies pass through host memory even if there is an NVLink.
  if (!can_access_peer(from, to)) return {.type = LinkType::Pcie, .hops = 2};
  int atomics = 0;
  check(cudaDeviceGetP2PAttribute(&atomics, cudaDevP2PAttrNativeAtomicSupported, from, to),
        "cudaDeviceGetP2PAttribute");
  GpuLink route = route_between(nvlink_ports_of(from), nvlink_ports_of(to), pci_address_of(to));
  // Without NVML: only NVLink carries atomics between GPUs.
  if (route.type == LinkType::Pcie && atomics != 0) route = {.type = LinkType::NvLink};
  route.peer_access = true;
  route.native_atomics = atomics != 0;
  return route;
}

GpuCondition condition(int gpu) {
  GpuCondition now = NvmlGpu(pci_address_of(gpu)).condition();
  // NVML's process ids may be those of another namespace, so ours cannot be picked out by id.
  if (now.other_processes > 0 && has_context(gpu)) --now.other_processes;
  return now;
}

GpuUsage usage(int gpu) {
  // Where the kernel manages a GPU's memory, as on Grace, its file cache counts as memory in use.
  const bool weigh_memory =
      !has_process_ids_of_host() && device_attribute(gpu, cudaDevAttrHostNativeAtomicSupported) == 0;
  return NvmlGpu(pci_address_of(gpu)).instance(uuid_of(gpu)).usage(has_context(gpu), weigh_memory);
}

std::unique_ptr<GpuMonitor> open_monitor(int gpu) { return open_nvml_monitor(pci_address_of(gpu)); }

}  // namespace xferbench::vendor

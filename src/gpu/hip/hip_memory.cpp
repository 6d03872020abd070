#include <fmt/format.h>
#include <hsa/hsa_ext_amd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "gpu/adapter/vendor.hpp"
#include "gpu/hip/amd_chips.hpp"
#include "gpu/hip/hip_calls.hpp"
#include "gpu/hip/hsa_agents.hpp"

namespace xferbench::vendor {
namespace {

#ifdef XFERBENCH_HIP_HAS_FABRIC
constexpr hipMemAllocationHandleType kFabricHandle = hipMemHandleTypeFabric;
constexpr hipMemAllocationType kUncachedPages = hipMemAllocationTypeUncached;
#else
constexpr hipMemAllocationHandleType kFabricHandle = hipMemHandleTypeNone;
constexpr hipMemAllocationType kUncachedPages = hipMemAllocationTypeInvalid;
#endif

hipMemGenericAllocationHandle_t native(Pages* pages) {
  return reinterpret_cast<hipMemGenericAllocationHandle_t>(pages);
}

hipMemAllocationProp pod_properties(int gpu, MemoryKind kind) {
  if (kFabricHandle == hipMemHandleTypeNone) {
    throw RunError("this build's ROCm has no fabric handles, so hosts cannot share GPU memory");
  }
  if (kind == MemoryKind::FineGrained) throw RunError("hosts cannot share F memory; use G or U");
  hipMemAllocationProp properties{};
  properties.type = kind == MemoryKind::GpuUncached ? kUncachedPages : hipMemAllocationTypePinned;
  properties.requestedHandleType = kFabricHandle;
  properties.location.type = hipMemLocationTypeDevice;
  properties.location.id = gpu;
  return properties;
}

unsigned coherence_flag(MemoryKind kind) {
  if (kind == MemoryKind::Coherent) return hipHostMallocCoherent;
  if (kind == MemoryKind::NonCoherent) return hipHostMallocNonCoherent;
  if (kind != MemoryKind::HostUncached) return 0;
#ifdef hipHostMallocUncached
  return hipHostMallocUncached;
#else
  throw RunError("memory of kind K needs a build with ROCm 7 or later; use B");
#endif
}

}  // namespace

void enable_peer_access(int owner) {
  const hipError_t status = hipDeviceEnablePeerAccess(owner, 0);
  if (status == hipErrorPeerAccessAlreadyEnabled) return forget(status);
  check(status, "hipDeviceEnablePeerAccess");
}

void* allocate_device(MemoryKind kind, std::uint64_t bytes) {
  void* memory = nullptr;
  if (kind == MemoryKind::Gpu) {
    check(hipMalloc(&memory, bytes), fmt::format("hipMalloc of {} bytes", bytes));
  } else if (kind == MemoryKind::Managed) {
    check(hipMallocManaged(&memory, bytes, hipMemAttachGlobal),
          fmt::format("hipMallocManaged of {} bytes", bytes));
  } else {
    int gpu = 0;
    check(hipGetDevice(&gpu), "hipGetDevice");
    if (!pools_serve(kind, memory_pool_flags(agent_of(gpu)))) {
      throw RunError(
          fmt::format("it offers {} memory only with HSA_FORCE_FINE_GRAIN_PCIE=1; set that, or use G",
                      static_cast<char>(kind)));
    }
    const unsigned flag =
        kind == MemoryKind::FineGrained ? hipDeviceMallocFinegrained : hipDeviceMallocUncached;
    check(hipExtMallocWithFlags(&memory, bytes, flag),
          fmt::format("hipExtMallocWithFlags of {} bytes of {} memory", bytes, static_cast<char>(kind)));
  }
  return memory;
}

void free_device(void* memory) noexcept { forget(hipFree(memory)); }

void* allocate_pinned(MemoryKind kind, std::uint64_t bytes) {
  // Without NumaUser, HIP takes the node nearest to the selected GPU. With it, HIP fails where it may not
  // read the NUMA policy, as under Docker's default seccomp profile.
  const bool policy_is_readable = syscall(SYS_get_mempolicy, nullptr, nullptr, 0UL, nullptr, 0UL) == 0;
  const unsigned flags =
      hipHostMallocPortable | hipHostMallocMapped | (policy_is_readable ? hipHostMallocNumaUser : 0);
  void* memory = nullptr;
  check(hipHostMalloc(&memory, bytes, flags | coherence_flag(kind)),
        fmt::format("hipHostMalloc of {} bytes", bytes));
  return memory;
}

void free_pinned(void* memory) noexcept { forget(hipHostFree(memory)); }

// Some releases report that they cannot do this although they can, so they are not asked.
bool register_host(std::span<std::byte> pages) {
  check(hipHostRegister(pages.data(), pages.size(), hipHostRegisterPortable | hipHostRegisterMapped),
        fmt::format("hipHostRegister of {} bytes", pages.size()));
  return true;
}

void unregister_host(void* pages) noexcept { forget(hipHostUnregister(pages)); }

void* address_for_kernels(void* registered) {
  void* address = nullptr;
  check(hipHostGetDevicePointer(&address, registered, 0), "hipHostGetDevicePointer");
  return address;
}

// Without HMM in the kernel's driver, hipMallocManaged gives pinned host memory.
bool migrates_pages(int gpu) { return properties_of(gpu).concurrentManagedAccess != 0; }

std::optional<DmaBuf> export_dma_buf(void* memory, std::uint64_t bytes) {
  DmaBuf buffer;
  const hsa_status_t status = hsa_amd_portable_export_dmabuf(memory, bytes, &buffer.fd, &buffer.offset);
  if (status != HSA_STATUS_SUCCESS) return std::nullopt;
  return buffer;
}

SharedHandle export_to_host(void* memory) {
  hipIpcMemHandle_t handle{};
  check(hipIpcGetMemHandle(&handle, memory), "hipIpcGetMemHandle");
  return std::bit_cast<SharedHandle>(handle);
}

void* import_from_host(const SharedHandle& handle) {
  void* memory = nullptr;
  check(hipIpcOpenMemHandle(&memory, std::bit_cast<hipIpcMemHandle_t>(handle), hipIpcMemLazyEnablePeerAccess),
        "hipIpcOpenMemHandle");
  return memory;
}

void close_host_import(void* memory) noexcept { forget(hipIpcCloseMemHandle(memory)); }

std::uint64_t page_granularity(int gpu, MemoryKind kind) {
  const hipMemAllocationProp properties = pod_properties(gpu, kind);
  std::size_t bytes = 0;
  check(hipMemGetAllocationGranularity(&bytes, &properties, hipMemAllocationGranularityRecommended),
        "hipMemGetAllocationGranularity");
  return bytes;
}

Pages* create_pages(int gpu, MemoryKind kind, std::uint64_t bytes) {
  const hipMemAllocationProp properties = pod_properties(gpu, kind);
  hipMemGenericAllocationHandle_t pages = nullptr;
  check(hipMemCreate(&pages, bytes, &properties, 0), fmt::format("hipMemCreate of {} bytes", bytes));
  return reinterpret_cast<Pages*>(pages);
}

SharedHandle export_pages(Pages* pages) {
  SharedHandle handle;
  check(hipMemExportToShareableHandle(&handle, native(pages), kFabricHandle, 0),
        "hipMemExportToShareableHandle");
  return handle;
}

Pages* import_pages(SharedHandle handle) {
  hipMemGenericAllocationHandle_t pages = nullptr;
  check(hipMemImportFromShareableHandle(&pages, &handle, kFabricHandle), "hipMemImportFromShareableHandle");
  return reinterpret_cast<Pages*>(pages);
}

void release_pages(Pages* pages) noexcept { forget(hipMemRelease(native(pages))); }

void* reserve_addresses(std::uint64_t bytes, std::uint64_t alignment) {
  void* addresses = nullptr;
  check(hipMemAddressReserve(&addresses, bytes, alignment, nullptr, 0), "hipMemAddressReserve");
  return addresses;
}

void free_addresses(void* addresses, std::uint64_t bytes) noexcept {
  forget(hipMemAddressFree(addresses, bytes));
}

void map_pages(void* addresses, std::uint64_t bytes, Pages* pages) {
  check(hipMemMap(addresses, bytes, 0, native(pages), 0), "hipMemMap");
}

void unmap_pages(void* addresses, std::uint64_t bytes) noexcept { forget(hipMemUnmap(addresses, bytes)); }

void grant_access(void* addresses, std::uint64_t bytes, int gpu) {
  const hipMemAccessDesc access{{hipMemLocationTypeDevice, gpu}, hipMemAccessFlagsProtReadWrite};
  check(hipMemSetAccess(addresses, bytes, &access, 1), "hipMemSetAccess");
}

}  // namespace xferbench::vendor

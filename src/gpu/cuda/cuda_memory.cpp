#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "gpu/adapter/vendor.hpp"
#include "gpu/cuda/cuda_calls.hpp"

namespace xferbench::vendor {
namespace {

// CU_MEM_HANDLE_TYPE_FABRIC, which the first CUDA 12 headers lack.
constexpr auto kFabricHandle = static_cast<CUmemAllocationHandleType>(8);

CUdeviceptr address_of(void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

CUmemGenericAllocationHandle native(Pages* pages) {
  return reinterpret_cast<CUmemGenericAllocationHandle>(pages);
}

CUmemAllocationProp pod_properties(int gpu) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = kFabricHandle;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = gpu;
  properties.allocFlags.gpuDirectRDMACapable =
      driver_supports(gpu, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) ? 1 : 0;
  return properties;
}

}  // namespace

void enable_peer_access(int owner) {
  const cudaError_t status = cudaDeviceEnablePeerAccess(owner, 0);
  if (status == cudaErrorPeerAccessAlreadyEnabled) return forget(status);
  check(status, "cudaDeviceEnablePeerAccess");
}

// F and U are ordinary memory here: every access, a peer's too, goes through the owner's L2, so it is
// coherent while kernels run.
void* allocate_device(MemoryKind kind, std::uint64_t bytes) {
  void* memory = nullptr;
  if (kind == MemoryKind::Managed) {
    check(cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal),
          fmt::format("cudaMallocManaged of {} bytes", bytes));
  } else {
    check(cudaMalloc(&memory, bytes), fmt::format("cudaMalloc of {} bytes", bytes));
  }
  return memory;
}

void free_device(void* memory) noexcept { forget(cudaFree(memory)); }

void* allocate_pinned(MemoryKind kind, std::uint64_t bytes) {
  if (kind == MemoryKind::NonCoherent || kind == MemoryKind::HostUncached) {
    throw RunError(fmt::format("NVIDIA has no memory of kind {}; use C", static_cast<char>(kind)));
  }
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
        fmt::format("cudaHostAlloc of {} bytes", bytes));
  return memory;
}

void free_pinned(void* memory) noexcept { forget(cudaFreeHost(memory)); }

bool register_host(std::span<std::byte> pages) {
  const cudaError_t status =
      cudaHostRegister(pages.data(), pages.size(), cudaHostRegisterPortable | cudaHostRegisterMapped);
  if (status == cudaErrorNotSupported) {
    forget(status);
    return false;
  }
  check(status, fmt::format("cudaHostRegister of {} bytes", pages.size()));
  return true;
}

void unregister_host(void* pages) noexcept { forget(cudaHostUnregister(pages)); }

void* address_for_kernels(void* registered) {
  void* address = nullptr;
  check(cudaHostGetDevicePointer(&address, registered, 0), "cudaHostGetDevicePointer");
  return address;
}

bool migrates_pages(int gpu) { return device_attribute(gpu, cudaDevAttrConcurrentManagedAccess) != 0; }

std::optional<DmaBuf> export_dma_buf(void* memory, std::uint64_t bytes) {
  // The driver exports whole host pages only.
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  DmaBuf buffer{.offset = address_of(memory) % page};
  const std::uint64_t span = (buffer.offset + bytes + page - 1) / page * page;
  const CUresult status = XFERBENCH_DRIVER(cuMemGetHandleForAddressRange)
                              .attempt(&buffer.fd, address_of(memory) - buffer.offset, span,
                                       CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0ULL);
  if (status != CUDA_SUCCESS) return std::nullopt;
  return buffer;
}

SharedHandle export_to_host(void* memory) {
  cudaIpcMemHandle_t handle{};
  check(cudaIpcGetMemHandle(&handle, memory), "cudaIpcGetMemHandle");
  return std::bit_cast<SharedHandle>(handle);
}

void* import_from_host(const SharedHandle& handle) {
  void* memory = nullptr;
  check(cudaIpcOpenMemHandle(&memory, std::bit_cast<cudaIpcMemHandle_t>(handle),
                             cudaIpcMemLazyEnablePeerAccess),
        "cudaIpcOpenMemHandle");
  return memory;
}

void close_host_import(void* memory) noexcept { forget(cudaIpcCloseMemHandle(memory)); }

std::uint64_t page_granularity(int gpu, MemoryKind /*kind*/) {
  const CUmemAllocationProp properties = pod_properties(gpu);
  std::size_t bytes = 0;
  XFERBENCH_DRIVER(cuMemGetAllocationGranularity)(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  return bytes;
}

Pages* create_pages(int gpu, MemoryKind /*kind*/, std::uint64_t bytes) {
  const CUmemAllocationProp properties = pod_properties(gpu);
  CUmemGenericAllocationHandle pages = 0;
  const CUresult status = XFERBENCH_DRIVER(cuMemCreate).attempt(&pages, bytes, &properties, 0ULL);
  if (status == CUDA_ERROR_NOT_PERMITTED || status == CUDA_ERROR_NOT_SUPPORTED) {
    throw RunError(
        "cannot make memory that a pod can share; that needs multi-node NVLink, a running nvidia-imex, "
        "and access to a channel in /dev/nvidia-caps-imex-channels");
  }
  check(status, fmt::format("cuMemCreate of {} bytes", bytes));
  return reinterpret_cast<Pages*>(pages);
}

SharedHandle export_pages(Pages* pages) {
  SharedHandle handle;
  XFERBENCH_DRIVER(cuMemExportToShareableHandle)(&handle, native(pages), kFabricHandle, 0ULL);
  return handle;
}

Pages* import_pages(SharedHandle handle) {
  CUmemGenericAllocationHandle pages = 0;
  XFERBENCH_DRIVER(cuMemImportFromShareableHandle)(&pages, &handle, kFabricHandle);
  return reinterpret_cast<Pages*>(pages);
}

void release_pages(Pages* pages) noexcept { XFERBENCH_DRIVER(cuMemRelease).attempt(native(pages)); }

void* reserve_addresses(std::uint64_t bytes, std::uint64_t alignment) {
  CUdeviceptr addresses = 0;
  XFERBENCH_DRIVER(cuMemAddressReserve)(&addresses, bytes, alignment, CUdeviceptr{0}, 0ULL);
  return reinterpret_cast<void*>(addresses);
}

void free_addresses(void* addresses, std::uint64_t bytes) noexcept {
  XFERBENCH_DRIVER(cuMemAddressFree).attempt(address_of(addresses), bytes);
}

void map_pages(void* addresses, std::uint64_t bytes, Pages* pages) {
  XFERBENCH_DRIVER(cuMemMap)(address_of(addresses), bytes, std::size_t{0}, native(pages), 0ULL);
}

void unmap_pages(void* addresses, std::uint64_t bytes) noexcept {
  XFERBENCH_DRIVER(cuMemUnmap).attempt(address_of(addresses), bytes);
}

void grant_access(void* addresses, std::uint64_t bytes, int gpu) {
  CUmemAccessDesc access{};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = gpu;
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  XFERBENCH_DRIVER(cuMemSetAccess)(address_of(addresses), bytes, &access, std::size_t{1});
}

}  // namespace xferbench::vendor

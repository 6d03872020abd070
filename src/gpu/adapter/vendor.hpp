#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu/gpu_runtime.hpp"
#include "gpu/kernels/launch.hpp"

// What the adapter needs of a GPU vendor. gpu/cuda and gpu/hip each define all of it, and a module
// links one of them. Calls that name no GPU act on the one that this thread selected last.
// Failures throw RunError. Functions that release something cannot report one, as destructors call them.

namespace xferbench::vendor {

// Discovery. None of these needs a selected GPU.

GpuVendor identity();
// The number of GPUs. Throws InputError, with the reason, if there is none.
int start();
std::string version();
LaunchLimits launch_limits(int gpu);
// All but the links and the launch limits.
GpuInfo describe(int gpu);
bool can_access_peer(int gpu, int owner);
// Between two different GPUs.
GpuLink link(int from, int to);
GpuCondition condition(int gpu);
GpuUsage usage(int gpu);
std::unique_ptr<GpuMonitor> open_monitor(int gpu);

void select(int gpu);
void select_for_release(int gpu) noexcept;

// Memory.

void enable_peer_access(int owner);
void* allocate_device(MemoryKind kind, std::uint64_t bytes);
void free_device(void* memory) noexcept;
void* allocate_pinned(MemoryKind kind, std::uint64_t bytes);
void free_pinned(void* memory) noexcept;
std::optional<DmaBuf> export_dma_buf(void* memory, std::uint64_t bytes);

// False if the system cannot pin memory in place.
bool register_host(std::span<std::byte> pages);
void unregister_host(void* pages) noexcept;
void* address_for_kernels(void* registered);
bool migrates_pages(int gpu);

// Both vendors' IPC and fabric handles have this size.
struct alignas(8) SharedHandle {
  std::byte bytes[64] = {};
};

SharedHandle export_to_host(void* memory);
void* import_from_host(const SharedHandle& handle);
void close_host_import(void* memory) noexcept;

// Memory that a pod can share is made in steps: pages, an address range, a mapping, access rights.

struct Pages;
std::uint64_t page_granularity(int gpu, MemoryKind kind);
Pages* create_pages(int gpu, MemoryKind kind, std::uint64_t bytes);
SharedHandle export_pages(Pages* pages);
Pages* import_pages(SharedHandle handle);
void release_pages(Pages* pages) noexcept;
void* reserve_addresses(std::uint64_t bytes, std::uint64_t alignment);
void free_addresses(void* addresses, std::uint64_t bytes) noexcept;
void map_pages(void* addresses, std::uint64_t bytes, Pages* pages);
void unmap_pages(void* addresses, std::uint64_t bytes) noexcept;
void grant_access(void* addresses, std::uint64_t bytes, int gpu);

// Streams and events.

struct Stream;
Stream* create_stream(int gpu, const StreamOptions& options);
void destroy_stream(Stream* stream) noexcept;
bool is_idle(Stream* stream);
void release_engine(Stream* stream);

struct Event;
Event* create_event();
void destroy_event(Event* event) noexcept;
void record(Event* event, Stream* stream);
float elapsed_ms(Event* from, Event* to);

// Loads the code, and allows it the shared memory that it asks for.
void load_kernel(const KernelLaunch& kernel);
void launch(const KernelLaunch& kernel, Stream* stream);
void launch_with_events(const KernelLaunch& kernel, Stream* stream, Event* start, Event* stop);

void copy(const CopyRange& range, Stream* stream);
void copy_batch(const CopyBatch& batch, Stream* stream);
void copy_each(std::span<const CopyRange> ranges, Stream* stream);
void prefetch(const PageMove& move, int gpu, Stream* stream);
std::unique_ptr<HsaCopy> prepare_hsa_copy(int gpu, std::optional<int> engine, const CopyRange& range);

}  // namespace xferbench::vendor

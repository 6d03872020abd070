#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/deadline.hpp"
#include "base/error.hpp"
#include "gpu/direct_file.hpp"
#include "gpu/gpu_info.hpp"
#include "gpu/gpu_monitor.hpp"
#include "gpu/gpu_usage.hpp"
#include "gpu/kernel_calls.hpp"
#include "model/location.hpp"

// All that the program knows of CUDA and HIP. Any call may come from any thread, and none depends
// on a current device. Failures throw RunError, naming the call and the GPU.

namespace xferbench {

// Who else may map an allocation: nobody, processes of this host, or processes anywhere in the pod.
enum class Sharing : std::uint8_t { None, Host, Pod };

// The caller closes `fd`.
struct DmaBuf {
  int fd = -1;
  std::uint64_t offset = 0;  // of the allocation's first byte
};

// Aligned to at least 256 bytes. Freeing may wait for running kernels, so never free behind a gate.
class GpuAllocation {
 public:
  virtual ~GpuAllocation() = default;
  [[nodiscard]] virtual std::byte* data() const = 0;
  // Opaque bytes for GpuRuntime::import_memory in another process. Needs the matching Sharing.
  [[nodiscard]] virtual std::string export_handle() const = 0;
  // Empty if the driver cannot export this memory.
  [[nodiscard]] virtual std::optional<DmaBuf> export_dma_buf() const = 0;
};

class GpuEvent {
 public:
  virtual ~GpuEvent() = default;
  // Both events are of one GPU and have been reached. Negative if `other` came later.
  [[nodiscard]] virtual double ms_since(const GpuEvent& other) const = 0;
};

struct CopyRange {
  void* destination = nullptr;
  const void* source = nullptr;
  std::uint64_t bytes = 0;
};

// Ranges in the form that the runtimes take, so that no conversion is timed with the call.
struct CopyBatch {
  // The runtimes refuse an empty range, so any is left out.
  explicit CopyBatch(std::span<const CopyRange> ranges) {
    for (const CopyRange& range : ranges) {
      if (range.bytes == 0) continue;
      destinations.push_back(range.destination);
      sources.push_back(range.source);
      sizes.push_back(range.bytes);
    }
  }

  std::vector<void*> destinations;
  std::vector<const void*> sources;
  std::vector<std::size_t> sizes;
};

// Managed pages to move to the stream's GPU, or else to the host.
struct PageMove {
  std::span<std::byte> memory;
  bool to_gpu = false;
  std::optional<int> os_node;  // on the host, where the runtime allows the choice
};

// Work runs in order, and independently of other streams. Calls return at once, except a copy that
// touches unpinned host memory, which may wait for the stream.
class GpuStream {
 public:
  virtual ~GpuStream() = default;
  // Loads the kernel's code. A first launch may otherwise wait for running kernels, gates included.
  virtual void preload(const KernelCall& call) = 0;
  virtual void launch(const KernelCall& call) = 0;
  // AMD only: the kernel's own start and end set these events, either of which may be null.
  virtual void launch_with_events(const KernelCall& call, GpuEvent* start, GpuEvent* stop) = 0;
  // By a copy engine wherever the vendor allows the choice.
  virtual void copy(const CopyRange& range) = 0;
  virtual void copy_batch(const CopyBatch& batch) = 0;
  // One plain call for each range, as a program makes it. The runtime chooses how to copy.
  virtual void copy_each(std::span<const CopyRange> ranges) {
    for (const CopyRange& range : ranges) copy(range);
  }
  virtual void prefetch(const PageMove& move) = 0;
  virtual void record(GpuEvent& event) = 0;
  // True once all queued work has ended. Throws if any of it failed.
  [[nodiscard]] virtual bool idle() = 0;
  // Lets the runtime choose a DMA engine anew for the next copy. Otherwise streams that once copied in
  // turn could keep the same engine. Call it on an idle stream, untimed, and with no gate closed.
  virtual void release_engine() {}
  // For a call of NCCL or RCCL: makes the stream's GPU this thread's current one, and returns the vendor's
  // handle.
  virtual void* lend() = 0;
};

// One copy through HSA, outside any stream. It can be run again and again, by one thread at a time.
class HsaCopy {
 public:
  virtual ~HsaCopy() = default;
  // Returns when it has ended. Throws StallError at the deadline, and must not be run again then.
  virtual void run(Deadline deadline) = 0;
};

struct StreamOptions {
  bool urgent = false;       // highest priority, which also means a hardware queue apart from the others
  std::vector<int> cu_mask;  // AMD only: the logical CUs to use on every XCC
};

class GpuRuntime {
 public:
  virtual ~GpuRuntime() = default;

  [[nodiscard]] virtual GpuVendor vendor() const = 0;
  [[nodiscard]] virtual std::string version() const = 0;  // "CUDA 13.0 (driver 13.0)"
  [[nodiscard]] virtual std::vector<GpuInfo> describe_gpus() = 0;
  [[nodiscard]] virtual GpuCondition condition(int gpu) = 0;
  // It creates no context. Call it while this process neither allocates nor frees.
  [[nodiscard]] virtual GpuUsage usage(int /*gpu*/) { return {}; }
  // Events, such as NVIDIA's Xids, are counted from this call on. Null if the GPU cannot be monitored.
  [[nodiscard]] virtual std::unique_ptr<GpuMonitor> open_monitor(int /*gpu*/) { return nullptr; }

  // Lets `gpu` touch memory of `owner`, allocated before or after. Repeating it is harmless.
  virtual void enable_peer_access(int gpu, int owner) = 0;

  // Kinds G, F, U and M.
  virtual std::unique_ptr<GpuAllocation> allocate(int gpu, MemoryKind kind, std::uint64_t bytes,
                                                  Sharing sharing) = 0;
  // Kinds C, B, D and K, placed by the calling thread's NUMA policy. Every GPU can touch it at the
  // same address. Kind B stays coherent while kernels run. `gpu` is one that is in use anyway.
  virtual std::unique_ptr<GpuAllocation> allocate_pinned(int gpu, MemoryKind kind, std::uint64_t bytes) = 0;
  // Pins the caller's pages in place, for every GPU. Copies take the pages' own address, and kernels of
  // `gpu` the allocation's, which may differ. Null if the system cannot do this.
  virtual std::unique_ptr<GpuAllocation> register_host(int /*gpu*/, std::span<std::byte> /*pages*/) {
    return nullptr;
  }
  // Kind V: managed memory that can be prefetched, and that a CPU may touch while kernels run. Null if the
  // GPU has none.
  virtual std::unique_ptr<GpuAllocation> allocate_migrating(int /*gpu*/, std::uint64_t /*bytes*/) {
    return nullptr;
  }
  // Maps another process's allocation for `gpu`.
  virtual std::unique_ptr<GpuAllocation> import_memory(int gpu, const std::string& handle) = 0;

  virtual std::unique_ptr<GpuStream> create_stream(int gpu, const StreamOptions& options) = 0;
  virtual std::unique_ptr<GpuEvent> create_event(int gpu) = 0;

  // AMD only: for the given engine of `gpu`, or else any. The host's clock times such a copy, so every
  // look-up is made here.
  virtual std::unique_ptr<HsaCopy> prepare_hsa_copy(int gpu, std::optional<int> engine,
                                                    const CopyRange& range) = 0;

  // Throws RunError, with the reason, unless cuFile or hipFile takes the file and has its fallback through
  // host memory turned off.
  virtual std::unique_ptr<DirectFile> open_direct_file(int /*gpu*/, const DirectFileRequest& /*request*/) {
    throw RunError("this GPU runtime has no direct path to storage");
  }
};

}  // namespace xferbench

// The one symbol that a GPU module exports. The caller owns the runtime, which has at least one GPU.
// Throws with the reason if there is none.
extern "C" [[gnu::visibility("default")]] xferbench::GpuRuntime* xferbench_open_gpu_runtime();

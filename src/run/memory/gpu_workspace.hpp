#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/deadline.hpp"
#include "gpu/gpu_runtime.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// Polls until `done()` holds; false if the deadline comes first. It yields rather than sleeps at
// first, so that short waits end promptly.
bool poll_until(Deadline deadline, const std::function<bool()>& done);

// For cleaning up: a stream that has failed runs nothing more, so it counts as ended.
bool has_ended(GpuStream& stream) noexcept;

// Untimed work on one GPU: a stream, and small allocations that last until the test ends. All of it
// may wait for the GPU, so none of it may be used while a gate is closed.
class GpuWorkspace {
 public:
  GpuWorkspace(GpuRuntime& runtime, int gpu, const GpuInfo& info, double timeout_s);

  // It lasts from test to test. A job that runs alone may borrow it for its timed work.
  [[nodiscard]] GpuStream& stream() { return *stream_; }
  // Waits for the stream. Throws StallError.
  void finish();

  // Uninitialised, on the GPU.
  template <class T>
  T* device_array(size_t count) {
    return reinterpret_cast<T*>(take(device_, count * sizeof(T)));
  }
  // Value-initialised, in host memory that stays coherent with running kernels.
  template <class T>
  T* host_array(size_t count) {
    T* array = reinterpret_cast<T*>(take(host_, count * sizeof(T)));
    std::uninitialized_value_construct_n(array, count);
    return array;
  }
  template <class T>
  T* device_copy_of(const std::vector<T>& values) {
    T* array = device_array<T>(values.size());
    upload(array, values.data(), values.size() * sizeof(T));
    return array;
  }

  // Both return when the copy is complete.
  void upload(void* device, const void* host, std::uint64_t bytes);
  void download(void* host, const void* device, std::uint64_t bytes);

  // Copies pinned host memory to the GPU and back, which leaves its lines where the GPU's writes land.
  // Returns when that is complete.
  void rewrite(std::byte* host, std::uint64_t bytes);

  // Queues traffic of the given kind that fills the L2 cache twice over.
  void evict_cache(bool reads, bool writes);

  [[nodiscard]] std::uint64_t ticks(double seconds) const;
  [[nodiscard]] double ms(std::uint64_t ticks) const;

  // Takes back every array.
  void begin_test(double timeout_s);

 private:
  struct Arena {
    bool on_gpu = false;
    std::vector<std::unique_ptr<GpuAllocation>> chunks;  // the first has the standard size
    std::uint64_t used = 0;                              // of the last
    std::uint64_t capacity = 0;
  };

  std::byte* take(Arena& arena, std::uint64_t bytes);
  void grow(Arena& arena, std::uint64_t bytes);

  GpuRuntime& runtime_;
  int gpu_;
  const GpuInfo& info_;
  double timeout_s_;
  std::unique_ptr<GpuStream> stream_;
  std::unique_ptr<GpuAllocation> staging_;
  std::unique_ptr<GpuAllocation> eviction_scratch_;
  std::unique_ptr<GpuAllocation> rewrite_scratch_;
  Arena device_{.on_gpu = true};
  Arena host_;
};

// A workspace is made when first asked for, so that unused GPUs are never started.
class GpuWorkspaces {
 public:
  GpuWorkspaces(const Machine& machine, GpuRuntime* runtime) : machine_(machine), runtime_(runtime) {}

  GpuWorkspace& at(int gpu);
  // After a failure: false if some stream is still busy at the deadline.
  bool drain(Deadline deadline) noexcept;
  void begin_test(double timeout_s);

 private:
  const Machine& machine_;
  GpuRuntime* runtime_;
  double timeout_s_ = 0;
  std::map<int, GpuWorkspace> workspaces_;
};

}  // namespace xferbench

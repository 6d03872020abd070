#include <hip/hip_version.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/error.hpp"
#include "gpu/adapter/vendor.hpp"
#include "gpu/hip/amd_chips.hpp"
#include "gpu/hip/hip_calls.hpp"
#include "gpu/hip/hsa_agents.hpp"

namespace xferbench::vendor {
namespace {

#if HIP_VERSION >= 60100000
constexpr hipMemcpyKind kCopyByEngine = hipMemcpyDeviceToDeviceNoCU;
#else
constexpr hipMemcpyKind kCopyByEngine = hipMemcpyDefault;
#endif

hipStream_t native(Stream* stream) { return reinterpret_cast<hipStream_t>(stream); }
hipEvent_t native(Event* event) { return reinterpret_cast<hipEvent_t>(event); }

bool is_unpinned(const void* memory) {
  hipPointerAttribute_t attributes{};
  const hipError_t status = hipPointerGetAttributes(&attributes, memory);
  forget(status);
  return status != hipSuccess || attributes.type == hipMemoryTypeUnregistered;
}

}  // namespace

void select(int gpu) { check(hipSetDevice(gpu), "hipSetDevice"); }

void select_for_release(int gpu) noexcept { forget(hipSetDevice(gpu)); }

Stream* create_stream(int gpu, const StreamOptions& options) {
  require_code_for(gpu);
  hipStream_t stream = nullptr;
  if (options.cu_mask.empty()) {
    // HIP's lowest priority is below its default, which is 0.
    int lowest = 0;
    int highest = 0;
    check(hipDeviceGetStreamPriorityRange(&lowest, &highest), "hipDeviceGetStreamPriorityRange");
    check(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, options.urgent ? highest : 0),
          "hipStreamCreateWithPriority");
  } else {
    // Such a stream takes no priority, but always has its own hardware queue. It would wait for the
    // null stream, which we never use.
    const std::vector<std::uint32_t> mask =
        cu_mask_words(options.cu_mask, properties_of(gpu).multiProcessorCount, xcc_count(gpu));
    check(hipExtStreamCreateWithCUMask(&stream, static_cast<std::uint32_t>(mask.size()), mask.data()),
          "hipExtStreamCreateWithCUMask");
  }
  return reinterpret_cast<Stream*>(stream);
}

void destroy_stream(Stream* stream) noexcept { forget(hipStreamDestroy(native(stream))); }

bool is_idle(Stream* stream) {
  const hipError_t status = hipStreamQuery(native(stream));
  if (status == hipErrorNotReady) return false;
  check(status, "work on a stream");
  return true;
}

// HIP does this when a stream is synchronised, but not when it is polled.
void release_engine(Stream* stream) { check(hipStreamSynchronize(native(stream)), "hipStreamSynchronize"); }

// A default event releases at system scope, so its time includes making the data visible.
Event* create_event() {
  hipEvent_t event = nullptr;
  check(hipEventCreate(&event), "hipEventCreate");
  return reinterpret_cast<Event*>(event);
}

void destroy_event(Event* event) noexcept { forget(hipEventDestroy(native(event))); }

void record(Event* event, Stream* stream) {
  check(hipEventRecord(native(event), native(stream)), "hipEventRecord");
}

float elapsed_ms(Event* from, Event* to) {
  float ms = 0;
  check(hipEventElapsedTime(&ms, native(from), native(to)), "hipEventElapsedTime");
  return ms;
}

// All shared memory is available without asking.
void load_kernel(const KernelLaunch& kernel) {
  hipFuncAttributes attributes{};
  check(hipFuncGetAttributes(&attributes, kernel.function), "hipFuncGetAttributes");
}

void launch(const KernelLaunch& kernel, Stream* stream) {
  void* argument = const_cast<void*>(kernel.argument);
  check(hipLaunchKernel(kernel.function, dim3(kernel.blocks), dim3(kernel.threads), &argument,
                        kernel.shared_bytes, native(stream)),
        "hipLaunchKernel");
}

void launch_with_events(const KernelLaunch& kernel, Stream* stream, Event* start, Event* stop) {
  void* argument = const_cast<void*>(kernel.argument);
  check(hipExtLaunchKernel(kernel.function, dim3(kernel.blocks), dim3(kernel.threads), &argument,
                           kernel.shared_bytes, native(stream), native(start), native(stop), 0),
        "hipExtLaunchKernel");
}

void copy(const CopyRange& range, Stream* stream) {
  // HIP finds the direction itself. This kind only keeps it from using a kernel, and is refused
  // where neither end is known to HIP.
  const bool unknown = is_unpinned(range.destination) && is_unpinned(range.source);
  check(hipMemcpyAsync(range.destination, range.source, range.bytes,
                       unknown ? hipMemcpyDefault : kCopyByEngine, native(stream)),
        "hipMemcpyAsync");
}

void copy_each(std::span<const CopyRange> ranges, Stream* stream) {
  for (const CopyRange& range : ranges) {
    check(hipMemcpyAsync(range.destination, range.source, range.bytes, hipMemcpyDefault, native(stream)),
          "hipMemcpyAsync");
  }
}

void prefetch(const PageMove& move, int gpu, Stream* stream) {
  check(hipMemPrefetchAsync(move.memory.data(), move.memory.size(), move.to_gpu ? gpu : hipCpuDeviceId,
                            native(stream)),
        "hipMemPrefetchAsync");
}

void copy_batch([[maybe_unused]] const CopyBatch& batch, [[maybe_unused]] Stream* stream) {
#if HIP_VERSION >= 70100000
  // No attributes: ROCm 7.1 refuses any. The call only reads the lists, which it does not declare.
  std::size_t failed_at = 0;
  check(hipMemcpyBatchAsync(const_cast<void**>(batch.destinations.data()),
                            const_cast<void**>(batch.sources.data()),
                            const_cast<std::size_t*>(batch.sizes.data()), batch.sizes.size(), nullptr,
                            nullptr, 0, &failed_at, native(stream)),
        "hipMemcpyBatchAsync");
#else
  throw RunError("batched copies need a build with ROCm 7.1 or later");
#endif
}

}  // namespace xferbench::vendor

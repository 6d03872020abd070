#include <cstddef>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "gpu/adapter/vendor.hpp"
#include "gpu/cuda/cuda_calls.hpp"

namespace xferbench::vendor {
namespace {

cudaStream_t native(Stream* stream) { return reinterpret_cast<cudaStream_t>(stream); }
cudaEvent_t native(Event* event) { return reinterpret_cast<cudaEvent_t>(event); }

}  // namespace

void select(int gpu) { check(cudaSetDevice(gpu), "cudaSetDevice"); }

void select_for_release(int gpu) noexcept { forget(cudaSetDevice(gpu)); }

Stream* create_stream(int /*gpu*/, const StreamOptions& options) {
  if (!options.cu_mask.empty()) throw RunError("NVIDIA streams have no CU mask");
  int ordinary = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&ordinary, &highest), "cudaDeviceGetStreamPriorityRange");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, options.urgent ? highest : ordinary),
        "cudaStreamCreateWithPriority");
  return reinterpret_cast<Stream*>(stream);
}

void destroy_stream(Stream* stream) noexcept { forget(cudaStreamDestroy(native(stream))); }

bool is_idle(Stream* stream) {
  const cudaError_t status = cudaStreamQuery(native(stream));
  if (status == cudaErrorNotReady) return false;
  check(status, "work on a stream");
  return true;
}

// CUDA needs nothing for this.
void release_engine(Stream* /*stream*/) {}

Event* create_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  return reinterpret_cast<Event*>(event);
}

void destroy_event(Event* event) noexcept { forget(cudaEventDestroy(native(event))); }

void record(Event* event, Stream* stream) {
  check(cudaEventRecord(native(event), native(stream)), "cudaEventRecord");
}

float elapsed_ms(Event* from, Event* to) {
  float ms = 0;
  check(cudaEventElapsedTime(&ms, native(from), native(to)), "cudaEventElapsedTime");
  return ms;
}

void load_kernel(const KernelLaunch& kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel.function), "cudaFuncGetAttributes");
  if (static_cast<int>(kernel.shared_bytes) <= attributes.maxDynamicSharedSizeBytes) return;
  // The limit is set to its maximum, so that threads which need different amounts cannot lower it for
  // each other.
  int gpu = 0;
  check(cudaGetDevice(&gpu), "cudaGetDevice");
  const int most = device_attribute(gpu, cudaDevAttrMaxSharedMemoryPerBlockOptin) -
                   static_cast<int>(attributes.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
        "cudaFuncSetAttribute");
}

void launch(const KernelLaunch& kernel, Stream* stream) {
  void* argument = const_cast<void*>(kernel.argument);
  check(cudaLaunchKernel(kernel.function, dim3(kernel.blocks), dim3(kernel.threads), &argument,
                         kernel.shared_bytes, native(stream)),
        "cudaLaunchKernel");
}

void launch_with_events(const KernelLaunch& /*kernel*/, Stream* /*stream*/, Event* /*start*/,
                        Event* /*stop*/) {
  throw RunError("CUDA cannot attach events to a launch");
}

void copy(const CopyRange& range, Stream* stream) {
  check(cudaMemcpyAsync(range.destination, range.source, range.bytes, cudaMemcpyDefault, native(stream)),
        "cudaMemcpyAsync");
}

void copy_each(std::span<const CopyRange> ranges, Stream* stream) {
  for (const CopyRange& range : ranges) copy(range, stream);
}

void prefetch(const PageMove& move, int gpu, Stream* stream) {
  const std::span<std::byte> memory = move.memory;
#if CUDART_VERSION >= 13000
  const cudaMemLocation place = move.to_gpu    ? cudaMemLocation{cudaMemLocationTypeDevice, gpu}
                                : move.os_node ? cudaMemLocation{cudaMemLocationTypeHostNuma, *move.os_node}
                                               : cudaMemLocation{cudaMemLocationTypeHost, 0};
  check(cudaMemPrefetchAsync(memory.data(), memory.size(), place, 0, native(stream)), "cudaMemPrefetchAsync");
#else
  check(
      cudaMemPrefetchAsync(memory.data(), memory.size(), move.to_gpu ? gpu : cudaCpuDeviceId, native(stream)),
      "cudaMemPrefetchAsync");
#endif
}

#if CUDART_VERSION >= 12080
void copy_batch(const CopyBatch& batch, Stream* stream) {
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  attributes.flags = cudaMemcpyFlagPreferOverlapWithCompute;  // that is, leave the SMs alone
  std::size_t applies_from = 0;
#if CUDART_VERSION >= 13000
  check(cudaMemcpyBatchAsync(batch.destinations.data(), batch.sources.data(), batch.sizes.data(),
                             batch.sizes.size(), &attributes, &applies_from, 1, native(stream)),
        "cudaMemcpyBatchAsync");
#else
  // The call only reads the lists, which CUDA 12 does not declare.
  std::size_t failed_at = 0;
  check(cudaMemcpyBatchAsync(const_cast<void**>(batch.destinations.data()),
                             const_cast<void**>(batch.sources.data()),
                             const_cast<std::size_t*>(batch.sizes.data()), batch.sizes.size(), &attributes,
                             &applies_from, 1, &failed_at, native(stream)),
        "cudaMemcpyBatchAsync");
#endif
}
#else
void copy_batch(const CopyBatch& /*batch*/, Stream* /*stream*/) {
  throw RunError("batched copies need a build with CUDA 12.8 or later");
}
#endif

std::unique_ptr<HsaCopy> prepare_hsa_copy(int /*gpu*/, std::optional<int> /*engine*/,
                                          const CopyRange& /*range*/) {
  throw RunError("copies through HSA exist on AMD only");
}

}  // namespace xferbench::vendor

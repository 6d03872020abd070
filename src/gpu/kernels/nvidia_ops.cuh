#pragma once

// Included through device_ops.cuh.

#include <type_traits>

namespace xferbench::device {

template <int Count>
using NativeWords = std::conditional_t<Count == 4, uint4, std::conditional_t<Count == 2, uint2, unsigned>>;

// Ordinary loads skip L1, which holds nothing that a transfer reads twice.
template <int Count, bool Streaming>
__device__ inline Words<Count> load_words(const std::uint32_t* address) {
  const auto* native = reinterpret_cast<const NativeWords<Count>*>(address);
  return __builtin_bit_cast(Words<Count>, Streaming ? __ldcs(native) : __ldcg(native));
}

template <int Count, bool Streaming>
__device__ inline void store_words(std::uint32_t* address, const Words<Count>& words) {
  using Native = NativeWords<Count>;
  if constexpr (Streaming) {
    __stcs(reinterpret_cast<Native*>(address), __builtin_bit_cast(Native, words));
  } else {
    __builtin_assume(__isGlobal(address));  // or it would get the slower generic instruction
    *reinterpret_cast<Native*>(address) = __builtin_bit_cast(Native, words);
  }
}

// Starts to load words into the L2 cache, from sm_90 on. Address and length are multiples of 16 bytes.
__device__ inline void prefetch_words([[maybe_unused]] const std::uint32_t* address,
                                      [[maybe_unused]] std::uint32_t count) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(4 * count) : "memory");
#endif
}

// Through all caches.
__device__ inline std::uint64_t load_link(std::uint64_t address) {
  std::uint64_t next = 0;
  asm volatile("ld.global.u64 %0, [%1];" : "=l"(next) : "l"(address));
  return next;
}

__device__ inline std::uint32_t load_flag(const std::uint32_t* flag) {
  std::uint32_t value = 0;
  asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}

__device__ inline void store_flag(std::uint32_t* flag, std::uint32_t value) {
  asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}

__device__ inline std::uint64_t clock_ticks() {
  std::uint64_t nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds)::"memory");
  return nanoseconds;
}

__device__ inline std::uint32_t unit_id() {
  std::uint32_t id = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

// A fence after the block's barrier already waits for the stores of all its threads.
__device__ inline void drain_stores() {}

// Each register is tracked by itself, so branches in a loop cost no waits.
__device__ inline void await_loads() {}
__device__ inline void keep_order() {}

// The 16-byte loads of a sum's further sources that fit a thread's registers.
constexpr int kMostTermLoads = 4;

// Fixed loops would only cost registers here. One kernel that the tuning never picks has them all the
// same, so that the tests run them on NVIDIA GPUs too.
template <int Unroll, bool CopyOnly>
constexpr bool kWantsFixedLoops = Unroll == 7 && !CopyOnly;

__device__ inline std::uint32_t xcc_id() { return 0; }
__device__ inline std::uint32_t uniform(std::uint32_t value) { return value; }
__device__ inline std::uint64_t uniform_wide(std::uint64_t value) { return value; }
__device__ inline unsigned wave_size() { return 32; }
__device__ inline void sync_wave() { __syncwarp(); }
__device__ inline bool any_in_wave(bool condition) { return __any_sync(~0U, condition) != 0; }

__device__ inline std::uint64_t swap_lanes(std::uint64_t value, unsigned distance) {
  return __shfl_xor_sync(~0U, static_cast<unsigned long long>(value), static_cast<int>(distance));
}

}  // namespace xferbench::device

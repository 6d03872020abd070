#pragma once

// Included through device_ops.cuh.

#include <hip/hip_runtime.h>

namespace xferbench::device {

// A pointer read from memory could point anywhere, and would get the slower flat instructions.
#define XFERBENCH_GLOBAL __attribute__((address_space(1)))

template <int Count>
using NativeWords = std::uint32_t __attribute__((ext_vector_type(Count)));

template <int Count, bool Streaming>
__device__ inline Words<Count> load_words(const std::uint32_t* address) {
  const auto* native = (const XFERBENCH_GLOBAL NativeWords<Count>*)address;
  if constexpr (Streaming) {
    return __builtin_bit_cast(Words<Count>, __builtin_nontemporal_load(native));
  } else {
    const NativeWords<Count> loaded = *native;
    return __builtin_bit_cast(Words<Count>, loaded);
  }
}

template <int Count, bool Streaming>
__device__ inline void store_words(std::uint32_t* address, const Words<Count>& words) {
  auto* native = (XFERBENCH_GLOBAL NativeWords<Count>*)address;
  if constexpr (Streaming) {
    __builtin_nontemporal_store(__builtin_bit_cast(NativeWords<Count>, words), native);
  } else {
    *native = __builtin_bit_cast(NativeWords<Count>, words);
  }
}

// AMD's tuning asks for no prefetching.
__device__ inline void prefetch_words(const std::uint32_t* /*address*/, std::uint32_t /*count*/) {}

__device__ inline std::uint64_t load_link(std::uint64_t address) {
  return *(const XFERBENCH_GLOBAL std::uint64_t*)address;
}

__device__ inline std::uint32_t load_flag(const std::uint32_t* flag) {
  return __hip_atomic_load((const XFERBENCH_GLOBAL std::uint32_t*)flag, __ATOMIC_RELAXED,
                           __HIP_MEMORY_SCOPE_SYSTEM);
}

__device__ inline void store_flag(std::uint32_t* flag, std::uint32_t value) {
  __hip_atomic_store((XFERBENCH_GLOBAL std::uint32_t*)flag, value, __ATOMIC_RELAXED,
                     __HIP_MEMORY_SCOPE_SYSTEM);
}

#undef XFERBENCH_GLOBAL

__device__ inline std::uint64_t clock_ticks() { return static_cast<std::uint64_t>(wall_clock64()); }

// Waits until this wave's stores and cache write-backs have completed. A block's barrier does not,
// and neither does a fence as every compiler emits it.
__device__ inline void drain_stores() {
#if defined(__GFX9__)
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#elif defined(__GFX10__) || defined(__GFX11__)
  asm volatile("s_waitcnt_vscnt null, 0" ::: "memory");
#else
  asm volatile("s_wait_storecnt 0" ::: "memory");
#endif
}

// Before a loop, this keeps the compiler from waiting inside it for what was loaded before it.
__device__ inline void await_loads() {
#if defined(__GFX9__) || defined(__GFX10__) || defined(__GFX11__)
  __builtin_amdgcn_s_waitcnt(0);
#endif
}

// No instruction is moved across this point, so a use cannot make the later loads wait.
__device__ inline void keep_order() { __builtin_amdgcn_sched_barrier(0); }

// Before gfx90a, a thread of a large block has half the registers.
#if defined(__gfx900__) || defined(__gfx906__) || defined(__gfx908__)
constexpr bool kHasFewRegisters = true;
#else
constexpr bool kHasFewRegisters = false;
#endif

template <int Unroll, bool CopyOnly>
constexpr bool kWantsFixedLoops = !kHasFewRegisters;

// The 16-byte loads of a sum's further sources that fit a thread's registers.
constexpr int kMostTermLoads = kHasFewRegisters ? 4 : 12;

template <unsigned Register, unsigned Offset, unsigned Bits>
__device__ inline std::uint32_t hardware_field() {
  return __builtin_amdgcn_s_getreg((Bits - 1) << 11 | Offset << 6 | Register);
}

#if defined(__GFX9__)

// From HW_ID: the shader engine, the array in it, and the CU in that.
__device__ inline std::uint32_t unit_id() { return hardware_field<4, 8, 8>(); }

#else

// From gfx12 on: the shader engine in bits 3:0 and, where there are several, the XCC in bits 19:16.
template <unsigned GetEngineId = 0x87>
__device__ inline std::uint32_t engine_message() {
  return __builtin_amdgcn_s_sendmsg_rtn(GetEngineId);
}

// From HW_ID1. The unit is the pair of CUs that HIP counts as one. HIP's own __smid() reads the wrong
// register on gfx12 in some releases.
__device__ inline std::uint32_t unit_id() {
#if defined(__GFX10__) || defined(__GFX11__)
  const std::uint32_t engine = hardware_field<23, 18, 3>();
#else
  const std::uint32_t engine = engine_message() & 0xFU;
#endif
  return engine << 5 | hardware_field<23, 16, 1>() << 4 | hardware_field<23, 10, 4>();
}

#endif

__device__ inline std::uint32_t xcc_id() {
#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx9_4_generic__)
  return hardware_field<20, 0, 4>();  // XCC_ID
#elif defined(__gfx1250__) || defined(__gfx1250_strict__)
  return engine_message() >> 16 & 0xFU;
#else
  return 0;
#endif
}

// For a value that is the same throughout the wave. What derives from it then needs no vector registers.
__device__ inline std::uint32_t uniform(std::uint32_t value) { return __builtin_amdgcn_readfirstlane(value); }
__device__ inline std::uint64_t uniform_wide(std::uint64_t value) {
  return std::uint64_t{uniform(value >> 32)} << 32 | uniform(value);
}

__device__ inline unsigned wave_size() { return static_cast<int>(warpSize); }
__device__ inline void sync_wave() { __builtin_amdgcn_wave_barrier(); }
__device__ inline bool any_in_wave(bool condition) { return __any(condition) != 0; }

__device__ inline std::uint64_t swap_lanes(std::uint64_t value, unsigned distance) {
  return __shfl_xor(static_cast<unsigned long long>(value), static_cast<int>(distance));
}

}  // namespace xferbench::device

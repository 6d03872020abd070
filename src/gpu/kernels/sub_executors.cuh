#pragma once

// Which block runs which sub-executor of a transfer kernel, and how it is timed.

#include <algorithm>

#include "gpu/kernels/device_ops.cuh"
#include "gpu/kernels/launch.hpp"
#include "model/slices.hpp"

namespace xferbench {
namespace device {

// The threads of one sub-executor: a block or a wave.
struct ThreadGroup {
  unsigned thread;
  unsigned threads;
  bool is_wave;

  __device__ void sync() const {
    if (is_wave) {
      sync_wave();
    } else {
      __syncthreads();
    }
  }

  [[nodiscard]] __device__ bool any(bool condition) const {
    return is_wave ? any_in_wave(condition) : __syncthreads_or(condition) != 0;
  }
};

// Under a unit mask the grid covers every unit. Blocks on the units outside the mask wait until the
// chosen units have begun. If they left at once, the rest of the grid would be scheduled in their place.
__device__ inline void wait_for_masked_units(const TransferKernel& call) {
  constexpr std::uint64_t kLongestWaitTicks = 100'000;
  const volatile std::uint64_t* claimed = &call.outcomes->sub_executors_claimed;
  for (const std::uint64_t began = clock_ticks(); clock_ticks() - began < kLongestWaitTicks;) {
    if (*claimed >= call.masked_units) return;
  }
}

// Calls run(index, group) for each sub-executor that this block or wave is to run.
template <class Run>
__device__ inline void claim_sub_executors(const TransferKernel& call, std::uint32_t* shared_word,
                                           const Run& run) {
  const bool by_wave = call.shape.by_wave;
  const unsigned group_size = by_wave ? wave_size() : blockDim.x;
  const ThreadGroup group{threadIdx.x % group_size, group_size, by_wave};
  const bool masked = call.masked_units != 0;
  if (masked && (call.unit_mask[unit_id() / 32 % kUnitMaskWords] >> unit_id() % 32 & 1) == 0) {
    wait_for_masked_units(call);
    return;
  }
  do {
    // Consecutive blocks go to consecutive XCCs, so one in every `xcc_spread` lands on the wanted one.
    std::uint32_t block = blockIdx.x / call.xcc_spread;
    if (masked) {
      __syncthreads();
      if (threadIdx.x == 0) *shared_word = atomicAdd(atomic_cell(&call.outcomes->sub_executors_claimed), 1);
      __syncthreads();
      block = uniform(*shared_word);
    }
    const std::uint32_t first_sub_executor = block * (blockDim.x / group_size);
    if (first_sub_executor >= call.sub_executor_count) return;
    const std::uint32_t sub_executor = uniform(first_sub_executor + threadIdx.x / group_size);
    if (sub_executor >= call.sub_executor_count) continue;
    if (call.xcc_spread > 1) {
      const std::int32_t xcc = call.tasks[call.sub_executors[sub_executor].task].xcc;
      if (xcc < 0 ? blockIdx.x % call.xcc_spread != 0 : xcc_id() != unsigned(xcc)) continue;
    }
    if (call.units != nullptr && group.thread == 0) call.units[sub_executor] = unit_location();
    run(sub_executor, group);
  } while (masked);
}

// Times one sub-executor, from before any of its threads starts until all its stores are visible.
class GroupTimer {
 public:
  __device__ explicit GroupTimer(const ThreadGroup& group) : group_(group), start_(clock_ticks()) {
    group_.sync();
  }

  [[nodiscard]] __device__ std::uint64_t start() const { return start_; }

  // Whether the time-out has passed. The whole group calls this between passes.
  [[nodiscard]] __device__ bool timed_out(const TransferKernel& call, TaskOutcome& outcome) const {
    if (!group_.any(clock_ticks() - start_ > call.patience_ticks)) return false;
    outcome.gave_up = 1;
    return true;
  }

  __device__ void stop(const TransferTask& task, TaskOutcome& outcome) const {
    const bool leaves_gpu = task.leaves_gpu;
    drain_stores();
    group_.sync();
    if (group_.thread != 0) return;
    if (leaves_gpu) {
      __threadfence_system();
    } else {
      __threadfence();
    }
    drain_stores();
    // Before sm_90 the clock moves in steps of a microsecond, and no work may seem to take no time.
    std::uint64_t stop = clock_ticks();
    for (int polls = 0; stop == start_ && polls < kPollsForOneStep; ++polls) stop = clock_ticks();
    atomicMin(atomic_cell(&outcome.first_start), start_);
    atomicMax(atomic_cell(&outcome.last_stop), stop);
  }

 private:
  static constexpr int kPollsForOneStep = 10'000;

  ThreadGroup group_;
  std::uint64_t start_;
};

}  // namespace device

inline KernelLaunch transfer_launch(const void* function, const TransferKernel& call,
                                    const LaunchLimits& limits, unsigned shared_bytes) {
  const unsigned sub_executors_per_block = call.shape.by_wave ? call.shape.block_size / limits.wave_size : 1;
  const unsigned needed = (call.sub_executor_count + sub_executors_per_block - 1) / sub_executors_per_block;
  unsigned blocks = needed * call.xcc_spread;
  if (call.masked_units != 0) {
    blocks = limits.compute_units * ((needed + call.masked_units - 1) / call.masked_units);
  }
  return {function, blocks, call.shape.block_size, shared_bytes, &call};
}

// The three kernels behind TransferKernel.
KernelLaunch tile_launch(const TransferKernel& call, const LaunchLimits& limits);
KernelLaunch vector_launch(const TransferKernel& call, const LaunchLimits& limits);
KernelLaunch bulk_launch(const TransferKernel& call, const LaunchLimits& limits);

}  // namespace xferbench

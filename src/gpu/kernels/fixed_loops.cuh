#pragma once

// Loops for the plain read, write, copy and sum of two, with the operand counts and streaming hints fixed
// at compile time. Where those are decided inside the loop, AMD's compiler waits for earlier accesses
// at every branch. These loops have no branch, and issue all of a round's loads before they use one.

#include "gpu/kernels/mover.cuh"

namespace xferbench::device {

// Longer unrolls would not fit the loads of a sum into the registers.
template <int Width, int Unroll, bool CopyOnly>
constexpr bool kHasFixedLoops = Width == 4 && Unroll <= 8 && kWantsFixedLoops<Unroll, CopyOnly>;

// One thread's words in evenly spaced rounds.
struct EvenRounds {
  std::uint64_t first;   // in the first round
  std::uint64_t stride;  // from round to round
  std::uint64_t count;
  std::uint32_t step;  // between the unrolled accesses
};

template <int Unroll, unsigned Sources, unsigned Destinations, bool StreamingLoads, bool StreamingStores>
__device__ __forceinline__ std::uint64_t fixed_loop(const TransferTask& task, const EvenRounds& rounds) {
  const TransferTask fixed{.sources = {task.sources[0], task.sources[1]},
                           .destinations = {task.destinations[0]},
                           .source_count = Sources,
                           .destination_count = Destinations,
                           .fill_first = task.fill_first};
  Mover<false> mover(fixed, {StreamingLoads, StreamingStores});
  std::uint64_t first = rounds.first;
  const std::uint64_t stride = uniform_wide(rounds.stride);
  const std::uint32_t step = uniform(rounds.step);
  await_loads();
#pragma unroll 1
  for (std::uint64_t left = uniform_wide(rounds.count); left > 0; --left, first += stride) {
    // Work for the stores may have to wait for a register, so it stays behind the loads.
    mover.move<4, Unroll>(first, step, [] { keep_order(); });
  }
  return mover.checksum();
}

template <int Unroll, unsigned Sources, unsigned Destinations>
__device__ __forceinline__ std::uint64_t fixed_loop_for(const TransferTask& task, Streaming streaming,
                                                        const EvenRounds& rounds) {
  constexpr bool kLoads = Sources > 0;
  constexpr bool kStores = Destinations > 0;
  if (kLoads && streaming.loads) {
    return kStores && streaming.stores
               ? fixed_loop<Unroll, Sources, Destinations, kLoads, kStores>(task, rounds)
               : fixed_loop<Unroll, Sources, Destinations, kLoads, false>(task, rounds);
  }
  return kStores && streaming.stores ? fixed_loop<Unroll, Sources, Destinations, false, kStores>(task, rounds)
                                     : fixed_loop<Unroll, Sources, Destinations, false, false>(task, rounds);
}

__device__ inline bool has_fixed_loop(const TransferTask& task) {
  return task.destination_count == 1 ? task.source_count <= 2
                                     : task.destination_count == 0 && task.source_count == 1;
}

// For a task that has_fixed_loop(). Returns the checksum of a read.
template <int Unroll, bool CopyOnly>
__device__ __forceinline__ std::uint64_t move_in_fixed_loop(const TransferTask& task, Streaming streaming,
                                                            const EvenRounds& rounds) {
  if (task.destination_count == 0) return fixed_loop_for<Unroll, 1, 0>(task, streaming, rounds);
  if (task.source_count == 0) return fixed_loop_for<Unroll, 0, 1>(task, streaming, rounds);
  if (CopyOnly || task.source_count == 1) return fixed_loop_for<Unroll, 1, 1>(task, streaming, rounds);
  return fixed_loop_for<Unroll, 2, 1>(task, streaming, rounds);
}

}  // namespace xferbench::device

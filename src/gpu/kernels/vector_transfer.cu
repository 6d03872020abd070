// The G executor's general kernel: copy, sum, broadcast, read and fill by vector loads and stores, in
// every shape that the settings can ask for.

#include <utility>

#include "gpu/kernels/fixed_loops.cuh"
#include "gpu/kernels/thread_plan.cuh"
#include "gpu/kernels/tile_claims.cuh"

namespace xferbench {
namespace device {

template <int Width, int Unroll, bool CopyOnly>
__device__ __forceinline__ void transfer_by_vectors(const TransferKernel& call,
                                                    const SubExecutor sub_executor, const ThreadGroup& group,
                                                    std::uint64_t* shared_pair) {
  const TransferTask& task = call.tasks[sub_executor.task];
  TaskOutcome& outcome = call.outcomes[sub_executor.task];
  const ThreadPlan plan = make_plan(task, call.shape, sub_executor.member, group);
  if (plan.idle) return;
  const Streaming streaming{call.shape.streaming_loads, call.shape.streaming_stores};
  const bool claims_tiles = plan.claims_tiles;
  const bool reads_back = CopyOnly && task.reads_back && claims_tiles && group.thread == 0;
  const std::uint64_t origin = plan.split.body_begin + plan.round.offset;
  const std::uint64_t rounds = plan.rounds;
  const std::uint64_t round_words = plan.round.words;
  const std::uint32_t step = plan.round.step;
  const std::uint32_t round_step = plan.round_step;

  Mover<CopyOnly> mover(task, streaming);
  TileCounter tiles(TileClaims(outcome), round_step, shared_pair);
  const GroupTimer timer(group);
  if (claims_tiles) tiles.claim();
  std::uint64_t current = plan.first_round;
#pragma unroll 1
  for (std::uint32_t pass = 1;; ++pass) {
    if (plan.has_leftovers) mover.add_to_checksum(move_leftovers<Width>(task, streaming, plan, plan.thread));
    if constexpr (kHasFixedLoops<Width, Unroll, CopyOnly>) {
      if (!claims_tiles && current < rounds && has_fixed_loop(task)) {
        const std::uint64_t count =
            round_step == 1 ? rounds - current : (rounds - current - 1) / round_step + 1;
        mover.add_to_checksum(move_in_fixed_loop<Unroll, CopyOnly>(
            task, streaming, {origin + current * round_words, round_step * round_words, count, step}));
        current = rounds;
      }
    }
#pragma unroll 1
    while (current < rounds) {
      const std::uint64_t first = origin + current * round_words;
      mover.template move<Width, Unroll>(first, step, [&] {
        // A block's first tile has no stores to wait for.
        if (reads_back && current >= round_step) mover.read_back(first);
        current = claims_tiles ? tiles.claimed_ahead() : current + round_step;
      });
    }
    if (pass == call.passes || timer.timed_out(call, outcome)) break;
    tiles.begin_next_pass(rounds);
    current = claims_tiles ? current - rounds : plan.first_round;
  }
  finish_share(mover, timer, group, task, outcome);
}

template <int Width, int Unroll, bool CopyOnly, int MostThreads>
__global__ void __launch_bounds__(MostThreads) vector_transfer_kernel(TransferKernel call) {
  __shared__ std::uint32_t shared_word;
  __shared__ std::uint64_t tile_pair[2];
  claim_sub_executors(call, &shared_word,
                      [&](std::uint32_t sub_executor, const ThreadGroup& group)
                          __attribute__((always_inline)) {
                            transfer_by_vectors<Width, Unroll, CopyOnly>(
                                call, call.sub_executors[sub_executor], group, tile_pair);
                          });
}

}  // namespace device

namespace {

template <int Width, int Unroll, bool CopyOnly>
const void* kernel_for_block(std::uint32_t block_size) {
  // Long unrolls need the registers that only small blocks leave to a thread.
  if constexpr (Width == 4 && Unroll >= 16) {
    if (block_size <= 256)
      return reinterpret_cast<const void*>(&device::vector_transfer_kernel<Width, Unroll, CopyOnly, 256>);
  }
  return reinterpret_cast<const void*>(&device::vector_transfer_kernel<Width, Unroll, CopyOnly, 1024>);
}

template <int Width, int... Unrolls>
const void* kernel_for_unroll(const KernelShape& shape, std::integer_sequence<int, Unrolls...> /*unrolls*/) {
  const void* function = nullptr;
  ((shape.unroll != Unrolls
        ? function
        : function = shape.copy_only ? kernel_for_block<Width, Unrolls, true>(shape.block_size)
                                     : kernel_for_block<Width, Unrolls, false>(shape.block_size)),
   ...);
  return function;
}

}  // namespace

KernelLaunch vector_launch(const TransferKernel& call, const LaunchLimits& limits) {
  constexpr std::integer_sequence<int, 1, 2, 3, 4, 5, 6, 7, 8, 16, 32> kUnrolls;
  const KernelShape& shape = call.shape;
  const void* function = shape.word_size == 4   ? kernel_for_unroll<4>(shape, kUnrolls)
                         : shape.word_size == 2 ? kernel_for_unroll<2>(shape, kUnrolls)
                                                : kernel_for_unroll<1>(shape, kUnrolls);
  return transfer_launch(function, call, limits, 0);
}

KernelLaunch launch_of(const TransferKernel& call, const LaunchLimits& limits) {
  if (call.shape.staging_bytes != 0) return bulk_launch(call, limits);
  return fits_tile_kernel(call.shape) ? tile_launch(call, limits) : vector_launch(call, limits);
}

}  // namespace xferbench

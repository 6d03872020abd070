// The G executor's kernel for the shapes that NVIDIA's tuning picks: blocks that draw tiles of 16-byte
// accesses. A block keeps its task and its plan in shared memory. The general kernel has them in global
// and local memory, where every look-up queues behind the data.

#include "gpu/kernels/thread_plan.cuh"
#include "gpu/kernels/tile_claims.cuh"

namespace xferbench {
namespace device {

struct TileBlock {
  TransferTask task;
  ThreadPlan plan;  // of the first thread
  std::uint64_t tile_pair[2];
  std::uint32_t shared_word;
};

// The blocks of a lone task need no table, and so start sooner.
__device__ __forceinline__ SubExecutor sub_executor_at(const TransferKernel& call, std::uint32_t index) {
  return call.task_count == 1 ? SubExecutor{0, index} : call.sub_executors[index];
}

__device__ __forceinline__ void prepare_block(TileBlock& block, const TransferKernel& call,
                                              SubExecutor sub_executor, const ThreadGroup& group) {
  const auto* from = reinterpret_cast<const char*>(&call.tasks[sub_executor.task]);
  for (unsigned byte = group.thread; byte < sizeof(TransferTask); byte += group.threads)
    reinterpret_cast<char*>(&block.task)[byte] = from[byte];
  __syncthreads();
  if (group.thread == 0) block.plan = make_plan(block.task, call.shape, sub_executor.member, group);
  __syncthreads();
}

// Waits while this task is ahead of its leader. False if there is none, or if it is too slow to follow,
// which one that stands still soon is. `tile` counts on through the passes, and `start` is when the block
// began.
__device__ __forceinline__ bool follow_leader(const TransferKernel& call, const TransferTask& task,
                                              std::uint64_t tile, std::uint64_t start) {
  if (task.leader.slowest_tile_ticks == 0) return false;
  const volatile std::uint64_t* counter = &call.outcomes[task.leader.task].tiles_taken;
  const std::uint32_t allowed_lead = 2 * task.sub_executors;
  while (true) {
    const std::uint64_t claims = *counter;
    const auto elapsed = static_cast<float>(clock_ticks() - start);
    if (elapsed > static_cast<float>(claims) * task.leader.slowest_tile_ticks) return false;
    if (tile <= claims + allowed_lead) return true;
  }
}

// Fetches the part of a burst that falls to the block of `tile`, if any, from one source.
__device__ __forceinline__ void fetch_burst(const TileBlock& block, std::uint64_t tile, unsigned source) {
  const SourceBursts& bursts = block.task.bursts;
  const ThreadPlan& plan = block.plan;
  const std::uint32_t place = (tile + bursts.lead) & (bursts.tiles - 1);
  if (place >= bursts.fetchers) return;
  const std::uint32_t tiles = bursts.tiles / bursts.fetchers;
  const std::uint64_t first = tile + bursts.lead - place + place * tiles;
  if (first + tiles > plan.rounds) return;
  prefetch_words(block.task.sources[source] + plan.split.body_begin + first * plan.round.words,
                 tiles * plan.round.words);
}

template <int Unroll, bool CopyOnly>
__device__ __forceinline__ void transfer_by_tiles(const TransferKernel& call, const SubExecutor sub_executor,
                                                  TileBlock& block) {
  const ThreadGroup group{threadIdx.x, blockDim.x, false};
  prepare_block(block, call, sub_executor, group);
  const TransferTask& task = block.task;
  const ThreadPlan& plan = block.plan;
  if (plan.idle) return;
  TaskOutcome& outcome = call.outcomes[sub_executor.task];
  const Streaming streaming{call.shape.streaming_loads, call.shape.streaming_stores};
  const std::uint32_t step = 4 * group.threads;

  Mover<CopyOnly> mover(task, streaming);
  TileClaims claims(outcome);
  claims.limit_to_share(call, sub_executor.member, task.sub_executors, plan.rounds);
  TileCounter tiles(claims, task.sub_executors, block.tile_pair);
  const GroupTimer timer(group);
  // A copy claims a tile while it loads the one before, which keeps the tiles in flight closer together.
  // Several stores need a claim that is made earlier.
  if (!CopyOnly && plan.claims_tiles) tiles.claim();
  std::uint64_t current = sub_executor.member;
#pragma unroll 1
  for (std::uint32_t pass = 1;; ++pass) {
    if (plan.has_leftovers)
      mover.add_to_checksum(move_leftovers<4>(task, streaming, plan, plan.thread + group.thread));
#pragma unroll 1
    while (current < plan.rounds) {
      const std::uint64_t first = plan.split.body_begin + current * (Unroll * step) + 4 * group.thread;
      mover.template move<4, Unroll>(first, step, [&] {
        if (!plan.claims_tiles) {
          current += task.sub_executors;
        } else if constexpr (CopyOnly) {
          tiles.claim();
          // A block's first tile has no stores to wait for.
          if (group.thread == 0 && current >= task.sub_executors) {
            const bool follows = follow_leader(call, task, (pass - 1) * plan.rounds + current, timer.start());
            if (!follows && task.reads_back) mover.read_back(first);
          }
          current = tiles.claimed();
        } else {
          if (task.bursts.tiles != 0 && group.thread < task.source_count)
            fetch_burst(block, current, group.thread);
          current = tiles.claimed_ahead();
        }
      });
    }
    if (pass == call.passes || timer.timed_out(call, outcome)) break;
    tiles.begin_next_pass(plan.rounds);
    current = plan.claims_tiles ? current - plan.rounds : sub_executor.member;
  }
  finish_share(mover, timer, group, task, outcome);
}

template <int Unroll, bool CopyOnly>
__global__ void __launch_bounds__(1024) tile_transfer_kernel(TransferKernel call) {
  // A shared variable cannot have default values, as a task has.
  __shared__ struct {
    alignas(TileBlock) char bytes[sizeof(TileBlock)];
  } storage;
  auto& block = *reinterpret_cast<TileBlock*>(storage.bytes);
  claim_sub_executors(call, &block.shared_word,
                      [&](std::uint32_t index, const ThreadGroup& /*group*/) __attribute__((always_inline)) {
                        transfer_by_tiles<Unroll, CopyOnly>(call, sub_executor_at(call, index), block);
                      });
}

}  // namespace device

namespace {

template <int Unroll, bool CopyOnly>
const void* tile_kernel() {
  return reinterpret_cast<const void*>(&device::tile_transfer_kernel<Unroll, CopyOnly>);
}

template <bool CopyOnly>
const void* tile_kernel_for(std::uint32_t unroll) {
  if (unroll == 1) return tile_kernel<1, CopyOnly>();
  if (unroll == 2) return tile_kernel<2, CopyOnly>();
  if (unroll == 3) return tile_kernel<3, CopyOnly>();
  return unroll == 4 ? tile_kernel<4, CopyOnly>() : tile_kernel<8, true>();
}

}  // namespace

KernelLaunch tile_launch(const TransferKernel& call, const LaunchLimits& limits) {
  const KernelShape& shape = call.shape;
  return transfer_launch(
      shape.copy_only ? tile_kernel_for<true>(shape.unroll) : tile_kernel_for<false>(shape.unroll), call,
      limits, 0);
}

}  // namespace xferbench

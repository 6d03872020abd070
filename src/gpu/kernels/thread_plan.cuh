#pragma once

// How the kernels that load and store divide a task's words among their threads.

#include "gpu/kernels/mover.cuh"
#include "gpu/kernels/sub_executors.cuh"

namespace xferbench::device {

// A sub-executor's words, and the sub-executors that it shares them with.
struct Share {
  std::uint64_t begin;
  std::uint64_t end;
  std::uint32_t member;
  std::uint32_t members;
};

__device__ inline Share share_of(const TransferTask& task, const KernelShape& shape, std::uint32_t member) {
  if (shape.distribution != Distribution::Slices) return {0, task.words, member, task.sub_executors};
  const WordRange slice = slice_of(task.words, shape.block_words, task.sub_executors, member);
  return {slice.begin, slice.end, 0, 1};
}

// The aligned body of a range is moved in rounds. These are a round's length, a thread's first word
// in it, and the distance between its unrolled accesses, all in words.
struct Round {
  std::uint64_t words;
  std::uint64_t offset;
  std::uint32_t step;
};

// A round is made of wave-wide chunks, indexed by unroll step, wave and sub-executor. GFX_WAVE_ORDER
// says which of the three indices varies fastest.
__device__ inline Round lay_out_round(std::uint32_t order, unsigned width, unsigned unroll,
                                      const ThreadGroup& group, std::uint32_t member, std::uint32_t members) {
  const unsigned waves = group.threads / wave_size();
  const bool unroll_before_wave = order == 0 || order == 1 || order == 4;
  const bool unroll_before_member = order <= 2;
  const bool wave_before_member = order == 0 || order == 2 || order == 3;
  const std::uint32_t unroll_stride = (unroll_before_wave ? 1 : waves) * (unroll_before_member ? 1 : members);
  const std::uint64_t wave_stride = (unroll_before_wave ? unroll : 1) * (wave_before_member ? 1 : members);
  const std::uint64_t member_stride = (unroll_before_member ? unroll : 1) * (wave_before_member ? waves : 1);
  const unsigned chunk = wave_size() * width;
  return {std::uint64_t{chunk} * unroll * waves * members,
          (group.thread / wave_size() * wave_stride + member * member_stride) * chunk +
              group.thread % wave_size() * width,
          unroll_stride * chunk};
}

// What one thread moves of its sub-executor's share.
struct ThreadPlan {
  AlignedSplit split;
  Round round;
  std::uint64_t rounds;
  std::uint64_t first_round;
  std::uint32_t round_step;
  std::uint64_t thread;  // among all that share the words
  std::uint64_t threads;
  bool claims_tiles;
  bool has_leftovers;
  bool idle;

  [[nodiscard]] __device__ std::uint64_t rounds_end() const {
    return split.body_begin + rounds * round.words;
  }
};

// This and move_leftovers are not inlined: the many kernels then share one copy, and their loops
// keep the registers.
__device__ inline __attribute__((noinline)) ThreadPlan make_plan(const TransferTask& task,
                                                                 const KernelShape shape,
                                                                 std::uint32_t member,
                                                                 const ThreadGroup group) {
  constexpr std::uint32_t kWaveUnrollMember = 2;
  const Share share = share_of(task, shape, member);
  // With tiles, a round is one sub-executor's tile. Otherwise all members take part in every round.
  const bool tiled = shape.distribution == Distribution::Tiles;
  ThreadPlan plan{AlignedSplit(task, share.begin, share.end, shape.word_size),
                  lay_out_round(tiled ? kWaveUnrollMember : shape.wave_order, shape.word_size, shape.unroll,
                                group, tiled ? 0 : share.member, tiled ? 1 : share.members)};
  plan.rounds = (plan.split.body_end - plan.split.body_begin) / plan.round.words;
  plan.first_round = tiled ? share.member : 0;
  plan.round_step = tiled ? share.members : 1;
  const std::uint64_t group_start = std::uint64_t{share.member} * group.threads;
  plan.thread = group_start + group.thread;
  plan.threads = std::uint64_t{share.members} * group.threads;
  plan.claims_tiles = tiled && !group.is_wave && plan.rounds > 2 * std::uint64_t{share.members};
  plan.has_leftovers = plan.rounds_end() + group_start * shape.word_size < plan.split.body_end ||
                       group_start < plan.split.edge_words();
  plan.idle = plan.first_round >= plan.rounds && !plan.has_leftovers;
  return plan;
}

// Moves the words outside whole rounds, one access at a time. `thread` counts all that share the words.
// Returns its checksum.
template <int Width>
__device__ __attribute__((noinline)) std::uint64_t move_leftovers(const TransferTask& task,
                                                                  const Streaming streaming,
                                                                  const ThreadPlan& plan,
                                                                  std::uint64_t thread) {
  Mover<false> mover(task, streaming);
#pragma unroll 1
  for (std::uint64_t word = plan.rounds_end() + thread * Width; word < plan.split.body_end;
       word += plan.threads * Width) {
    mover.move<Width, 1, 1>(word, 0, [] {});
  }
#pragma unroll 1
  for (std::uint64_t i = thread; i < plan.split.edge_words(); i += plan.threads) {
    mover.move<1, 1>(plan.split.edge_word(i), 0, [] {});
  }
  return mover.checksum();
}

// Stops the timer, and reports the checksum of a read.
template <bool CopyOnly>
__device__ __forceinline__ void finish_share(const Mover<CopyOnly>& mover, const GroupTimer& timer,
                                             const ThreadGroup& group, const TransferTask& task,
                                             TaskOutcome& outcome) {
  // Adding up waits for the last load, so it comes before the clock is read.
  const std::uint64_t checksum = mover.reads_only() ? wave_sum(mover.checksum()) : 0;
  timer.stop(task, outcome);
  if (mover.reads_only()) {
    group.sync();
    ChecksumPart& part = outcome.checksum_parts[(blockIdx.x + threadIdx.x / wave_size()) % kChecksumParts];
    if (group.thread % wave_size() == 0) atomicAdd(atomic_cell(&part.sum), checksum);
  }
}

}  // namespace xferbench::device

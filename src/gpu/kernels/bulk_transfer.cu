// The T executor's kernel: one thread a block drives the bulk copy engine (TMA or TDM) through a ring of
// shared-memory stages. Where a GPU has no such engine the kernel moves nothing; the plan refuses
// T there, and validation would fail.

#include "gpu/kernels/mover.cuh"
#include "gpu/kernels/sub_executors.cuh"
#include "gpu/kernels/tile_claims.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define XFERBENCH_BULK_ENGINE
#include "gpu/kernels/nvidia_bulk.cuh"
#elif defined(__gfx1250__) || defined(__gfx1250_strict__)
#define XFERBENCH_BULK_ENGINE
#include "gpu/kernels/amd_bulk.cuh"
#endif

namespace xferbench {
namespace device {

constexpr unsigned kLeastStagingBytes = 1024;

#ifdef XFERBENCH_BULK_ENGINE

constexpr unsigned kMostStages = 8;
constexpr unsigned kLargestChunk = 32768;
constexpr unsigned kChunkGrain = 128;

// At the front of the staging memory, so that TDM_LDS_BYTES can be all that a block may have.
struct alignas(kChunkGrain) RingHeader {
  std::uint64_t engine_cells[kMostStages];
  std::uint64_t offsets[kMostStages];
  std::uint32_t shared_word;
};

// Owned by one thread. A stage is loaded, then stored, then reused once the store has read it.
class Ring {
 public:
  __device__ Ring(RingHeader* header, std::uint32_t staging_bytes, std::uint64_t bytes_per_member)
      : header_(header), engine_(header->engine_cells) {
    const std::uint32_t room = max(staging_bytes, kLeastStagingBytes) - sizeof(RingHeader);
    chunk_ = min(kLargestChunk, room / 4 / kChunkGrain * kChunkGrain);
    if (bytes_per_member < chunk_)
      chunk_ = static_cast<std::uint32_t>(bytes_per_member / kChunkGrain + 1) * kChunkGrain;
    stages_ = min(kMostStages, room / chunk_);
  }

  __device__ void open() const { engine_.open(stages_); }
  // Returns once every store is complete.
  __device__ void close() const { engine_.close(stages_); }

  [[nodiscard]] __device__ std::uint32_t chunk() const { return chunk_; }
  [[nodiscard]] __device__ bool empty() const { return loading_ == 0; }
  // One stage is left to the store that may still be reading it.
  [[nodiscard]] __device__ bool has_room() const { return loading_ + 1 < stages_; }

  __device__ void load(const char* source, std::uint64_t offset, std::uint64_t total) {
    header_->offsets[head_] = offset;
    engine_.load(head_, stage(head_), source + offset, length(offset, total));
    head_ = head_ + 1 == stages_ ? 0 : head_ + 1;
    ++loading_;
  }

  // False if the oldest load has not arrived by the deadline.
  __device__ bool store(char* destination, std::uint64_t total, std::uint64_t patience_ticks) {
    for (std::uint64_t began = 0; !engine_.arrived(tail_, phase_);) {
      if (began == 0) began = clock_ticks();
      if (clock_ticks() - began > patience_ticks) return false;
    }
    const std::uint64_t offset = header_->offsets[tail_];
    engine_.store(tail_, stage(tail_), destination + offset, length(offset, total));
    if (++tail_ == stages_) {
      tail_ = 0;
      phase_ ^= 1;
    }
    --loading_;
    return true;
  }

 private:
  [[nodiscard]] __device__ std::uint32_t stage(unsigned index) const {
    return BulkEngine::shared_address(header_ + 1) + index * chunk_;
  }
  [[nodiscard]] __device__ std::uint32_t length(std::uint64_t offset, std::uint64_t total) const {
    return total - offset < chunk_ ? static_cast<std::uint32_t>(total - offset) : chunk_;
  }

  RingHeader* header_;
  BulkEngine engine_;
  std::uint32_t chunk_;
  unsigned stages_;
  unsigned head_ = 0;
  unsigned tail_ = 0;
  unsigned loading_ = 0;
  std::uint32_t phase_ = 0;
};

__device__ inline void transfer_in_bulk(const TransferKernel& call, const SubExecutor sub_executor,
                                        const ThreadGroup& group, RingHeader* header) {
  const TransferTask& task = call.tasks[sub_executor.task];
  TaskOutcome& outcome = call.outcomes[sub_executor.task];
  const bool sliced = call.shape.distribution == Distribution::Slices;
  const WordRange range =
      sliced ? slice_of(task.words, call.shape.block_words, task.sub_executors, sub_executor.member)
             : WordRange{0, task.words};
  const std::uint32_t member = sliced ? 0 : sub_executor.member;
  const std::uint32_t members = sliced ? 1 : task.sub_executors;
  const AlignedSplit split(task, range.begin, range.end, 4);
  const std::uint64_t bytes = 4 * (split.body_end - split.body_begin);
  const auto* source = reinterpret_cast<const char*>(task.sources[0] + split.body_begin);
  auto* destination = reinterpret_cast<char*>(task.destinations[0] + split.body_begin);

  Ring ring(header, call.shape.staging_bytes, bytes / members);
  const std::uint64_t chunks = (bytes + ring.chunk() - 1) / ring.chunk();
  const std::uint64_t group_start = std::uint64_t{member} * group.threads;
  if (member >= chunks && group_start >= split.edge_words()) return;
  const bool issues_copies = group.thread == 0;
  // Claiming pays once the blocks that run at a time have several rings of chunks each.
  const std::uint32_t resident = call.shape.resident_blocks;
  const std::uint64_t running = resident == 0 ? members : min(members, resident);
  const bool claims_tiles = call.shape.distribution == Distribution::Tiles &&
                            chunks > 2 * kMostStages * running && chunks > 2 * std::uint64_t{members};
  TileClaims claims(outcome);
  claims.limit_to_share(call, member, members, chunks);
  const auto claim = [&] { return claims_tiles && issues_copies ? claims.claim() : 0; };

  Mover<true> mover(task, {});
  if (issues_copies) ring.open();
  const GroupTimer timer(group);
  std::uint64_t current = member;
  std::uint64_t ahead = claim();
  for (std::uint32_t pass = 1;; ++pass) {
    for (std::uint64_t i = group_start + group.thread; i < split.edge_words();
         i += std::uint64_t{members} * group.threads) {
      mover.move<1, 1>(split.edge_word(i), 0, [] {});
    }
    const std::uint64_t passed = claims_tiles ? (pass - 1) * chunks : 0;
    while (issues_copies && (current < passed + chunks || !ring.empty())) {
      if (current < passed + chunks && ring.has_room()) {
        ring.load(source, (current - passed) * ring.chunk(), bytes);
        current = members + (claims_tiles ? ahead : current);
        ahead = claim();
      } else if (!ring.store(destination, bytes, call.patience_ticks)) {
        outcome.gave_up = 1;
        break;
      }
    }
    if (pass == call.passes || timer.timed_out(call, outcome)) break;
    if (!claims_tiles) current = member;
  }
  if (issues_copies) ring.close();
  timer.stop(task, outcome);
}

#endif

__global__ void __launch_bounds__(1024) bulk_transfer_kernel([[maybe_unused]] TransferKernel call) {
#ifdef XFERBENCH_BULK_ENGINE
  extern __shared__ RingHeader staging[];
  claim_sub_executors(call, &staging->shared_word, [&](std::uint32_t sub_executor, const ThreadGroup& group) {
    transfer_in_bulk(call, call.sub_executors[sub_executor], group, staging);
  });
#endif
}

}  // namespace device

KernelLaunch bulk_launch(const TransferKernel& call, const LaunchLimits& limits) {
  return transfer_launch(reinterpret_cast<const void*>(&device::bulk_transfer_kernel), call, limits,
                         std::max(call.shape.staging_bytes, device::kLeastStagingBytes));
}

}  // namespace xferbench

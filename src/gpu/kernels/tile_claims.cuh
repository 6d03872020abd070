#pragma once

// How the blocks of a task draw its tiles from a shared counter.

#include "gpu/kernel_calls.hpp"
#include "gpu/kernels/device_ops.cuh"

namespace xferbench::device {

// One block's claims. Its first tile has its own number, and needs no claim.
class TileClaims {
 public:
  __device__ explicit TileClaims(TaskOutcome& outcome) : counter_(atomic_cell(&outcome.tiles_taken)) {}

  // If the task has more blocks than run at once, this one stops after its share of the `tiles` of each
  // pass. The last blocks to start have no limit, so they end together and leave no tile behind.
  __device__ void limit_to_share(const TransferKernel& call, std::uint32_t member, std::uint32_t members,
                                 std::uint64_t tiles) {
    const std::uint32_t resident = call.shape.resident_blocks;
    if (resident == 0 || member + resident >= members) return;
    const std::uint32_t turns = (members + resident - 1) / resident;
    float share = __fdividef(static_cast<float>(tiles) * call.passes, resident * turns);
    // The first blocks start together. Unequal shares keep them from leaving together.
    if (member < resident) share = __fdividef(share * member, resident) + 1;
    left_ = static_cast<std::uint32_t>(fminf(fmaxf(share - 1, 0), kMostLimited));
  }

  // The count of claims before this one, or a number beyond all tiles once the block has had its share.
  __device__ std::uint64_t claim() {
    if (left_ == 0) return kBeyondAllTiles;
    if (left_ != kUnlimited) --left_;
    return atomicAdd(counter_, 1);
  }

 private:
  static constexpr std::uint32_t kUnlimited = ~0U;
  static constexpr float kMostLimited = 1U << 31;
  static constexpr std::uint64_t kBeyondAllTiles = std::uint64_t{1} << 62;

  unsigned long long* counter_;
  std::uint32_t left_ = kUnlimited;
};

// Gives all threads of a block its next tile.
class TileCounter {
 public:
  __device__ TileCounter(const TileClaims& claims, std::uint32_t members, std::uint64_t* shared_pair)
      : claims_(claims), first_claimed_(members), shared_pair_(shared_pair) {}

  __device__ void claim() {
    if (threadIdx.x == 0) latest_ = claims_.claim();
  }

  // The tile of the latest claim.
  __device__ std::uint64_t claimed() {
    publish();
    return read();
  }

  // The same, but it also claims the tile after it, so that the next call does not wait for the counter.
  __device__ std::uint64_t claimed_ahead() {
    publish();
    claim();
    return read();
  }

  // The counter runs on through the passes, while rounds start again from 0.
  __device__ void begin_next_pass(std::uint64_t rounds) { first_claimed_ -= rounds; }

 private:
  __device__ void publish() {
    turn_ ^= 1;
    if (threadIdx.x == 0) shared_pair_[turn_] = first_claimed_ + latest_;
  }

  __device__ std::uint64_t read() const {
    __syncthreads();
    return shared_pair_[turn_];
  }

  TileClaims claims_;
  std::uint64_t first_claimed_;  // the tile that the count 0 stands for
  std::uint64_t* shared_pair_;
  std::uint64_t latest_ = 0;
  unsigned turn_ = 0;
};

}  // namespace xferbench::device

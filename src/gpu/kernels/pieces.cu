// The kernel that copies a list of pieces.

#include <algorithm>

#include "gpu/kernels/device_ops.cuh"
#include "gpu/kernels/launch.hpp"

namespace xferbench {
namespace device {

constexpr unsigned kPieceThreads = 256;
constexpr int kPieceDepth = 4;  // accesses in flight in each thread
constexpr std::uint64_t kPieceTile = std::uint64_t{kPieceThreads} * kPieceDepth;

// The accesses of all pieces are numbered in one sequence, and each block takes a tile of it. So every
// thread has work, whether the pieces are small or few.
template <int Count>
__global__ void __launch_bounds__(kPieceThreads) piece_kernel(PieceKernel call) {
  const std::uint64_t per_piece = call.piece_words / Count;
  const std::uint64_t total = per_piece * call.count;
  for (std::uint64_t first = blockIdx.x * kPieceTile + threadIdx.x; first < total;
       first += gridDim.x * kPieceTile) {
    Words<Count> words[kPieceDepth] = {};
    std::uint32_t* destinations[kPieceDepth] = {};
#pragma unroll
    for (int i = 0; i < kPieceDepth; ++i) {
      const std::uint64_t access = first + i * kPieceThreads;
      if (access >= total) continue;
      const PieceSlots piece = call.pieces[access / per_piece];
      if (piece.source >= call.slots || piece.destination >= call.slots) continue;
      const std::uint64_t word = access % per_piece * Count;
      words[i] = load_words<Count, false>(call.source + piece.source * call.slot_words + word);
      destinations[i] = call.destination + piece.destination * call.slot_words + word;
    }
#pragma unroll
    for (int i = 0; i < kPieceDepth; ++i) {
      if (destinations[i] != nullptr) store_words<Count, false>(destinations[i], words[i]);
    }
  }
}

}  // namespace device

KernelLaunch launch_of(const PieceKernel& call, const LaunchLimits& /*limits*/) {
  constexpr std::uint64_t kMostBlocks = std::uint64_t{1} << 22;  // HIP takes fewer than 2^32 threads
  const std::uint64_t low_bits = reinterpret_cast<std::uintptr_t>(call.source) |
                                 reinterpret_cast<std::uintptr_t>(call.destination) |
                                 4 * (call.piece_words | call.slot_words);
  const bool wide = low_bits % 16 == 0;
  const std::uint64_t accesses = call.count * call.piece_words / (wide ? 4 : 1);
  const std::uint64_t blocks =
      std::min((accesses + device::kPieceTile - 1) / device::kPieceTile, kMostBlocks);
  const auto kernel = wide ? &device::piece_kernel<4> : &device::piece_kernel<1>;
  return {reinterpret_cast<const void*>(kernel), static_cast<unsigned>(blocks), device::kPieceThreads, 0,
          &call};
}

}  // namespace xferbench

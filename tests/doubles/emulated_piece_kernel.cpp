#include <cstdint>

#include "tests/doubles/emulated_kernels.hpp"
#include "tests/doubles/emulated_memory.hpp"

namespace xferbench {

void emulate(const PieceKernel& call, EmulatedLaunch& launch) {
  launch.require(call.count > 0 && call.piece_words > 0, "the grid is empty");
  const std::uint64_t bytes = 4 * call.piece_words;
  // An AMD GPU faults pages in only with XNACK, which also lets it touch pageable memory.
  const bool faults_pages_in =
      launch.driver.machine().vendor == GpuVendor::Nvidia || launch.gpu().pageable_access;
  const auto reach_piece = [&](auto* buffer, std::uint32_t slot) {
    const std::uint64_t first = slot * call.slot_words;
    auto* storage = &launch.reach(buffer, first + call.piece_words)[first];
    if (faults_pages_in) move_pages_off_host(buffer + first, bytes);
    return storage;
  };
  const Flow flow{.gpu = launch.gpu_index,
                  .sources = {launch.end_of(call.source)},
                  .destinations = {launch.end_of(call.destination)},
                  .bytes = static_cast<double>(bytes * call.count)};
  launch.run_blocks(1, [&](std::uint32_t) {
    for (const PieceSlots& piece : launch.reach(call.pieces, call.count)) {
      if (piece.source >= call.slots || piece.destination >= call.slots) continue;
      launch.copy_through_parts(
          {reach_piece(call.destination, piece.destination), reach_piece(call.source, piece.source), bytes},
          flow);
    }
  });
  launch.spend_time_on(flow);
}

}  // namespace xferbench

// The rules for transfers that are copied in pieces, as a program would.

#include <cstdint>

#include "base/units.hpp"
#include "plan/check.hpp"
#include "plan/rules/rules.hpp"

namespace xferbench {

std::optional<std::string> why_settings_bar_pieces(const Transfer& transfer, const Settings& settings) {
  const Route& route = transfer.route;
  if (is_scattered(transfer) && (!settings.data.fill_pattern.empty() || !settings.data.fill_compress.empty()))
    return "FILL_PATTERN and FILL_COMPRESS could hide a piece that lands in the wrong place; unset them";
  if (settings.dma.use_hsa && route.executor.kind == ExecutorKind::Dma)
    return "these copies are made with the runtime's ordinary calls; unset USE_HSA_DMA";
  if (!settings.gfx.cu_mask.empty()) return "CU_MASK does not apply to these copies; unset it";
  if (settings.run.subiterations > 1 &&
      any_memory(route, [](const Memory& memory) { return traits_of(memory.kind).migrates; }))
    return "managed pages move only in the first pass of an iteration; unset NUM_SUBITERATIONS";
  return std::nullopt;
}

void check_pieces(const Transfer& transfer, const RuleContext& context) {
  constexpr std::uint64_t kMostPieces = std::uint64_t{1} << 22;
  constexpr std::uint64_t kLargestScatteredPiece = 4 * kGiB;
  const Route& route = transfer.route;
  const ExecutorKind kind = route.executor.kind;
  refuse_if(route.sources.size() != 1 || route.destinations.size() != 1 || route.executor.sub_index ||
                transfer.sub_executors != 1 || (!runs_as_dma(kind) && kind != ExecutorKind::Gfx),
            "pieces go from one source to one destination, by executor D, B or G with a count of 1 and no "
            "sub-index");
  refuse_if(transfer.piece_bytes % 4 != 0 || transfer.bytes % transfer.piece_bytes != 0,
            "a piece must be a multiple of 4 bytes, and the size a multiple of the piece");
  refuse_if(transfer.bytes / transfer.piece_bytes > kMostPieces,
            "that makes {} pieces, and the limit is {}; use a smaller size or larger pieces",
            transfer.bytes / transfer.piece_bytes, kMostPieces);
  refuse_if(is_scattered(transfer) && transfer.piece_bytes > kLargestScatteredPiece, "a piece has at most {}",
            format_size(kLargestScatteredPiece));
  refuse_if(why_settings_bar_pieces(transfer, context.settings));
}

}  // namespace xferbench

#include "model/test_spec.hpp"

#include <fmt/compile.h>

#include "base/units.hpp"

namespace xferbench {

const Entry& TestSpec::numbered(size_t number) const {
  if (!share) return entries.at(number);
  const auto found = std::ranges::equal_range(share->numbers, number);
  return entries.at(found.empty() ? entries.size() : found.begin() - share->numbers.begin());
}

const Collective* collective_in(const TestSpec& test) {
  return test.entries.empty() ? nullptr : std::get_if<Collective>(std::get_if<Probe>(&test.entries.front()));
}

PieceGrid piece_grid_of(const Transfer& scattered) {
  const std::uint64_t piece = scattered.piece_bytes;
  return {.pieces = static_cast<std::uint32_t>(scattered.bytes / piece),
          .piece_words = static_cast<std::uint32_t>(piece / 4),
          .slot_words = static_cast<std::uint32_t>((piece + std::min(piece, kGuardBytes)) / 4)};
}

std::uint64_t buffer_bytes_of(const Transfer& transfer) {
  if (!is_scattered(transfer)) return transfer.bytes;
  const PieceGrid grid = piece_grid_of(transfer);
  return std::uint64_t{4} * grid.slot_words * grid.pieces;
}

std::string pieces_text(const Transfer& transfer) {
  if (transfer.piece_bytes == 0) return "";
  return is_scattered(transfer) ? " in pieces of " + format_size(transfer.piece_bytes) : " in one piece";
}

bool has_pieces(const TestSpec& test) {
  return std::ranges::any_of(entries_of<Transfer>(test),
                             [](const auto& entry) { return entry.second.piece_bytes != 0; });
}

size_t probe_number(const TestSpec& test, size_t entry) {
  const auto is_no_probe = [](const Entry& other) { return !std::holds_alternative<Probe>(other); };
  return entry - (std::ranges::partition_point(test.entries, is_no_probe) - test.entries.begin());
}

std::string to_text(const Route& route, bool with_rank) {
  return fmt::format(FMT_COMPILE("{}->{}->{}"), to_text(route.sources, with_rank),
                     to_text(route.executor, with_rank), to_text(route.destinations, with_rank));
}

std::string entry_text(const Entry& entry, bool with_rank) {
  if (const auto* transfer = std::get_if<Transfer>(&entry))
    return to_text(transfer->route, with_rank) + pieces_text(*transfer);
  if (const auto* pingpong = std::get_if<PingPong>(&entry))
    return to_text(pingpong->ping, with_rank) + " + " + to_text(pingpong->pong, with_rank);
  return to_text(std::get<Probe>(entry), with_rank);
}

std::string to_line(const TestSpec& test, bool with_rank) {
  std::string line = fmt::format("-{}", test.entries.size() - count_of<Probe>(test));
  for (const Entry& entry : test.entries) {
    if (const auto* transfer = std::get_if<Transfer>(&entry)) {
      line += fmt::format(" ({} {} {})", to_text(transfer->route, with_rank), transfer->sub_executors,
                          transfer->bytes);
    } else if (const auto* pingpong = std::get_if<PingPong>(&entry)) {
      line += fmt::format(" ({} +{} {})", to_text(pingpong->ping, with_rank), pingpong->laps,
                          to_text(pingpong->pong, with_rank));
    }
  }
  return line;
}

}  // namespace xferbench

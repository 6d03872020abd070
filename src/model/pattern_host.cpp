#include "model/pattern_host.hpp"

#include <algorithm>

// Checking runs between iterations, so its speed decides how long a run takes.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define XFERBENCH_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define XFERBENCH_VECTORISED
#endif

namespace xferbench {
namespace {

// The words lie within one 2^32 window, which lets the compiler count in 32-bit lanes.
XFERBENCH_VECTORISED void generate_in_window(const Pattern pattern, std::uint64_t first, std::uint32_t* words,
                                             std::uint32_t count) {
  const std::uint64_t window = first >> 32 << 32;
  const auto start = static_cast<std::uint32_t>(first);
  with_pattern_kind(pattern.kind, [&]<PatternKind Kind>() __attribute__((always_inline)) {
    std::uint32_t low = start;
    for (size_t i = 0; i < count; ++i, ++low) words[i] = pattern_word<Kind>(pattern, window | low);
  });
}

XFERBENCH_VECTORISED std::uint64_t add_up(const std::uint32_t* words, size_t count) {
  std::uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) sum += checksum_term(words[i]);
  return sum;
}

// Piece by piece and gap by gap, which spares each word a division and a shuffle.
void generate_scattered(const Pattern& pattern, std::uint64_t first, std::span<std::uint32_t> words) {
  const PieceGrid& grid = pattern.grid;
  while (!words.empty()) {
    const bool gap = lies_in_gap(pattern, first);
    const std::uint64_t left = (gap ? grid.slot_words : grid.piece_words) - first % grid.slot_words;
    const std::span part = words.first(std::min<std::uint64_t>(words.size(), left));
    if (gap) {
      generate_words({.kind = PatternKind::Guard, .key = pattern.key}, first, part);
    } else {
      generate_words({.flip = pattern.flip, .key = pattern.key}, source_index(pattern, first), part);
    }
    first += part.size();
    words = words.subspan(part.size());
  }
}

}  // namespace

void generate_words(const Pattern& pattern, std::uint64_t first, std::span<std::uint32_t> words) {
  if (pattern.kind == PatternKind::Scattered) return generate_scattered(pattern, first, words);
  constexpr std::uint64_t kStretch = std::uint64_t{1} << 31;
  while (!words.empty()) {
    const auto count =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(words.size(), kStretch - first % kStretch));
    generate_in_window(pattern, first, words.data(), count);
    first += count;
    words = words.subspan(count);
  }
}

std::uint32_t word_at(const Pattern& pattern, std::uint64_t index) {
  return with_pattern_kind(pattern.kind,
                           [&]<PatternKind Kind>() { return pattern_word<Kind>(pattern, index); });
}

std::uint64_t checksum_of(std::span<const std::uint32_t> words) { return add_up(words.data(), words.size()); }

}  // namespace xferbench

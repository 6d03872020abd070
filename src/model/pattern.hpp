#pragma once

#include <cstdint>

#include "model/collective.hpp"

// The one definition of every word that a buffer should hold. Fill and check, on the host and on
// GPUs, all compile these functions.

#if defined(__CUDACC__) || defined(__HIP__)
#define XFERBENCH_ANYWHERE __attribute__((host)) __attribute__((device)) inline __attribute__((always_inline))
#else
#define XFERBENCH_ANYWHERE inline __attribute__((always_inline))
#endif

namespace xferbench {

enum class PatternKind : std::uint8_t {
  Random,        // every bit toggles; the source of a copy
  Ramp,          // what a fill writes: one addition a word, so it never limits the executor
  Addend,        // one source of a sum
  Sum,           // the exact sum of `term + 1` addends
  Cycle,         // FILL_PATTERN, summed `terms` times; or what a user's file holds
  Compressible,  // FILL_COMPRESS, summed over `terms` sources from `term` on
  Guard,         // no byte is zero
  Collective,    // a member's input or output, for all calls of an iteration
  Scattered,     // pieces of the Random pattern with this key, shuffled, and guard words between them
};

inline constexpr int kLineKinds = 5;

// Which of a collective's buffers a pattern describes. In place, one buffer is both input and output.
struct CollectiveSide {
  CollectiveKind kind = CollectiveKind::AllReduce;
  bool output = false;
  bool in_place = false;
  std::uint32_t member = 0;
  std::uint32_t members = 1;
  std::uint64_t share_words = 1;
};

// A buffer as equal slots, each of which holds a piece and then a gap.
struct PieceGrid {
  std::uint32_t pieces = 0;
  std::uint32_t piece_words = 0;
  std::uint32_t slot_words = 0;
};

struct Pattern {
  PatternKind kind = PatternKind::Random;
  std::uint8_t term = 0;
  std::uint8_t terms = 1;
  std::uint8_t line_kind_ends[kLineKinds] = {};  // Compressible: running totals of the percentages
  std::uint32_t flip = 0;                        // all ones makes the pattern its own poison
  std::uint64_t cycle_words = 0;
  std::uint64_t key = 0;
  const std::uint32_t* cycle = nullptr;  // must be readable where the pattern is computed
  CollectiveSide side;
  PieceGrid grid;  // Scattered
};

inline constexpr std::uint32_t kScrambleFirst = 0x9E3779B1;
inline constexpr std::uint32_t kScrambleSecond = 0x85EBCA6B;
inline constexpr std::uint32_t kRampStep = 0x6A09E667;

// A keyed hash of the index. It is one to one within 2^32 words, so a stray word tells where it came from.
XFERBENCH_ANYWHERE std::uint32_t scramble(std::uint64_t key, std::uint64_t index) {
  std::uint32_t x = (static_cast<std::uint32_t>(index) + static_cast<std::uint32_t>(key)) * kScrambleFirst;
  x ^= x >> 16;
  x ^= static_cast<std::uint32_t>(key >> 32) + static_cast<std::uint32_t>(index >> 32);
  x *= kScrambleSecond;
  return x ^ (x >> 16);
}

// A keyed permutation of the numbers below `count`. Each stage permutes the numbers up to `mask`, and
// those beyond the count go round again.
XFERBENCH_ANYWHERE std::uint32_t shuffled(std::uint32_t number, std::uint32_t count, std::uint64_t key) {
  std::uint32_t bits = 1;
  while ((std::uint32_t{1} << bits) < count) ++bits;
  const std::uint32_t mask = (std::uint32_t{1} << bits) - 1;
  do {
    for (int stage = 0; stage < 3; ++stage) {
      number = (number * kScrambleFirst + static_cast<std::uint32_t>(key >> (16 * stage))) & mask;
      number ^= number >> ((bits + 1) / 2);
    }
  } while (number >= count);
  return number;
}

// These three are of a Scattered pattern. The last two say where in the source its data comes from.
XFERBENCH_ANYWHERE bool lies_in_gap(const Pattern& pattern, std::uint64_t index) {
  return index % pattern.grid.slot_words >= pattern.grid.piece_words;
}

XFERBENCH_ANYWHERE std::uint32_t source_slot(const Pattern& pattern, std::uint32_t slot) {
  return shuffled(slot, pattern.grid.pieces, pattern.key);
}

XFERBENCH_ANYWHERE std::uint64_t source_index(const Pattern& pattern, std::uint64_t index) {
  const std::uint64_t slot_words = pattern.grid.slot_words;
  return source_slot(pattern, static_cast<std::uint32_t>(index / slot_words)) * slot_words +
         index % slot_words;
}

XFERBENCH_ANYWHERE std::uint32_t ramp_word(std::uint32_t first, std::uint64_t index) {
  return first + static_cast<std::uint32_t>(index) * kRampStep;
}

XFERBENCH_ANYWHERE float as_float(std::uint32_t bits) { return __builtin_bit_cast(float, bits); }
XFERBENCH_ANYWHERE std::uint32_t as_bits(float value) { return __builtin_bit_cast(std::uint32_t, value); }

XFERBENCH_ANYWHERE std::uint64_t term_key(std::uint64_t key, int term) {
  return key + static_cast<std::uint64_t>(term + 1) * 0x9E3779B97F4A7C15ULL;
}

// Sums are built backwards: each running total is a random 24-bit integer and each addend is the
// step between two totals. All mantissa bits toggle, and yet no addition rounds.
XFERBENCH_ANYWHERE std::int32_t running_total(std::uint64_t key, int term, std::uint64_t index) {
  const auto total = static_cast<std::int32_t>(scramble(term_key(key, term), index) >> 8);
  return total == 0 ? 1 : total;
}

// A signed power of two, shared by the terms of one word, makes sign and exponent toggle too.
XFERBENCH_ANYWHERE std::uint32_t scaled(std::uint64_t key, std::uint64_t index, std::int32_t integer) {
  const std::uint32_t choice = scramble(key, index);
  const float scale = as_float((choice & 0x80000000U) | ((64U + (choice & 127U)) << 23));
  return as_bits(static_cast<float>(integer) * scale);
}

// Every run of 100 lines of 64 bytes holds each kind of line as often as its percentage says.
XFERBENCH_ANYWHERE int line_kind(const Pattern& pattern, int term, std::uint64_t line) {
  const std::uint64_t shift = scramble(term_key(~pattern.key, term), line / 100);
  const auto place = static_cast<int>((line % 100 * 37 + shift) % 100);
  int kind = 0;
  for (const std::uint8_t end : pattern.line_kind_ends) kind += place >= end ? 1 : 0;
  return kind;
}

XFERBENCH_ANYWHERE std::uint32_t compressible_word(const Pattern& pattern, int term, std::uint64_t index) {
  const auto steps = static_cast<std::int32_t>(scramble(term_key(pattern.key, term), index) % 25'600'001U);
  const std::uint32_t word = as_bits(static_cast<float>(steps - 12'800'000) / 128.0F);  // within 100000
  switch (line_kind(pattern, term, index / 16)) {
    case 1:
      return word & 0x00FF00FFU;
    case 2:
      return word & 0x0000FFFFU;
    case 3:
      return index % 2 == 0 ? word : 0;
    case 4:
      return index % 16 < 8 ? word : 0;
    default:
      return word;
  }
}

// The library adds in an order of its own. So the running totals over the members are kept so small that
// no sum of any of the addends needs more than 24 bits.
XFERBENCH_ANYWHERE std::int32_t members_total(const Pattern& pattern, std::uint32_t members,
                                              std::uint64_t index) {
  if (members == 0) return 0;
  const std::uint64_t choice = scramble(term_key(pattern.key, static_cast<int>(members)), index);
  return 1 + static_cast<std::int32_t>(choice * ((1U << 24) / pattern.side.members) >> 32);
}

// All members' data is cut from one sequence, so that any member can work out a word by itself.
XFERBENCH_ANYWHERE std::uint32_t collective_word(const Pattern& pattern, std::uint64_t index) {
  const CollectiveSide& side = pattern.side;
  const std::uint64_t share = index / side.share_words;
  const std::uint64_t within = index % side.share_words;
  const std::uint64_t call = share / side.members;
  const std::uint64_t peer = share % side.members;
  // Of a buffer that holds only this member's shares: where they lie among those of all members.
  const std::uint64_t among_all = (share * side.members + side.member) * side.share_words + within;
  switch (side.kind) {
    case CollectiveKind::Broadcast:
      return scramble(pattern.key, index) ^ (side.output || side.member == 0 ? 0U : ~0U);
    case CollectiveKind::AllGather:
      if (!side.output && !side.in_place) return scramble(pattern.key, among_all);
      return scramble(pattern.key, index) ^ (side.output || peer == side.member ? 0U : ~0U);
    case CollectiveKind::AllToAll: {
      const std::uint64_t pair =
          side.output ? peer * side.members + side.member : std::uint64_t{side.member} * side.members + peer;
      return scramble(pattern.key, (call * side.members * side.members + pair) * side.share_words + within);
    }
    default:
      break;
  }
  const bool scatters = side.kind == CollectiveKind::ReduceScatter;
  const std::uint64_t place = scatters && side.output && !side.in_place ? among_all : index;
  const bool summed = side.output && (!scatters || !side.in_place || peer == side.member);
  const std::int32_t total = members_total(pattern, summed ? side.members : side.member + 1, place);
  return scaled(pattern.key, place, total - members_total(pattern, summed ? 0 : side.member, place));
}

template <PatternKind Kind>
XFERBENCH_ANYWHERE std::uint32_t plain_word(const Pattern& pattern, std::uint64_t index) {
  if constexpr (Kind == PatternKind::Random) {
    return scramble(pattern.key, index);
  } else if constexpr (Kind == PatternKind::Ramp) {
    return ramp_word(static_cast<std::uint32_t>(pattern.key), index);
  } else if constexpr (Kind == PatternKind::Guard) {
    return scramble(pattern.key, index) | 0x01010101U;
  } else if constexpr (Kind == PatternKind::Collective) {
    return collective_word(pattern, index);
  } else if constexpr (Kind == PatternKind::Scattered) {
    // The flip is undone in the gaps, so that poison leaves them as they should be.
    return lies_in_gap(pattern, index) ? plain_word<PatternKind::Guard>(pattern, index) ^ pattern.flip
                                       : scramble(pattern.key, source_index(pattern, index));
  } else if constexpr (Kind == PatternKind::Sum) {
    return scaled(pattern.key, index, running_total(pattern.key, pattern.term, index));
  } else if constexpr (Kind == PatternKind::Addend) {
    const std::int32_t before = running_total(pattern.key, pattern.term - 1, index) * (pattern.term != 0);
    return scaled(pattern.key, index, running_total(pattern.key, pattern.term, index) - before);
  } else {
    std::uint32_t sum = 0;
    for (int i = 0; i < pattern.terms; ++i) {
      const std::uint32_t word =
          Kind == PatternKind::Cycle
              ? pattern.cycle[index < pattern.cycle_words ? index : index % pattern.cycle_words]
              : compressible_word(pattern, pattern.term + i, index);
      sum = i == 0 ? word : as_bits(as_float(sum) + as_float(word));
    }
    return sum;
  }
}

// The word at an index. The kind is a template argument so that a loop chooses it once, outside.
template <PatternKind Kind>
XFERBENCH_ANYWHERE std::uint32_t pattern_word(const Pattern& pattern, std::uint64_t index) {
  return plain_word<Kind>(pattern, index) ^ pattern.flip;
}

// Calls `body.template operator()<Kind>()` for the given kind.
template <class Body>
inline __attribute__((always_inline)) auto with_pattern_kind(PatternKind kind, const Body& body) {
  switch (kind) {
    case PatternKind::Ramp:
      return body.template operator()<PatternKind::Ramp>();
    case PatternKind::Addend:
      return body.template operator()<PatternKind::Addend>();
    case PatternKind::Sum:
      return body.template operator()<PatternKind::Sum>();
    case PatternKind::Cycle:
      return body.template operator()<PatternKind::Cycle>();
    case PatternKind::Compressible:
      return body.template operator()<PatternKind::Compressible>();
    case PatternKind::Guard:
      return body.template operator()<PatternKind::Guard>();
    case PatternKind::Collective:
      return body.template operator()<PatternKind::Collective>();
    case PatternKind::Scattered:
      return body.template operator()<PatternKind::Scattered>();
    case PatternKind::Random:
      break;
  }
  return body.template operator()<PatternKind::Random>();
}

// Poison differs from the pattern in every bit of every word, except in the gaps between pieces.
inline Pattern poison_for(Pattern pattern) {
  pattern.flip = ~pattern.flip;
  return pattern;
}

// What a word adds to a read's checksum. The 1 makes an unread zero count as missing.
XFERBENCH_ANYWHERE std::uint64_t checksum_term(std::uint32_t word) { return std::uint64_t{word} + 1; }

}  // namespace xferbench

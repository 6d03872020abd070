#pragma once

#include <cstdint>

#include "model/pattern.hpp"
#include "model/probe.hpp"

// The one definition of what the probes' buffers hold, for the host and for GPUs.

namespace xferbench {

// Atomic adds. Element i has the start and the addend of slot i % kAtomicSlots. No lost or repeated
// add can cancel out: integer addends are odd, and float addends positive and never rounded.

inline constexpr std::uint32_t kAtomicSlots = 256;
inline constexpr std::uint32_t kLargestFloatStart = 16;  // in addends

XFERBENCH_ANYWHERE std::uint32_t element_bytes(AtomicType type) { return type == AtomicType::Int64 ? 8 : 4; }

// The most adds into one element, over all executors, before a float total would be rounded.
XFERBENCH_ANYWHERE std::uint64_t most_exact_adds(AtomicType type) {
  const int bits = type == AtomicType::Bf16   ? 8
                   : type == AtomicType::Fp16 ? 11
                   : type == AtomicType::Fp32 ? 24
                                              : 32;
  return (std::uint64_t{1} << bits) - kLargestFloatStart;
}

// Conversions to and from a 16-bit float, for positive normal numbers that it holds exactly.
XFERBENCH_ANYWHERE std::uint32_t narrowed(AtomicType type, float value) {
  return (type == AtomicType::Bf16 ? as_bits(value) >> 16 : (as_bits(value) - (112U << 23)) >> 13) & 0xFFFFU;
}

XFERBENCH_ANYWHERE float widened(AtomicType type, std::uint32_t half) {
  return as_float(type == AtomicType::Bf16 ? half << 16 : (half << 13) + (112U << 23));
}

// The bits of `multiples` addends, on top of the slot's start if `from_start`.
XFERBENCH_ANYWHERE std::uint64_t atomic_value(AtomicType type, std::uint64_t key, std::uint32_t slot,
                                              bool from_start, std::uint64_t multiples) {
  const std::uint32_t low = scramble(key, 2 * slot);
  const std::uint32_t high = scramble(key, 2 * slot + 1);
  if (type == AtomicType::Int32 || type == AtomicType::Int64) {
    const std::uint64_t start = from_start ? std::uint64_t{low} << 32 | high : 0;
    const std::uint64_t value = start + multiples * (std::uint64_t{high} << 32 | low | 1);
    return type == AtomicType::Int64 ? value : value & 0xFFFFFFFFU;
  }
  float values[2] = {};
  for (int i = 0; i < 2; ++i) {
    const std::uint32_t choice = i == 0 ? low : high;
    const std::uint64_t start = from_start ? 1 + choice % kLargestFloatStart : 0;
    values[i] = static_cast<float>(start + multiples) * as_float((123U + (choice >> 29)) << 23);  // 1/16 to 8
  }
  if (type == AtomicType::Fp32) return as_bits(values[0]);
  return narrowed(type, values[0]) | narrowed(type, values[1]) << 16;
}

XFERBENCH_ANYWHERE std::uint64_t atomic_addend(AtomicType type, std::uint64_t key, std::uint32_t slot) {
  return atomic_value(type, key, slot, false, 1);
}

XFERBENCH_ANYWHERE std::uint64_t atomic_total(AtomicType type, std::uint64_t key, std::uint32_t slot,
                                              std::uint64_t adds) {
  return atomic_value(type, key, slot, true, adds);
}

// The sum of two elements, for hardware that adds this float type only by compare-and-swap.
XFERBENCH_ANYWHERE std::uint32_t float_element_sum(AtomicType type, std::uint32_t a, std::uint32_t b) {
  if (type == AtomicType::Fp32) return as_bits(as_float(a) + as_float(b));
  return narrowed(type, widened(type, a & 0xFFFFU) + widened(type, b & 0xFFFFU)) |
         narrowed(type, widened(type, a >> 16) + widened(type, b >> 16)) << 16;
}

// The pointer chase. The first word of each line holds the word index of the next line. A GPU would spend
// 8 ns on bounding and scaling an index, so for kernels the line also holds the next one's address.

inline constexpr std::uint32_t kChaseLineBytes = 128;  // a GPU's line, and the pair that a CPU fetches
inline constexpr std::uint64_t kMostChaseBytes = std::uint64_t{4} << 32;

// The word of a line that holds that address, and that it points to. It is 8-byte aligned at any BYTE_OFFSET.
XFERBENCH_ANYWHERE std::uint32_t chase_address_word(const std::uint32_t* words) {
  return reinterpret_cast<std::uintptr_t>(words) % 8 == 0 ? 2 : 1;
}

// One cycle through all lines, in an order that no prefetcher guesses. Any step's place is computed
// directly, so the end of a chase is known without reading the buffer.
struct ChaseCycle {
  std::uint32_t lines = 1;
  std::uint64_t key = 0;

  [[nodiscard]] XFERBENCH_ANYWHERE std::uint32_t word_at(std::uint64_t step) const {
    const std::uint32_t line = shuffled(static_cast<std::uint32_t>(step % lines), lines, key);
    return line * (kChaseLineBytes / 4);
  }
};

// What a chase reports. The sum shows a wrong link even where the chase ends in the right place.
struct ChaseTrail {
  std::uint64_t loads = 0;
  std::uint64_t sum = 0;  // of the links loaded
  std::uint32_t word = 0;

  bool operator==(const ChaseTrail&) const = default;
};

}  // namespace xferbench

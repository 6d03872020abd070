#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "model/probe_patterns.hpp"

// The probes' loops for a CPU.

namespace xferbench {

using AtomicAddends = std::array<std::uint64_t, kAtomicSlots>;

// One atomic add into each element of `words`, which begin at slot 0.
void add_atomically(AtomicType type, const AtomicAddends& addends, std::span<std::uint32_t> words);

// Writes the links of the cycle's steps from `first` up to `end`.
void write_links(const ChaseCycle& cycle, std::uint64_t first, std::uint64_t end,
                 std::span<std::uint32_t> words);

// Goes on from the trail's word, and stops early at a link that leads out of the buffer.
void follow_links(std::span<const std::uint32_t> words, std::uint64_t loads, ChaseTrail& trail);

// What a chase of `loads` links from step `first` must report.
ChaseTrail expected_trail(const ChaseCycle& cycle, std::uint64_t first, std::uint64_t loads);

}  // namespace xferbench

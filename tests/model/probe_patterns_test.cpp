#include <gtest/gtest.h>

#include <set>
#include <vector>

#include "model/probe_host.hpp"

namespace xferbench {
namespace {

TEST(ProbePatterns, SixteenBitFloatsHaveTheirStandardBits) {
  EXPECT_EQ(narrowed(AtomicType::Fp16, 1.0F), 0x3C00);
  EXPECT_EQ(narrowed(AtomicType::Fp16, 2047.0F), 0x67FF);
  EXPECT_EQ(narrowed(AtomicType::Bf16, 255.0F), 0x437F);
  EXPECT_EQ(widened(AtomicType::Fp16, 0x2C00), 0.0625F);
  EXPECT_EQ(widened(AtomicType::Bf16, 0x3F80), 1.0F);
}

TEST(ProbePatterns, EveryAddChangesAHalfFloatExactlyUpToTheLimit) {
  for (const AtomicType type : {AtomicType::Fp16, AtomicType::Bf16}) {
    for (std::uint32_t slot = 0; slot < 64; ++slot) {
      const auto addend = static_cast<std::uint32_t>(atomic_addend(type, 7, slot));
      auto total = static_cast<std::uint32_t>(atomic_total(type, 7, slot, 0));
      for (std::uint64_t adds = 1; adds <= most_exact_adds(type); ++adds) {
        const std::uint32_t next = float_element_sum(type, total, addend);
        ASSERT_EQ(next, atomic_total(type, 7, slot, adds));
        ASSERT_EQ(widened(type, next >> 16) - widened(type, total >> 16), widened(type, addend >> 16));
        total = next;
      }
    }
  }
}

TEST(ProbePatterns, AChaseMeetsEveryLineOnceAndInNoRegularOrder) {
  for (const std::uint32_t lines : {1U, 2U, 3U, 128U, 1000U}) {
    const ChaseCycle cycle{lines, 0x1234'5678'9ABC'DEF0};
    std::vector<std::uint32_t> words(lines * kChaseLineBytes / 4, ~0U);
    write_links(cycle, 0, cycle.lines / 3, words);
    write_links(cycle, cycle.lines / 3, cycle.lines, words);
    std::set<std::uint32_t> met;
    std::set<std::uint32_t> strides;
    ChaseTrail trail{.word = cycle.word_at(0)};
    for (std::uint32_t step = 0; step < lines; ++step) {
      const std::uint32_t before = trail.word;
      follow_links(words, 1, trail);
      met.insert(trail.word);
      strides.insert(trail.word - before);
    }
    EXPECT_EQ(met.size(), lines);
    EXPECT_GE(strides.size(), lines / 2);
    EXPECT_EQ(trail, expected_trail(cycle, 0, lines));
  }
}

TEST(ProbePatterns, AChaseStopsAtALinkOutOfItsBuffer) {
  const std::vector<std::uint32_t> words = {1, 2, 99};
  ChaseTrail trail;
  follow_links(words, 10, trail);
  EXPECT_EQ(trail, (ChaseTrail{3, 102, 99}));
}

}  // namespace
}  // namespace xferbench

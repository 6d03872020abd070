#include "model/collective.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <vector>

#include "model/pattern_host.hpp"

namespace xferbench {
namespace {

std::uint32_t member_word(CollectiveSide side, std::uint64_t index) {
  return word_at({.kind = PatternKind::Collective, .key = 0x1234'5678'9ABC'DEF0, .side = side}, index);
}

TEST(Collective, RoundsSizesAndCountsBusBytesAsNcclTestsDoes) {
  const std::vector<Executor> three(3);
  EXPECT_EQ(collective_of(CollectiveKind::AllReduce, three, 1002).bytes, 1000);
  const CollectiveSizes gather = sizes_of(collective_of(CollectiveKind::AllGather, three, 1000));
  EXPECT_EQ(std::vector({gather.share, gather.input, gather.output}),
            std::vector<std::uint64_t>({320, 320, 960}));
  EXPECT_EQ(collective_of(CollectiveKind::AllToAll, three, 47).bytes, 0);
  EXPECT_DOUBLE_EQ(bus_factor(CollectiveKind::AllReduce, 8), 1.75);
  EXPECT_DOUBLE_EQ(bus_factor(CollectiveKind::ReduceScatter, 8), 0.875);
  EXPECT_DOUBLE_EQ(bus_factor(CollectiveKind::Broadcast, 8), 1);
}

// Sorted by value, the addends of one sign come first, which gives the largest partial sums of any order.
TEST(Collective, SumsAreExactInTheWorstOrder) {
  for (const std::uint32_t members : {2U, 3U, 8U, 1000U, 32768U}) {
    for (std::uint64_t index = 0; index < 20; ++index) {
      std::vector<float> addends;
      addends.reserve(members);
      for (std::uint32_t member = 0; member < members; ++member)
        addends.push_back(as_float(member_word({.member = member, .members = members}, index)));
      std::ranges::sort(addends);
      float sum = 0;
      for (const float addend : addends) sum += addend;
      EXPECT_TRUE(std::isnormal(sum));
      ASSERT_EQ(as_bits(sum), member_word({.output = true, .members = members}, index)) << members;
    }
  }
}

TEST(Collective, EveryShareOfAnAllToAllDiffersAndReachesItsPeer) {
  constexpr std::uint32_t kMembers = 3;
  constexpr std::uint64_t kShare = 5;
  std::set<std::uint32_t> seen;
  for (std::uint32_t from = 0; from < kMembers; ++from) {
    for (std::uint64_t index = 0; index < 2 * kShare * kMembers; ++index) {
      const auto to = static_cast<std::uint32_t>(index / kShare % kMembers);
      const std::uint32_t sent =
          member_word({CollectiveKind::AllToAll, false, false, from, kMembers, kShare}, index);
      EXPECT_EQ(sent, member_word({CollectiveKind::AllToAll, true, false, to, kMembers, kShare},
                                  index - to * kShare + from * kShare));
      EXPECT_TRUE(seen.insert(sent).second);
    }
  }
}

}  // namespace
}  // namespace xferbench

#include "language/syntax.hpp"

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/units.hpp"

namespace xferbench {
namespace {

std::vector<EntrySyntax> parse_line(std::string_view line) {
  std::vector<EntrySyntax> entries;
  const size_t count = for_each_entry(line, [&](const EntrySyntax& entry) { entries.push_back(entry); });
  EXPECT_EQ(count, entries.size());
  return entries;
}

std::vector<NumberRange> ranges_in(const NumberSet& set) {
  return {set.ranges().begin(), set.ranges().end()};
}

struct BadLine {
  std::string line;  // a '|' marks the place of the error
  std::string cause;
};

void expect_line_errors(const std::vector<BadLine>& cases) {
  for (BadLine bad : cases) {
    const size_t place = bad.line.find('|');
    bad.line.erase(place, 1);
    try {
      parse_line(bad.line);
      ADD_FAILURE() << "accepted: " << bad.line;
    } catch (const LineError& error) {
      EXPECT_EQ(error.offset(), place) << bad.line << ": " << error.what();
      EXPECT_THAT(error.what(), testing::HasSubstr(bad.cause)) << bad.line;
    }
  }
}

TEST(Syntax, AnExecutorHasSixFields) {
  const ExecutorSyntax executor = parse_line("1 4 G0 r[1,3]n2[a..c].*b G1").at(0).route.executor;
  EXPECT_EQ(executor.kind, ExecutorKind::NearestNic);
  EXPECT_EQ(ranges_in(*executor.rank), (std::vector<NumberRange>{{1, 1}, {3, 3}}));
  EXPECT_EQ(ranges_in(*executor.index), (std::vector<NumberRange>{{2, 2}}));
  EXPECT_EQ(ranges_in(*executor.slot), (std::vector<NumberRange>{{0, 2}}));
  EXPECT_TRUE(executor.sub_index->is_wildcard());
  EXPECT_EQ(ranges_in(*executor.sub_slot), (std::vector<NumberRange>{{1, 1}}));
}

TEST(Syntax, ListsAreSortedAndMergedButRangesStayRanges) {
  EXPECT_EQ(ranges_in(parse_line("G[9..2147483647,2,0..3,4,2,12] G0 N").at(0).route.sources.at(0).index),
            (std::vector<NumberRange>{{0, 4}, {9, 2147483647}}));
}

TEST(Syntax, SizesTakeEveryUnit) {
  for (const std::string size : {"64M", "64mb", "64MiB", "64 MB", "64 M", "0.0625G", "67108864"}) {
    EXPECT_EQ(parse_line("-1 G0 G0 G1 4 " + size).at(0).bytes, 64 * kMiB) << size;
  }
  EXPECT_EQ(parse_line("-1 (G0 G0 G1 4 1T)").at(0).bytes, 1024 * kGiB);
}

TEST(Syntax, EntriesWithoutCountsAskForTheBest) {
  const std::vector<EntrySyntax> entries = parse_line("G0->G0->G1 (N G0 C0)+(N C0 C0) G1->D1->G0");
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[0].sub_executors, 0);
  EXPECT_EQ(entries[1].laps, 1);
  EXPECT_TRUE(entries[1].pong);
}

TEST(Syntax, AnEntryKeepsNothingOfTheOneBefore) {
  const auto entries = parse_line("-3 (G0G1 R1N0B.1B R1G1G2 4 8) (N G0 C0)+7(N C0 C0) (N G0 N 2 0)");
  ASSERT_EQ(entries.size(), 3);
  EXPECT_THAT(entries[1].route.sources, testing::IsEmpty());
  const ExecutorSyntax& executor = entries[1].route.executor;
  EXPECT_FALSE(executor.rank || executor.slot || executor.sub_index || executor.sub_slot);
  ASSERT_EQ(entries[1].route.destinations.size(), 1);
  EXPECT_FALSE(entries[1].route.destinations[0].rank);
  EXPECT_EQ(std::tuple(entries[1].sub_executors, entries[1].bytes, entries[1].laps), std::tuple(0, 0U, 7));
  EXPECT_FALSE(entries[2].pong);
  EXPECT_EQ(entries[2].laps, 1);
}

// This is what keeps a line of a million entries from taking gigabytes.
TEST(Syntax, EntriesAreHandedOnAsTheyAreRead) {
  int visits = 0;
  EXPECT_THROW(for_each_entry("(G0 G0 G1) (G1 G1 G0) (G0 X0 G1)", [&](const EntrySyntax&) { ++visits; }),
               LineError);
  EXPECT_EQ(visits, 2);
}

TEST(Syntax, AListIsBounded) {
  std::string items;
  for (int i = 0; i < 65536; ++i) items += "0,";
  expect_line_errors({{"G[" + items + "|0] G0 N", "at most 65536 items"}});
}

TEST(Syntax, CountsMustBeRight) {
  expect_line_errors({
      {"|1 4 (G0->G0->G0) (G0->G0->G0)", "the count is 1 but the line has 2"},
      {"|2 4 (G0->G0->G0) both ways", "the count is 2 but the line has 1"},
      {"-|1 (G0 G0 G1 4 1M) (G1 G1 G0 4 1M)", "has 2 entries"},
      {"|1 4", "has 0 entries"},
      {"|0 4 (G0->G0->G0)", "at least 1"},
      {"|x 4 (G0->G0->G0)", "'x' is neither a count nor a source"},
      {"|1.5 4 (G0->G0->G0)", "neither a count"},
      {"1 |-4 (G0->G0->G0)", "negative"},
      {"1 |4x (G0->G0->G0)", "whole number"},
      {"1 |4294967297 (G0->G0->G0)", "too large"},
      {"|4294967297 4 (G0->G0->G0)", "too large"},
      {"1 (|G0->G0->G0 4 1M)", "sub-executors is missing"},
  });
}

TEST(Syntax, NothingIsLeftOver) {
  expect_line_errors({
      {"1 4 (G0->G0|x->G0)", "'x' is left over"},
      {"1 4 (G0->G0|G1->G0)", "one executor"},
      {"1 4 (G0->G0|B->G0)", "only N takes slot"},
      {"1 4 (G0|,G1->G0->G0)", "run together"},
      {"1 4 (G0->G0->G0|.5)", "left over"},
      {"1 4 (N7|G0->G0->G0)", "nothing may follow N"},
      {"1 4 (G0->G0->G1 |G2) broadcast", "left over"},
      {"1 4 G0 G0 G1 |G2 broadcast", "left over"},
      {"1 4 (G0->G0->G1) |64M", "after a minus"},
      {"1 4 (G0->G0->G1) |64 MB", "after a minus"},
      {"G0->G0->G1 |4 64M", "after a minus"},
      {"-1 G0 G0 G1 4 4 |096", "holds no spaces"},
      {"-1 (N G0 G1)+(N G1 G0) |4 1M", "a ping-pong takes no"},
      {"1 4 (G0->G0->G1) (G1->G0)|", "where a destination"},
      {"(G0->G0->G1) (G1->G0) b|oth ways", "expected a number"},
  });
}

TEST(Syntax, FieldsAreChecked) {
  expect_line_errors({
      {"1 4 (G|4294967296->G0->G0)", "too large"},
      {"1 4 (G[0..|2147483648]->G0->G0)", "too large"},
      {"1 4 (|X0->G0->G0)", "memory letter"},
      {"1 4 (G0->|H0->G0)", "executor letter"},
      {"1 4 (|A0->G0->G0)", "G F U M (GPU), S (storage) or N (none)"},
      {"1 4 (G0->|S0->G0)", "I or N (NIC), F (storage)"},
      {"1 4 (G|->G0->G0)", "expected a number"},
      {"1 4 (G[|2..1]->G0->G0)", "must end above"},
      {"1 4 (G0->N0[|1]->G0)", "expected a slot"},
      {"1 4 (G0G0G0G0G0G0G0G0|G0->G0->G0)", "at most 8 sources"},
      {"-1 (G0 G0 G0 4 |abc)", "not a size"},
      {"-1 (G0 G0 G0 4 |6)", "multiple of 4"},
      {"-1 (G0 G0 G0 4 |-4)", "negative"},
      {"-1 G0 G0 G0 4 |64 megabytes", "not a size"},
      {"-1 (G0 G0 G0 4)|", "where the size"},
      {"1 1 (N G0 G1)+|0(N G1 G0)", "at least 1 lap"},
      {"1 1 (N G0 G1)+|2147483648(N G1 G0)", "too large"},
      {"1 1 (N G0 G1)+5|", "where a source"},
  });
}

TEST(Prose, TitlesAreComments) {
  for (const char* line : {"",
                           " \t",
                           "# 1 4 (G0->G0->G1)",
                           "Bandwidth tests for node 7",
                           "8 GPU tests",
                           "1. Local copies",
                           "2026-12-31",
                           "12:30 run",
                           "Copy G0 to G1",
                           "G0 to G1",
                           "H100",
                           "A100 H100 H200 results",
                           "Host -> GPU -> host",
                           "GPU0->GPU1 bandwidth",
                           "Tests of G0, G1, G2",
                           "PCIe x4 x8 x16",
                           "-----",
                           "--- 8 GPUs ---",
                           "=====",
                           "N tests follow",
                           "\u5e26\u5bbd G0",
                           "count, source, executor, destination"}) {
    EXPECT_THAT(parse_line(line), testing::IsEmpty()) << line;
  }
}

TEST(Prose, RemarksAfterTheLastEntryAreComments) {
  for (const char* entry : {"1 4 (G0->G0->G1)", "-1 (G0->G0->G1 4 1M)", "(G0->G0->G1)"}) {
    for (const char* remark :
         {" local copy", "# G1->G1->G0", " (the slow link)", " G0 to G1", " - 4 CUs only", " H100 baseline",
          " copy GPU0 -> GPU1", " // as before", ".", ";"}) {
      EXPECT_EQ(parse_line(std::string(entry) + remark).size(), 1) << entry << remark;
    }
  }
  EXPECT_EQ(parse_line("1 4 G0 G0 G1 local copy").size(), 1);
}

TEST(Prose, AMistypedTransferIsNeverDropped) {
  for (const char* line : {"l 4 (G0->G0->G1)",
                           "one 4 G0 G0 G1",
                           "Test: 1 4 (G0->G0->G1)",
                           "// 1 4 (G0->G0->G1)",
                           "\"1 4 G0 G0 G1\"",
                           "\u201c1 4 G0 G0 G1\u201d",
                           "1,4,G0,G0,G1",
                           "1, 4, G0, G0, G1",
                           "G0->G1",
                           "G0->G1 copy",
                           "G0 G1",
                           "G0",
                           "GO->GO->GO",
                           "G0 X0 G1 copy",
                           "GPU0->GPU0->GPU1",
                           "1 4 GPU0 GPU0 GPU1",
                           "G0=>G0=>G1",
                           "G0<-G0<-G1",
                           "G0/G0/G1",
                           "G0\u21feG0\u21feG1",
                           "x 4 (G0->G0)",
                           "1 4 (G0->G0->G1) and (G1->G1->G0)",
                           "G0->G0->G1 then G1 G1 G0",
                           "1 4 (G0->G0->G1) 1 4 (G1->G1->G0)"}) {
    EXPECT_THROW(parse_line(line), LineError) << line;
  }
}

}  // namespace
}  // namespace xferbench

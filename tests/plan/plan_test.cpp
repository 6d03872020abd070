#include "plan/plan.hpp"

#include <fmt/format.h>

#include <random>

#include "base/units.hpp"
#include "language/syntax.hpp"
#include "plan/check.hpp"
#include "tests/plan/planning.hpp"
#include "topology/nic_route.hpp"

namespace xferbench {
namespace {

class RandomTests {
 public:
  TestSpec next() {
    TestSpec test;
    for (int entries = 1 + below(5); entries > 0; --entries) {
      if (below(4) == 0) {
        test.entries.emplace_back(PingPong{route(), route(), 1 + below(1 << 30)});
      } else {
        test.entries.emplace_back(Transfer{route(), random_() / 4 * 4 >> 2 * below(20) << 2, below(300)});
      }
    }
    return test;
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }

  std::vector<Memory> memories() {
    std::vector<Memory> list(below(kMaxOperands + 1));
    for (Memory& memory : list)
      memory = {static_cast<MemoryKind>("CPBDKHGFUM"[below(10)]), below(2), below(2)};
    return list;
  }

  Route route() {
    Executor executor = executor_of(static_cast<ExecutorKind>(below(7)), below(2), below(2));
    if (runs_on_nic(executor.kind) || below(2) == 0) executor.sub_index = below(20);
    if (executor.kind != ExecutorKind::NearestNic) return {memories(), executor, memories()};
    executor.slot = below(26);
    executor.sub_slot = below(26);
    return {{{MemoryKind::Gpu, below(2), below(2)}}, executor, {{MemoryKind::Pinned, below(2), below(2)}}};
  }

  std::mt19937_64 random_{20};
};

TEST_F(Planning, PrintingAndParsingGivesTheSameTest) {
  cluster = make_cluster(example_machine(), 2);
  RandomTests tests;
  for (int round = 0; round < 300; ++round) {
    const TestSpec test = tests.next();
    const TestSpec parsed = expand(to_line(test, true), cluster);
    ASSERT_TRUE(parsed == test) << to_line(test, true) << "\n" << to_line(parsed, true);
  }
}

TEST_F(Planning, EntriesKeepTheOrderWritten) {
  EXPECT_EQ(routes("(N G0 C0)+2(N G1 C0) (G[0,1] G0 N) (N G1 C0)+(N G2 C0) (N C0 C0)"),
            "N->G0->C0 +2 N->G1->C0; G0->G0->N; G1->G0->N; N->G1->C0 +1 N->G2->C0; N->C0->C0");
}

TEST_F(Planning, AFaultTargetIsAnEntrysNumber) {
  const auto target = [&](Fault fault, const TestSpec& test) {
    settings.run.inject = fault;
    const FaultTarget found = fault_target(test, settings, cluster);
    return std::pair(found.entry, found.partner);
  };
  const TestSpec pingpong_first = spec("(N G0 C0)+(N G1 C0) (G0 G0 G1) (N G0 C0)+(N G1 C0) (G1 G1 G0)");
  const TestSpec transfer_first = spec("(G0 G0 G1) (N G0 C0)+(N G1 C0)");
  EXPECT_EQ(target(Fault::Skip, pingpong_first).first, 1);
  EXPECT_THAT(target(Fault::Swap, pingpong_first), testing::Pair(1, 3));
  EXPECT_EQ(target(Fault::DropPong, transfer_first).first, 1);
}

TEST_F(Planning, EveryKindsLetterParsesBackToIt) {
  machine().drives.resize(2);
  for (const MemoryTraits& memory : all_memory_traits()) {
    if (!memory.in_language) continue;
    for (const ExecutorTraits& executor : all_executor_traits()) {
      const Route route = {{{memory.kind, 1}}, {.kind = executor.kind, .sub_index = 1}, {{memory.kind, 0}}};
      EXPECT_EQ(entry_at<Transfer>(expand(to_text(route, false), cluster), 0).route, route);
    }
  }
}

TEST_F(Planning, TextAsPeopleSaveItGivesTheSamePlan) {
  const std::string clean = to_line(spec("-2 (G0->G0->G1 4 1M) (C0->D1->G1 1 8K)"), false);
  for (const char* text : {
           "\uFEFF-2 (G0->G0->G1 4 1M) (C0->D1->G1 1 8K)\r\n",
           "Two copies\r\r  \t-2\t(g0->g0->g1\t4\t1m)(c0->d1->g1 1 8kb) at once\r",
           "\u22122 (G0 \u2192 G0 \u2192 G1 4 1MiB) (C0\u2013>D1\u2014>G1 1 8 KB)",
           "\u00A0\u20132\u00A0(G0->G0->G1\u202F4\u00A01M),\u200B(C0->D1->G1 1 8K)# note",
       }) {
    EXPECT_EQ(to_line(spec(text), false), clean) << text;
  }
}

TEST_F(Planning, TheWholeFileIsCheckedFirstAndTheEntryIsShown) {
  expect_refused("1 4 G0 G0 G1\n\n3 4 (G* G0 G1) (N G0 C0)+(N G1 C0) (G0G1 D0 G1)",
                 "test:3:37: G0G1->D0->G1: ");
  expect_refused("2 4 (G* G0 G1) (N D0 C0)+(N G1 C0)", "test:1:17: ");
  expect_refused("1 4 G0 G0 C0G3", "test:1:13: there is no GPU 3: this machine has GPUs 0 to 2");
  expect_refused("1 4 R1G0 G0 G0", "there is no rank 1");
}

TEST_F(Planning, NothingToRunIsAnError) {
  expect_refused("## only\nwords", "nothing to run");
  cluster = {cpu_only_machine()};
  expect_refused("2 1 (C0 C0 C0) (G* G* G*)", "matches no device");
}

TEST_F(Planning, TheRunSizeIsWholeWords) {
  size = 6;
  expect_refused("1 1 C0 C0 C0", "multiple of 4");
}

TEST_F(Planning, WildcardsCoverWhatTheirLetterIndexes) {
  EXPECT_EQ(routes("P* G0 N"), "P0->G0->N; P1->G0->N; P2->G0->N");
  EXPECT_EQ(routes("G0 N*.1 G1"), "G0->N0.1->G1; G0->N1.1->G1; G0->N2.1->G1");
  EXPECT_EQ(routes("G1 N1.0* G0"), "G1->N1.0->G0; G1->N1.0B->G0");
  EXPECT_EQ(routes("G0 N0*.2 G2"), "G0->N0.2->G2; G0->N0B.2->G2");
  EXPECT_EQ(routes("C0 C0.* C0"), "C0->C0->C0");
  EXPECT_EQ(spec("G0 I0.* G1").entries.size(), 4);
  EXPECT_EQ(spec("G0 D0.* C0").entries.size(), machine().gpus[0].dma_engines);
}

TEST_F(Planning, NearestNicsOfHostMemoryAreSpelledOut) {
  for (Nic& nic : machine().nics) nic.place.node = 0;
  machine().nics[3].place.node = 1;
  EXPECT_EQ(routes("C0 N C1"), "C0->I0.3->C1");
  EXPECT_EQ(routes("G0 N0B C1"), "G0->I1.3->C1");
  EXPECT_EQ(routes("C0 N1 G2"), "C0->N1.2->G2");
  machine().nics[0].rate_gbps /= 8;
  EXPECT_EQ(routes("C0 N C1"), "C0->I1.3->C1");
}

TEST_F(Planning, AFarNicThatIsNotNamedIsOnTheSameRail) {
  cluster = make_cluster(make_machine({.gpus = 1, .nics = 3}), 2);
  cluster[1].nics.erase(cluster[1].nics.begin());
  cluster[1].gpus[0].nearest_nics = {0, 1};
  EXPECT_EQ(routes("R0C0 N R1C0"), "R0C0->R0I1.0->R1C0");
  EXPECT_EQ(routes("R1C0 N R0C0"), "R1C0->R1I0.1->R0C0");
  EXPECT_EQ(routes("R0G0 N R1G0"), "R0G0->R0N0B.0->R1G0");
  EXPECT_EQ(routes("R0G0 R0N0C R1C0"), "R0G0->R0I2.1->R1C0");
  EXPECT_EQ(routes("R0G0 R0N0C.0 R1G0"), "R0G0->R0N0C.0B->R1G0");
  // What was typed keeps its meaning.
  EXPECT_EQ(routes("R0G0 R0I1.1 R1G0"), "R0G0->R0I1.1->R1G0");
  EXPECT_EQ(nic_route(transfer_in("1 1 R0G0 R0N0C.0A R1G0").route, cluster).far, (NicEnd{1, 0}));
}

TEST_F(Planning, HugeExpansionsAreRefusedUnbuilt) {
  cluster = make_cluster(make_machine({.gpus = 8, .nics = 8}), 16);
  expect_refused("1 1 R*G*R*G*R*G*R*G* R*G* R*G*R*G*R*G*R*G*", "more than 1048576 transfers");
  expect_refused("1 1 (N R*G* R*G*)+(N R*G* R*G*)", "more than 1048576 transfers");
  expect_refused("1 1 G0 G0.[0..2147483647] G0", "more than 1048576 transfers");
  expect_refused("1 1 G[0..2147483647] G0 G0", "there is no GPU 2147483647");
  expect_refused("1 1 R[0..2147483647]G0 G0 G0", "there is no rank 2147483647");
}

TEST_F(Planning, EntriesShareTheLimit) {
  const std::string all_but_four = "(N G0.[1..1048572] G0) ";
  for (const char* rest : {"(G* G0 N) (C0 C0 N) (C0 C0 N)", "(N G[0,1].* C0) (N C0 C0)",
                           "(N G[0,1] C0)+(N G* C0)", "(N G[0,1] C0)+(N G0.* C0) (N C0 C0)"}) {
    expect_refused(all_but_four + rest, "more than 1048576 transfers");
  }
  // Exactly the limit passes the count, and fails on the first route that is built.
  expect_refused("(N N G0) " + all_but_four + "(G* G0 N)", "a bare N needs");
}

TEST_F(Planning, CountingAgreesWithExpanding) {
  cluster = make_cluster(example_machine(), 2);
  for (const char* line : {"G*C* G[0,2] R*G[1..2]", "R0G0 R0G*.* N", "G0 N*[A,B].[0..2]* R1G*", "G* N C*",
                           "C0 I*.* R*C0", "C0 C*.* N", "R1G0 R1N0*.1[A..C] R0G0"}) {
    for_each_entry(line, [&](const EntrySyntax& entry) {
      EXPECT_EQ(count_routes(entry.route, cluster, kMaxTransfersPerTest),
                expand(line, cluster).entries.size())
          << line;
    });
  }
}

TEST_F(Planning, ARingOf128RanksIsPlanned) {
  constexpr int kRanks = 128;
  cluster = make_cluster(make_machine({.nodes = 2, .gpus = 8, .nics = 8}), kRanks);
  std::string line;
  for (int i = 0; i < kRanks * 8; ++i)
    line += fmt::format("(R{0}G{1} N R{2}G{1})", i / 8, i % 8, (i / 8 + 1) % kRanks);
  const TestSpec test = spec(line);
  ASSERT_EQ(test.entries.size(), kRanks * 8);
  EXPECT_EQ(to_text(std::get<Transfer>(test.entries.back()).route, true), "R127G7->R127N7.7->R0G7");
}

TEST_F(Planning, SizeZeroSweepsEachLineInTurn) {
  size = 0;
  settings.run.sweep_min_pow2 = 11;
  settings.run.sweep_max_pow2 = 10;
  std::vector<std::string> lines;
  for (const PlannedTest& planned :
       plan_all("-2 (N G0 G0 1 0) (N G1 G1 1 8)\n-1 (N G0 G0 1 4)\nN G0 C0 + N G1 C0")) {
    lines.push_back(to_line(planned.test, false));
  }
  EXPECT_THAT(lines, testing::ElementsAre("-2 (N->G0->G0 1 1024) (N->G1->G1 1 8)",
                                          "-2 (N->G0->G0 1 2048) (N->G1->G1 1 8)", "-1 (N->G0->G0 1 4)",
                                          "-1 (N->G0->C0 +1 N->G1->C0)"));
  settings.run.sweep_max_pow2 = 40;
  expect_refused("1 1 N G0 G0", "needs 1 TiB");
}

TEST(SweepSizes, AreAscendingMultiplesOfFour) {
  EXPECT_EQ(sweep_sizes({}).size(), 20);
  EXPECT_EQ(sweep_sizes({}).back(), 512 * kMiB);
  EXPECT_THAT(sweep_sizes({.sampling_factor = 3, .sweep_min_pow2 = 10, .sweep_max_pow2 = 11}),
              testing::ElementsAre(1024, 1364, 1704, 2048, 2728, 3412));
  EXPECT_THAT(sweep_sizes({.sampling_factor = 8, .sweep_min_pow2 = 0, .sweep_max_pow2 = 3}),
              testing::ElementsAre(4, 8, 12));
}

TEST_F(Planning, RanksOfOneHostShareItsCores) {
  cluster = make_cluster(example_machine(), 2);
  EXPECT_EQ(transfer_in("C0 C0 C0", 1).sub_executors, 2);
  EXPECT_THAT(warnings("1 2 C0 C0 C0"), testing::IsEmpty());
  cluster[1].host_id = cluster[0].host_id;
  EXPECT_EQ(transfer_in("C0 C0 C0", 1).sub_executors, 1);
  EXPECT_THAT(warnings("1 2 C0 C0 C0"), testing::ElementsAre(testing::HasSubstr("4 threads on 2 CPUs")));
  cluster[1].nodes[0].cpus = {8, 9};  // a cpuset of its own
  EXPECT_EQ(transfer_in("C0 C0 C0", 1).sub_executors, 2);
}

TEST_F(Planning, EachLineKeepsItsOwnWarningsAtEverySize) {
  size = 0;
  const std::vector<PlannedTest> tests = plan_all("1 1 C0 C0 C0\n\n1 64 C0 C0 C0\n1 1 C0 C0 C0");
  ASSERT_GT(tests.size(), 3);
  for (const PlannedTest& planned : tests) EXPECT_EQ(planned.warnings.empty(), planned.line_number != 3);
}

TEST_F(Planning, ALongLineHasEachEntryOnce) {
  for (const int entries : {256, 257, 300}) {
    std::string line = std::to_string(-entries);
    for (int i = 1; i <= entries; ++i) line += fmt::format(" (G0 G0 G0 1 {})", 4 * i);
    const TestSpec test = expand(line, cluster);
    ASSERT_EQ(test.entries.size(), entries);
    for (const auto& [number, transfer] : entries_of<Transfer>(test))
      ASSERT_EQ(transfer.bytes, 4 * (number + 1));
  }
}

TEST_F(Planning, CountZeroIsCompletedExceptForKernels) {
  machine().nodes[0].cores = 16;
  const TestSpec test = spec(
      "-7 (C0 C0 C0 0 0) (C0 C0 N 0 0) (N C0 C0 4 0) (G0 D0 G1 0 0) (G0 I0.2 G1 0 0) (N G0 G0 0 0) (N G0 G0 "
      "3 0)");
  std::vector<int> counts;
  counts.reserve(test.entries.size());
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) counts.push_back(transfer.sub_executors);
  EXPECT_THAT(counts, testing::ElementsAre(6, 6, 4, 1, 4, 0, 3));
  EXPECT_EQ(transfer_in("-1 C0 C0 C0 0 4K").sub_executors, 1);
}

}  // namespace
}  // namespace xferbench

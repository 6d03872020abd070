#include <atomic>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "base/units.hpp"
#include "run/layout.hpp"
#include "tests/run/running.hpp"
#include "tests/run/tampering_runtime.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/thread_ranks.hpp"

namespace xferbench {
namespace {

using testing::HasSubstr;

// Two emulated hosts of one pod, with a GPU each.
class TwoRanks : public testing::Test {
 protected:
  std::vector<TestResult> run(const std::string& line) {
    const TestSpec test = planned_line(line, 100'012, settings, cluster);
    std::vector<TestResult> results(2);
    run_thread_ranks(2, [&](Communicator& communicator) {
      Machine real = cluster[communicator.rank()];
      if (communicator.rank() == 1 && second_gpu_is_full)
        real.gpus[0].free_bytes = real.gpus[0].total_bytes = 4096;
      const std::unique_ptr<GpuRuntime> runtime = make_emulated_runtime(real);
      TamperingRuntime watching(*runtime, [](KernelCall&) {}, watch);
      results[communicator.rank()] = Engine(cluster, communicator, &watching).run(test, settings);
    });
    return results;
  }

  Cluster cluster = make_cluster(emulated_platform(one_nvidia_gpu_machine()).cluster[0], 2, "pod");
  Settings settings = brief_settings();
  bool second_gpu_is_full = false;
  TamperingRuntime::Watch watch = [](const CopyRange*) {};
};

TEST_F(TwoRanks, CopyIntoAndReadFromEachOthersGpusAndRankZeroGetsTheFigures) {
  const std::vector<TestResult> results =
      run("4 0 (R0G0 R0G0 R1G0) (R1G0 R1D0 R0G0) (R0G0 R1G0 N) (N R1G0 R0G0)+5(N R0G0 R1G0)");
  ASSERT_EQ(failures_of(results[0]), "");
  for (size_t i = 0; i < 4; ++i) EXPECT_EQ(results[0].entries.at(i).samples_ms.size(), 3U);
  EXPECT_TRUE(results[1].passed());
  EXPECT_THAT(results[1].entries, testing::IsEmpty());
  EXPECT_EQ(results[0].test, results[1].test);
}

TEST_F(TwoRanks, ACopyWithAnotherRanksMemoryHasNoLeadIn) {
  std::atomic<int> lead_ins = 0;
  watch = [&](const CopyRange* range) { lead_ins += range != nullptr && range->bytes == 64 * kKiB ? 1 : 0; };
  for (const char* line : {"1 1 R1G0 R0D0 R0C0", "1 1 R0C0 R0D0 R1G0"})
    EXPECT_EQ(failures_of(run(line)[0]), "");
  EXPECT_EQ(lead_ins, 0);
  EXPECT_EQ(failures_of(run("1 1 R0G0 R0D0 R0C0")[0]), "");
  EXPECT_GE(lead_ins, settings.run.warmups + settings.run.iterations);
}

TEST_F(TwoRanks, TheOwnerOfADestinationFindsTheFaultAndAllReportIt) {
  settings.run.inject = Fault::BitFlip;
  for (const TestResult& result : run("1 2 R0G0 R0G0 R1G0")) {
    EXPECT_THAT(
        failures_of(result),
        HasSubstr("rank 1: Transfer 0 (R0G0->R0G0->R1G0), destination 0 (R1G0), iteration 2: flipped bits"));
  }
}

TEST_F(TwoRanks, OneRanksFailedAllocationEndsTheTestOnAll) {
  second_gpu_is_full = true;
  for (const TestResult& result : run("1 2 G0 G0 G0")) {
    ASSERT_EQ(result.failures.size(), 1U);
    EXPECT_THAT(result.failures[0].message, testing::StartsWith("rank 1: "));
  }
}

TEST_F(TwoRanks, DataOfATransferThatARankHasNoShareInIsStillNamed) {
  const TestSpec test = planned_line("2 1 (R0G0 R0G0 R0G0) (R1G0 R1G0 R1G0)", 4096, settings, cluster);
  const Layout first = lay_out(test, settings, cluster, 0);
  const std::vector<DataOrigin> origins = data_left_out(first, test, cluster);
  ASSERT_EQ(origins.size(), 1U);
  EXPECT_THAT(origins[0].name, HasSubstr("Transfer 1"));
  EXPECT_EQ(origins[0].pattern.key, lay_out(test, settings, cluster, 1).expectations.at(0).pattern.key);
}

TEST_F(TwoRanks, AShareHasTheDataOfTheWholeTestAndNamesTheRestOfIt) {
  const TestSpec whole =
      planned_line("3 1 (R0G0 R0G0 R0G0) (R1G0 R1G0 R1G0) (R0G0 R0D0 R0G0)", 4096, settings, cluster);
  const TestSpec own{{whole.entries[1]},
                     std::make_shared<TestShare>(TestShare{{1}, 3, 0, [&] { return TestSpec(whole); }})};
  const Layout expected = lay_out(whole, settings, cluster, 1);
  const Layout layout = lay_out(own, settings, cluster, 1);
  ASSERT_EQ(layout.expectations.size(), 2U);
  for (size_t buffer = 0; buffer < 2; ++buffer) {
    EXPECT_EQ(layout.expectations[buffer].transfer, 1U);
    EXPECT_EQ(layout.expectations[buffer].key, expected.expectations.at(buffer).key);
    EXPECT_EQ(layout.expectations[buffer].pattern.key, expected.expectations.at(buffer).pattern.key);
  }
  EXPECT_EQ(layout.next_key, expected.next_key);
  EXPECT_FALSE(layout.assignment.is_whole_test);
  EXPECT_THAT(data_left_out(layout, own, cluster),
              testing::ElementsAre(testing::Field(&DataOrigin::name, HasSubstr("Transfer 0")),
                                   testing::Field(&DataOrigin::name, HasSubstr("Transfer 2"))));
}

TEST_F(TwoRanks, SwappedSourcesOfAnotherRankAreFound) {
  settings.run.inject = Fault::Swap;
  EXPECT_THAT(run("2 1 (R0G0 R0G0 R0G0) (R1G0 R1G0 R1G0)")[0].failures,
              testing::AllOf(testing::SizeIs(2),
                             testing::Each(testing::Field(&Failure::kind, FailureKind::ForeignData))));
}

TEST(RankLayout, HoldsOnlyTheEntriesThatTheRankHasAShareIn) {
  for (const int ranks : {3, 300}) {
    const Cluster cluster = make_cluster(one_nvidia_gpu_machine(), ranks, "pod");
    TestSpec ring;
    for (int rank = 0; rank < ranks; ++rank) {
      ring.entries.emplace_back(Transfer{{{{MemoryKind::Gpu, 0, rank}},
                                          executor_of(ExecutorKind::Dma, 0, rank),
                                          {{MemoryKind::Gpu, 0, (rank + 1) % ranks}}},
                                         4096,
                                         1});
    }
    const Layout layout = lay_out(ring, Settings(), cluster, 1);
    EXPECT_EQ(layout.assignment.items.size(), 2U);
    EXPECT_EQ(layout.buffers.size(), 4U);
    EXPECT_THAT(layout.importers,
                testing::ElementsAre(testing::Pair(1, std::set{0}), testing::Pair(3, std::set{1})));
  }
}

}  // namespace
}  // namespace xferbench

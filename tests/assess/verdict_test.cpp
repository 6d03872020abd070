#include "assess/verdict.hpp"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "assess/best_trials.hpp"
#include "base/units.hpp"
#include "language/config.hpp"
#include "plan/plan.hpp"
#include "render/text/render_text.hpp"
#include "render/text/verdict_report.hpp"
#include "render/text/verdict_summary.hpp"
#include "tests/support/machines.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

using testing::HasSubstr;

class Peaks : public testing::Test {
 protected:
  void use(const char* shipped) { cluster = {shipped_machine(shipped)}; }

  [[nodiscard]] TestSpec planned(const std::string& line, std::uint64_t bytes = kGiB) const {
    const Config config("test", line);
    const Settings settings;
    TestSpec test;
    Plan(config, bytes, settings, cluster)
        .for_each([](const std::string&) {}, [&](const PlannedTest& one) { test = one.test; });
    return test;
  }

  [[nodiscard]] ExpectedRate expected(const std::string& line, size_t transfer = 0) const {
    return expectations_of(planned(line), cluster).at(transfer);
  }

  [[nodiscard]] double peak(const std::string& line, size_t transfer = 0) const {
    return expected(line, transfer).peak_gbps.value_or(-1);
  }

  // A result in which the transfers reached these rates.
  [[nodiscard]] TestResult result_at(const std::string& line, const std::vector<double>& rates,
                                     std::uint64_t bytes = kGiB) const {
    TestResult result{.test = planned(line, bytes)};
    for (const double rate : rates)
      result.entries.push_back({.samples_ms = {gbps(bytes, 1) / rate, gbps(bytes, 1) / rate}});
    return result;
  }

  [[nodiscard]] Verdict verdict_at(const std::string& line, const std::vector<double>& rates,
                                   std::uint64_t bytes = kGiB) const {
    return verdicts_of(result_at(line, rates, bytes), cluster).at(0);
  }

  Cluster cluster = {shipped_machine("h100-8")};
};

TEST_F(Peaks, AnH200InAVirtualMachineThatShowsNoBridge) {
  cluster = {one_nvidia_gpu_machine()};
  Gpu& gpu = cluster[0].gpus[0];
  gpu.memory_peak_gbps = 2 * 3201e6 * 6016 / 8 / 1e9;
  gpu.place = {.node_known = false, .path = {{gpu.pci_address, 5, 16}}};
  EXPECT_NEAR(peak("G0->G0->N"), 4814, 0.5);
  EXPECT_NEAR(peak("G0->G0->G0"), 2407, 0.5);
  EXPECT_NEAR(peak("G0G0->G0->G0"), 1605, 0.5);
  EXPECT_EQ(describe_limit(expected("G0->D0->G0")), "GPU memory (GPU 0), crossed twice");
  EXPECT_NEAR(peak("C0->D0->G0"), 63, 0.05);
}

TEST_F(Peaks, ASweepIsJudgedByTheBestTrialOfEachRoute) {
  std::vector<JudgedTest> trials;
  for (const auto& [line, rate] : {std::pair("1 132 G0->G0->N", 900),
                                   {"1 132 G0->G0->N", 3100},
                                   {"1 132 G1->G1->N", 900},
                                   {"1 132 G1->G1->N", 1200},
                                   {"1 132 G1->G1->N", 9000}})
    trials.push_back(judge_test(result_at(line, {static_cast<double>(rate)}), cluster));
  ASSERT_EQ(trials[0].verdicts[0].rating, Rating::Low);
  judge_only_best_trials(trials);
  std::vector<Rating> ratings;
  ratings.reserve(trials.size());
  for (const JudgedTest& trial : trials) ratings.push_back(trial.verdicts[0].rating.value());
  EXPECT_THAT(ratings, testing::ElementsAre(Rating::Unsaturated, Rating::Normal, Rating::Unsaturated,
                                            Rating::Low, Rating::Untrusted));
}

TEST_F(Peaks, ABondIsLowAtOnePortsRateOnlyWithEnoughQueuePairs) {
  cluster = {make_machine({.nics = 2})};
  EXPECT_EQ(verdict_at("1 1 C0->I0.1->C0", {24}).rating, Rating::Low);
  cluster[0].nics[1].ports = 2;
  EXPECT_EQ(verdict_at("1 1 C0->I0.1->C0", {24}).rating, Rating::Unsaturated);
  EXPECT_EQ(verdict_at("1 0 C0->I0.1->C0", {24}).rating, Rating::Low);
  EXPECT_EQ(verdict_at("1 0 C0->I0.1->C0", {32}).rating, Rating::Unsaturated);
}

TEST_F(Peaks, TheNarrowestHopDecidesAndIsNamed) {
  cluster[0].gpus[0].place.path[0].width = 4;
  EXPECT_NEAR(peak("G0->D0->C0"), 15.75, 0.01);
  EXPECT_EQ(describe_limit(expected("G0->D0->C0")), "PCIe 5 x4 (0000:11:00.0)");
}

TEST_F(Peaks, TransfersShareALinkOnlyInOneDirection) {
  EXPECT_NEAR(peak("(C0->D0->G0) (G0->D0->C0)"), 63, 0.05);
  EXPECT_NEAR(peak("(C0->D0->G0) (C1->D0->G0)"), 31.5, 0.05);
  EXPECT_THAT(describe_limit(expected("(C0->D0->G0) (C1->D0->G0)")), HasSubstr("shared by 2"));
}

TEST_F(Peaks, ALongTransferHasTheLinkToItselfOnceAShortOneEnds) {
  const std::string line = "-2 (C0->D0->G0 1 1M) (C0->D0->G0 1 3M)";
  EXPECT_NEAR(peak(line, 0), 63.0 / 2, 0.05);
  EXPECT_NEAR(peak(line, 1), 63.0 * 3 / 4, 0.05);
}

TEST_F(Peaks, ATransferHeldBackElsewhereLeavesTheRestOfAChannel) {
  const std::string line = "-2 (G0->G0->G0 132 0) (C0->D0->G0 1 0)";
  const double left_for_the_copy = (cluster[0].gpus[0].memory_peak_gbps - 63) / 2;
  EXPECT_NEAR(peak(line, 0), left_for_the_copy, 0.05);
  EXPECT_NEAR(peak(line, 1), 63, 0.05);
  EXPECT_EQ(verdict_at(line, {0.9 * left_for_the_copy, 55}).rating, Rating::Normal);
}

TEST_F(Peaks, ASwitchedPortIsSharedByAllPeersAndAMeshLinkByNone) {
  EXPECT_DOUBLE_EQ(peak("G0->G0->G1"), 450);
  EXPECT_DOUBLE_EQ(peak("G0->G0->G[1..3]"), 150);
  use("mi300x-8");
  EXPECT_DOUBLE_EQ(peak("G0->G0->G[1..7]"), 64);
  EXPECT_EQ(describe_limit(expected("G2->G0->G0")), "xGMI (GPU 2 to GPU 0)");
}

TEST_F(Peaks, ANicIsBoundByItsPortAndReachesItsGpuWithoutTheUplink) {
  cluster[0].gpus[0].place.path[0].width = cluster[0].nics[0].place.path[0].width = 4;
  cluster = make_cluster(cluster[0], 2);
  EXPECT_EQ(describe_limit(expected("R0G0->R0I0.0->R1G0")), "400 Gb/s port (R0 NIC 0)");
  EXPECT_DOUBLE_EQ(peak("R0G0->R1I0.0->R1G0"), 50);
  EXPECT_NEAR(peak("R0C0->R0I0.0->R1G0"), 15.75, 0.01);
  EXPECT_NEAR(peak("R0G1->R0I1.1->R0G1"), 63, 0.05);
}

TEST_F(Peaks, RanksOfOneHostShareItsLinks) {
  cluster.push_back(cluster[0]);
  EXPECT_NEAR(peak("C0->D0->G0"), 31.5, 0.05);
  EXPECT_NEAR(peak("R0G0->R0G0->R1G0"), cluster[0].gpus[0].memory_peak_gbps / 2, 0.05);
}

TEST_F(Peaks, GracesHostLinkHasItsOwnPeakWhateverItsPcieLinkIs) {
  cluster[0].gpus[1].host_native_atomics = true;
  cluster[0].gpus[1].pcie_width = 1;
  EXPECT_EQ(peak("C0->D1->G1"), 450);
  EXPECT_EQ(describe_limit(expected("G1->D1->C0")), "NVLink-C2C (GPU 1)");
}

TEST_F(Peaks, WhatIsUnknownStaysUnknown) {
  EXPECT_FALSE(expected("C0->C0->C1").peak_gbps);
  EXPECT_FALSE(expected("M1->G0->G0").peak_gbps);
  cluster[0].gpus[0].links[1].peak_gbps = 0;
  EXPECT_FALSE(expected("G0->G0->G1").peak_gbps);
  cluster[0].gpus[1].host_link = HostLinkKind::SamePackage;
  EXPECT_FALSE(expected("C0->D1->G1").peak_gbps);
  cluster[0].gpus[0].place.path.clear();
  cluster[0].gpus[0].pcie_width = 0;
  EXPECT_EQ(describe(verdict_at("C0->D0->G0", {50})), "peak unknown");
}

TEST_F(Peaks, ALowShareIsBlamedOnTheLinkOnlyIfTheTestCouldFillIt) {
  EXPECT_EQ(verdict_at("C0->D0->G0", {52}).rating, Rating::Normal);
  EXPECT_EQ(verdict_at("C0->D0->G0", {26}).rating, Rating::Low);
  EXPECT_NEAR(*verdict_at("C0->D0->G0", {26}).share, 0.41, 0.005);
  EXPECT_EQ(describe(verdict_at("C0->D0->G0", {1}, 4096)), "unsaturated: too small to fill the link");
  EXPECT_EQ(verdict_at("1 4 G0->G0->G0", {200}).rating, Rating::Unsaturated);
  EXPECT_EQ(verdict_at("1 132 G0->G0->G0", {200}).rating, Rating::Low);
}

TEST_F(Peaks, PcieBothWaysIsNormalAtWhatASoundLinkGivesAndLowAtHalfItsWidth) {
  EXPECT_EQ(verdict_at("1 132 C0->G0->C0", {42}).rating, Rating::Normal);
  EXPECT_EQ(verdict_at("2 66 (C0->G0->G0) (G0->G0->C0)", {39, 43}).rating, Rating::Normal);
  EXPECT_EQ(verdict_at("(C0->D0->G0) (G0->D0->C0)", {31, 48}).rating, Rating::Normal);
  EXPECT_EQ(verdict_at("(C0->D0->G0) (G0->D0->C0)", {26, 26}).rating, Rating::Low);
  EXPECT_THAT(describe_limit(expected("1 132 C0->G0->C0")), testing::EndsWith(", busy both ways"));
}

TEST_F(Peaks, OnlyMuchTrafficTheOtherWayOnTheSamePcieLinkLowersWhatIsNormal) {
  EXPECT_EQ(verdict_at("-2 (C0->D0->G0 1 1G) (G0->D0->C0 1 1M)", {42, 42}).rating, Rating::Low);
  EXPECT_EQ(verdict_at("(C0->D0->G0) (G1->D1->C0)", {42, 42}).rating, Rating::Low);
  EXPECT_EQ(verdict_at("(G0->D0->G1) (G1->D1->G0)", {300, 300}).rating, Rating::Low);
}

TEST_F(Peaks, WhatIsNormalFollowsTheProductAndTheKindOfLink) {
  const auto rating_at = [&](const std::string& line, double share) {
    return verdict_at(line, {share * peak(line)}).rating;
  };
  EXPECT_EQ(rating_at("1 132 G0->G0->N", 0.74), Rating::Low);
  EXPECT_EQ(rating_at("1 132 C0->G0->G0", 0.56), Rating::Normal);
  EXPECT_EQ(rating_at("C0->D0->G0", 0.56), Rating::Low);
  cluster[0].gpus[0].name = "NVIDIA H20";
  EXPECT_EQ(rating_at("1 132 G0->G0->N", 0.45), Rating::Normal);
  cluster[0].gpus[0].name = "NVIDIA H2000";
  EXPECT_THAT(describe(verdict_at("1 132 G0->G0->N", {1500})), HasSubstr("low: by the rule for its kind"));

  cluster = {load_machines(case_machine_path("mi300a")).front()};
  EXPECT_EQ(rating_at("1 228 G0->G0->N", 0.51), Rating::Normal);
  cluster = {load_machines(case_machine_path("mi250")).front()};
  EXPECT_EQ(verdict_at("G0->D0->G1", {49.4}).rating, Rating::Normal);
  EXPECT_EQ(verdict_at("1 104 G0->G0->G1", {49.4}).rating, Rating::Low);
}

TEST_F(Peaks, ACopyWithinOneNicNeedBeNoFasterThanItsPort) {
  cluster[0].nics[0].rate_gbps = 12.5;
  EXPECT_EQ(verdict_at("C0->I0.0->C0", {12}).rating, Rating::Normal);
  EXPECT_EQ(verdict_at("C0->I0.0->C0", {6}).rating, Rating::Low);
}

TEST_F(Peaks, ASmallCopyOnFewBlocksNamesWhatHoldsItBack) {
  EXPECT_EQ(describe(verdict_at("1 8 G0->G0->G0", {400}, 64 * kMiB)),
            "unsaturated: more sub-executors may go faster");
  EXPECT_EQ(describe(verdict_at("1 8 G0->G0->G0", {30}, 64 * kKiB)),
            "unsaturated: too small to fill the link");
}

TEST_F(Peaks, AnImpossibleOrNoisyFigureIsNotToBeTrusted) {
  EXPECT_EQ(describe(verdict_at("C0->D0->G0", {70})), "not to be trusted: above the peak");
  EXPECT_EQ(verdict_at("(C0->D0->G0) (C0->D0->G0)", {54, 27}).rating, Rating::Normal);
  EXPECT_EQ(verdict_at("(C0->D0->G0) (C0->D0->G0)", {54, 54}).rating, Rating::Untrusted);
  TestResult result = result_at("C0->D0->G0", {52});
  result.entries[0].samples_ms[0] *= 2;
  EXPECT_EQ(describe(verdicts_of(result, cluster).at(0)), "not to be trusted: noisy");
}

TEST_F(Peaks, AWorkingSetThatACacheCanHoldIsMarked) {
  TestResult result = result_at("G0->G0->G0", {1500}, 8 * kMiB);
  EXPECT_FALSE(verdicts_of(result, cluster).at(0).cached);
  result.settings = {{"XFERBENCH_CACHE", "warm"}};
  EXPECT_TRUE(verdicts_of(result, cluster).at(0).cached);
  result.settings = {{"NUM_SUBITERATIONS", "10"}};
  EXPECT_TRUE(verdicts_of(result, cluster).at(0).cached);
  std::get<Transfer>(result.test.entries[0]).bytes = kGiB;
  EXPECT_FALSE(verdicts_of(result, cluster).at(0).cached);

  use("mi300x-8");
  EXPECT_THAT(describe(verdict_at("G0->G0->G0", {2000}, 128 * kMiB)), HasSubstr("memory-side cache"));
  EXPECT_FALSE(verdict_at("G0->G0->G0", {2000}, 256 * kMiB).cached);
}

TEST_F(Peaks, TheTextKeepsTheWorstOfManyAndNoNumberStandsBeforeTheUnit) {
  use("mi300x-8");
  std::vector<double> rates(16, 55);
  rates[15] = 20;
  const std::string text =
      render_text(verdict_report(judge_test(result_at("G[0..3]->G0->G[4..7]", rates), cluster)));
  EXPECT_THAT(text, HasSubstr("the other 4"));
  EXPECT_THAT(text, HasSubstr("#15"));
  EXPECT_THAT(text, testing::Not(testing::ContainsRegex("[0-9] *GB/s")));
}

TEST_F(Peaks, AFailedTestGetsNoVerdict) {
  const TestResult failed{.test = planned("C0->D0->G0"), .failures = {{}}};
  EXPECT_TRUE(verdict_report(judge_test(failed, cluster)).empty());
}

TEST_F(Peaks, AnExcuseCoversOnlyWhatItExplains) {
  EXPECT_EQ(verdict_at("G0->D0->C0", {1}, kMiB).rating, Rating::Low);
  EXPECT_EQ(verdict_at("G0->D0->C0", {20}, kMiB).rating, Rating::Unsaturated);
  EXPECT_EQ(verdict_at("H0->D0->G0", {9}).rating, Rating::Unsaturated);
  EXPECT_EQ(verdict_at("C0->D0->G0", {9}).rating, Rating::Low);
  EXPECT_EQ(verdict_at("1 4 G0->G0->C0", {1}).rating, Rating::Low);
  EXPECT_EQ(verdict_at("1 1 G0->G0->G0", {25}).rating, Rating::Unsaturated);
  EXPECT_EQ(verdict_at("1 1 G0->G0->G0", {2.5}, 4096).rating, Rating::Unsaturated);
  TestResult tuned = result_at("1 1 C0->G0->G0", {0.2});
  tuned.settings = {{"GFX_BLOCK_SIZE", "64"}};
  EXPECT_EQ(verdicts_of(tuned, cluster).at(0).rating, Rating::Unsaturated);
}

TEST_F(Peaks, ASummaryCountsTheLowFiguresAndNamesTheWorst) {
  use("mi300x-8");
  const std::vector results = {judge_test(result_at("1 8 G0->G0->G[1..3]", {30, 6, 55}), cluster)};
  VerdictSummary summary;
  for (const JudgedTest& result : results) summary.add(result);
  EXPECT_THAT(render_text(summary.document()), HasSubstr("2 low (worst: G0->G0->G2)"));
}

TEST_F(Peaks, TheNoteForCsvNamesNoisyAndImpossibleFigures) {
  TestResult result = result_at("(C0->D0->G0) (C0->D1->G1)", {52, 52});
  EXPECT_EQ(distrust_note(judge_test(result, cluster)), std::nullopt);
  result = result_at("(C0->D0->G0) (C0->D1->G1)", {52, 70});
  result.entries[0].samples_ms[0] *= 2;
  EXPECT_EQ(distrust_note(judge_test(result, cluster)),
            "not to be trusted: #0 is noisy, #1 is above its peak");
}

}  // namespace
}  // namespace xferbench

#include <gmock/gmock.h>

#include <set>

#include "tests/presets/link_presets.hpp"

namespace xferbench {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(LinkPresets, OnAnMi300xHealthcheckMeasuresAsThePublishedLimitsWere) {
  cluster = {shipped_machine("mi300x-8")};
  EXPECT_TRUE(run("healthcheck")) << text;
  ASSERT_EQ(experiment.tests.size(), 4U + 3 * 4 + 2 + 3 * 2);
  EXPECT_THAT(to_line(experiment.tests[0].spec, false),
              testing::StartsWith("-8 (G0->G0->N 304 5100273664) (G1->"));
  const Settings read = settings_for(experiment.tests[0], settings);
  EXPECT_EQ(std::tuple(read.gfx.block_size, read.gfx.unroll, read.gfx.temporal, read.run.iterations),
            std::tuple(384, 7, 3, 1000));
  EXPECT_EQ(to_line(experiment.tests[4].spec, false), "-2 (C0->D0->G0 1 268435456) (C1->D4->G4 1 268435456)");
  EXPECT_TRUE(settings_for(experiment.tests[4], settings).dma.use_hsa);
  EXPECT_THAT(to_line(experiment.tests[16].spec, false), testing::StartsWith("-56 (F0->G0->F1 8 268435456)"));
  EXPECT_THAT(text, HasSubstr("Testing HBM performance [READ]             ........PASS\n"));
  EXPECT_THAT(text, HasSubstr("Testing all-to-all XGMI copies             ........PASS\n"));

  assign_given(*find_setting(general_settings(settings), "NUM_ITERATIONS"), "5");
  EXPECT_EQ(settings_for(experiment.tests[0], settings).run.iterations, 5);
}

TEST_F(LinkPresets, AShippedMemoryLimitGivesANoteWhileSiblingsAreAlikeAndAGivenOneIsStrict) {
  cluster = {shipped_machine("mi300x-8")};
  usual_share = 0.85;
  EXPECT_TRUE(run("healthcheck")) << text;
  EXPECT_THAT(text, HasSubstr("Note: GPU 03 gave 4526.08 GB/s, under 97% of the limit for MI300X (4830.60)"));
  for (const double share : {0.76, 0.6}) {
    shares["G3->G3->N"] = {share};
    EXPECT_FALSE(run("healthcheck"));
  }
  shares.clear();
  size = kGiB;
  EXPECT_TRUE(run("healthcheck"));
  EXPECT_THAT(experiment.warnings, testing::Contains(HasSubstr("not applied")));

  size.reset();
  limits = contents_of(repository_folder() / "configs/health-limits.json");
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(
      text,
      HasSubstr("........FAIL (8 test(s))\n GPU 00: Measured: 4526.08 GB/s      Criteria: 4830.60 GB/s\n"));
}

TEST_F(LinkPresets, TheShippedLimitsHoldForEachGpuHoweverFewGpusAreVisible) {
  cluster = {shipped_machine("mi300x-8")};
  for (const size_t count : {7, 2, 1}) {
    cluster[0].gpus.resize(count);
    for (Gpu& gpu : cluster[0].gpus) gpu.links.resize(count);
    shares.clear();
    EXPECT_TRUE(run("healthcheck")) << text;
    EXPECT_THAT(render_text(experiment.intro),
                HasSubstr("This machine has " + std::to_string(count) + " x "));
    shares["G0->G0->N"] = {0.90};
    EXPECT_TRUE(run("healthcheck"));
    EXPECT_THAT(text, HasSubstr("97% of the limit for MI300X"));
  }
}

TEST_F(LinkPresets, OnlyAWholeServerIsHeldToTheShippedLimitsForHostLinks) {
  cluster = {shipped_machine("mi300x-8")};
  usual_share = 0.76;
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(text, HasSubstr("The criterion is 97% of the limit for MI300X"));
  cluster[0].gpus.resize(1);
  cluster[0].gpus[0].links.resize(1);
  EXPECT_TRUE(run("healthcheck")) << text;
}

TEST_F(LinkPresets, ASettingThatDepartsFromTheLimitsIsPointedOut) {
  cluster = {shipped_machine("mi300x-8")};
  assign_given(*find_setting(general_settings(settings), "GFX_TEMPORAL"), "3");
  assign_given(*find_setting(general_settings(settings), "GFX_UNROLL"), "32");
  build("healthcheck");
  EXPECT_THAT(experiment.warnings, testing::ElementsAre(HasSubstr("another GFX_UNROLL than 32")));
}

TEST_F(LinkPresets, NoTwoCopiesOfATestShareASwitchPort) {
  build("healthcheck");
  EXPECT_LE(experiment.tests.size(), 4U + 3 * 8 + 2 * 16);
  for (const PresetTest& test : experiment.tests) {
    for (const ExpectedRate& expected : expectations_of(test.spec, cluster))
      EXPECT_EQ(expected.sharers, 1) << test.label;
  }
}

TEST_F(LinkPresets, AMissIsCalledOnlyIfItRepeatsAndBothFiguresAreShown) {
  shares["G2->G2->G5"] = {0.5, kSoundShare};
  EXPECT_TRUE(run("healthcheck"));
  EXPECT_THAT(
      text,
      HasSubstr(
          "GPU 02 to GPU 05 gave 225.00 GB/s, under 94% of the median of its siblings, but 423.00 GB/s"));
  shares["G2->G2->G5"] = {0.5, 0.6};
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(
      text,
      HasSubstr(" GPU 02 to GPU 05: 225.00 GB/s      Criteria: 397.62 GB/s\n   Measured again: 270.00 GB/s"));
}

TEST_F(LinkPresets, SlowLinksStandOutEvenWhenTheyAreMostOrOnAnotherRank) {
  for (const char* route : {"C0->D0->G0", "C0->D1->G1", "C0->D2->G2", "C0->D3->G3", "C1->D4->G4"})
    shares[route] = {0.5};
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(text, HasSubstr("FAIL (5 test(s))"));

  cluster = make_cluster(make_machine({.gpus = 1, .nics = 1, .vendor = GpuVendor::Nvidia}), 3);
  shares["R2G0->R2D0->R2C0"] = shares["R1C0->R1I0.0->R2C0"] = {0.5};
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(text, HasSubstr(" R2 GPU 00: Measured:"));
  EXPECT_THAT(text, HasSubstr(" R1 NIC 00 to R2 NIC 00:  25.00 GB/s"));
}

TEST_F(LinkPresets, AFailedTestIsNeverAPassAndNeitherIsAnUnfinishedOrUnjudgedOne) {
  shares["G2->G2->G5"] = {0};
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(text,
              HasSubstr("NVLink copies           ........FAIL (1 test(s))\n GPU 02 to GPU 05: no figure"));
  build("healthcheck");
  judged = {};
  experiment.assess(judged, std::nullopt);
  EXPECT_FALSE(judged.passed);
  EXPECT_THAT(render_text(experiment.view({})), Not(HasSubstr("PASS")));

  cluster = {one_nvidia_gpu_machine()};
  size = 16 * kMiB;
  EXPECT_TRUE(run("healthcheck"));
  EXPECT_THAT(text, testing::AllOf(HasSubstr("..NOT JUDGED"), HasSubstr("too small")));
}

TEST_F(LinkPresets, AMissShowsTheFindingsThatConcernItAndNoOthers) {
  host_findings = {{Severity::Problem, Topic::PcieLink, "GPU 02", "narrow at two"},
                   {Severity::Problem, Topic::PcieLink, "GPU 03", "narrow at three"},
                   {Severity::Advice, Topic::Throttling, "GPU 05", "hot at five"}};
  shares["C0->D2->G2"] = {0.5};
  run("healthcheck");
  EXPECT_THAT(text, testing::AllOf(HasSubstr("narrow at two"), Not(HasSubstr("at three")),
                                   Not(HasSubstr("at five"))));
  shares = {{"G2->G2->G5", {0.5}}};
  run("healthcheck");
  EXPECT_THAT(text, testing::AllOf(HasSubstr("hot at five"), Not(HasSubstr("narrow"))));
}

TEST_F(LinkPresets, AUsersLimitsApplyAtAnySize) {
  limits =
      R"({"schema": 1, "limits": [{"name": "other", "match": {"gpu_name": "A100"}, "checks": {"hbm_add": {"gbps": 9e9}}},
                                       {"name": "ours", "checks": {"device_to_host": {"gbps": 60, "bytes": 4096}}}]})";
  size = 64 * kMiB;
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(text, HasSubstr("device to host copy ........FAIL (8 test(s))"));
  EXPECT_THAT(text, HasSubstr("[ADD]              ........PASS"));
  for (const PresetTest& test : experiment.tests) EXPECT_EQ(entry_at<Transfer>(test.spec, 0).bytes, *size);
}

TEST_F(LinkPresets, LimitsMayBeTypedAsOnTheCommandLine) {
  limits = R"({"schema": 1, "limits": [{"name": "ours", "match": {"gpu_name": "h100", "architecture": "SM90"},
      "checks": {"hbm_read": {"gbps": 1, "bytes": "1G", "gpu_memory": "g",
                              "settings": {"num_iterations": "2K", "NUM_WARMUPS": 4.0, "USE_HIP_EVENTS": false, "GFX_KERNEL": -1}}}}]})";
  build("healthcheck");
  EXPECT_THAT(config_lines().at(0), HasSubstr(" 1073741824)"));
  const Settings read = settings_for(experiment.tests[0], settings);
  EXPECT_EQ(std::tuple(read.run.iterations, read.run.warmups, read.run.use_events, read.gfx.kernel),
            std::tuple(2048, 4, false, -1));
  cluster = {shipped_machine("mi300x-8")};
  EXPECT_THAT(refusal(), HasSubstr("none of its limits match"));
  limits = R"({"schema": 1, "limits": [{"name": "ours", "match": {"architecture": "GFX942:sramecc+:xnack-"},
                                        "checks": {"hbm_read": {"gbps": 1}}}]})";
  EXPECT_EQ(refusal(), "accepted");
}

TEST_F(LinkPresets, LimitsThatCannotTakeEffectAreRefused) {
  const auto with = [&](const std::string& fields) {
    limits = R"({"schema": 1, "limits": [{"name": "ours", )" + fields + "}]}";
    return refusal();
  };
  EXPECT_THAT(with(R"("checks": {"hbm_raed": {"gbps": 1}})"),
              HasSubstr("limits[0].checks: unknown field \"hbm_raed\""));
  EXPECT_THAT(with(R"("checks": {"hbm_read": {"gbps": "1"}})"),
              HasSubstr("hbm_read.gbps: expected a number"));
  EXPECT_THAT(with(R"("checks": {})"), HasSubstr("holds no limit"));
  EXPECT_THAT(with(R"("tolerance": 3, "checks": {"hbm_read": {"gbps": 1}})"), HasSubstr("0.03 for 3%"));
  EXPECT_THAT(
      with(R"("match": {"gpus": 4}, "checks": {"hbm_read": {"gbps": 1}})"),
      testing::AllOf(HasSubstr("none of its limits match"), HasSubstr("for 4 GPUs, and this machine has 8")));
  EXPECT_THAT(with(R"("checks": {"nic": {"gbps": 1}})"), HasSubstr("no such link"));
  EXPECT_THAT(with(R"("checks": {"hbm_read": {"gbps": 1, "settings": {"GFX_UNROLL": 9}}})"),
              HasSubstr("GFX_UNROLL"));
  EXPECT_THAT(with(R"("checks": {"hbm_read": {"gbps": 1, "settings": {"ALWAYS_VALIDATE": 0}}})"),
              HasSubstr("is not one of"));
}

TEST_F(LinkPresets, ALoneCardBehindANarrowBridgeMissesItsOwnRate) {
  cluster = {one_nvidia_gpu_machine()};
  cluster[0].gpus[0].place.path[0].width = 8;
  EXPECT_TRUE(run("healthcheck")) << text;
  cluster[0].gpus[0].place.path[0].width = 4;
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(text, HasSubstr("68% of the PCIe 5 x16 that the card itself can do"));
}

TEST_F(LinkPresets, AHealthcheckThatCouldJudgeNothingIsRefused) {
  cluster = {one_nvidia_gpu_machine()};
  size = kMiB;
  EXPECT_THAT(refusal(), HasSubstr("too small"));
  cluster = {cpu_only_machine()};
  cluster[0].backends = {{"CUDA", false, "no driver"}};
  EXPECT_THAT(refusal(), HasSubstr("no GPU was found (CUDA: no driver)"));
}

TEST_F(LinkPresets, WithoutResultsHealthcheckPlansTheSameTestsAndRefusesTheSameMachines) {
  const auto outcome = [&](bool with_results) {
    gets_results = with_results;
    experiment = {};
    const std::string ending = refusal();
    return std::pair(ending, config_lines());
  };
  size = kMiB;  // so that only siblings can be judged
  for (const Cluster& hosts :
       {make_cluster(shipped_machine("h100-8"), 3), make_cluster(shipped_machine("mi300x-8"), 2),
        make_cluster(one_nvidia_gpu_machine(), 2), make_cluster(one_nvidia_gpu_machine(), 1)}) {
    cluster = hosts;
    EXPECT_EQ(outcome(false), outcome(true));
    EXPECT_EQ(outcome(false).first == "accepted", hosts.size() > 1);
  }
}

TEST_F(LinkPresets, AmongHundredsOfHostsEachNicStillSendsOnceToTheNextInAsFewTests) {
  const Machine host = make_machine({.nics = 2});
  cluster = make_cluster(host, 4);
  build("healthcheck");
  const size_t tests_of_few = experiment.tests.size();
  constexpr int kHosts = 300;
  cluster = make_cluster(host, kHosts);
  build("healthcheck");
  EXPECT_EQ(experiment.tests.size(), tests_of_few);
  std::set<Executor> senders;
  for (const PresetTest& test : experiment.tests) {
    for (const auto& [number, transfer] : entries_of<Transfer>(test.spec)) {
      const Executor& nic = transfer.route.executor;
      if (!runs_on_nic(nic.kind)) continue;
      EXPECT_TRUE(senders.insert(nic).second);
      EXPECT_EQ(transfer.route.destinations.at(0).rank, (nic.rank + 1) % kHosts);
    }
  }
  EXPECT_EQ(senders.size(), 2U * kHosts);
}

TEST_F(LinkPresets, SiblingsThatAreAllBrokenFailEvenAtASmallSize) {
  size = kMiB;
  usual_share = 0.01;
  EXPECT_FALSE(run("healthcheck"));
  EXPECT_THAT(text, HasSubstr("the least that a transfer of its size gives"));
}

}  // namespace
}  // namespace xferbench

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "assess/links/time_plan.hpp"
#include "plan/counts.hpp"
#include "tests/presets/link_presets.hpp"

// Checks of links beside busy GPUs and under a time limit, on a modelled clock.

namespace xferbench {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class PickedTests : public LinkPresets {
 protected:
  void build_timed(const std::string& name) {
    const PresetInfo& info = *find_preset(name);
    preset = info.make();
    if (limit_s) assign(*find_setting(preset->settings(), "XFERBENCH_TIME_LIMIT"), std::to_string(*limit_s));
    if (!limits.empty())
      assign(*find_setting(preset->settings(), "XFERBENCH_LIMITS"), folder.write("limits.json", limits));
    experiment = prepare(
        info, *preset, {cluster, settings, size, repository_folder() / "configs", 0, limit_s, gets_results});
    judged = {};
  }

  // Each test takes a second. Returns the exit status.
  int check(const std::string& name = "healthcheck") {
    build_timed(name);
    const auto left_s = [&] {
      return limit_s ? std::optional(*limit_s - std::ssize(judged.tests)) : limit_s;
    };
    while (std::optional<PresetTest> test = experiment.picker->next(judged.tests, {left_s(), 1})) {
      complete_counts(test->spec, cluster);
      check_test(test->spec, settings_for(*test, settings), cluster);
      if (judged.tests.size() == hanging_test) {
        experiment.picker->run_out_of_time(judged.tests);
        break;
      }
      judged.tests.push_back(judge_test(result_of(test->spec), cluster));
      judged.tests.back().label = test->label;
      after_test();
    }
    experiment.assess(judged, host_findings);
    const bool has_no_verdict = add_untested(judged, experiment.picker->untested(judged.tests));
    text = render_text(experiment.view(judged.tests));
    return has_no_verdict ? 2 : judged.passed ? 0 : 1;
  }

  [[nodiscard]] std::string lines_from(size_t first) const {
    std::string lines;
    for (size_t i = first; i < judged.tests.size(); ++i) lines += to_line(judged.tests[i].test, false) + '\n';
    return lines;
  }

  [[nodiscard]] std::vector<std::string> accused() const {
    std::vector<std::string> parts;
    parts.reserve(judged.suspects.size());
    for (const Suspect& suspect : judged.suspects) parts.push_back(suspect.part);
    return parts;
  }

  [[nodiscard]] std::uint64_t bytes_of(const std::string& label) const {
    const auto test = std::ranges::find_if(
        experiment.tests, [&](const PresetTest& one) { return one.label.starts_with(label); });
    return test == experiment.tests.end() ? 0 : entry_at<Transfer>(test->spec, 0).bytes;
  }

  void arrive_after_test_of(const std::string& label, int gpu) {
    after_test = [=, this] {
      if (arrived_after > 0 || !judged.tests.back().label.starts_with(label)) return;
      cluster[0].gpus[gpu].busy = true;
      arrived_after = judged.tests.size();
    };
  }

  std::optional<double> limit_s;
  std::optional<size_t> hanging_test;
  std::function<void()> after_test = [] {};
  size_t arrived_after = 0;
};

TEST_F(PickedTests, AnIdleMachineRunsTheWholeSurveyInItsOrder) {
  for (const char* name : {"healthcheck", "overview", "doctor"}) {
    EXPECT_EQ(check(name), 0) << name;
    std::string planned;
    for (const std::string& line : config_lines()) planned += line + '\n';
    EXPECT_EQ(lines_from(0), planned) << name;
  }
}

TEST_F(PickedTests, ABusyGpuIsNotTouchedAndDoesNotShrinkTheOthersTests) {
  cluster[0].gpus[2].busy = true;
  cluster[0].gpus[2].free_bytes = kMiB;
  for (const char* name : {"healthcheck", "overview", "doctor"}) {
    EXPECT_EQ(check(name), 2) << name;
    EXPECT_THAT(lines_from(0), testing::AllOf(HasSubstr("G3"), Not(HasSubstr("G2")))) << name;
    EXPECT_THAT(judged.untested, ElementsAre("GPU 02 is in use by another process"));
    EXPECT_EQ(bytes_of("GPU memory copy"), kGiB);
  }
}

TEST_F(PickedTests, LimitsDoNotAccuseABusyGpu) {
  cluster = {shipped_machine("mi300x-8")};
  for (Gpu& gpu : cluster[0].gpus) gpu.busy = true;
  EXPECT_EQ(check(), 2) << text;
  EXPECT_THAT(lines_from(0), Not(HasSubstr("G")));
  EXPECT_THAT(text, HasSubstr("NOT TESTED"));
}

TEST_F(PickedTests, TheOtherGpusAreStillJudged) {
  cluster[0].gpus[2].busy = true;
  shares["G5->G5->G5"] = {0.3};
  EXPECT_EQ(check(), 1);
  EXPECT_THAT(accused(), ElementsAre("R0/gpu5/memory"));
  EXPECT_THAT(lines_from(0), Not(HasSubstr("G2")));
}

TEST_F(PickedTests, ALinkThatWasSlowAsAProcessArrivedIsNotAccused) {
  shares["G2->G2->G2"] = {0.3};
  ASSERT_EQ(check(), 1);
  for (const char* name : {"healthcheck", "doctor"}) {
    cluster[0].gpus[2].busy = false;
    arrived_after = 0;
    arrive_after_test_of("GPU memory copy", 2);
    EXPECT_EQ(check(name), 2) << name;
    EXPECT_THAT(accused(), IsEmpty());
    EXPECT_THAT(lines_from(arrived_after), testing::AllOf(HasSubstr("G3"), Not(HasSubstr("G2"))));
  }
}

TEST_F(PickedTests, ATestThatANewcomerFailedIsRunAgainWithoutItsGpu) {
  shares["G2->G2->G2"] = {0};
  arrive_after_test_of("GPU memory copy", 2);
  EXPECT_EQ(check(), 2) << text;
  EXPECT_THAT(accused(), IsEmpty());
  EXPECT_THAT(lines_from(arrived_after), HasSubstr("G3->G3->G3"));
}

TEST_F(PickedTests, ASlowHostLinkBehindTheSwitchOfABusyGpuIsNotAccused) {
  std::vector<Gpu>& gpus = cluster[0].gpus;
  gpus[2].busy = true;
  shares["C0->D3->G3"] = {0.3};
  gpus[3].place.path.front().address = "0000:ee:01.0";
  ASSERT_EQ(check(), 1);
  gpus[3].place.path.front() = gpus[2].place.path.front();
  EXPECT_EQ(check(), 2);
  EXPECT_THAT(text, HasSubstr("GPU 03: it was slow, but the process on GPU 02 may share its path"));

  build_timed("burnin");
  EXPECT_THAT(config_lines(), testing::AllOf(Contains(HasSubstr("D1")), Not(Contains(HasSubstr("D3")))));
}

TEST_F(PickedTests, AnAmpleLimitGivesUpNothing) {
  limit_s = 120;
  EXPECT_EQ(check(), 0);
  EXPECT_EQ(judged.tests.size(), experiment.tests.size());
  EXPECT_EQ(settings.run.iterations, Settings().run.iterations);
  EXPECT_EQ(bytes_of("Host to GPU"), 256 * kMiB);
  EXPECT_EQ(settings.run.timeout_s, 10);
}

TEST_F(PickedTests, ATightLimitShrinksOnlyWhatStillFillsItsLink) {
  limit_s = 1;
  for (const bool on_rank_zero : {true, false}) {
    gets_results = on_rank_zero;
    settings = {};
    build_timed("healthcheck");
    EXPECT_EQ(settings.run.iterations, kHurriedIterations);
    EXPECT_EQ(bytes_of("Host to GPU"), 64 * kMiB);
    EXPECT_EQ(bytes_of("GPU to GPU"), 256 * kMiB);
    EXPECT_EQ(bytes_of("GPU memory copy"), kGiB);
    EXPECT_GE(settings.run.timeout_s, 1);
  }
}

TEST_F(PickedTests, WhatTheUserOrALimitSetsStays) {
  limit_s = 1;
  settings.given = {"NUM_ITERATIONS", "XFERBENCH_TIMEOUT"};
  size = 512 * kMiB;
  build_timed("healthcheck");
  EXPECT_EQ(settings.run.iterations, Settings().run.iterations);
  EXPECT_EQ(settings.run.timeout_s, Settings().run.timeout_s);
  EXPECT_EQ(bytes_of("Host to GPU"), 512 * kMiB);

  size.reset();
  cluster = {shipped_machine("mi300x-8")};
  build_timed("healthcheck");
  const std::uint64_t hurried = bytes_of("Host to GPU");
  limit_s.reset();
  build_timed("healthcheck");
  EXPECT_EQ(hurried, bytes_of("Host to GPU"));
}

TEST_F(PickedTests, EveryClassComesBeforeTheRest) {
  limit_s = 12;
  EXPECT_EQ(check(), 2);
  std::set<std::string> classes;
  for (const JudgedTest& test : judged.tests) classes.insert(test.label.substr(0, test.label.find(',')));
  EXPECT_EQ(judged.tests.size(), 12U);
  EXPECT_EQ(classes.size(), 12U);
  EXPECT_THAT(judged.untested, ElementsAre(HasSubstr("GPU to GPU (52 of 56), Peer read (52 of 56)")));
}

TEST_F(PickedTests, AMissIsMeasuredAgainBeforeTheTimeIsGone) {
  limit_s = 5;
  shares["G5->G5->G5"] = {0.3};
  EXPECT_EQ(check(), 1);
  EXPECT_THAT(accused(), ElementsAre("R0/gpu5/memory"));
  EXPECT_THAT(judged.untested, Not(IsEmpty()));
}

TEST_F(PickedTests, AMissThatCouldNotBeMeasuredAgainIsNoFault) {
  limit_s = 1;
  shares["G5->G5->G5"] = {0.3};
  EXPECT_EQ(check(), 2);
  EXPECT_THAT(accused(), IsEmpty());
  EXPECT_THAT(judged.untested, Contains(HasSubstr("GPU 05: no time was left to measure it again")));
}

TEST_F(PickedTests, ASoundMachineIsNeverAccusedAndASlowPartNeverPassesAtAnyLimit) {
  for (int seconds = 1; seconds < 60; seconds += 7) {
    limit_s = seconds;
    shares.clear();
    EXPECT_NE(check(), 1) << seconds;
    shares["C0->D3->G3"] = {0.3};
    EXPECT_NE(check(), 0) << seconds;
    EXPECT_THAT(accused(), testing::Each("R0/gpu3/hostlink")) << seconds;
  }
}

TEST_F(PickedTests, ATestThatHangsIsNamedAndAnEarlierFaultStands) {
  limit_s = 120;
  hanging_test = 3;
  EXPECT_EQ(check(), 2);
  EXPECT_THAT(judged.untested, Contains(HasSubstr("the time limit ended the test of GPU to GPU")));
  shares["G5->G5->G5"] = {0};
  EXPECT_EQ(check(), 1);
}

TEST(TimePlan, GivesUpIterationsBeforeSize) {
  const std::vector<TestWork> tests(10, {LinkClass::HostToGpu, 1'000'000'000, 10, kMiB, 0, 13});
  EXPECT_EQ(choose_economy(tests, 1, 30), Economy::None);
  EXPECT_EQ(choose_economy(tests, 1, 20), Economy::FewerIterations);
  EXPECT_EQ(choose_economy(tests, 1, 10), Economy::SmallerSizes);
}

TEST(TimePlan, AWaitLeavesASlowSoundLinkTenTimesItsTime) {
  EXPECT_GE(wait_limit_s({LinkClass::Nic, 1'000'000'000, 0.25}, 5), 40);
}

}  // namespace
}  // namespace xferbench

#include "assess/compare/comparison.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "render/text/comparison_report.hpp"
#include "render/text/render_text.hpp"
#include "tests/results/sample_results.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TestResult copy_taking(double ms, int to = 1, int count = 8) {
  return sample_result({sample_copy(0, to, 100'000'000, count)}, {ms, ms * 1.001, ms * 0.999});
}

struct Compared {
  bool passed = false;
  std::string text;
};

Compared compared(const std::vector<Run>& runs) {
  constexpr double kTolerance = 0.05;
  std::vector<const Assessment*> assessments(runs.size());
  for (size_t i = 0; i < runs.size(); ++i) assessments[i] = &runs[i];
  const Comparison comparison = compare_runs(assessments, kTolerance);
  return {comparison.passed(), render_text(comparison_report(comparison, runs, kTolerance))};
}

std::vector<Change> changes_between(const std::vector<TestResult>& before,
                                    const std::vector<TestResult>& after, double tolerance = 0.05) {
  const auto old_run = saved(sample_run(before));
  const auto new_run = saved(sample_run(after));
  std::vector<Change> changes;
  for (const LinkPair& pair : pair_links(keyed_links(old_run), keyed_links(new_run)))
    changes.push_back(judge(pair, noise_of(old_run), noise_of(new_run), tolerance).change);
  return changes;
}

TEST(Compare, MatchesTheLinksOfAHealthCheckWhoseSizeFollowedFreeMemory) {
  const auto check_at = [](std::uint64_t bytes, double gbps, Rating rating) {
    const double ms = static_cast<double>(bytes) / gbps / 1e6;
    auto run =
        saved(sample_run({sample_result({sample_copy(0, 1, bytes, 8)}, {ms, ms * 1.001, ms * 0.999})}));
    run.checks = {{"GPU to GPU"}};
    run.tests[0].verdicts[0].rating = rating;
    run.tests[0].verdicts[0].cached = false;
    return run;
  };
  const auto large = check_at(256 << 20, 48, Rating::Normal);
  const auto verdict_of = [](const std::vector<xferbench::Run>& runs) {
    const Comparison comparison = compare_runs(std::vector<const Assessment*>{runs.data(), &runs[1]}, 0.05);
    EXPECT_EQ(comparison.links.size(), 1U);
    return std::tuple(comparison.links.at(0).judgement.change, comparison.passed(), comparison.failed());
  };
  EXPECT_EQ(verdict_of({large, check_at(32 << 20, 47.5, Rating::Normal)}),
            std::tuple(Change::Same, true, false));
  EXPECT_EQ(verdict_of({large, check_at(4 << 20, 40, Rating::Unsaturated)}),
            std::tuple(Change::OtherSize, false, false));
  EXPECT_EQ(verdict_of({large, check_at(32 << 20, 20, Rating::Low)}),
            std::tuple(Change::Slower, false, true));
  EXPECT_EQ(verdict_of({check_at(32 << 20, 53, Rating::Normal), large}),
            std::tuple(Change::Slower, false, true));
  EXPECT_THAT(compared({large, check_at(32 << 20, 47.5, Rating::Normal)}).text,
              HasSubstr("same (size 32M, was 256M)"));
}

TEST(Compare, ListsFirmwareAndDriversButNoSerialNumbers) {
  std::vector runs(2, saved(sample_run({copy_taking(1)})));
  runs[0].cluster[0].gpus[0].identity = {
      .serial = "1111", .uuid = "GPU-1", .firmware = "fw-a", .driver = "6.7"};
  runs[1].cluster[0].gpus[0].identity = {
      .serial = "2222", .uuid = "GPU-2", .firmware = "fw-a", .driver = "6.7"};
  EXPECT_THAT(compared(runs).text, HasSubstr("Settings and hardware are the same."));
  runs[1].cluster[0].gpus[0].identity = {.serial = "2222", .firmware = "fw-b", .driver = "6.10"};
  EXPECT_THAT(compared(runs).text,
              AllOf(testing::ContainsRegex("firmware .* fw-a .* fw-b"),
                    testing::ContainsRegex("driver .* 6.7 .* 6.10"), Not(HasSubstr("2222"))));
}

TEST(Compare, JudgesByTheTolerance) {
  EXPECT_THAT(changes_between({copy_taking(1)}, {copy_taking(1.04)}), ElementsAre(Change::Same));
  EXPECT_THAT(changes_between({copy_taking(1)}, {copy_taking(1.07)}), ElementsAre(Change::Slower));
  EXPECT_THAT(changes_between({copy_taking(1)}, {copy_taking(1.07)}, 0.1), ElementsAre(Change::Same));
  EXPECT_THAT(changes_between({copy_taking(1)}, {copy_taking(0.9)}), ElementsAre(Change::Faster));
}

TEST(Compare, ALongerRoundTripIsSlower) {
  EXPECT_THAT(changes_between({sample_pingpong({2, 2})}, {sample_pingpong({3, 3})}),
              ElementsAre(Change::Slower));
}

TEST(Compare, ALongerLoadIsSlower) {
  const auto chase_taking = [](double ms) {
    const PointerChase chase{executor_of(ExecutorKind::Gfx, 0), {MemoryKind::Gpu, 0}, 4096, 1000};
    return TestResult{.test = {{chase}}, .entries = {{{ms, ms}}}, .wall_samples_ms = {ms, ms}};
  };
  EXPECT_THAT(changes_between({chase_taking(1)}, {chase_taking(2)}), ElementsAre(Change::Slower));
}

TEST(Compare, NoiseHidesASmallChangeButNotALargeOne) {
  const auto noisy = [](double ms) {
    return sample_result({sample_copy(0, 1)}, {ms * 0.7, ms * 1.3, ms * 0.8, ms * 1.2, ms});
  };
  EXPECT_THAT(changes_between({noisy(1)}, {noisy(1)}), ElementsAre(Change::TooNoisy));
  EXPECT_THAT(changes_between({noisy(1)}, {noisy(1.1)}), ElementsAre(Change::TooNoisy));
  EXPECT_THAT(changes_between({noisy(1)}, {noisy(3)}), ElementsAre(Change::Slower));
}

TEST(Compare, FindsLinksThatMovedOrChangedTheirCount) {
  EXPECT_THAT(changes_between({copy_taking(4, 1, 1), copy_taking(1, 1, 4), copy_taking(2, 2, 8)},
                              {copy_taking(2, 2, 16), copy_taking(1, 1, 4), copy_taking(4, 1, 1)}),
              ElementsAre(Change::Same, Change::Same, Change::Same));
}

TEST(Compare, KeepsALinkAloneApartFromTheSameLinkBesideOthers) {
  const TestResult together = sample_result({sample_copy(0, 1), sample_copy(0, 2)}, {2, 2});
  EXPECT_THAT(changes_between({copy_taking(1), together}, {together, copy_taking(1)}),
              testing::Each(Change::Same));
}

TEST(Compare, NamesWhatVanishedFailedOrIsNew) {
  EXPECT_THAT(changes_between({copy_taking(1, 0), copy_taking(1, 1)},
                              {sample_failure(sample_copy(0, 1)), copy_taking(1, 2)}),
              ElementsAre(Change::Vanished, Change::Failed, Change::New));
  EXPECT_THAT(changes_between({copy_taking(1), copy_taking(1)}, {copy_taking(1)}), ElementsAre(Change::Same));
}

TEST(Compare, PointsOutSettingsAndHardware) {
  auto after = sample_run({copy_taking(2)});
  after.settings[1].second = "8";
  after.cluster[0].gpus[1].place.path.back().width = 4;
  const Compared comparison = compared(std::vector{saved(sample_run({copy_taking(1)})), saved(after)});
  EXPECT_FALSE(comparison.passed);
  EXPECT_THAT(comparison.text,
              AllOf(HasSubstr("GFX_UNROLL"), HasSubstr("Gen5 x4"), Not(HasSubstr("NUM_ITERATIONS")),
                    HasSubstr("-50.0%"), HasSubstr("1 slower")));
}

TEST(Compare, NamesTheHostThatStandsOut) {
  std::vector<xferbench::Run> runs;
  for (const char* host : {"ann", "bob", "cat", "dan"}) {
    auto run = sample_run({copy_taking(1, 1), copy_taking(runs.size() == 2 ? 2 : 1, 2)});
    run.cluster[0].hostname = host;
    runs.push_back(saved(run));
  }
  const Compared comparison = compared(runs);
  EXPECT_FALSE(comparison.passed);
  EXPECT_THAT(comparison.text,
              AllOf(HasSubstr("(cat) │ G0->G0->G2"), Not(HasSubstr("G0->G0->G1")), Not(HasSubstr("(bob)"))));
  runs.erase(runs.begin() + 2);
  EXPECT_TRUE(compared(runs).passed);
}

TEST(Compare, AStallOrFewSamplesDoNotHideALargeChange) {
  const auto change = [](const std::vector<double>& before, const std::vector<double>& after) {
    return changes_between({sample_result({sample_copy(0, 1)}, before)},
                           {sample_result({sample_copy(0, 1)}, after)})
        .at(0);
  };
  const std::vector<double> steady = {1, 1.01, 1, 1.01, 1, 1.01};
  const std::vector<double> stalled = {1, 1.01, 1, 1.01, 1, 150};
  const std::vector<double> slow = {10, 10.1, 10, 10.1, 10, 150};
  EXPECT_EQ(change(steady, slow), Change::Slower);
  EXPECT_EQ(change(stalled, slow), Change::Slower);
  EXPECT_EQ(change(slow, steady), Change::Faster);
  EXPECT_EQ(change(steady, stalled), Change::Slower);
  EXPECT_EQ(change({1, 1.01}, {9, 11}), Change::Slower);
  EXPECT_EQ(change({9, 11}, {1, 1.01}), Change::Faster);
}

TEST(Compare, ALinkWhoseMeanFellIsNeverFasterAndNeverPassesAQuarterDown) {
  const auto copy = [](const std::vector<double>& samples) {
    return sample_result({sample_copy(0, 1)}, samples);
  };
  const TestResult steady = copy({1, 1.01, 1, 1.01, 1, 1.01});
  EXPECT_THAT(changes_between({steady}, {copy({0.8, 0.81, 0.8, 0.81, 0.8, 3})}),
              ElementsAre(Change::TooNoisy));
  EXPECT_THAT(changes_between({steady}, {copy({0.8, 0.81, 0.8, 0.81, 0.8, 5})}), ElementsAre(Change::Slower));
  const TestResult stalled = copy({1, 1.01, 1, 1.01, 1, 4});
  const TestResult worse = copy({1, 1.01, 1, 1.01, 1, 12});
  EXPECT_THAT(changes_between({stalled}, {worse}), ElementsAre(Change::Unclear));
  EXPECT_FALSE(compared({sample_run({stalled}), sample_run({worse})}).passed);
}

TEST(Compare, ARunThatFailedIsNoPassThoughItsFiguresHold) {
  const auto sound = sample_run({copy_taking(1)});
  auto failed = sound;
  failed.passed = false;
  failed.file = "failed.json";
  EXPECT_FALSE(compared({sound, failed}).passed);
  EXPECT_THAT(compared({failed, sound, sound}).text, HasSubstr("Did not pass: failed.json"));
  const Compared repaired = compared({failed, sound});
  EXPECT_TRUE(repaired.passed);
  EXPECT_THAT(repaired.text, HasSubstr("(host0), failed"));
}

// Six links of ten iterations, whose level differs from run to run nearly as much as iterations do.
Run run_on_host(std::mt19937& random, double spread, double slowdown) {
  std::normal_distribution<double> normal;
  std::vector<TestResult> results;
  for (int link = 0; link < 6; ++link) {
    const double level = slowdown * std::exp(0.7 * spread * normal(random));
    std::vector<double> samples(10);
    for (double& ms : samples) ms = level * std::exp(spread * normal(random));
    results.push_back(sample_result({sample_copy(link / 3, link % 3)}, samples));
  }
  return sample_run(results);
}

TEST(Compare, SeldomAlarmsOnABusyHostAndSeesEightPercentOnAQuietOne) {
  std::mt19937 random(1);
  int false_alarms = 0;
  for (int pair = 0; pair < 200; ++pair) {
    false_alarms += compared({run_on_host(random, 0.06, 1), run_on_host(random, 0.06, 1)}).passed ? 0 : 1;
    EXPECT_FALSE(compared({run_on_host(random, 0.02, 1), run_on_host(random, 0.02, 1 / 0.92)}).passed);
  }
  EXPECT_LT(false_alarms, 20);
}

TEST(Compare, SeesEightPercentOnAllLinksOrOnTheOnlyOneThoughIterationsVaryByFive) {
  const auto run_of = [](int links, double ms) {
    std::vector<double> samples(10, ms * 0.95);
    std::fill_n(samples.begin(), 5, ms * 1.05);
    std::vector<TestResult> results(links);
    for (int link = 0; link < links; ++link)
      results[link] = sample_result({sample_copy(link / 3, link % 3)}, samples);
    return sample_run(results);
  };
  EXPECT_FALSE(compared({run_of(1, 1), run_of(1, 1 / 0.92)}).passed);
  EXPECT_THAT(compared({run_of(6, 1), run_of(6, 1 / 0.92)}).text,
              AllOf(HasSubstr("6 slower"), HasSubstr("as most links are")));
  EXPECT_FALSE(compared({run_of(6, 1), run_of(6, 1), run_of(6, 1 / 0.92)}).passed);
  EXPECT_TRUE(compared({run_of(6, 1), run_of(6, 1.04)}).passed);
}

TEST(Compare, MostRunsBeingSlowIsNoPass) {
  const auto slow = saved(sample_run({copy_taking(2)}));
  const Compared comparison =
      compared(std::vector{saved(sample_run({copy_taking(1)}), "fast.json"), slow, slow});
  EXPECT_FALSE(comparison.passed);
  EXPECT_THAT(comparison.text,
              AllOf(HasSubstr("fall short on those links: fast.json"), Not(HasSubstr("No run is behind"))));
}

TEST(Compare, MostRunsStallingIsNoPass) {
  const auto run_with = [](double slowest_ms, const std::string& file) {
    return saved(sample_run({sample_result({sample_copy(0, 1)}, {1, 1.01, 1, 1.01, 1, slowest_ms})}), file);
  };
  const auto stalling = run_with(50, "stalling.json");
  const Compared comparison = compared(std::vector{run_with(1.01, "sound.json"), stalling, stalling});
  EXPECT_FALSE(comparison.passed);
  EXPECT_THAT(comparison.text, HasSubstr("fall short on those links: sound.json"));
  EXPECT_THAT(compared(std::vector{run_with(4, "busy.json"), stalling, stalling}).text, HasSubstr("unclear"));
  EXPECT_TRUE(compared(std::vector{run_with(45, "alike.json"), stalling, stalling}).passed);
}

TEST(Compare, ALinkThatMostRunsLackIsNoPass) {
  const auto fewer = saved(sample_run({copy_taking(1, 1)}));
  const auto whole = saved(sample_run({copy_taking(1, 1), copy_taking(1, 2)}));
  EXPECT_FALSE(compared(std::vector{whole, fewer, fewer}).passed);
}

TEST(Compare, ASecondLookInSomeOfManyRunsMakesNoneStandOut) {
  const auto once = saved(sample_run({copy_taking(1)}));
  const auto twice = saved(sample_run({copy_taking(1), copy_taking(1)}));
  EXPECT_TRUE(compared(std::vector{once, twice, once}).passed);
  EXPECT_TRUE(compared(std::vector{twice, twice, once}).passed);
}

TEST(Compare, TheFullestRunCanLackALinkToo) {
  const auto usual = saved(sample_run({copy_taking(1, 1)}));
  const auto odd = saved(sample_run({copy_taking(1, 0), copy_taking(1, 2)}), "odd.json");
  EXPECT_THAT(compared(std::vector{usual, usual, odd}).text,
              AllOf(HasSubstr("Behind the others: odd.json"), Not(HasSubstr("run.json"))));
}

}  // namespace
}  // namespace xferbench

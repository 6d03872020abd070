#include <atomic>
#include <map>
#include <numeric>
#include <regex>

#include "base/error.hpp"
#include "plan/counts.hpp"
#include "tests/run/running.hpp"
#include "tests/support/machines.hpp"

namespace xferbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RunControl : public Running {};
XFERBENCH_ON_EVERY_PLATFORM(RunControl);

TEST_P(RunControl, AnInterruptionEndsAFixedRunButCompletesAnEndlessOne) {
  const std::atomic<bool> interrupted = true;
  hooks.interrupted = &interrupted;
  settings.run.warmups = 0;
  EXPECT_THROW(run("1 2 G0 G0 G0"), Interrupted);
  settings.run.iterations = 0;
  EXPECT_EQ(expect_pass("1 2 G0 G0 G0").wall_samples_ms.size(), 1U);
}

TEST_P(RunControl, AnInteractiveRunPausesBeforeTheWorkAndBeforeTheLastCheck) {
  std::vector<std::string> said;
  hooks.inform = hooks.pause = [&](const std::string& text) { said.push_back(text); };
  settings.run.interactive = true;
  expect_pass("2 1 (N G0 G0)+1(N G0 G0) (G0 G0 C0)");
  EXPECT_THAT(said, ElementsAre(HasSubstr("Transfer 1, destination 0 (C0): 100012 bytes at 0x"),
                                HasSubstr("to start"), HasSubstr("to check"), HasSubstr("PASS")));
}

TEST_P(RunControl, AVerboseRunSaysWhereItsTimeWent) {
  std::vector<std::string> said;
  hooks.inform = [&](const std::string& text) { said.push_back(text); };
  settings.display.verbose = true;
  const Clock::time_point began = Clock::now();
  const std::vector<double> timed = expect_pass("1 1 G0 G0 C0").wall_samples_ms;
  const double whole_ms = ms_between(began, Clock::now());

  constexpr double kRounding = 0.5;
  std::map<std::string, double> steps;
  double sum = 0;
  const std::regex step("[:,] ([a-z ]+) ([0-9.]+)");
  for (std::sregex_iterator found(said.back().begin(), said.back().end(), step), end; found != end; ++found)
    sum += steps[(*found)[1]] = std::stod((*found)[2]);
  EXPECT_EQ(steps.size(), 9U) << said.back();
  EXPECT_GE(steps["run"] + kRounding, std::accumulate(timed.begin(), timed.end(), 0.0));
  EXPECT_LE(sum, whole_ms + kRounding);
}

TEST_P(RunControl, WorkThatOutlastsTheTimeoutFailsAndTheNextTestRuns) {
  for (const char* line : {"1 1 G0 G0 G0", "1 1 G0 D0 G0", "1 1 C0 C0 C0"}) {
    settings.run.timeout_s = 0.3;
    settings.run.subiterations = 1'000'000'000;
    expect_failure(line, FailureKind::Stall);
    settings = brief_settings();
    expect_pass(line);
  }
}

TEST(RunLength, ANegativeCountIsSecondsOfWallTimeWithTheChecksIncluded) {
  const Cluster cluster = emulated_platform(cpu_only_machine()).cluster;
  SingleProcess process;
  Settings settings = brief_settings();
  settings.run.iterations = -1;
  const Clock::time_point began = Clock::now();
  const std::vector<double> samples =
      Engine(cluster, process, nullptr)
          .run(planned_line("1 1 H0 C0 H0", 4096, settings, cluster), settings)
          .wall_samples_ms;
  EXPECT_GE(ms_between(began, Clock::now()), 1000);
  ASSERT_FALSE(samples.empty());
  // If only the timed work counted, it would add up to a second.
  EXPECT_LT(std::accumulate(samples.begin(), samples.end() - 1, 0.0), 990);
}

TEST(CountSearch, HalvesTheGpusShareWhileThatCostsLittle) {
  const Cluster cluster = {make_machine({.gpus = 1, .compute_units = 128})};
  const TestSpec test = planned_line("2 0 (G0 G0 G0) (G0 G0 C0)", 4096, {}, cluster);
  std::vector<int> tried;
  const auto time_with = [&](int count) {
    tried.push_back(count);
    return count == 16 ? 0.9 : count > 16 ? 1.0 : 16.0 / count;
  };
  EXPECT_EQ(best_count(test, {}, cluster, time_with), 16);
  EXPECT_THAT(tried, ElementsAre(64, 32, 16, 8));
}

TEST(CountSearch, ItsTrialsTakeHalfAMillisecondButAtLeast32M) {
  const Cluster cluster = {make_machine({.gpus = 1})};
  const auto mib_at = [&](const std::string& line, double mib, double mib_per_ms) {
    const TestSpec test = planned_line(line, static_cast<std::uint64_t>(mib) << 20, {}, cluster);
    return mib * trial_share(least_trial_share(test), [&](double share) { return share * mib / mib_per_ms; });
  };
  EXPECT_DOUBLE_EQ(mib_at("1 0 C0 G0 G0", 256, 50), 32);
  EXPECT_DOUBLE_EQ(mib_at("1 0 G0 G0 G0", 256, 200), 100);
  EXPECT_DOUBLE_EQ(mib_at("1 0 G0 G0 G0", 256, 2000), 256);
  EXPECT_DOUBLE_EQ(mib_at("1 0 C0 G0 G0", 16, 1), 16);
  EXPECT_DOUBLE_EQ(mib_at("-2 (C0 G0 G0 0 256M) (G0 G0 C0 1 64M)", 256, 50), 128);
}

}  // namespace
}  // namespace xferbench

#include <atomic>
#include <numeric>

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

}  // namespace
}  // namespace xferbench

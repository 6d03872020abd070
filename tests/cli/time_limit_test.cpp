#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/cli/cli_runs.hpp"
#include "tests/support/reserved_port.hpp"

// --time-limit and busy GPUs, through the whole command line.

namespace xferbench {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// On the emulator's clock each test takes `ms`, so no result depends on this machine's speed.
ProgramResult run_on_ticks(const std::string& machine, std::vector<std::string> arguments, int ms = 1000) {
  return run_emulated(machine, std::move(arguments),
                      {"XFERBENCH_TEST_SHRINK=1", "XFERBENCH_TEST_MS_PER_TEST=" + std::to_string(ms)});
}

TEST(BusyGpus, EveryOutputSaysCouldNotTestAndNamesNoPart) {
  const ScratchFolder folder;
  EXPECT_THAT(
      run_on_ticks("workstation-2", {"--plant", "gpu1:busy", "--plant", "gpu1:slow=0.3", "healthcheck",
                                     "--brief", "--json", folder.file("run.json"), "--prometheus",
                                     folder.file("run.prom"), "--html", folder.file("run.html")}),
      ends_with_status(2, HasSubstr(": could not test: GPU 01 is in use by another process")));
  const auto saved = nlohmann::json::parse(contents_of(folder.file("run.json")));
  EXPECT_EQ(saved.at("untested"), nlohmann::json({"GPU 01 is in use by another process"}));
  EXPECT_TRUE(saved.at("suspects").empty());
  EXPECT_THAT(contents_of(folder.file("run.prom")), HasSubstr("outcome=\"untested\"} 1"));
  EXPECT_THAT(contents_of(folder.file("run.html")),
              AllOf(HasSubstr("Not tested"), Not(HasSubstr("run failed"))));
  EXPECT_THAT(run_xferbench({"report", folder.file("run.json")}).out, HasSubstr(": could not test"));
}

// The emulator fails any use of a busy GPU, as the last run shows.
TEST(BusyGpus, NoneIsUsedEvenToPinMemory) {
  for (const char* busy : {"gpu0:busy", "gpu*:busy"}) {
    EXPECT_THAT(run_on_ticks("workstation-2", {"--plant", busy, "overview"}),
                ends_with_status(2, AllOf(HasSubstr("Host memory copy"), Not(HasSubstr("FAIL")))));
  }
  EXPECT_THAT(run_on_ticks("workstation-2", {"--plant", "gpu0:busy", "overview", "--use-busy-gpus"}),
              ends_with_status(1, testing::_, HasSubstr("another process holds it")));
}

TEST(BusyGpus, AProcessThatComesAndGoesOnAnotherRankVoidsWhatWasMeasuredThere) {
  EXPECT_THAT(run_on_ticks("workstation-2", {"--ranks", "2", "--plant", "R1/gpu1/memory:slow=0.3", "--plant",
                                             "R1/gpu1:busy@3-4", "healthcheck", "--brief"}),
              ends_with_status(2, HasSubstr("could not test: GPU 01 of workstation-2-1 is in use")));
}

TEST(BusyGpus, ABurninLoadsTheOthersAndGivesWayToANewcomer) {
  EXPECT_THAT(run_on_ticks("workstation-2", {"--plant", "gpu1:busy", "burnin", "--duration", "8"}),
              ends_with_status(2, HasSubstr("Burn-in: INCOMPLETE")));
  EXPECT_THAT(run_on_ticks("workstation-2", {"--plant", "gpu1:busy", "--plant", "gpu0/memory:corrupt",
                                             "burnin", "--duration", "30", "--brief"}),
              ends_with_status(1, HasSubstr("R0/gpu0")));
  EXPECT_THAT(run_on_ticks("workstation-2", {"--plant", "gpu1:busy@5-999", "burnin", "--duration", "100"}),
              ends_with_status(2, HasSubstr("the burn-in ended early")));
  EXPECT_THAT(run_on_ticks("workstation-2", {"--plant", "gpu*:busy", "burnin"}),
              is_refused_for("GPU 00 and 1 more are in use"));
}

TEST(TimeLimits, GiveAVerdictOrSayWhatWasNotReached) {
  constexpr int kMs = 100'000;
  EXPECT_THAT(run_on_ticks("workstation-2", {"healthcheck", "--time-limit", "9000", "--brief"}, kMs),
              ends_with_status(0, testing::StartsWith("PASS")));
  EXPECT_THAT(
      run_on_ticks("workstation-2", {"--ranks", "2", "healthcheck", "--time-limit", "300", "--brief"}, kMs),
      ends_with_status(
          2, HasSubstr("could not test: links not reached within the time limit: GPU memory read (4 of 4)")));
  EXPECT_THAT(
      run_on_ticks("workstation-2",
                   {"--plant", "gpu1/memory:slow=0.3", "healthcheck", "--time-limit", "300", "--brief"}, kMs),
      ends_with_status(1, HasSubstr(" R0/gpu1/memory")));
}

TEST(TimeLimits, EndATestThatWouldGoOnForHours) {
  EXPECT_THAT(run_emulated("workstation-2", {"healthcheck", "1M", "--num-iterations", "-10000", "--timeout",
                                             "1000", "--time-limit", "2", "--brief"}),
              ends_with_status(2, AllOf(HasSubstr("could not test"), HasSubstr("the time limit"))));
}

TEST(TimeLimits, EndTheWaitForARankThatNeverComes) {
  const ScratchFolder folder;
  const ReservedPort port;
  EXPECT_THAT(run_xferbench({"healthcheck", "--time-limit", "1", "--timeout", "1000", "--brief",
                             "--prometheus", folder.file("run.prom")},
                            {"TB_NUM_RANKS=2", "TB_RANK=0", "TB_MASTER_ADDR=127.0.0.1",
                             "TB_MASTER_PORT=" + std::to_string(port.number())}),
              ends_with_status(2, HasSubstr("no link was reached within the time limit of 1 s")));
  EXPECT_THAT(contents_of(folder.file("run.prom")), HasSubstr("outcome=\"untested\"} 1"));
}

TEST(TimeLimits, AreRefusedWhereTheyMakeNoSense) {
  for (const char* seconds : {"0", "-1", "soon", "nan"})
    EXPECT_THAT(run_xferbench({"healthcheck", "--time-limit", seconds}), is_refused_for("--time-limit"));
  EXPECT_THAT(run_xferbench({"overview", "--time-limit", "5"}),
              is_refused_for("has no effect on `overview`"));
}

}  // namespace
}  // namespace xferbench

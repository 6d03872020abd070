// Whole runs of several processes, on the loopback interface.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "ranks/tree_broadcast.hpp"
#include "tests/cli/cli_runs.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/reserved_port.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using RankWords = std::vector<std::string>;

const RankWords kCopyOnEveryRank{"cmdline", "64K", "1 1 (C0->C0->C0)"};

class SocketRanks : public ::testing::Test {
 protected:
  [[nodiscard]] Invocation rank(int number, RankWords arguments, RankWords environment = {}) const {
    arguments.insert(arguments.begin(), build_folder() / "xferbench");
    environment.insert(environment.end(),
                       {"TB_NUM_RANKS=2", "TB_RANK=" + std::to_string(number), "TB_MASTER_ADDR=127.0.0.1",
                        "TB_MASTER_PORT=" + std::to_string(port_.number()), "TB_TOKEN=open sesame"});
    return {.arguments = std::move(arguments), .environment = std::move(environment)};
  }

  // Rank 0's result, once both have ended with `status` and the other has printed nothing.
  static ProgramResult run_both(const Invocation& first, const Invocation& second, int status) {
    RunningProgram other(second);
    const ProgramResult result = run_program(first);
    const ProgramResult silent = other.finish();
    EXPECT_EQ(result.status, status) << result;
    EXPECT_EQ(silent.status, status) << silent;
    EXPECT_EQ(silent.out + silent.err, "");
    return result;
  }

  [[nodiscard]] ProgramResult run_alike(const RankWords& arguments, int status) const {
    return run_both(rank(0, arguments), rank(1, arguments), status);
  }

  // Returns both results after `signal` has reached one rank in the middle of a long run.
  [[nodiscard]] std::pair<ProgramResult, ProgramResult> signal_rank(int number, int signal) const {
    Invocation host = rank(0, {"-", "64K"}, {"NUM_ITERATIONS=50"});
    for (int test = 0; test < 1000; ++test) host.input += "1 1 (C0->C0->C0)\n";
    RunningProgram first(host);
    RunningProgram second(rank(1, {"-", "64K"}, {"NUM_ITERATIONS=50"}));
    first.wait_for_output("Test 1:");
    (number == 0 ? first : second).send(signal);
    return {first.finish(), second.finish()};
  }

 private:
  ReservedPort port_;
};

TEST_F(SocketRanks, RankZeroReportsForAll) {
  const ProgramResult result = run_alike({"cmdline", "64K", "1 1 (C0->C0->C0)", "--json", "-"}, 0);
  const auto transfers = nlohmann::json::parse(result.out).at("tests").at(0).at("transfers");
  ASSERT_EQ(transfers.size(), 2);
  EXPECT_EQ(transfers[1].at("exe"), "R1C0");
  EXPECT_EQ(transfers[1].at("validation"), "pass");
  EXPECT_THAT(result.out + result.err, Not(HasSubstr("sesame")));
}

TEST_F(SocketRanks, OnlyRankZeroNeedsTheConfig) {
  Invocation first = rank(0, {"-", "64K"});
  first.input = "1 1 (R1C0->R1C0->R1C0)\n";
  EXPECT_THAT(run_both(first, rank(1, {"-", "64K"}), 0).out, HasSubstr("R1C0"));
}

TEST_F(SocketRanks, BadInputOnEitherRankEndsBoth) {
  EXPECT_THAT(run_both(rank(0, kCopyOnEveryRank), rank(1, kCopyOnEveryRank, {"NUM_WARMUPS=ten"}), 2).err,
              testing::ContainsRegex("rank 1: .*NUM_WARMUPS"));
  EXPECT_THAT(run_alike({"absent.cfg"}, 2).err, HasSubstr("absent.cfg"));
}

TEST_F(SocketRanks, ASettingThatDiffersIsNamed) {
  EXPECT_THAT(run_both(rank(0, kCopyOnEveryRank), rank(1, kCopyOnEveryRank, {"NUM_ITERATIONS=3"}), 2).err,
              HasSubstr("NUM_ITERATIONS is '3' on rank 1 but '10' on rank 0"));
}

TEST_F(SocketRanks, AMismatchOnRankOneIsShownByRankZero) {
  const ProgramResult result =
      run_alike({"cmdline", "64K", "1 1 (R1C0->R1C0->R1C0)", "--inject", "short"}, 1);
  EXPECT_THAT(result.out, HasSubstr("[ERROR] Test FAIL"));
  EXPECT_THAT(result.err, HasSubstr("never written"));
}

TEST_F(SocketRanks, AFailedAllocationOnRankOneIsShownByRankZero) {
  const RankWords arguments{"cmdline", "400M", "1 1 (R1C0->R1C0->N)"};
  const RankWords limit{"prlimit", "--data=300000000"};
  Invocation trial{.arguments = {limit[0], limit[1], build_folder() / "xferbench", "--version"}};
  if (run_program(trial).status != 0) GTEST_SKIP() << "a sanitized build cannot start under a memory limit";
  Invocation limited = rank(1, arguments);
  limited.arguments.insert(limited.arguments.begin(), limit.begin(), limit.end());
  EXPECT_THAT(run_both(rank(0, arguments), limited, 1).err,
              testing::ContainsRegex("[Rr]ank 1.*cannot allocate"));
}

TEST_F(SocketRanks, AResultThatCannotBeSavedFailsEveryRank) {
  EXPECT_THAT(run_alike({"cmdline", "64K", "1 1 (C0->C0->C0)", "--json", "/dev/full"}, 1).err,
              HasSubstr("/dev/full"));
}

TEST_F(SocketRanks, ADeathEndsTheOtherRank) {
  const ProgramResult first = signal_rank(1, SIGKILL).first;
  EXPECT_EQ(first.status, 1);
  EXPECT_THAT(first.err, HasSubstr("lost rank 1"));
  const ProgramResult second = signal_rank(0, SIGKILL).second;
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("lost rank 0"));
}

TEST_F(SocketRanks, AnInterruptionOfOneRankStopsBoth) {
  const auto [first, second] = signal_rank(1, SIGINT);
  EXPECT_EQ(first.status, 130) << first;
  EXPECT_EQ(second.status, 130) << second;
}

TEST(OpenSsl, IsLinkedOnlyByTheHmacModule) {
  const auto libraries_of = [](const char* file) {
    return run_program({.arguments = {"ldd", build_folder() / file}}).out;
  };
  EXPECT_THAT(libraries_of("libxferbench_hmac.so"), HasSubstr("libcrypto"));
  EXPECT_THAT(libraries_of("xferbench"), testing::AllOf(HasSubstr("libc.so"), Not(HasSubstr("libcrypto"))));
}

class MpiRanks : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(build_folder() / "libxferbench_mpi.so")) GTEST_SKIP() << "built without MPI";
  }

  // One process for each list of arguments.
  static ProgramResult launch(const RankWords& first, const RankWords& second) {
    RankWords words{"mpirun"};
    for (const RankWords* arguments : {&first, &second}) {
      words.insert(words.end(), {"-np", "1", build_folder() / "xferbench"});
      words.insert(words.end(), arguments->begin(), arguments->end());
      if (arguments == &first) words.emplace_back(":");
    }
    return run_program({.arguments = words, .environment = mpi_environment()});
  }
};

TEST_F(MpiRanks, OneRunIsReportedOnce) {
  const RankWords arguments{"cmdline", "64K", "1 1 (C0->C0->C0)", "--json", "-"};
  const ProgramResult result = launch(arguments, arguments);
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(nlohmann::json::parse(result.out).at("tests").at(0).at("transfers").size(), 2);
}

TEST_F(MpiRanks, AFailureOnRankOneIsAPlainLineOfRankZero) {
  const RankWords arguments{"cmdline", "64K", "1 1 (R1C0->R1C0->R1C0)", "--inject", "skip"};
  const ProgramResult result = launch(arguments, arguments);
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(lines_of(result.out), testing::Contains(testing::StartsWith("[ERROR] Test FAIL")).Times(1));
}

TEST_F(MpiRanks, ALongConfigReachesEveryRankThroughTheTree) {
  const ScratchFolder folder;
  const std::string config = folder.write(
      "long.cfg", "#" + std::string(2 * kMostBytesWithoutTree, '-') + "\n1 1 (R8C0->R8C0->R8C0)\n");
  static_assert(kMostRanksWithoutTree < 9);
  const ProgramResult result = run_program(
      {.arguments = {"mpirun", "-np", "9", build_folder() / "xferbench", config, "64K", "--json", "-"},
       .environment = mpi_environment(),
       .time_limit_s = 300});
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(nlohmann::json::parse(result.out).at("tests").at(0).at("transfers").at(0).at("exe"), "R8C0");
}

TEST_F(MpiRanks, ArgumentsThatDifferAreNamed) {
  const ProgramResult result = launch(kCopyOnEveryRank, {"cmdline", "1M", "1 1 (C0->C0->C0)"});
  EXPECT_EQ(result.status, 2) << result;
  EXPECT_THAT(result.err, HasSubstr("'cmdline 1M 1 1 (C0->C0->C0)' on rank 1"));
}

TEST_F(MpiRanks, ALauncherOfAnotherMpiIsRefused) {
  const ProgramResult result =
      run_xferbench(kCopyOnEveryRank, {"MV2_COMM_WORLD_SIZE=2", "OMPI_MCA_btl=self", "OMPI_MCA_pml=ob1",
                                       "OMPI_MCA_ess_singleton_isolated=1", "ASAN_OPTIONS=detect_leaks=0"});
  EXPECT_EQ(result.status, 2) << result;
  EXPECT_THAT(result.err, HasSubstr("started 2 ranks (MV2_COMM_WORLD_SIZE), but MPI sees 1"));
}

}  // namespace
}  // namespace xferbench

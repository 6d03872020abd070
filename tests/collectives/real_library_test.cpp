// Two ranks on this host's first GPU, through the real library. It takes them for two hosts, and they talk
// over the loopback interface.

#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/paths.hpp"
#include "tests/support/reserved_port.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using RankArguments = std::vector<std::string>;

class RealLibrary : public ::testing::Test {
 protected:
  void SetUp() override {
    static const ProgramResult trial = run_pair({"dryrun", "collectives", "1K", "--nccl-tests"});
    if (trial.status == 0) return;
    ASSERT_EQ(std::getenv("XFERBENCH_TEST_NEEDS_GPU"), nullptr) << trial;
    GTEST_SKIP() << trial.err;
  }

  [[nodiscard]] Invocation rank(int number, RankArguments arguments, RankArguments environment = {}) const {
    arguments.insert(arguments.begin(), build_folder() / "xferbench");
    const std::string own = std::to_string(number);
    environment.insert(environment.end(),
                       {"TB_NUM_RANKS=2", "TB_RANK=" + own, "TB_MASTER_ADDR=127.0.0.1",
                        "TB_MASTER_PORT=" + std::to_string(port_.number()), "NCCL_HOSTID=host" + own,
                        "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1", "NUM_GPU_DEVICES=1"});
    for (const char* name : {"XFERBENCH_COLLECTIVE_LIBRARY", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
      if (const char* value = std::getenv(name)) environment.push_back(std::string(name) + "=" + value);
    }
    return {.arguments = std::move(arguments), .environment = std::move(environment)};
  }

  // Rank 0's result.
  [[nodiscard]] ProgramResult run_pair(const RankArguments& arguments,
                                       const RankArguments& of_rank_1 = {}) const {
    RunningProgram other(rank(1, arguments, of_rank_1));
    const ProgramResult result = run_program(rank(0, arguments, {"NCCL_DEBUG=VERSION"}));
    EXPECT_EQ(other.finish().status, result.status);
    return result;
  }

 private:
  ReservedPort port_;
};

TEST_F(RealLibrary, RunsEveryCollectiveInAndOutOfPlace) {
  const ProgramResult result =
      run_pair({"collectives", "--nccl-tests", "--first-size", "1004", "--size-factor", "1000", "--last-size",
                "1M", "--num-iterations", "2", "--json", "-"});
  ASSERT_EQ(result.status, 0) << result;
  const auto run = nlohmann::json::parse(result.out);  // the library's own greeting must not be in it
  EXPECT_EQ(run.at("settings").at("NCCL_HOSTID"), "host0");
  ASSERT_EQ(run.at("tests").size(), 3 * 9);
  for (const nlohmann::json& test : run.at("tests")) {
    EXPECT_EQ(test.at("probes").at(0).at("validation"), "pass");
    EXPECT_GT(test.at("probes").at(0).at("busbw_gbps"), 0);
  }
}

TEST_F(RealLibrary, SelftestCatchesItsFaultsAndOutlivesItsHang) {
  const ProgramResult result = run_pair({"selftest"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, testing::ContainsRegex(
                              "all_reduce │( +caught){2} +\\.( +caught){4} +\\. +caught +\\. +caught"));
}

TEST_F(RealLibrary, NamesARankThatDoesNotCall) {
  const ProgramResult result =
      run_pair({"collectives", "1M", "--nccl-tests", "--inject", "drop-pong", "--timeout", "5"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.err, testing::HasSubstr("Did not arrive: rank 1 "));
}

TEST_F(RealLibrary, NamesARankThatCannotJoin) {
  const ProgramResult result =
      run_pair({"collectives", "1M", "--nccl-tests", "--timeout", "5"}, {"NCCL_NET=NoSuchNetwork"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.err, testing::ContainsRegex("was starting.*\nDid not arrive: rank 1 "));
}

TEST_F(RealLibrary, NamesARankThatIsKilled) {
  const RankArguments endless = {"collectives",      "16M", "--nccl-tests", "--timeout", "10",
                                 "--num-iterations", "0"};
  RunningProgram first(rank(0, endless, {"NCCL_DEBUG=INFO", "NCCL_DEBUG_SUBSYS=COLL"}));
  const RunningProgram second(rank(1, endless));
  first.wait_for_output("AllReduce: opCount");
  second.send(SIGKILL);
  const ProgramResult result = first.finish();
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.err, testing::ContainsRegex("\\[ERROR\\].*rank 1"));
}

}  // namespace
}  // namespace xferbench

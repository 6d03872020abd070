#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <list>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/cli/cli_runs.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/reserved_port.hpp"
#include "topology/machine_json.hpp"

// `healthcheck` as processes of which one never starts, or is killed.

namespace xferbench {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class MissingRanks : public testing::Test {
 protected:
  // Starts those of four ranks.
  [[nodiscard]] std::list<RunningProgram> start(const std::vector<int>& numbers, const std::string& plant,
                                                const std::vector<std::string>& options) const {
    const std::string hosts =
        folder.write("hosts.json", machine_file_text(make_cluster(make_machine({.gpus = 2, .nics = 2}), 4)));
    std::list<RunningProgram> ranks;
    for (const int rank : numbers) {
      Invocation own{
          .arguments = {emulated_executable(), "--machine", hosts, "--plant", plant, "healthcheck", "--json",
                        folder.file("run.json")},
          .environment = {"XFERBENCH_TEST_SHRINK=1", "TB_NUM_RANKS=4", "TB_RANK=" + std::to_string(rank),
                          "TB_MASTER_ADDR=127.0.0.1", "TB_MASTER_PORT=" + std::to_string(port_.number())},
          .time_limit_s = 900};
      own.arguments.insert(own.arguments.end(), options.begin(), options.end());
      ranks.emplace_back(own);
    }
    return ranks;
  }

  ScratchFolder folder;

 private:
  ReservedPort port_;
};

TEST_F(MissingRanks, OneThatNeverJoinsIsASuspectAndTheOthersAreJudged) {
  std::list<RunningProgram> ranks = start({0, 1, 3}, "R1/nic1:slow-out=0.5", {"--timeout", "10"});
  const ProgramResult run = ranks.front().finish();
  EXPECT_THAT(run, ends_with_status(1, testing::_,
                                    AllOf(HasSubstr("rank 2 did not join"), Not(HasSubstr("ranks differ")))));
  EXPECT_THAT(ranks.back().finish(), ends_with_status(1, "", ""));

  const auto suspects = nlohmann::json::parse(contents_of(folder.file("run.json"))).at("suspects");
  ASSERT_EQ(suspects.size(), 2) << suspects;
  const bool is_first = suspects[0].at("part") == "R2";
  const nlohmann::json& absent = suspects[is_first ? 0 : 1];
  EXPECT_EQ(absent.at("part"), "R2");
  EXPECT_THAT(absent.at("evidence").get<std::string>(), HasSubstr("did not join"));
  EXPECT_EQ(absent.at("host"), "unknown-host");
  EXPECT_EQ(suspects[is_first ? 1 : 0].at("part"), "R1/nic1");
  EXPECT_THAT(run_quickly({"report", folder.file("run.json"), "--html", folder.file("run.html")}).err,
              Not(HasSubstr("ERROR")));
  EXPECT_THAT(contents_of(folder.file("run.html")), HasSubstr("did not join"));
}

TEST_F(MissingRanks, TheLossOfRankZeroEndsEveryOtherRank) {
  std::list<RunningProgram> ranks = start({0, 1, 2, 3}, "R1/gpu0/memory:corrupt", {"--timeout", "600"});
  ranks.front().wait_for_output("Test FAIL 1 ");
  ranks.front().send(SIGKILL);
  for (auto rank = std::next(ranks.begin()); rank != ranks.end(); ++rank)
    EXPECT_THAT(rank->finish(), ends_with_status(1, "", HasSubstr("lost rank 0")));
}

// Three ranks under Open MPI's launcher, of which the last has its own command.
class MissingRanksUnderMpirun : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  void SetUp() override {
    if (!std::filesystem::exists(build_folder() / "libxferbench_mpi.so")) GTEST_SKIP() << "built without MPI";
  }

  void expect_rest_to_be_judged(const Words& wrapper, const Words& last) const {
    const std::string hosts =
        folder_.write("hosts.json", machine_file_text(make_cluster(make_machine({.gpus = 2}), 3)));
    Words words = {"mpirun"};
    const auto add = [&](const Words& more) { words.insert(words.end(), more.begin(), more.end()); };
    add({"-np", "2"});
    add(wrapper);
    add({emulated_executable(), "--machine", hosts, "--plant", "R1/gpu1/memory:slow=0.5", "healthcheck",
         "--timeout", "10", "--json", folder_.file("run.json"), ":", "-np", "1"});
    add(wrapper);
    add(last);
    Invocation launch{.arguments = words, .environment = mpi_environment(), .time_limit_s = 900};
    launch.environment.insert(launch.environment.end(),
                              {"XFERBENCH_TEST_SHRINK=1", "TB_MASTER_ADDR=127.0.0.1",
                               "TB_MASTER_PORT=" + std::to_string(port_.number())});
    const ProgramResult run = run_program(launch);
    ASSERT_EQ(run.status, 1) << run;
    const auto saved = nlohmann::json::parse(contents_of(folder_.file("run.json")));
    Words parts;
    for (const nlohmann::json& suspect : saved.at("suspects")) parts.push_back(suspect.at("part"));
    EXPECT_THAT(parts, testing::UnorderedElementsAre("R2", "R1/gpu1/memory")) << run;
  }

 private:
  ScratchFolder folder_;
  ReservedPort port_;
};

TEST_F(MissingRanksUnderMpirun, OneThatHangsOnceMpiHasStartedIsASuspect) {
  expect_rest_to_be_judged({}, {build_folder() / "tests/silent-mpi-rank"});
}

// The manual gives these lines.
TEST_F(MissingRanksUnderMpirun, OneThatDiesIsASuspectIfTheRanksJoinOverSockets) {
  expect_rest_to_be_judged(
      {"sh", "-c", R"(export TB_NUM_RANKS=$OMPI_COMM_WORLD_SIZE TB_RANK=$OMPI_COMM_WORLD_RANK
                                           "$@" || [ $TB_RANK != 0 ])",
       "sh"},
      {"sh", "-c", "kill -KILL $$"});
}

}  // namespace
}  // namespace xferbench

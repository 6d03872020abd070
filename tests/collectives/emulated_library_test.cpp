// Whole runs of `collectives` on the emulator's library.

#include <gmock/gmock.h>

#include <cctype>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

ProgramResult run_shrunk(const std::string& machine, const Words& arguments, Words environment = {}) {
  environment.emplace_back("XFERBENCH_TEST_SHRINK=1");
  return run_emulated(machine, arguments, environment);
}

std::vector<nlohmann::json> collectives_in(const nlohmann::json& run) {
  std::vector<nlohmann::json> found;
  for (const nlohmann::json& test : run.at("tests")) {
    if (test.contains("probes")) found.push_back(test.at("probes").at(0));
  }
  return found;
}

TEST(EmulatedCollectives, AllFiveRunOnSeveralRanksAndReachEveryOutput) {
  const ScratchFolder folder;
  const std::string saved = folder.file("run.json");
  const ProgramResult result = run_shrunk(
      "h100-8", {"--ranks", "2", "collectives", "256M", "--json", saved, "--csv", folder.file("run.csv")},
      {"NCCL_ALGO=Ring"});
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, ContainsRegex("NCCL gets (8|9)[0-9]% of what the links give"));
  EXPECT_THAT(result.out, Not(HasSubstr("do not hold it back")));

  const auto run = nlohmann::json::parse(contents_of(saved));
  EXPECT_EQ(run.at("versions").at("NCCL"), "EMULATED");
  EXPECT_EQ(run.at("settings").at("NCCL_ALGO"), "Ring");
  const std::vector<double> factors = {30.0 / 16, 15.0 / 16, 15.0 / 16, 15.0 / 16, 1};
  const std::vector<nlohmann::json> collectives = collectives_in(run);
  ASSERT_EQ(collectives.size(), factors.size());
  for (size_t i = 0; i < factors.size(); ++i) {
    const nlohmann::json& one = collectives[i];
    const double algbw = (256 << 20) / one.at("time_us").get<double>() / 1e3;
    EXPECT_EQ(one.at("validation"), "pass");
    EXPECT_EQ(one.at("exe").size(), 16);
    EXPECT_NEAR(one.at("algbw_gbps"), algbw, 1e-6);
    EXPECT_NEAR(one.at("busbw_gbps"), algbw * factors[i], 1e-6);
  }
  EXPECT_THAT(contents_of(folder.file("run.csv")), HasSubstr(",reduce_scatter,"));

  EXPECT_EQ(run_xferbench({"report", saved, "--html", folder.file("page.html")}).status, 0);
  EXPECT_THAT(contents_of(folder.file("page.html")), HasSubstr("busbw of alltoall over 16 GPUs"));
}

TEST(EmulatedCollectives, CompareSeesALibraryThatGotSlower) {
  const ScratchFolder folder;
  const Words command = {"collectives", "256M", "--collectives", "all_reduce", "--nccl-tests", "--json"};
  const auto save = [&](Words arguments, const std::string& name) {
    arguments.insert(arguments.end(), command.begin(), command.end());
    arguments.push_back(folder.file(name));
    EXPECT_EQ(run_shrunk("h100-8", arguments).status, 0);
    return folder.file(name);
  };
  const std::string before = save({}, "before.json");
  const ProgramResult result =
      run_xferbench({"compare", before, save({"--plant", "gpu3/fabric:slow=0.5"}, "after.json")});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.out, HasSubstr("all_reduce over 8 GPUs in place"));
  EXPECT_EQ(run_xferbench({"compare", before, before}).status, 0);
}

// At full size, with 20 calls in an iteration and shares that the size does not divide into.
TEST(EmulatedCollectives, TheTableOfNcclTestsHasWhatItsReadersTake) {
  const ProgramResult result = run_emulated("mi300x-8", {"collectives", "1000", "--nccl-tests"},
                                            {"NUM_GPU_DEVICES=3", "NUM_ITERATIONS=2", "NUM_WARMUPS=0"});
  ASSERT_EQ(result.status, 0) << result;
  std::vector<Words> rows;
  std::vector<Words> averages;
  for (const std::string& line : lines_of(result.out)) {
    std::istringstream stream(line);
    const Words words(std::istream_iterator<std::string>{stream}, {});
    if (line.find("bandwidth") != std::string::npos) averages.push_back(words);
    if (!words.empty() && std::isdigit(words[0][0]) != 0) rows.push_back(words);
  }
  ASSERT_EQ(rows.size(), 5);
  ASSERT_EQ(averages.size(), 5);
  const auto start_of = [](const Words& row) { return Words(row.begin(), row.begin() + 5); };
  EXPECT_EQ(start_of(rows[0]), (Words{"1000", "250", "float", "sum", "-1"}));
  EXPECT_EQ(start_of(rows[1]), (Words{"960", "80", "float", "none", "-1"}));
  EXPECT_EQ(start_of(rows[4]), (Words{"1000", "250", "float", "none", "0"}));
  for (size_t i = 0; i < rows.size(); ++i) {
    ASSERT_EQ(rows[i].size(), 13);
    EXPECT_EQ(rows[i][8], "0");
    EXPECT_EQ(rows[i][12], i == 3 ? "N/A" : "0");
    EXPECT_NEAR(std::stod(averages[i].at(5)), (std::stod(rows[i][7]) + std::stod(rows[i][11])) / 2, 0.01);
  }
  EXPECT_THAT(result.out, ContainsRegex("out-of-place +in-place\n# +size +count +type +redop +root"
                                        "( +time +algbw +busbw +#wrong){2}\n"));
  EXPECT_THAT(result.out, HasSubstr("# Out of bounds values : 0 OK\n"));
}

TEST(EmulatedCollectives, ACorruptPartIsCaughtInEachCollective) {
  for (const char* plant : {"R1/gpu2-gpu5:corrupt", "R1/nic4:corrupt"}) {
    const ProgramResult result = run_shrunk(
        "mi300x-8", {"--ranks", "2", "--plant", plant, "collectives", "4K", "--nccl-tests", "--json", "-"});
    EXPECT_EQ(result.status, 1) << result;
    const nlohmann::json tests = nlohmann::json::parse(result.out).at("tests");
    EXPECT_EQ(tests.size(), 9);
    for (const nlohmann::json& test : tests) {
      EXPECT_THAT(test.at("failures").at(0).at("message"), HasSubstr("flipped bits"));
      EXPECT_FALSE(test.at("probes").at(0).contains("busbw_gbps"));
    }
  }
}

TEST(EmulatedCollectives, PlantedFaultsFailEveryCollectiveInAndOutOfPlace) {
  for (const char* fault : {"skip", "skip-after-warmup", "short", "overrun", "underrun", "bit-flip"}) {
    const ProgramResult result =
        run_shrunk("workstation-2", {"collectives", "4K", "--nccl-tests", "--inject", fault, "--json", "-"});
    const std::vector<nlohmann::json> collectives = collectives_in(nlohmann::json::parse(result.out));
    EXPECT_EQ(collectives.size(), 9) << fault;
    for (const nlohmann::json& one : collectives) EXPECT_EQ(one.at("validation"), "fail") << fault << one;
  }
}

TEST(EmulatedCollectives, SelftestPlantsItsFaultsInTheLibraryToo) {
  const ProgramResult result = run_shrunk("workstation-2", {"selftest"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out,
              ContainsRegex("all_reduce │( +caught){2} +\\.( +caught){4} +\\. +caught +\\. +caught"));
}

// The deadline must pass, so it is short. A busy machine could then stall other work first, which is no
// error.
std::string hang_report(const Words& environment) {
  for (const char* timeout : {"1", "10"}) {
    const ProgramResult result = run_shrunk(
        "workstation-2", {"--ranks", "2", "collectives", "--nccl-tests", "--timeout", timeout, "--json", "-"},
        environment);
    EXPECT_EQ(result.status, 1) << result;
    const nlohmann::json tests = nlohmann::json::parse(result.out).at("tests");
    EXPECT_EQ(tests.size(), 1) << "no size may follow a hang";
    if (result.err.find("communicator was aborted") != std::string::npos) return result.err;
  }
  return "";
}

TEST(EmulatedCollectives, AHangEndsTheRunAndNamesWhoDidNotArrive) {
  EXPECT_THAT(hang_report({"XFERBENCH_TEST_LIBRARY_FAULT=join-hangs:3"}),
              ContainsRegex("was starting.*\nDid not arrive: rank 1 \\([^)]*\\) GPU 1\n"));
  EXPECT_THAT(
      hang_report({"XFERBENCH_TEST_LIBRARY_FAULT=join-fails:2"}),
      ContainsRegex(
          "Did not arrive: rank 1 \\([^)]*\\) GPU 0, 1\n(.|\n)*ncclCommInitRank failed: system error"));
  EXPECT_THAT(hang_report({"XFERBENCH_INJECT=drop-pong"}),
              ContainsRegex("stalled, and.*\nDid not arrive: rank 1 \\([^)]*\\) GPU 1\n"));
  EXPECT_THAT(hang_report({"XFERBENCH_TEST_LIBRARY_FAULT=kernel-hangs:0"}),
              ::testing::AllOf(HasSubstr("Every GPU arrived"), Not(HasSubstr("It involves"))));
}

TEST(EmulatedCollectives, SelftestStopsAtALibraryThatCannotStart) {
  const ProgramResult result =
      run_shrunk("workstation-2", {"selftest"}, {"XFERBENCH_TEST_LIBRARY_FAULT=join-fails:0"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.out, ContainsRegex("all_reduce │ +CONTROL +\\? (.|\n)*ncclCommInitRank failed"));
}

TEST(EmulatedCollectives, TheBriefVerdictOfAFailureListsNoGpus) {
  const ProgramResult result =
      run_shrunk("workstation-2", {"collectives", "4K", "--brief", "--inject", "bit-flip"});
  EXPECT_THAT(result.out, testing::StartsWith("FAIL workstation-2: all_reduce failed, and names no part: "));
}

TEST(EmulatedCollectives, ADryRunListsBothKindsOfTest) {
  const ProgramResult result = run_shrunk("workstation-2", {"dryrun", "collectives", "1M"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, ContainsRegex("links of broadcast 1M(.|\n)*broadcast of 1M over 2 GPUs"));
}

TEST(EmulatedCollectives, WithoutALibraryItSaysSoAndMeasuresTheLinks) {
  const ProgramResult result =
      run_shrunk("workstation-2", {"collectives", "1M", "--collective-library", "none"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, HasSubstr("NCCL is not loaded"));
  EXPECT_THAT(result.out, ContainsRegex("1M │( +N/A){3} │ +[0-9.]+ +N/A"));
  EXPECT_EQ(
      run_shrunk("workstation-2", {"collectives", "--nccl-tests", "--collective-library", "none"}).status, 2);
}

}  // namespace
}  // namespace xferbench

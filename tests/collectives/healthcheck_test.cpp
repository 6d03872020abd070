// The all-reduce at the end of `healthcheck`, on the emulator's library.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

struct CheckedHealth : ProgramResult {
  nlohmann::json run;

  [[nodiscard]] bool ran_all_reduce() const { return run.at("tests").back().contains("probes"); }
};

// `plants` are the emulator's own options, and `fault` is one of the library.
CheckedHealth check_health(const std::string& fault, const std::vector<std::string>& options = {},
                           std::vector<std::string> plants = {}) {
  const ScratchFolder folder;
  plants.insert(plants.end(), {"healthcheck", "--json", folder.file("run.json")});
  plants.insert(plants.end(), options.begin(), options.end());
  const ProgramResult result = run_emulated(
      "workstation-2", plants, {"XFERBENCH_TEST_SHRINK=1", "XFERBENCH_TEST_LIBRARY_FAULT=" + fault});
  return {result, nlohmann::json::parse(contents_of(folder.file("run.json")))};
}

testing::Matcher<std::string> has_all_reduce_line(const std::string& rest) {
  return testing::ContainsRegex("Testing an all-reduce over all GPUs +\\.+" + rest);
}

TEST(HealthcheckAllReduce, RunsLastAndPassesOnASoundMachine) {
  const CheckedHealth health = check_health("", {"--time-limit", "600"});
  EXPECT_EQ(health.status, 0) << health;
  EXPECT_THAT(health.out, has_all_reduce_line("PASS\n.*NCCL EMULATED over 2 GPUs"));
  EXPECT_EQ(health.run.at("tests").back().at("probes").at(0).at("validation"), "pass");
}

TEST(HealthcheckAllReduce, FailsForAHangOrWrongDataAndAccusesNoPart) {
  CheckedHealth hung = check_health("join-hangs:1", {"--timeout", "2"});
  // On a busy machine so short a wait may end a copy first.
  if (!hung.ran_all_reduce()) hung = check_health("join-hangs:1", {"--timeout", "20"});
  EXPECT_EQ(hung.status, 1) << hung;
  EXPECT_THAT(hung.out, has_all_reduce_line("FAIL(.|\n)*Did not arrive: GPU 1"));
  EXPECT_TRUE(hung.run.at("suspects").empty());

  const CheckedHealth wrong = check_health("corrupts:0", {"--brief"});
  EXPECT_EQ(wrong.status, 1) << wrong;
  EXPECT_THAT(wrong.out, testing::ContainsRegex("^FAIL workstation-2 Collectives: .*flipped bits"));
  EXPECT_TRUE(wrong.run.at("suspects").empty());
}

TEST(HealthcheckAllReduce, AnErrorOfALibraryFailsOnlyIfTheUserChoseIt) {
  const CheckedHealth found = check_health("join-fails:0");
  EXPECT_EQ(found.status, 0) << found;
  EXPECT_THAT(found.out, has_all_reduce_line("NOT JUDGED(.|\n)*ncclCommInitRank failed"));
  EXPECT_THAT(found.out + found.err, testing::Not(testing::HasSubstr("[ERROR]")));
  EXPECT_EQ(check_health("join-fails:0", {"--collective-library", "chosen"}).status, 1);
}

TEST(HealthcheckAllReduce, IsLeftOutWithItsReason) {
  const auto expect_left_out = [](const CheckedHealth& health, const std::string& reason) {
    EXPECT_THAT(health.out, has_all_reduce_line("NOT JUDGED\n.*not measured: .*" + reason)) << health;
    EXPECT_FALSE(health.ran_all_reduce());
  };
  expect_left_out(check_health("", {"--collective-library", "none"}), "NCCL is not loaded");
  expect_left_out(check_health("", {"--time-limit", "29"}), "30 s of the time limit");
  expect_left_out(check_health("", {}, {"--plant", "gpu1:busy"}), "in use");
  expect_left_out(check_health("", {}, {"--plant", "gpu1/hostlink:corrupt"}), "already failed");
}

}  // namespace
}  // namespace xferbench

#include <gmock/gmock.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "results/result_json.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run_program.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

class CountersCommand : public testing::Test {
 protected:
  // On the first few GPUs and NICs of a shipped machine.
  ProgramResult run_on(const std::string& name, size_t devices, std::vector<std::string> arguments) {
    Machine machine = shipped_machine(name);
    machine.gpus.resize(devices);
    machine.nics.resize(std::min(devices, machine.nics.size()));
    for (Gpu& gpu : machine.gpus) gpu.links.resize(devices);
    folder.write("machine.json", machine_file_text({machine}));
    arguments.insert(arguments.begin(), {emulated_executable(), "--machine", folder.file("machine.json")});
    arguments.insert(arguments.end(), {"--json", folder.file("run.json")});
    ProgramResult run =
        run_program({.arguments = std::move(arguments), .environment = {"XFERBENCH_TEST_SHRINK=1"}});
    json = nlohmann::json::parse(contents_of(folder.file("run.json")));
    return run;
  }

  [[nodiscard]] std::vector<std::string> suspects() const {
    std::vector<std::string> parts;
    for (const auto& suspect : json.at("suspects")) {
      std::string& part = parts.emplace_back(suspect.at("part"));
      for (const std::string other : suspect.value("alternatives", nlohmann::json::array()))
        part += " or " + other;
    }
    return parts;
  }

  [[nodiscard]] std::string evidence(size_t suspect) const {
    return json.at("suspects").at(suspect).at("evidence");
  }

  ScratchFolder folder;
  nlohmann::json json;
};

TEST_F(CountersCommand, ASoundRunListsThemAndAvoidsTheWordsOfFailure) {
  for (const char* preset : {"healthcheck", "doctor"}) {
    const ProgramResult run = run_on("h100-8", 2, {"--ranks", "2", preset});
    ASSERT_EQ(run.status, 0) << run;
    EXPECT_THAT(json.at("counters"), testing::Contains(nlohmann::json{{"part", "R1/gpu1/hostlink"},
                                                                      {"name", "pcie_bad_tlps"},
                                                                      {"before", 13},
                                                                      {"after", 13},
                                                                      {"verdict", "normal"}}));
    EXPECT_THAT(run.out, testing::Not(testing::ContainsRegex("not checked PCIe counters [^\n]*GPU")));
    std::string text = run.out + run.err;
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    EXPECT_THAT(text, testing::Not(testing::ContainsRegex(
                          "fatal|abort|failed|failure|test fail|test error|\\[error]|\nerror")));
  }
}

TEST_F(CountersCommand, UncorrectedErrorsFailEachKindOfPartAtFullSpeed) {
  const std::vector<std::string> parts = {"R0/gpu0/memory", "R0/gpu1/hostlink", "R0/gpu1/fabric",
                                          "R1/gpu0",        "R1/nic1",          "R1"};
  for (const char* preset : {"healthcheck", "doctor"}) {
    std::vector<std::string> arguments{"--ranks", "2"};
    for (const std::string& part : parts) arguments.insert(arguments.end(), {"--plant", part + ":errors"});
    arguments.emplace_back(preset);
    const ProgramResult run = run_on("h100-8", 2, arguments);
    EXPECT_EQ(run.status, 1) << run;
    EXPECT_THAT(suspects(), testing::UnorderedElementsAreArray(parts)) << run;
    EXPECT_THAT(run.out, testing::HasSubstr("uncorrected PCIe errors rose from 0 to "));
  }
  const auto counters = load_run(folder.file("run.json")).counters;
  EXPECT_EQ(counters.size(), json.at("counters").size());
  EXPECT_EQ(std::ranges::count(counters, CounterVerdict::Fails, &CounterChange::verdict), std::ssize(parts));
}

TEST_F(CountersCommand, TwoAmdGpusThatCountErrorsNameTheirLinkOrTheirPorts) {
  EXPECT_EQ(run_on("mi300x-8", 4, {"--plant", "gpu1-gpu3:errors", "healthcheck"}).status, 1);
  EXPECT_THAT(suspects(), testing::ElementsAre("R0/gpu1-gpu3 or R0/gpu1/fabric or R0/gpu3/fabric"));
  EXPECT_THAT(evidence(0),
              testing::MatchesRegex("on R0/gpu1/fabric, .*; on R0/gpu3/fabric, .*; no test could.*"));
  run_on("mi300x-8", 4, {"--plant", "gpu1-gpu3:errors", "--plant", "gpu1-gpu3:slow=0.5", "healthcheck"});
  EXPECT_THAT(suspects(), testing::ElementsAre("R0/gpu1-gpu3"));
}

TEST_F(CountersCommand, ASlowLinkDoesNotHideErrorsAtOneOfItsEnds) {
  for (const std::string end : {"R0/gpu1/fabric", "R0/gpu1"}) {
    run_on("mi300x-8", 4, {"--plant", end + ":errors", "--plant", "gpu1-gpu3:slow=0.5", "healthcheck"});
    EXPECT_THAT(suspects(), testing::ElementsAre("R0/gpu1-gpu3", end + " or R0/gpu1-gpu3"));
  }
}

TEST_F(CountersCommand, ErrorsOnARailNameItAndOnTwoHostsTheirNicsToo) {
  run_on("h100-8", 2, {"--ranks", "2", "--plant", "rail1:errors", "healthcheck"});
  ASSERT_THAT(suspects(), testing::ElementsAre("rail1 or R0/nic1 or R1/nic1"));
  EXPECT_THAT(evidence(0), testing::ContainsRegex("on R0/nic1, symbol errors .*; on R1/nic1, symbol errors"));
  run_on("h100-8", 2, {"--ranks", "3", "--plant", "rail1:errors", "healthcheck"});
  EXPECT_THAT(suspects(), testing::ElementsAre("rail1"));
}

TEST_F(CountersCommand, TheyJoinTheEvidenceOfASlowPart) {
  run_on("h100-8", 2, {"--plant", "gpu1/memory:slow=0.5", "--plant", "gpu1/memory:errors", "healthcheck"});
  ASSERT_THAT(suspects(), testing::ElementsAre("R0/gpu1/memory"));
  EXPECT_THAT(json["suspects"][0]["evidence"].get<std::string>(),
              testing::ContainsRegex("GB/s.*uncorrected ECC errors rose"));
}

TEST_F(CountersCommand, TheNicsOfAHostByItselfAreLoadedAndSoJudged) {
  EXPECT_EQ(run_on("h100-8", 2, {"--plant", "nic1:errors", "healthcheck"}).status, 1);
  EXPECT_THAT(suspects(), testing::ElementsAre("R0/nic1"));
}

TEST_F(CountersCommand, NothingRisesOutsideThePeriod) {
  const ProgramResult run = run_on(
      "h100-8", 1, {"--plant", "nic0:errors@9000-9001", "--plant", "gpu0:errors@9000-9001", "healthcheck"});
  EXPECT_EQ(run.status, 0) << run;
}

}  // namespace
}  // namespace xferbench

#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/cli/cli_runs.hpp"
#include "tests/support/machines.hpp"
#include "topology/machine_json.hpp"

// `baseline` and `compare` on folders of runs, through the whole command line.

namespace xferbench {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class SavedRuns : public testing::Test {
 protected:
  SavedRuns() { std::filesystem::create_directory(runs); }

  static ProgramResult check(const std::string& machine_file, int seed, std::vector<std::string> options) {
    options.insert(options.begin(), {emulated_executable(), "--machine", machine_file});
    options.emplace_back("healthcheck");
    return run_program(
        {.arguments = std::move(options),
         .environment = {"XFERBENCH_TEST_SHRINK=1", "XFERBENCH_SEED=" + std::to_string(seed)}});
  }

  std::string save(const std::string& machine_file, int seed, std::vector<std::string> options = {}) const {
    const std::string file = runs + "/" + std::to_string(seed) + ".json";
    options.insert(options.end(), {"--json", file});
    check(machine_file, seed, std::move(options));
    return file;
  }

  [[nodiscard]] ProgramResult make_limits() const {
    return run_xferbench({"baseline", runs, "--output", limits});
  }

  [[nodiscard]] static Machine with_other_cpu(Machine machine) {
    for (NumaNode& node : machine.nodes) node.cpu_model = "Another CPU";
    return machine;
  }

  ScratchFolder folder;
  std::string runs = folder.file("runs");
  std::string limits = runs + "/limits.json";
  std::string server = shipped_machine_path("h100-8");
  std::string desktop = shipped_machine_path("workstation-2");
};

TEST_F(SavedRuns, ABaselineOfAClusterServesItAndEachOfItsHosts) {
  save(server, 1, {"--ranks", "4", "--plant", "R2/nic3:slow=0.5"});
  ASSERT_THAT(make_limits(),
              ends_with_status(0, AllOf(HasSubstr("from 3 hosts"), HasSubstr("(suspect: R2/nic3)"))));
  EXPECT_THAT(check(server, 2, {"--limits", limits}), ends_with_status(0));
  EXPECT_THAT(check(server, 3, {"--ranks", "2", "--limits", limits}), ends_with_status(0));
  EXPECT_THAT(check(server, 4, {"--ranks", "2", "--plant", "R*/nic*:slow=0.95", "--limits", limits}),
              ends_with_status(1, HasSubstr("97% of the limit for 8 x NVIDIA H100")));
}

TEST_F(SavedRuns, EachKindOfMachineGetsItsOwnLimitsAndAnUnknownKindNone) {
  const Machine usual = load_machines(server).front();
  const std::string other = folder.write("other.json", machine_file_text({with_other_cpu(usual)}));
  const std::string mixed = folder.write("mixed.json", machine_file_text({usual, with_other_cpu(usual)}));
  save(server, 1);
  ASSERT_THAT(make_limits(), ends_with_status(0, testing::_, HasSubstr("rest on only 1 host")));
  EXPECT_THAT(check(desktop, 2, {"--limits", limits}), is_refused_for("none of its limits match"));
  EXPECT_THAT(check(other, 2, {"--limits", limits}), ends_with_status(2, Not(HasSubstr("PASS h100"))));

  // The limits now lie in the folder, and are no input.
  const std::vector<std::string> slower = {"--plant", "gpu*/hostlink:slow=0.95"};
  save(other, 3, slower);
  ASSERT_THAT(make_limits(), ends_with_status(0, HasSubstr("on Another CPU")));
  EXPECT_THAT(check(other, 4, {slower[0], slower[1], "--limits", limits}), ends_with_status(0));
  EXPECT_THAT(check(server, 4, {slower[0], slower[1], "--limits", limits}), ends_with_status(1));
  EXPECT_THAT(check(mixed, 5, {"--ranks", "2", "--plant", "R1/gpu*/hostlink:slow=0.95", "--limits", limits}),
              ends_with_status(0, testing::_, HasSubstr("have no figure for nic,")));
  EXPECT_THAT(check(mixed, 5, {"--ranks", "2", "--plant", "R0/gpu*/hostlink:slow=0.95", "--limits", limits}),
              ends_with_status(1));
}

TEST_F(SavedRuns, AHostThatHasLostAGpuStillFails) {
  save(server, 1);
  ASSERT_EQ(make_limits().status, 0);
  Machine machine = load_machines(server).front();
  machine.gpus.pop_back();
  for (Gpu& gpu : machine.gpus) gpu.links.pop_back();
  EXPECT_THAT(check(folder.write("seven.json", machine_file_text({machine})), 2, {"--limits", limits}),
              ends_with_status(1, HasSubstr("would have 8"), HasSubstr("are not applied")));
  machine.gpus.resize(2);  // a sound machine of another kind
  for (Gpu& gpu : machine.gpus) gpu.links.resize(2);
  EXPECT_THAT(
      check(folder.write("two.json", machine_file_text({machine})), 2, {"--limits", limits, "--brief"}),
      ends_with_status(2, AllOf(HasSubstr("could not test"), HasSubstr("they are for 8 GPUs"))));
}

TEST_F(SavedRuns, ABaselineHoldsOnlyAtItsOwnSize) {
  save(desktop, 1);
  ASSERT_EQ(make_limits().status, 0);
  EXPECT_THAT(run_emulated("workstation-2", {"healthcheck", "16M", "--limits", limits}),
              is_refused_for("only at their own sizes"));
}

TEST_F(SavedRuns, BadInputIsRefusedAndNoRunIsReplaced) {
  EXPECT_THAT(make_limits(), is_refused_for("holds no result file"));
  const std::string failed = save(desktop, 1, {"--plant", "gpu1/memory:slow=0.5"});
  EXPECT_THAT(make_limits(), is_refused_for("no host that passed"));
  EXPECT_FALSE(std::filesystem::exists(limits));
  const std::string passed = save(desktop, 2);
  const std::string before = contents_of(failed);
  EXPECT_THAT(run_xferbench({"baseline", passed}), is_refused_for("needs --output"));
  EXPECT_THAT(run_xferbench({"baseline", runs, "--output", failed}), is_refused_for("the input"));
  EXPECT_THAT(run_xferbench({"baseline", "--output", failed, passed}),
              is_refused_for("would replace the results"));
  EXPECT_THAT(run_xferbench({"compare", "--json", failed, passed, passed}),
              is_refused_for("would replace the results"));
  EXPECT_EQ(contents_of(failed), before);
  folder.write("runs/cut.json", before.substr(0, before.size() / 2));
  EXPECT_THAT(run_xferbench({"compare", runs}), is_refused_for("cut.json"));
}

TEST_F(SavedRuns, CompareFindsTheSlowRunOfAFolderWhateverItsName) {
  const std::string slow = save(server, 1, {"--plant", "gpu*/memory:slow=0.9"});
  save(server, 2);
  const ProgramResult result = run_xferbench({"compare", runs, "--json", "-"});
  ASSERT_THAT(result, ends_with_status(1, StartsWith("{"), HasSubstr("Test FAIL compare")));
  const nlohmann::json json = nlohmann::json::parse(result.out);
  EXPECT_EQ(json.at("status"), "fail");
  EXPECT_EQ(json.at("runs").at(0).at("file"), slow);
  EXPECT_EQ(json.at("runs").at(0).at("behind"), true);
  EXPECT_EQ(json.at("runs").at(1).at("behind"), false);
  const nlohmann::json& link = json.at("links").at(0);
  EXPECT_EQ(link.at("verdict"), "slower");
  EXPECT_NEAR(link.at("gain"), -0.1, 0.02);
  EXPECT_NEAR(link.at("after").at("figure").get<double>() / link.at("before").at("figure").get<double>(), 0.9,
              0.02);
}

}  // namespace
}  // namespace xferbench

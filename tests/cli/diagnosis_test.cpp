#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run_program.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// At the default sizes, which published limits rest on; the emulator scales small runs up to them.
ProgramResult run_at_full_size(const std::string& machine_file, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {emulated_executable(), "--machine", machine_file});
  return run_program({.arguments = std::move(arguments), .environment = {"XFERBENCH_TEST_SHRINK=1"}});
}

std::vector<std::string> lines_that_hold(const std::string& text, const std::string& part) {
  std::vector<std::string> lines = lines_of(text);
  std::erase_if(lines, [&](const std::string& line) { return line.find(part) == std::string::npos; });
  return lines;
}

TEST(HealthcheckCommand, PassesOnASoundMi300x) {
  const ProgramResult run = run_at_full_size(shipped_machine_path("mi300x-8"), {"healthcheck"});
  EXPECT_EQ(run.status, 0) << run;
  EXPECT_THAT(run.out, HasSubstr("the limits for MI300X"));
  EXPECT_THAT(lines_that_hold(run.out, "........PASS"), testing::SizeIs(13));
}

TEST(HealthcheckCommand, NamesExactlyTheOneOf56LinksThatRunsAtHalfSpeed) {
  const ScratchFolder folder;
  const ProgramResult run = run_at_full_size(shipped_machine_path("mi300x-8"),
                                             {"--plant", "gpu3-gpu5:slow-out=0.5", "healthcheck", "--json",
                                              folder.file("run.json"), "--csv", folder.file("run.csv")});
  EXPECT_EQ(run.status, 1) << run;
  EXPECT_THAT(lines_that_hold(run.out, "Criteria"),
              testing::ElementsAre(testing::StartsWith(" GPU 03 to GPU 05: ")));
  EXPECT_THAT(run.out, HasSubstr("Testing all-to-all XGMI copies             ........FAIL (1 test(s))"));
  EXPECT_THAT(run.out, HasSubstr("[ERROR] Test FAIL "));

  const auto json = nlohmann::json::parse(contents_of(folder.file("run.json")));
  EXPECT_EQ(json.at("status"), "fail");
  EXPECT_EQ(json.at("findings").at(0).at("subject"), "GPU 03 to GPU 05");
  EXPECT_THAT(lines_that_hold(contents_of(folder.file("run.csv")), ",fail,"),
              testing::ElementsAre(HasSubstr("GPU 03 to GPU 05"), HasSubstr(",suspect,R0/gpu3-gpu5,")));
}

TEST(OverviewCommand, EveryOutputCallsALinkLowThatTrailsItsSiblings) {
  const ScratchFolder folder;
  const ProgramResult run =
      run_at_full_size(shipped_machine_path("h100-8"),
                       {"--plant", "gpu3/memory:slow=0.79", "overview", "--json", folder.file("run.json"),
                        "--csv", folder.file("run.csv"), "--html", folder.file("run.html")});
  ASSERT_EQ(run.status, 0) << run;
  EXPECT_THAT(run.out, ContainsRegex("GPU memory read +GPU 03 .*low: [0-9]+% of its siblings"));
  EXPECT_THAT(lines_that_hold(contents_of(folder.file("run.csv")), ",G3,G3,N,"),
              testing::ElementsAre(testing::EndsWith(",low,"), testing::EndsWith(",low,")));
  EXPECT_THAT(lines_that_hold(contents_of(folder.file("run.html")), "G3-&#62;G3-&#62;N</code>"),
              testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(HasSubstr("of its siblings"))));
  EXPECT_THAT(run_xferbench({"report", folder.file("run.json")}).out,
              ContainsRegex("G3->G3->N [^\n]*low: [0-9]+% of its siblings"));
}

TEST(HealthcheckCommand, ACardBehindANarrowBridgeMissesAndTheBridgeIsNamed) {
  Machine machine = make_machine({.gpus = 2, .vendor = GpuVendor::Nvidia, .compute_units = 132});
  machine.gpus[1].place.path[0].width = 4;
  const ScratchFolder folder;
  const std::string file = folder.write("machine.json", machine_file_text({machine}));
  for (const char* command : {"healthcheck", "doctor"}) {
    const ProgramResult run = run_at_full_size(file, {command});
    EXPECT_EQ(run.status, 1) << run;
    EXPECT_THAT(run.out, HasSubstr("PCIe link (GPU 01): bridge 0000:02:01.0 carries PCIe 5 x4"));
  }
}

TEST(HealthcheckCommand, ThreeGpusOfABoardPassOnlyWhereTheyWereChosen) {
  Machine machine = shipped_machine("h100-8");
  machine.gpus.resize(3);
  for (Gpu& gpu : machine.gpus) gpu.links.resize(3);
  const ScratchFolder folder;
  const std::string file = folder.write("machine.json", machine_file_text({machine}));
  for (const auto& [variable, status] : {std::pair("NVIDIA_VISIBLE_DEVICES=all", 1),
                                         {"NVIDIA_VISIBLE_DEVICES=0,1,2", 0},
                                         {"CUDA_VISIBLE_DEVICES=0,1,2,3", 1}}) {
    const ProgramResult run =
        run_program({.arguments = {emulated_executable(), "--machine", file, "healthcheck"},
                     .environment = {"XFERBENCH_TEST_SHRINK=1", variable}});
    EXPECT_EQ(run.status, status) << variable << run;
  }
}

TEST(HealthcheckCommand, AResultFileNeverReplacesTheLimits) {
  const ScratchFolder folder;
  const std::string text =
      R"({"schema": 1, "limits": [{"name": "ours", "checks": {"host_memory": {"gbps": 1e9}}}]})";
  const std::string limits = folder.write("limits.json", text);
  EXPECT_EQ(run_xferbench({"healthcheck", "64K", "--limits", limits, "--json", limits}).status, 2);
  EXPECT_EQ(contents_of(limits), text);

  const ProgramResult run = run_xferbench({"healthcheck", "64K", "--limits", limits, "--cache", "warm"});
  EXPECT_EQ(run.status, 1) << run;
  EXPECT_THAT(run.out, HasSubstr("100% of the limit for ours"));
}

TEST(HealthcheckCommand, AGivenSettingWinsOverTheLimitFileEvenAtItsDefault) {
  const ScratchFolder folder;
  const std::string limits = folder.write("limits.json", R"({"schema": 1, "limits": [{"name": "ours",
      "checks": {"host_memory": {"gbps": 1e-6, "settings": {"NUM_ITERATIONS": 4}}}}]})");
  const auto outcome = [&](std::vector<std::string> arguments, std::vector<std::string> environment) {
    arguments.insert(arguments.end(), {"healthcheck", "64K", "--limits", limits, "--cache=warm", "--json=-"});
    const ProgramResult run = run_xferbench(std::move(arguments), std::move(environment));
    return std::pair(nlohmann::json::parse(run.out)["tests"][0]["transfers"][0]["samples_ms"].size(),
                     run.err.find("rest on another NUM_ITERATIONS than 10") != std::string::npos);
  };
  EXPECT_EQ(outcome({}, {}), std::pair(size_t{4}, false));
  EXPECT_EQ(outcome({}, {"NUM_ITERATIONS=10"}), std::pair(size_t{10}, true));
  EXPECT_EQ(outcome({"--num-iterations=10"}, {}), std::pair(size_t{10}, true));
}

TEST(DoctorCommand, HealthyOutputHasNoWordThatOutsideToolsTakeForAFailure) {
  const ProgramResult run = run_at_full_size(shipped_machine_path("workstation-2"), {"doctor"});
  EXPECT_EQ(run.status, 0) << run;
  EXPECT_THAT(run.out, ContainsRegex("ok +Peer writes"));
  EXPECT_THAT(run.out + run.err,
              testing::Not(ContainsRegex("[Ff]atal|[Aa]bort|[Ff]ail|FAIL|ERROR|[Nn]o such file")));
}

TEST(VerdictOutput, FollowsTheTableAndIsInTheJson) {
  const ScratchFolder folder;
  const ProgramResult run =
      run_at_full_size(shipped_machine_path("h100-8"),
                       {"cmdline", "(C0->D0->G0) (C0->C0->C0)", "--json", folder.file("run.json")});
  EXPECT_THAT(run.out, ContainsRegex("Aggregate.*#0 +PCIe 5 x16 \\(0000:13:00.0\\) +63.0 +8[0-9]% +normal"))
      << run;
  const auto transfers =
      nlohmann::json::parse(contents_of(folder.file("run.json"))).at("tests").at(0).at("transfers");
  EXPECT_NEAR(transfers[0].at("peak_gbps"), 63, 0.05);
  EXPECT_NEAR(transfers[0].at("share_of_peak"), transfers[0].at("gbps").get<double>() / 63, 0.001);
  EXPECT_TRUE(transfers[1].at("peak_gbps").is_null());
}

TEST(VerdictOutput, WithCommasTheMarksGoToStandardError) {
  Machine machine = make_machine({.gpus = 1});
  machine.gpus[0].memory_peak_gbps = 1e-7;  // which any CPU outruns
  const ScratchFolder folder;
  const ProgramResult run = run_at_full_size(folder.write("machine.json", machine_file_text({machine})),
                                             {"cmdline", "4K", "1 1 G0->C0->C0", "--output-to-csv"});
  EXPECT_THAT(run.err, ContainsRegex("WARN. Test 1: not to be trusted: .*#0 is above its peak")) << run;
}

}  // namespace
}  // namespace xferbench

#include "tests/cli/cli_runs.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(FirstRun, TheBareCommandEndsWithWhereToStart) {
  EXPECT_THAT(run_quickly({}).out, ContainsRegex("Detected Topology.*Where to start:\n  xferbench overview"));
  EXPECT_THAT(run_quickly({"topology"}).out, Not(HasSubstr("Where to start")));
}

TEST(FirstRun, PresetsAreListedByPurposeWithTheChecksFirst) {
  EXPECT_THAT(run_quickly({"presets"}).out,
              ContainsRegex("^Check a machine:\n overview .*\nNICs:\n nicp2p "));
}

TEST(FirstRun, AMistypedWordGetsASuggestion) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> slips = {
      {{"healthchek"}, "healthcheck"},
      {{"Health-Check"}, "healthcheck"},
      {{"health"}, "healthcheck"},
      {{"comapre", "a.json", "b.json"}, "compare"},
      {{"dryrun", "overveiw"}, "overview"},
      {{"help", "docter"}, "doctor"},
      {{"cpu_only.cfg"}, "cpu-only.cfg"},
      {{"p2p", "--jsno=x"}, "--json"},
      {{"p2p", "-num_iterations", "3"}, "--num-iterations"}};
  for (const auto& [arguments, meant] : slips)
    EXPECT_THAT(run_quickly(arguments), is_refused_for("Did you mean `" + meant + "`?")) << meant;
  for (const char* unlike_any : {"results.txt", "x", "nic"})
    EXPECT_THAT(run_quickly({unlike_any}), ends_with_status(2, "", Not(HasSubstr("Did you mean"))));
}

TEST(FirstRun, DoctorSaysWhyItFoundNoGpu) {
  const ProgramResult result =
      run_quickly({"doctor", "64K"}, {"CUDA_VISIBLE_DEVICES=-1", "HIP_VISIBLE_DEVICES=-1"});
  EXPECT_THAT(result.out, ContainsRegex("no GPU was found \\(CUDA: [^\n]+\\) \\(HIP: "));
}

TEST(FirstRun, SmoketestOfASoundMachineGivesNoWarning) {
  EXPECT_THAT(run_emulated("mi300x-8", {"smoketest"},
                           {"XFERBENCH_TEST_SHRINK=1", "SIZE_LIST=1K,16M", "ALWAYS_VALIDATE=1",
                            "USE_REMOTE_READ=1", "BLOCK_BYTES=256", "FORCE_SINGLE_POD=1"}),
              ends_with_status(0, HasSubstr("All tests passed"), Not(HasSubstr("[WARN]"))));
}

TEST(FirstRun, WarningsThatDifferOnlyInNumbersAreShownThreeTimes) {
  const ProgramResult result = run_emulated("mi300x-8", {"dryrun", "4K", "G[1..7]->D0->C0", "--json", "-"});
  const auto is_about_engines = [](const std::string& line) {
    return line.find("may use an engine") != line.npos;
  };
  EXPECT_EQ(std::ranges::count_if(lines_of(result.err), is_about_engines), 3) << result;
  EXPECT_THAT(result.out, AllOf(HasSubstr("engine of GPU 1"), HasSubstr("engine of GPU 7")));
}

}  // namespace
}  // namespace xferbench

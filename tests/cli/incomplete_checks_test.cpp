// What the other commands and outputs make of a check that could not judge everything.

#include "tests/cli/cli_runs.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

ProgramResult on_workstation(std::vector<std::string> arguments, const std::string& library_fault = "") {
  return run_emulated("workstation-2", std::move(arguments),
                      {"XFERBENCH_TEST_SHRINK=1", "XFERBENCH_TEST_LIBRARY_FAULT=" + library_fault});
}

TEST(IncompleteChecks, AHostWithABusyGpuIsNotClearedByAnotherHostsFault) {
  EXPECT_THAT(on_workstation({"--ranks", "2", "--plant", "R1/gpu1:busy", "--plant", "R0/gpu0/memory:slow=0.3",
                              "healthcheck", "--prometheus", "-"}),
              ends_with_status(1, AllOf(HasSubstr("xferbench_host_passed{host=\"workstation-2\""),
                                        Not(HasSubstr("xferbench_host_passed{host=\"workstation-2-1\"")))));
}

TEST(IncompleteChecks, AnAllReduceThatCouldNotStartIsNoPassedCheck) {
  const ProgramResult result = on_workstation({"healthcheck", "--prometheus", "-"}, "join-fails:0");
  EXPECT_THAT(result, ends_with_status(0, HasSubstr("xferbench_part_passed")));
  EXPECT_THAT(result.out, Not(HasSubstr("check=\"Collectives\"")));
}

TEST(IncompleteChecks, AreNoRegressionInAComparison) {
  const ScratchFolder folder;
  const std::string whole = folder.file("whole.json");
  const std::string plain = folder.file("plain.json");
  const std::string busy = folder.file("busy.json");
  ASSERT_EQ(on_workstation({"healthcheck", "--json", whole}).status, 0);
  ASSERT_EQ(on_workstation({"healthcheck", "--collective-library", "none", "--json", plain}).status, 0);
  ASSERT_EQ(on_workstation({"--plant", "gpu1:busy", "healthcheck", "--json", busy}).status, 2);
  EXPECT_THAT(run_xferbench({"compare", whole, plain}), ends_with_status(0));
  EXPECT_THAT(run_xferbench({"compare", whole, busy}), is_refused_for("could not test"));
}

}  // namespace
}  // namespace xferbench

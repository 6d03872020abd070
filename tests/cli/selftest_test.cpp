#include <gmock/gmock.h>

#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

TEST(SelfTestCommand, CatchesEveryFaultOnThisMachine) {
  const ProgramResult result = run_xferbench({"selftest"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, testing::ContainsRegex("C0 │( +caught){10}"));
  EXPECT_THAT(result.out + result.err, testing::Not(testing::HasSubstr("[ERROR]")));
}

TEST(SelfTestCommand, CoversEveryExecutorOfEveryGpu) {
  const ProgramResult result = run_emulated("workstation-2", {"selftest"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, testing::ContainsRegex("G1 │( +caught){11}"));
  EXPECT_THAT(result.out, testing::ContainsRegex("D1 │( +caught){9} +\\. +\\. "));
  for (const std::string way : {"D0 calls", "G0 kernel", "D0 pageable", "D0 registered"})
    EXPECT_THAT(result.out, testing::ContainsRegex(way + " │( +caught){9} +\\. +\\. "));
  EXPECT_THAT(result.out, testing::HasSubstr("Skipped I0.0: there is no NIC 0"));
}

TEST(SelfTestCommand, RefusesASettingThatWouldLeaveAFaultOut) {
  const ProgramResult no_warmup = run_xferbench({"selftest"}, {"NUM_WARMUPS=0"});
  EXPECT_EQ(no_warmup.status, 2) << no_warmup;
  EXPECT_THAT(no_warmup.err, testing::ContainsRegex("C[0-9]+ skip-after-warmup: .*NUM_WARMUPS"));

  const ProgramResult masked = run_emulated("workstation-2", {"selftest"}, {"CU_MASK=0-3"});
  EXPECT_EQ(masked.status, 2) << masked;
  EXPECT_THAT(masked.err, testing::ContainsRegex("G0 drop-pong control: .*CU_MASK"));
}

TEST(SelfTestCommand, FailsWhenValidationIsTooWeak) {
  const ProgramResult result = run_xferbench({"selftest"}, {"ALWAYS_VALIDATE=0"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.out, testing::ContainsRegex("C0 │( +caught){6} +MISSED"));
}

}  // namespace
}  // namespace xferbench

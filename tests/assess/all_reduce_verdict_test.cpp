#include "assess/links/all_reduce_verdict.hpp"

#include <gtest/gtest.h>

namespace xferbench {
namespace {

TEST(AllReduceVerdict, AHangCountsOnlyAfterTheWholeWait) {
  const TestResult hung{.failures = {{FailureKind::Stall, {}, "stalled\nDid not arrive: rank 3\nmore", 3}}};
  const AllReduceVerdict whole = judge_all_reduce(hung, {});
  EXPECT_EQ(whole.state, AllReduceVerdict::State::Failed);
  EXPECT_EQ(whole.finding.value().evidence, "stalled. Did not arrive: rank 3");
  EXPECT_EQ(whole.finding.value().rank, 3);
  EXPECT_TRUE(whole.finding.value().of_one_host);
  EXPECT_EQ(judge_all_reduce(hung, {.wait_was_shortened = true}).state, AllReduceVerdict::State::OutOfTime);

  const TestResult wrong{.failures = {{.kind = FailureKind::FlippedBits}}};
  EXPECT_EQ(judge_all_reduce(wrong, {.wait_was_shortened = true}).state, AllReduceVerdict::State::Failed);
  EXPECT_FALSE(judge_all_reduce(wrong, {}).finding.value().of_one_host);
}

TEST(AllReduceVerdict, AnErrorOfAGpuFailsAndASlowStartDoesNot) {
  const Failure of_library{FailureKind::Runtime, {}, "ncclAllReduce failed", 0, LibraryFault::Error};
  const Failure of_gpu{FailureKind::Runtime, {}, "GPU 3: cudaStreamQuery failed after an NCCL call", 1};
  EXPECT_EQ(judge_all_reduce({.failures = {of_library}}, {}).state, AllReduceVerdict::State::Unusable);
  const AllReduceVerdict broken = judge_all_reduce({.failures = {of_library, of_gpu}}, {});
  EXPECT_EQ(broken.state, AllReduceVerdict::State::Failed);
  EXPECT_EQ(broken.finding.value().evidence, of_gpu.message);

  const Failure starting{.kind = FailureKind::Stall, .library = LibraryFault::SlowStart};
  EXPECT_EQ(judge_all_reduce({.failures = {starting}}, {}).state, AllReduceVerdict::State::OutOfTime);
}

}  // namespace
}  // namespace xferbench

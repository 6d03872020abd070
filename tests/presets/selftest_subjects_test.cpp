#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "tests/presets/built_preset.hpp"

namespace xferbench {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

Strings selftest_labels(const BuiltPreset& selftest) {
  Strings labels;
  for (const PresetTest& test : selftest.experiment().tests) labels.push_back(test.label);
  return labels;
}

TEST(SelfTestSubjects, AreEveryKindOfExecutor) {
  Cluster cluster = amd_gpus(1, 1);
  cluster[0].drives = make_machine({.drives = 1}).drives;
  cluster[0].gpus[0].batch_copy = cluster[0].gpus[0].bulk_copy = true;
  const BuiltPreset selftest("selftest", cluster);
  std::set<ExecutorKind> tested = {ExecutorKind::NearestNic};  // runs as I
  for (const PresetTest& test : selftest.experiment().tests) {
    for (const auto& [number, copy] : entries_of<Transfer>(test.spec))
      tested.insert(copy.route.executor.kind);
  }
  EXPECT_EQ(tested.size(), all_executor_traits().size());
  EXPECT_THAT(selftest_labels(selftest), Contains("I0.0 drop-pong"));
  EXPECT_THAT(selftest_labels(selftest), Not(Contains("I0.0 short-read")));
  EXPECT_THAT(selftest.text({}), Not(HasSubstr("Skipped")));
}

TEST(SelfTestSubjects, AbsentHardwareIsNamedWithTheReason) {
  EXPECT_THAT(BuiltPreset("selftest", {cpu_only_machine()}).text({}),
              HasSubstr("Skipped G0, D0, B0, T0: there is no GPU 0"));

  Cluster cluster = amd_gpus(1, 2);
  cluster[0].gpus[0].bulk_copy = false;
  cluster[0].nics[1].active = false;
  const std::string text = BuiltPreset("selftest", cluster).text({});
  EXPECT_THAT(text, HasSubstr("Skipped T0: executor T needs bulk copies"));
  EXPECT_THAT(text, HasSubstr("Skipped I1.1: the port of nic1 is down"));
}

TEST(SelfTestSubjects, APingPongOnOneCpuIsSkippedAndSaysSo) {
  Cluster cluster = amd_gpus(1, 1);
  cluster[0].nodes[0].cpus = {0};
  const BuiltPreset selftest("selftest", cluster);
  EXPECT_THAT(selftest.text({}),
              HasSubstr("Skipped C0 drop-pong, I0.0 drop-pong: a ping-pong needs two CPUs"));
  EXPECT_THAT(selftest_labels(selftest), Contains("G0 drop-pong"));
}

TEST(SelfTestSubjects, APatternThatHidesASwapIsRefused) {
  EXPECT_THAT(refusal_of("selftest", {cpu_only_machine()}, {"FILL_PATTERN=DEADBEEF"}),
              HasSubstr("--inject swap"));
}

}  // namespace
}  // namespace xferbench

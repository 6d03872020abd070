#include "run/outcomes.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace xferbench {
namespace {

TEST(MergedLogs, ACollectiveTakesTheMeanOfTheRanksThatTookPart) {
  const auto log_of = [](const std::vector<double>& ms) {
    SampleLog log{.wall_samples_ms = {9, 9}};
    if (!ms.empty()) log.entries[0].measured.samples_ms = ms;
    return log;
  };
  TestResult result{.test = {{Probe{Collective()}}}};
  merge_logs({log_of({}), log_of({1, 5}), log_of({2, 5}), log_of({6, 2})}, result);
  EXPECT_THAT(result.entries.at(0).samples_ms, testing::ElementsAre(3, 4));
}

}  // namespace
}  // namespace xferbench

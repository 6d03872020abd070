// Limits that `baseline` makes pass sound machines of their kind, and fail a loss that all links share.

#include "assess/baseline/baseline.hpp"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "presets/health/saved_links.hpp"
#include "results/baseline_json.hpp"
#include "tests/cases/case_runner.hpp"
#include "tests/cases/modelled_check.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

// Each seed from 1 to `runs` is another set of hosts.
Baseline modelled_baseline(const Cluster& cluster, std::uint64_t runs) {
  std::vector<BaselineHost> hosts;
  ModelledChecker checker(cluster, "healthcheck");
  for (std::uint64_t seed = 1; seed <= runs; ++seed) {
    EXPECT_TRUE(checker.run({}, seed).passed);
    const size_t first = hosts.size();
    for (const Machine& machine : cluster) {
      const std::string name = "host" + std::to_string(hosts.size());
      hosts.push_back({name, name, kind_of_machine(machine)});
    }
    for (const SavedLink& link : saved_links(checker.last_run(), cluster))
      hosts[first + link.ranks.front()].links.push_back(link);
  }
  return make_baseline(hosts, 0.03);
}

std::vector<MachineCase> sound_healthchecks() {
  std::vector<MachineCase> cases = sound_cases();
  std::erase_if(cases,
                [](const MachineCase& one) { return one.command[0] != "healthcheck" || one.ranks > 4; });
  return cases;
}

class BaselineCase : public testing::TestWithParam<MachineCase> {};

TEST_P(BaselineCase, PassesItsKindAndFailsASharedLoss) {
  const Cluster cluster = case_cluster(GetParam().machine.stem().string(), GetParam().ranks);
  const Baseline baseline = modelled_baseline(cluster, 8);
  EXPECT_THAT(baseline.left_out, testing::IsEmpty());
  const ScratchFolder folder;
  ModelledChecker checker(cluster, "healthcheck", folder.write("limits.json", limit_file_text(baseline, "")));
  for (std::uint64_t seed = 1; seed <= 24; ++seed) {
    const ModelledCheck check = checker.run({}, seed);
    ASSERT_TRUE(check.passed) << "seed " << seed << '\n' << check.text;
  }
  for (std::uint64_t seed = 8; seed <= 9; ++seed)
    EXPECT_FALSE(checker.run({"R*/gpu*:slow=0.95"}, seed).passed) << "seed " << seed;
}

INSTANTIATE_TEST_SUITE_P(, BaselineCase, testing::ValuesIn(sound_healthchecks()), case_test_name);

TEST(BaselineOfOneRun, FailsASharedLossOfAnyOneKindOfPart) {
  const Cluster cluster = case_cluster("dgx-h100", 2);
  const ScratchFolder folder;
  ModelledChecker checker(cluster, "healthcheck",
                          folder.write("limits.json", limit_file_text(modelled_baseline(cluster, 1), "")));
  for (std::uint64_t seed = 1; seed <= 24; ++seed)
    EXPECT_TRUE(checker.run({}, seed).passed) << "seed " << seed;
  std::uint64_t seed = 100;
  for (const std::string part : {"gpu*/memory", "gpu*/hostlink", "gpu*/fabric", "nic*"}) {
    const std::vector<std::string> plants = {"R*/" + part + ":slow=0.95"};
    EXPECT_TRUE(run_modelled(cluster, plants, ++seed).passed) << part << " needs no baseline";
    EXPECT_FALSE(checker.run(plants, seed).passed) << part;
  }
}

}  // namespace
}  // namespace xferbench

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cli/commands/commands.hpp"
#include "model/entry_locations.hpp"
#include "plan/counts.hpp"
#include "presets/registry.hpp"
#include "settings/setting_names.hpp"
#include "tests/cli/cli_runs.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/thread_ranks.hpp"
#include "topology/machine_json.hpp"

// In a preset that pairs ranks, a rank other than 0 gets only its own entries.

namespace xferbench {
namespace {

struct RankWork {
  size_t entries_built = 0;     // by the preset
  std::vector<TestSpec> tests;  // as given to the engine
  std::vector<TestSpec> rebuilt_tests;
  std::vector<Settings> settings;

  [[nodiscard]] size_t entries() const {
    size_t count = entries_built;
    for (const TestSpec& test : tests) count += test.entries.size();
    return count;
  }
};

class CountedPreset final : public Preset {
 public:
  CountedPreset(std::unique_ptr<Preset> preset, size_t& entries)
      : preset_(std::move(preset)), entries_(entries) {}

  SettingTable settings() override { return preset_->settings(); }

  Experiment build(const PresetInput& input) override {
    Experiment experiment = preset_->build(input);
    for (const PresetTest& test : experiment.tests) entries_ += test.spec.entries.size();
    if (!experiment.series) return experiment;
    experiment.series->make = [this, make = experiment.series->make](size_t position) {
      PresetTest test = make(position);
      entries_ += test.spec.entries.size();
      return test;
    };
    return experiment;
  }

 private:
  std::unique_ptr<Preset> preset_;
  size_t& entries_;
};

// Takes a command through all its tests on each rank of the cluster, but skips each in place of running it.
std::vector<RankWork> work_of_ranks(std::vector<std::string> command, const Cluster& cluster,
                                    bool rebuilds_tests = false) {
  std::vector<RankWork> work(cluster.size());
  ThreadRanks group(static_cast<int>(cluster.size()));
  const PresetInfo& real = *find_preset(command.front());
  command.insert(command.begin(), "xferbench");
  const auto run_rank = [&](int rank) {
    RankWork& own = work[rank];
    const Platform platform{
        .join = [&](const JoinOptions&) { return group.join(rank); },
        .load_gpus = [] { return GpuBackends(); },
        .describe_machine = [&](const GpuBackends&, const Settings&) { return cluster[rank]; },
        .around_test =
            [&](const TestSpec& test, const Settings& settings, const RunTest&, const Cluster&,
                Communicator&) {
              own.tests.push_back(test);
              own.settings.push_back(settings);
              if (rebuilds_tests && test.share) own.rebuilt_tests.push_back(test.share->build_whole());
              return TestResult{.test = test, .skip_reason = "it is only counted"};
            }};
    PresetInfo info = real;
    info.make = [&] { return std::make_unique<CountedPreset>(real.make(), own.entries_built); };
    Arguments arguments(command);
    Console console;
    console.set_brief(true);
    Session session(platform, arguments, console);
    EXPECT_NO_THROW(preset_command(session, info, {}));
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(cluster.size());
    for (int rank = 0; rank < std::ssize(cluster); ++rank) threads.emplace_back(run_rank, rank);
  }
  return work;
}

Cluster pod_of(int ranks, int nics = 1) {
  return make_cluster(make_machine({.gpus = 1, .nics = nics}), ranks, "pod");
}

class PairingPreset : public testing::TestWithParam<std::vector<std::string>> {};

TEST_P(PairingPreset, GivesAnOrdinaryRankWorkThatIsLinearInTheRanks) {
  constexpr int kFew = 4;
  constexpr int kMany = 16;
  constexpr double kLinear = (kMany - 1.0) / (kFew - 1);  // each rank has that many times the partners
  const std::vector<RankWork> few = work_of_ranks(GetParam(), pod_of(kFew));
  const std::vector<RankWork> many = work_of_ranks(GetParam(), pod_of(kMany));
  const auto most_of_others = [](const std::vector<RankWork>& work) {
    return static_cast<double>(
        std::ranges::max_element(work.begin() + 1, work.end(), {}, &RankWork::entries)->entries());
  };
  ASSERT_GT(most_of_others(few), 0);
  EXPECT_LE(most_of_others(many), kLinear * most_of_others(few));
  EXPECT_GT(static_cast<double>(many[0].entries()), 2 * kLinear * static_cast<double>(few[0].entries()));
}

void expect_shares_of_rank_zeros_tests(const std::vector<RankWork>& work) {
  const std::vector<TestSpec>& wholes = work[0].tests;
  ASSERT_FALSE(wholes.empty());
  for (int rank = 1; rank < std::ssize(work); ++rank) {
    ASSERT_EQ(work[rank].tests.size(), wholes.size());
    for (size_t test = 0; test < wholes.size(); ++test) {
      const TestSpec& own = work[rank].tests[test];
      std::set<size_t> numbers;
      for (size_t number = 0; number < wholes[test].entries.size(); ++number) {
        for_each_location(wholes[test].entries[number], [&](const auto& used) {
          if (used.rank == rank) numbers.insert(number);
        });
      }
      ASSERT_THAT(own.share->numbers, testing::ElementsAreArray(numbers));
      for (const size_t number : numbers) EXPECT_EQ(own.numbered(number), wholes[test].entries[number]);
      EXPECT_EQ(own.whole_size(), wholes[test].entries.size());
      EXPECT_EQ(has_open_counts(own), has_open_counts(wholes[test]));
      EXPECT_EQ(work[rank].rebuilt_tests.at(test), wholes[test]);
      EXPECT_EQ(changed_settings(work[rank].settings[test]), changed_settings(work[0].settings[test]));
    }
  }
}

TEST_P(PairingPreset, GivesEachRankItsEntriesWithTheirNumbersAndRankZerosSettings) {
  Cluster cluster = pod_of(3, 2);
  cluster[1].nics[0].active = false;  // the pairs that are left out shift the numbers of the others
  expect_shares_of_rank_zeros_tests(work_of_ranks(GetParam(), cluster, true));
}

INSTANTIATE_TEST_SUITE_P(Presets, PairingPreset,
                         testing::ValuesIn(std::vector<std::vector<std::string>>{
                             {"nicp2p"},
                             {"nica2a"},
                             {"poda2a"},
                             {"podp2p", "--parallel-lvl", "1"},
                             {"load", "--size-list", "1M"},
                             {"all_store"},
                             {"one2all_latency"},
                             {"a2a_latency"}}),
                         [](const auto& command) { return command.param.front(); });

// From here on, the tests do run, on emulated hosts.
nlohmann::json shared_tests(std::vector<std::string> arguments, int status, int ranks = 4) {
  const ScratchFolder folder;
  const Machine host = make_machine({.gpus = 1, .nics = 1, .vendor = GpuVendor::Nvidia});
  arguments.insert(arguments.begin(),
                   {emulated_executable(), "--machine", folder.write("host.json", machine_file_text({host})),
                    "--ranks", std::to_string(ranks)});
  arguments.insert(arguments.end(), {"--json", "-"});
  const ProgramResult run =
      run_program({.arguments = std::move(arguments), .environment = {"TB_FORCE_SINGLE_POD=1"}});
  EXPECT_EQ(run.status, status) << run;
  return nlohmann::json::parse(run.out).at("tests");
}

TEST(TestShares, AFailureNamesItsTransferByItsNumberInTheWholeTest) {
  const nlohmann::json test = shared_tests({"--plant", "R3/nic0:corrupt", "nica2a", "16K"}, 1).at(0);
  std::set<size_t> blamed;
  for (const nlohmann::json& failure : test.at("failures")) {
    const auto number = failure.at("transfer").get<size_t>();
    const std::string source = test.at("transfers").at(number).at("src").at(0);
    EXPECT_THAT(failure.at("message").get<std::string>(),
                testing::HasSubstr(fmt::format("Transfer {} ({}->", number, source)));
    blamed.insert(number);
  }
  EXPECT_THAT(blamed, testing::ElementsAre(2, 5, 8, 9, 10, 11));  // all from and to rank 3
}

TEST(TestShares, RanksWithoutAShareInAPlantedFaultStayInStep) {
  const nlohmann::json failures = shared_tests({"poda2a", "16K", "--inject", "swap"}, 1).at(0).at("failures");
  ASSERT_EQ(failures.size(), 2U);
  for (const nlohmann::json& failure : failures) EXPECT_EQ(failure.at("kind"), "foreign-data");
}

// At this size, the search tries only part of each transfer.
TEST(TestShares, RanksWithoutEntriesTakePartInTheSearchForACount) {
  const nlohmann::json tests =
      shared_tests({"store", "36M", "--num-iterations", "1", "--num-warmups", "0"}, 0, 2);
  ASSERT_EQ(tests.size(), 4U);
  for (const nlohmann::json& test : tests) EXPECT_GT(test.at("transfers").at(0).at("sub_executors"), 0);
}

}  // namespace
}  // namespace xferbench

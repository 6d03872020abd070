#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "ranks/tree_broadcast.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run_program.hpp"
#include "topology/machine_json.hpp"

// Counts the messages and bytes of each rank in a whole `healthcheck`, at two sizes of a cluster.

namespace xferbench {
namespace {

// The number of tests grows with the logarithm of the ranks, so the counts are given for one test.
struct TrafficPerTest {
  double messages_of_rank_0 = 0;
  double bytes_of_rank_0 = 0;
  double most_messages = 0;  // of the other ranks, like the next two
  double most_bytes = 0;
  double most_bytes_outside_tree = 0;  // of those that do not get the broadcasts from rank 0
};

class HealthcheckTraffic : public testing::TestWithParam<const char*> {
 protected:
  static TrafficPerTest traffic_of(int ranks) {
    const ScratchFolder folder;
    const std::string host = folder.write(
        "host.json", machine_file_text({make_machine({.gpus = 1, .nics = 2, .vendor = GpuVendor::Nvidia})}));
    const ProgramResult run =
        run_program({.arguments = {emulated_executable(), "--machine", host, "--ranks", std::to_string(ranks),
                                   "--join", GetParam(), "--traffic", folder.file("traffic.json"), "--plant",
                                   "R5/nic1:slow-out=0.5", "healthcheck", "--timeout", "600", "--json", "-"},
                     .environment = {"XFERBENCH_TEST_SHRINK=1"},
                     .time_limit_s = 900});
    EXPECT_EQ(run.status, 1) << run.err;
    const auto result = nlohmann::json::parse(run.out);
    EXPECT_EQ(result.at("suspects").size(), 1);
    EXPECT_EQ(result.at("suspects").at(0).at("part"), "R5/nic1");

    const auto counts = nlohmann::json::parse(contents_of(folder.file("traffic.json")));
    const auto count = [&](int rank, const char* name) {
      return counts.at(rank).at(name).get<double>() / static_cast<double>(result.at("tests").size());
    };
    TrafficPerTest traffic{count(0, "messages"), count(0, "exchanged_bytes") + count(0, "relayed_bytes")};
    for (int rank = 1; rank < ranks; ++rank) {
      const double exchanged = count(rank, "exchanged_bytes");
      traffic.most_messages = std::max(traffic.most_messages, count(rank, "messages"));
      traffic.most_bytes = std::max(traffic.most_bytes, exchanged + count(rank, "relayed_bytes"));
      if (rank > kTreeFanOut)
        traffic.most_bytes_outside_tree = std::max(traffic.most_bytes_outside_tree, exchanged);
    }
    return traffic;
  }
};

TEST_P(HealthcheckTraffic, IsLinearOnRankZeroAndConstantOnTheOthersButForBroadcasts) {
  constexpr int kFew = 12;
  constexpr int kMany = 48;
  constexpr double kLinear = (kMany - 1.0) / (kFew - 1);
  constexpr double kRoom = 1.15;  // the two runs have another mix of tests
  const TrafficPerTest few = traffic_of(kFew);
  const TrafficPerTest many = traffic_of(kMany);
  ASSERT_GT(few.most_bytes_outside_tree, 0);

  EXPECT_LT(many.messages_of_rank_0, kRoom * kLinear * few.messages_of_rank_0);
  EXPECT_LT(many.bytes_of_rank_0, kRoom * kLinear * few.bytes_of_rank_0);
  EXPECT_LT(many.most_messages, kRoom * few.most_messages);
  EXPECT_LT(many.most_bytes_outside_tree, kRoom * few.most_bytes_outside_tree);
  EXPECT_LT(many.most_bytes, kRoom * kLinear * few.most_bytes);
}

INSTANTIATE_TEST_SUITE_P(Joined, HealthcheckTraffic, testing::Values("threads", "sockets"),
                         [](const auto& join) { return std::string(join.param); });

}  // namespace
}  // namespace xferbench

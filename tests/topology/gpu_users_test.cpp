#include "topology/gpu_users.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/units.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/thread_ranks.hpp"

namespace xferbench {
namespace {

// Rank r sees usages[r] on GPU 1. Returns the ranks on which that GPU is then busy.
std::vector<int> ranks_with_busy_gpu(const std::vector<GpuUsage>& usages, bool one_host) {
  Cluster cluster(usages.size(), shipped_machine("workstation-2"));
  for (size_t rank = 0; rank < cluster.size(); ++rank)
    cluster[rank].host_id = std::to_string(one_host ? 0 : rank);
  std::vector<Cluster> views(usages.size(), cluster);
  run_thread_ranks(static_cast<int>(usages.size()), [&](Communicator& ranks) {
    const auto usage_of = [&](int gpu) { return gpu == 1 ? usages[ranks.rank()] : GpuUsage(); };
    mark_busy_gpus(views[ranks.rank()], usage_of, ranks);
  });
  std::vector<int> busy;
  for (int rank = 0; rank < std::ssize(views); ++rank) {
    EXPECT_TRUE(views[rank] == views[0]);
    EXPECT_FALSE(views[0][rank].gpus[0].busy);
    if (views[0][rank].gpus[1].busy) busy.push_back(rank);
  }
  return busy;
}

using RankList = std::vector<int>;

TEST(GpuUsers, OnlyAProcessBesideOurOwnMakesAGpuBusy) {
  EXPECT_EQ(ranks_with_busy_gpu({{1, true}, {1, false}, {2, true}, {0, false}}, false), RankList({1, 2}));
}

TEST(GpuUsers, RanksThatShareAGpuAreNoOtherProcesses) {
  EXPECT_EQ(ranks_with_busy_gpu({{2, true}, {2, true}, {2, false}}, true), RankList());
  EXPECT_EQ(ranks_with_busy_gpu({{3, true}, {3, true}, {3, false}}, true), RankList({0, 1, 2}));
}

TEST(GpuUsers, HiddenMemoryCountsUnlessItIsLittleOrMayBeAnotherRanks) {
  EXPECT_EQ(ranks_with_busy_gpu({{0, false, kGiB}, {1, true, kGiB}, {1, true, 20 * kMiB}}, false),
            RankList({0, 1}));
  EXPECT_EQ(ranks_with_busy_gpu({{1, true, kGiB}, {1, true, kGiB}}, true), RankList());
}

}  // namespace
}  // namespace xferbench

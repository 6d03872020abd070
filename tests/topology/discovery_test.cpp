#include "topology/discovery.hpp"

#include <gmock/gmock.h>
#include <sched.h>

#include <algorithm>
#include <future>
#include <string>
#include <vector>

#include "ranks/wire.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/thread_ranks.hpp"
#include "topology/machine_check.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

std::vector<int> discovered_cpus() {
  std::vector<int> cpus;
  for (const NumaNode& node : discover_machine(nullptr, {}, {}).nodes) {
    cpus.insert(cpus.end(), node.cpus.begin(), node.cpus.end());
  }
  return cpus;
}

TEST(Discovery, FindsThisMachineWithoutAGpu) {
  const Machine machine = discover_machine(nullptr, {{"CUDA", false, "no driver"}}, {});
  EXPECT_NO_THROW(check_machine(machine));
  EXPECT_GT(machine.free_host_bytes, 0U);
  EXPECT_FALSE(machine.host_id.empty());
  EXPECT_EQ(machine.backends.at(0).detail, "no driver");
  EXPECT_THAT(discovered_cpus(), testing::Contains(sched_getcpu()));
}

TEST(Discovery, ARankBoundToOneCoreStillSeesTheWholeCpuset) {
  const std::vector<int> all = discovered_cpus();
  if (all.size() < 2) GTEST_SKIP() << "needs two CPUs";
  const auto while_bound = [&] {
    cpu_set_t one{};
    CPU_SET(all[0], &one);
    EXPECT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    return discovered_cpus();
  };
  EXPECT_EQ(std::async(std::launch::async, while_bound).get(), all);
}

TEST(Discovery, GathersEveryRanksMachine) {
  Cluster cluster{one_nvidia_gpu_machine(), example_machine(), one_nvidia_gpu_machine()};
  cluster[2].hostname = "another";
  for (int first = 0; first < 2; ++first, std::swap(cluster[0], cluster[1])) {
    run_thread_ranks(
        3, [&](Communicator& ranks) { EXPECT_EQ(gather_cluster(cluster[ranks.rank()], ranks), cluster); });
  }
}

// Rank 1 of two. It keeps the longest message that it is given to send.
class BesideRankZero final : public Communicator {
 public:
  [[nodiscard]] int rank() const override { return 1; }
  [[nodiscard]] int size() const override { return 2; }
  void barrier() override {}
  std::string exchange(const std::string& bytes, const Answerer& /*answer*/) override {
    longest = std::max(longest, bytes.size());
    sent_ = bytes;
    return {};
  }
  std::string broadcast(const std::string& /*bytes*/) override {
    return sent_.empty() ? machine_file_text({example_machine()}) : pack(Messages{"{}", sent_});
  }

  size_t longest = 0;

 private:
  std::string sent_;
};

TEST(Discovery, ARankSendsOnlyHowItDiffersFromRankZero) {
  Machine own = example_machine();
  own.hostname = "another";
  BesideRankZero communicator;
  EXPECT_EQ(gather_cluster(own, communicator), (Cluster{example_machine(), own}));
  EXPECT_LT(communicator.longest, 100);
}

}  // namespace
}  // namespace xferbench

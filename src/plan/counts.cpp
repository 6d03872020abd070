#include "plan/counts.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "plan/reach.hpp"

namespace xferbench {
namespace {

constexpr int kDefaultQueuePairs = 4;  // one rarely fills a fast port
// Below this a further thread or queue pair costs more to release and join than it saves.
constexpr std::uint64_t kLeastBytesPerShare = std::uint64_t{64} << 10;

struct CoreShares {
  std::int64_t taken = 0;    // by transfers with a count, and by ping-pong halves
  std::int64_t sharers = 0;  // transfers without
};

void share_cores(TestSpec& test, const Cluster& cluster) {
  std::map<CpuGroup, CoreShares> nodes;
  const auto node = [&](const Executor& executor) -> CoreShares& {
    return nodes[cpu_group_of(executor, cluster)];
  };
  // One that is not available keeps its 0, and check_test says why.
  const auto has_cores = [&](const Executor& executor) {
    return executor.kind == ExecutorKind::Cpu && !why_unavailable(executor, cluster);
  };
  for (const Transfer& transfer : test.transfers) {
    if (!has_cores(transfer.route.executor)) continue;
    CoreShares& shares = node(transfer.route.executor);
    shares.taken += transfer.sub_executors;
    if (transfer.sub_executors == 0) ++shares.sharers;
  }
  for (const PingPong& pingpong : test.pingpongs) {
    for (const Route* half : {&pingpong.ping, &pingpong.pong}) {
      if (has_cores(half->executor)) ++node(half->executor).taken;
    }
  }
  for (Transfer& transfer : test.transfers) {
    const Executor& executor = transfer.route.executor;
    if (transfer.sub_executors != 0 || !has_cores(executor)) continue;
    const int cores = cluster[executor.rank].nodes[executor.index].cores;
    const CoreShares& shares = node(executor);
    const auto useful = static_cast<std::int64_t>(transfer.bytes / kLeastBytesPerShare);
    transfer.sub_executors = static_cast<int>(
        std::max<std::int64_t>(1, std::min(useful, (cores - shares.taken) / shares.sharers)));
  }
}

}  // namespace

void complete_counts(TestSpec& test, const Cluster& cluster) {
  share_cores(test, cluster);
  for (Transfer& transfer : test.transfers) {
    if (transfer.sub_executors != 0) continue;
    const ExecutorKind kind = transfer.route.executor.kind;
    if (runs_as_dma(kind)) transfer.sub_executors = 1;
    if (runs_on_nic(kind))
      transfer.sub_executors = transfer.bytes < kLeastBytesPerShare ? 1 : kDefaultQueuePairs;
  }
}

}  // namespace xferbench

#include "plan/counts.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>

#include "plan/reach.hpp"
#include "plan/storage_use.hpp"
#include "topology/nic_bond.hpp"

namespace xferbench {
namespace {

// Below this a further thread or queue pair costs more to release and join than it saves.
constexpr std::uint64_t kLeastBytesPerShare = std::uint64_t{64} << 10;

struct CoreShares {
  std::int64_t taken = 0;    // by transfers with a count, and by ping-pong halves
  std::int64_t sharers = 0;  // transfers without a count
};

bool is_open(const Transfer& transfer, bool with_storage) {
  return transfer.sub_executors == 0 && touches_storage(transfer.route) == with_storage;
}

int deepest_open_queue(const TestSpec& test, const Settings& settings) {
  int depth = 1;
  for (const auto& [entry, transfer] : entries_of<Transfer>(test)) {
    if (is_open(transfer, true)) depth = std::max(depth, deepest_queue(transfer.bytes, settings.storage));
  }
  return depth;
}

}  // namespace

void complete_counts(TestSpec& test, const Cluster& cluster) {
  std::map<CpuGroup, CoreShares> groups;
  // Null for an executor without cores. If it is not available, check_test says why.
  const auto shares_of = [&](const Executor& executor) {
    const bool has_cores = runs_on_cpu(executor.kind) && !why_unavailable(executor, cluster);
    return has_cores ? &groups[cpu_group_of(executor, cluster)] : nullptr;
  };
  const auto claim = [&](const Route& route, int count) {
    if (CoreShares* shares = shares_of(route.executor)) {
      shares->taken += count;
      if (count == 0) ++shares->sharers;
    }
  };
  for (const Entry& entry : test.entries) {
    if (const auto* transfer = std::get_if<Transfer>(&entry))
      claim(transfer->route, touches_storage(transfer->route) ? 1 : transfer->sub_executors);
    if (const auto* pingpong = std::get_if<PingPong>(&entry)) {
      for (const Route* half : {&pingpong->ping, &pingpong->pong}) claim(*half, 1);
    }
  }
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
    if (!is_open(transfer, false)) continue;
    const Executor& executor = transfer.route.executor;
    const auto useful = static_cast<std::int64_t>(transfer.bytes / kLeastBytesPerShare);
    if (const CoreShares* shares = shares_of(executor)) {
      const int cores = cluster[executor.rank].nodes[executor.index].cores;
      transfer.sub_executors = static_cast<int>(
          std::max<std::int64_t>(1, std::min(useful, (cores - shares->taken) / shares->sharers)));
    } else {
      int count = traits_of(executor.kind).default_count;
      if (runs_on_nic(executor.kind)) count = std::max(count, queue_pairs_to_fill(transfer.route, cluster));
      transfer.sub_executors = useful == 0 ? std::min(count, 1) : count;
    }
  }
}

bool has_open_counts(const TestSpec& test, bool with_storage) {
  if (test.share) return !with_storage && test.share->fair_count > 0;
  return std::ranges::any_of(entries_of<Transfer>(test),
                             [&](const auto& entry) { return is_open(entry.second, with_storage); });
}

double least_trial_share(const TestSpec& test) {
  constexpr double kLeastBytes = 32 << 20;  // gives every block of a large GPU several tiles
  double least = 0;
  for (const Entry& entry : test.entries) {
    const auto* transfer = std::get_if<Transfer>(&entry);
    if (transfer == nullptr || transfer->piece_bytes != 0 || touches_storage(transfer->route)) return 1;
    least = std::max(least, kLeastBytes / static_cast<double>(transfer->bytes));
  }
  return least;
}

double trial_share(double least, const std::function<double(double)>& time_of_share) {
  constexpr double kEnoughMs = 0.5;  // the start and the end of a kernel are about 1% of this
  return least >= 1 ? 1 : std::clamp(least * kEnoughMs / time_of_share(least), least, 1.0);
}

int fair_count(const TestSpec& test, const Settings& settings, const Cluster& cluster) {
  if (test.share) return test.share->fair_count;
  std::map<Executor, int> transfers_by_row;
  const auto transfers = entries_of<Transfer>(test);
  for (const auto& [entry, transfer] : transfers) ++transfers_by_row[row_of(transfer.route.executor)];
  int share = std::numeric_limits<int>::max();
  for (const auto& [entry, transfer] : transfers) {
    if (!is_open(transfer, false)) continue;
    const Executor& executor = transfer.route.executor;
    const GpuInfo& gpu = cluster.at(executor.rank).gpus.at(executor.index);
    const int xccs = std::max(gpu.xccs, 1);
    int units = settings.gfx.cu_mask.empty() ? gpu.compute_units
                                             : static_cast<int>(settings.gfx.cu_mask.size()) * xccs;
    if (executor.sub_index) units /= xccs;
    if (traits_of(executor.kind).may_count_waves && settings.gfx.sub_executor_type != 0) {
      units *= settings.gfx.block_size.value_or(256) / gpu.wave_size;
    }
    share = std::min(share, units / transfers_by_row[row_of(executor)]);
  }
  return std::max(share, 1);
}

int best_count(const TestSpec& test, const Settings& settings, const Cluster& cluster,
               const std::function<double(int)>& time_with, bool with_storage) {
  // A later count must win by more than the noise, so that runs agree on their choice.
  constexpr double kClearGain = 0.99;
  constexpr double kClearLoss = 1.05;
  const RunSettings& run = settings.run;
  const bool exhaustive = run.min_var_subexec || run.max_var_subexec;
  const int least = run.min_var_subexec.value_or(1);
  const int most = run.max_var_subexec.value_or(0) > 0 ? *run.max_var_subexec
                   : with_storage                      ? deepest_open_queue(test, settings)
                                                       : fair_count(test, settings, cluster);
  int best = std::max(most, least);
  double best_ms = time_with(best);
  for (int count = exhaustive ? best - 1 : best / 2; count >= least;
       count = exhaustive ? count - 1 : count / 2) {
    const double ms = time_with(count);
    if (ms < kClearGain * best_ms) {
      best = count;
      best_ms = ms;
    }
    if (!exhaustive && ms > kClearLoss * best_ms) break;
  }
  return best;
}

}  // namespace xferbench

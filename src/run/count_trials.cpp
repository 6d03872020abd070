// The trial runs by which a test chooses its counts of sub-executors.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "plan/counts.hpp"
#include "run/test_run.hpp"

namespace xferbench {
namespace {

bool lacks_count(const WorkItem& item) {
  const auto* work = std::get_if<Work>(&item);
  return work != nullptr && work->sub_executors == 0;
}

Assignment with_count(Assignment assignment, int count, bool with_storage) {
  for (WorkItem& item : assignment.items) {
    if (lacks_count(item) && std::get<Work>(item).with_storage == with_storage)
      std::get<Work>(item).sub_executors = count;
  }
  return assignment;
}

// Each transfer is cut down to its first bytes.
Assignment share_of(Assignment assignment, double share) {
  for (WorkItem& item : assignment.items) {
    if (auto* work = std::get_if<Work>(&item))
      work->bytes = 4 * static_cast<std::uint64_t>(share * static_cast<double>(work->bytes) / 4);
  }
  return assignment;
}

}  // namespace

void TestRun::choose_counts(TestResult& result, bool with_storage) {
  constexpr int kTrials = 3;
  const auto best_ms_of = [&](int trials, int candidate, double share) {
    Assignment trial_work = with_count(layout_.assignment, candidate, with_storage);
    std::erase_if(trial_work.items, lacks_count);  // they have a search of their own
    prepare_jobs(jobs_, share_of(std::move(trial_work), share));
    double best_ms = std::numeric_limits<double>::max();
    for (int trial = 0; trial < trials; ++trial) {
      const Timing own = run_iteration({.number = -1, .cold_start = true}, *jobs_);
      best_ms = std::min(best_ms, on_slowest_rank(own.longest_executor_ms));
    }
    if (phases_.interrupted()) throw Interrupted();
    return best_ms;
  };
  const double least_share = phases_.largest([&] { return least_trial_share(test_); });
  std::optional<double> share;
  const auto time_with = [&](int candidate) {
    if (!share) share = trial_share(least_share, [&](double part) { return best_ms_of(1, candidate, part); });
    return best_ms_of(kTrials, candidate, *share);
  };
  const int count = best_count(test_, settings_, resources_.cluster, time_with, with_storage);
  layout_.assignment = with_count(layout_.assignment, count, with_storage);
  if (faulty_) faulty_ = with_count(*faulty_, count, with_storage);
  for (const auto& [entry, transfer] : entries_of<Transfer>(result.test)) {
    if (transfer.sub_executors == 0 && touches_storage(transfer.route) == with_storage)
      transfer.sub_executors = count;
  }
}

}  // namespace xferbench

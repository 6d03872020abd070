#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "run/executors/core_pool.hpp"
#include "run/executors/job_factories.hpp"
#include "run/executors/storage/storage_lane.hpp"
#include "run/executors/worker_pool.hpp"

namespace xferbench {
namespace {

// A thread for each transfer with storage, whether its executor is C or F. The host's clock times it.
class StorageJob final : public Job {
 public:
  StorageJob(const Assignment& assignment, const JobContext& context)
      : timeout_s_(context.settings.run.timeout_s) {
    for (const Work& work : assignment.of<Work>(JobFamily::Storage, context.rank)) add(work, context);
  }

  // The lanes get ready in a round of their own, which has a deadline as any other.
  void connect(const ConnectionInfos& /*infos*/) override {
    const Deadline deadline = deadline_after(timeout_s_);
    arm(deadline);
    start();
    wait(deadline);
    is_prepared_ = true;
  }

  void reset() override {
    for (Share& share : shares_) share.lane.poison_bounce_buffer();
  }

  void arm(Deadline deadline) override {
    for (Share& share : shares_) share.is_running = true;
    workers_.arm(deadline);
  }

  void start() override { workers_.start(); }

  Clock::time_point wait(Deadline deadline) override {
    try {
      return workers_.wait(deadline);
    } catch (const StallError&) {
      std::set<std::string> names;
      for (const Share& share : shares_) {
        if (share.is_running) names.insert(share.lane.file_name());
      }
      throw StallError(
          fmt::format("the requests to {} did not end within {} s", fmt::join(names, " and "), timeout_s_));
    }
  }

  void collect(Outcomes& outcomes) override {
    std::map<Executor, TimeSpan> rows;
    for (const Share& share : shares_) {
      const TimeSpan& span = workers_.span(share.worker);
      outcomes.items.push_back(
          {.entry = share.entry, .row = share.row, .ms = span.ms(), .storage = share.lane.method()});
      rows[share.row].cover(span);
    }
    for (const auto& [row, span] : rows) outcomes.executors.push_back({row, span.ms()});
  }

  void cancel() noexcept override { workers_.cancel(); }
  bool drain(Deadline deadline) noexcept override { return workers_.drain(deadline); }

 private:
  struct Share {
    Share(const Work& work, const JobContext& context)
        : entry(work.entry), row(row_of(work.executor)), lane(work, context) {}

    size_t entry;
    Executor row;
    StorageLane lane;
    size_t worker = 0;
    std::atomic<bool> is_running = false;
  };

  // The kernel's helpers and the lane's own threads inherit the worker's CPUs, so it gets all of its node's.
  void add(const Work& work, const JobContext& context) {
    const Machine& machine = context.machine();
    const Executor& executor = work.executor;
    const int node = runs_on_cpu(executor.kind) ? executor.index : machine.gpus.at(executor.index).place.node;
    std::vector<int> cpus = machine.nodes.at(node).cpus;
    if (cpus.empty()) cpus = {context.cores.take(node)};
    Share& share = shares_.emplace_back(work, context);
    share.worker = workers_.add(cpus, [this, &share] {
      is_prepared_ ? share.lane.run(workers_.cancelled()) : share.lane.prepare();
      share.is_running = false;
    });
  }

  double timeout_s_;
  bool is_prepared_ = false;
  std::deque<Share> shares_;
  WorkerPool workers_{"a storage transfer"};  // last, so that they are joined before the lanes go
};

}  // namespace

std::unique_ptr<Job> make_storage_job(const Assignment& assignment, const JobContext& context) {
  if (assignment.of<Work>(JobFamily::Storage).empty()) return nullptr;
  return std::make_unique<StorageJob>(assignment, context);
}

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "run/engine.hpp"
#include "run/executors/awake_threads.hpp"
#include "run/executors/collective/collective_group.hpp"
#include "run/fault_injection.hpp"
#include "run/job_set.hpp"
#include "run/layout.hpp"
#include "run/outcomes.hpp"
#include "run/phases.hpp"
#include "run/step_times.hpp"
#include "run/validation/validator.hpp"

namespace xferbench {

// What the engine keeps from one test to the next.
struct EngineResources {
  EngineResources(const Cluster& machines, Communicator& ranks, GpuRuntime* gpus, EngineHooks user_hooks,
                  const CollectiveLibrary* library)
      : cluster(machines),
        communicator(ranks),
        runtime(gpus),
        hooks(std::move(user_hooks)),
        collectives(library) {}

  const Cluster& cluster;
  Communicator& communicator;
  GpuRuntime* runtime;
  EngineHooks hooks;
  const int rank = communicator.rank();
  const Machine& machine = cluster.at(rank);
  const CorePool unused_cores{cluster, rank};  // made once, since that looks at every rank
  BlockPool pool{machine, runtime};
  GpuWorkspaces workspaces{machine, runtime};
  CollectiveGroups collectives;
  AwakeThreads awake_threads;
};

// Runs a test from allocation to its figures, in step with the other ranks.
class TestRun {
 public:
  TestRun(EngineResources& resources, const TestSpec& test, const Settings& settings);

  // Fills in the counts of `result` and, on rank 0, its figures and warnings. Throws TestFailed and
  // Interrupted, on all ranks or on none.
  void measure(TestResult& result);

  // Ends whatever still runs. If that fails, neither this object nor the resources may ever be freed.
  [[nodiscard]] bool stop_work() noexcept;

 private:
  struct Iteration {
    std::int64_t number = 0;  // warm-ups count up to -1
    bool cold_start = false;  // prepare the caches
    bool poisoned = false;
  };
  struct Timing {
    double wall_ms = 0;
    double longest_executor_ms = 0;
  };

  void allocate(TestResult& result);
  void exchange_handles();
  void fill();
  void prepare_jobs(std::unique_ptr<JobSet>& jobs, const Assignment& assignment);
  void choose_counts(TestResult& result, bool with_storage);
  void run_timed_iterations(SampleLog& log);
  Timing run_iteration(const Iteration& iteration, JobSet& jobs);
  double on_slowest_rank(double own_ms);
  void check_iteration(std::int64_t number);
  JobSet& jobs_for(std::int64_t iteration) {
    return is_faulty_iteration(settings_.run, iteration) ? *faulty_jobs_ : *jobs_;
  }
  void inform(const std::string& text) const;
  void pause(const std::string& prompt);

  StepTimes steps_;
  EngineResources& resources_;
  const TestSpec test_;
  const Settings settings_;
  Phases phases_;
  Layout layout_;
  std::optional<Assignment> faulty_;
  BufferSet buffers_;
  CacheUses cache_uses_;
  std::optional<Validator> validator_;
  std::map<size_t, std::uint64_t> expected_checksums_;
  Outcomes outcomes_;  // of the last iteration
  std::unique_ptr<JobSet> jobs_;
  std::unique_ptr<JobSet> faulty_jobs_;
};

}  // namespace xferbench

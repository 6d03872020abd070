#include <algorithm>
#include <map>
#include <type_traits>
#include <utility>

#include "run/executors/core_pool.hpp"
#include "run/executors/job_factories.hpp"
#include "run/executors/probes/probe_runner.hpp"

namespace xferbench {
namespace {

// One probe may have threads and kernels at once, so this job has both.
class ProbeJob final : public StreamJob, private ProbeLauncher {
 public:
  ProbeJob(const Assignment& assignment, const JobContext& job_context) : StreamJob("a probe", job_context) {
    const auto pins = [](const ProbeWork& work) { return std::holds_alternative<Pinning>(work.probe); };
    if (std::ranges::any_of(assignment.all<ProbeWork>(), pins))
      threads_.stay_awake(job_context.awake_threads);
    for (const ProbeWork& work : assignment.all<ProbeWork>()) {
      if (executors_of(work.probe).front().rank != job_context.rank) continue;
      const ProbeSetup setup{context(), *this, work.buffer, work.key};
      std::visit(
          [&]<class Kind>(const Kind& probe) {
            // A collective has a job of its own.
            if constexpr (!std::is_same_v<Kind, Collective>)
              runners_[work.entry] = make_probe_runner(probe, setup);
          },
          work.probe);
    }
  }

  void reset() override {
    for (const auto& [entry, runner] : runners_) runner->reset();
  }

  void arm(Deadline deadline) override {
    StreamJob::arm(deadline);
    threads_.arm(deadline);
  }

  void start() override {
    StreamJob::start();
    threads_.start();
  }

  Clock::time_point wait(Deadline deadline) override {
    const Clock::time_point threads_end = threads_.wait(deadline);
    return std::max(threads_end, StreamJob::wait(deadline));
  }

  void collect(Outcomes& outcomes) override {
    for (const auto& [entry, runner] : runners_) outcomes.items.emplace_back(runner->collect()).entry = entry;
  }

  void cancel() noexcept override {
    threads_.cancel();
    StreamJob::cancel();
  }

  bool drain(Deadline deadline) noexcept override {
    return threads_.drain(deadline) && StreamJob::drain(deadline);
  }

 private:
  Span add_thread(int node, std::function<void()> task) override {
    const size_t worker = threads_.add(context().cores.take(node), std::move(task));
    return [this, worker] { return threads_.span(worker); };
  }

  Span add_stream(LanePlan plan, const KernelCall& preloaded) override {
    const Lane& lane = add_lane(std::move(plan));
    lane.stream->preload(preloaded);
    return [this, &lane] { return host_span(lane); };
  }

  bool cancelled() override { return threads_.cancelled(); }

  std::map<size_t, std::unique_ptr<ProbeRunner>> runners_;  // by entry
  WorkerPool threads_{"a probe"};
};

}  // namespace

std::unique_ptr<Job> make_probe_job(const Assignment& assignment, const JobContext& context) {
  if (assignment.all<ProbeWork>().empty()) return nullptr;
  return std::make_unique<ProbeJob>(assignment, context);
}

}  // namespace xferbench

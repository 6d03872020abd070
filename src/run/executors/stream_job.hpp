#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "gpu/gpu_runtime.hpp"
#include "run/executors/job.hpp"
#include "run/executors/worker_pool.hpp"

namespace xferbench {

// One stream's work in an iteration.
struct LanePlan {
  int gpu = 0;
  StreamOptions options;
  GpuStream* borrowed_stream = nullptr;  // used in place of a new one
  std::uint64_t steps = 1;
  std::function<void(GpuStream&, std::uint64_t step)> enqueue;
  std::function<void(GpuStream&)> lead_in;  // untimed, between the gate and the first event
  bool blocks_caller = false;  // enqueueing waits for the work, so it cannot be done behind a gate
  bool gates_itself = false;   // the kernel waits at gate_of(gpu), so that it is resident by then
  bool host_timed = false;     // a thread watches for its end
  bool with_events = false;
  bool bypasses_stream = false;  // a step returns when its work has ended, or throws StallError
  std::optional<int> node;       // of its thread, if that is not the GPU's
};

// A job made of GPU streams. Their work is queued behind gate kernels, which start() opens with one
// store for each GPU, so that no launch lies in the timed region.
class StreamJob : public Job {
 public:
  StreamJob(const std::string& work_name, const JobContext& context);

  void arm(Deadline deadline) override;
  void start() override;
  Clock::time_point wait(Deadline deadline) override;
  void cancel() noexcept override;
  bool drain(Deadline deadline) noexcept override;

 protected:
  struct Lane {
    LanePlan plan;
    std::unique_ptr<GpuStream> own_stream;
    GpuStream* stream = nullptr;
    std::unique_ptr<GpuEvent> began;
    std::unique_ptr<GpuEvent> ended;
    std::uint64_t gated_steps = 0;
    std::optional<size_t> worker;  // queues the other steps, and watches for the end
  };

  Lane& add_lane(LanePlan plan);
  // Before the first lane. See WorkerPool::stay_awake().
  void keep_workers_awake() { workers_.stay_awake(context_.awake_threads); }
  // Of a host-timed lane. Gated work begins with the release, not when its thread gets to run.
  [[nodiscard]] TimeSpan host_span(const Lane& lane) const;
  [[nodiscard]] const JobContext& context() const { return context_; }

  // The gate of that GPU in the current iteration.
  GateKernel gate_of(int gpu);
  void await_idle(GpuStream& stream, int gpu, Deadline deadline) const;

 private:
  struct GateFlags {
    alignas(128) std::uint32_t open = 0;
    alignas(128) std::uint32_t expired = 0;
  };

  void set_gates(bool open) noexcept;
  void fail_if_gate_expired() const;
  void finish_lane(Lane& lane);
  void enqueue_steps(Lane& lane, std::uint64_t begin, std::uint64_t end);

  std::string work_name_;
  JobContext context_;
  std::uint32_t ticket_ = 0;
  Clock::time_point released_;
  std::atomic<bool> work_lost_ = false;  // work outside any stream stalled, so its end cannot be seen
  std::map<int, GateFlags*> gates_;
  std::deque<Lane> lanes_;
  WorkerPool workers_;
};

}  // namespace xferbench

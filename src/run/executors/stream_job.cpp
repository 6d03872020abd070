#include "run/executors/stream_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "run/executors/core_pool.hpp"
#include "run/memory/gpu_workspace.hpp"

namespace xferbench {
namespace {

// A driver's queue is finite, and filling it behind a closed gate would block for good.
constexpr std::uint64_t kMostGatedSteps = 32;

}  // namespace

StreamJob::StreamJob(const std::string& work_name, const JobContext& context)
    : work_name_(work_name), context_(context), workers_(work_name) {}

StreamJob::Lane& StreamJob::add_lane(LanePlan plan) {
  GpuRuntime& runtime = *context_.runtime;
  const int gpu = plan.gpu;
  Lane& lane = lanes_.emplace_back(Lane{std::move(plan)});
  if (lane.plan.borrowed_stream == nullptr) lane.own_stream = runtime.create_stream(gpu, lane.plan.options);
  lane.stream = lane.own_stream ? lane.own_stream.get() : lane.plan.borrowed_stream;
  lane.stream->preload(gate_of(gpu));
  if (lane.plan.with_events) {
    lane.began = runtime.create_event(gpu);
    lane.ended = runtime.create_event(gpu);
  }
  const bool can_queue = !lane.plan.blocks_caller && !context_.machine().gpus.at(gpu).blocking_launches;
  if (lane.plan.gates_itself || (context_.settings.run.start_gate && can_queue)) {
    lane.gated_steps = std::min(lane.plan.steps, kMostGatedSteps);
  }
  if (lane.plan.host_timed || lane.gated_steps < lane.plan.steps) {
    const int node = lane.plan.node.value_or(context_.machine().gpus.at(gpu).place.node);
    lane.worker = workers_.add(context_.cores.take(node), [this, &lane] { finish_lane(lane); });
  }
  return lane;
}

void StreamJob::finish_lane(Lane& lane) {
  try {
    enqueue_steps(lane, lane.gated_steps, lane.plan.steps);
  } catch (const StallError&) {
    work_lost_ = true;
    throw;
  }
  if (lane.plan.bypasses_stream) return;
  await_idle(*lane.stream, lane.plan.gpu, deadline_after(context_.settings.run.timeout_s));
}

TimeSpan StreamJob::host_span(const Lane& lane) const {
  TimeSpan span = workers_.span(*lane.worker);
  if (lane.gated_steps > 0) span.start = released_;
  return span;
}

GateKernel StreamJob::gate_of(int gpu) {
  GpuWorkspace& workspace = context_.workspaces.at(gpu);
  GateFlags*& flags = gates_[gpu];
  if (flags == nullptr) flags = workspace.host_array<GateFlags>(1);
  return {&flags->open, ticket_, &flags->expired, workspace.ticks(context_.settings.run.timeout_s)};
}

void StreamJob::set_gates(bool open) noexcept {
  for (const auto& [gpu, flags] : gates_) {
    if (flags != nullptr) __atomic_store_n(&flags->open, open ? ticket_ : 0, __ATOMIC_RELEASE);
  }
}

void StreamJob::enqueue_steps(Lane& lane, std::uint64_t begin, std::uint64_t end) {
  for (std::uint64_t step = begin; step < end && !workers_.cancelled(); ++step) {
    if (step == 0 && lane.began) lane.stream->record(*lane.began);
    lane.plan.enqueue(*lane.stream, step);
    if (step + 1 == lane.plan.steps && lane.ended) lane.stream->record(*lane.ended);
  }
}

void StreamJob::await_idle(GpuStream& stream, int gpu, Deadline deadline) const {
  if (!poll_until(deadline, [&] { return stream.idle(); })) {
    throw StallError(fmt::format("{} on GPU {} did not end in time", work_name_, gpu));
  }
}

void StreamJob::arm(Deadline deadline) {
  ticket_ = std::max(ticket_ + 1, 1U);
  for (Lane& lane : lanes_) {
    if (lane.gated_steps == 0) continue;
    if (!lane.plan.gates_itself) lane.stream->launch(gate_of(lane.plan.gpu));
    if (lane.plan.lead_in) lane.plan.lead_in(*lane.stream);
    enqueue_steps(lane, 0, lane.gated_steps);
    if (__atomic_load_n(&gates_.at(lane.plan.gpu)->expired, __ATOMIC_ACQUIRE) != 0) break;
  }
  fail_if_gate_expired();
  workers_.arm(deadline);
}

void StreamJob::fail_if_gate_expired() const {
  for (const auto& [gpu, flags] : gates_) {
    if (__atomic_load_n(&flags->expired, __ATOMIC_ACQUIRE) == 0) continue;
    throw StallError(fmt::format(
        "the start gate on GPU {} expired. Under a profiler or a debugger, set USE_START_GATE=0", gpu));
  }
}

void StreamJob::start() {
  released_ = Clock::now();
  set_gates(true);
  workers_.start();
}

Clock::time_point StreamJob::wait(Deadline deadline) {
  Clock::time_point end = workers_.wait(deadline);
  for (Lane& lane : lanes_) {
    if (lane.worker) continue;
    await_idle(*lane.stream, lane.plan.gpu, deadline);
    end = Clock::now();
  }
  fail_if_gate_expired();
  return end;
}

void StreamJob::cancel() noexcept {
  workers_.cancel();
  set_gates(true);
}

// The gates are opened and closed in turn: a ping-pong kernel starts at an open gate, and gives up at a
// closed one.
bool StreamJob::drain(Deadline deadline) noexcept {
  const Clock::time_point began = Clock::now();
  return workers_.drain(deadline) && !work_lost_ &&
         std::all_of(lanes_.begin(), lanes_.end(), [&](const Lane& lane) {
           return poll_until(deadline, [&] {
             set_gates(static_cast<std::int64_t>(ms_between(began, Clock::now())) / 8 % 2 == 0);
             return has_ended(*lane.stream);
           });
         });
}

}  // namespace xferbench

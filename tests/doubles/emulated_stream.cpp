#include "tests/doubles/emulated_stream.hpp"

#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "tests/doubles/batch_ranges.hpp"
#include "tests/doubles/emulated_kernels.hpp"
#include "tests/doubles/emulated_memory.hpp"

namespace xferbench {
namespace {

constexpr size_t kMostQueuedSteps = 256;  // a caller waits for room, as with a driver

class EmulatedEvent final : public GpuEvent {
 public:
  using Moment = std::atomic<double>;  // not a number until it is reached

  explicit EmulatedEvent(int gpu) : gpu_(gpu) {}

  [[nodiscard]] double ms_since(const GpuEvent& other) const override {
    const auto& earlier = dynamic_cast<const EmulatedEvent&>(other);
    EmulatedDriver::require(earlier.gpu_ == gpu_, gpu_, "the two events are of different GPUs");
    const double seconds = *moment_ - *earlier.moment_;
    EmulatedDriver::require(!std::isnan(seconds), gpu_, "an event has not been reached");
    return seconds * 1e3;
  }

  std::shared_ptr<Moment> renew_for(int gpu) {
    EmulatedDriver::require(gpu == gpu_, gpu, "the event is of another GPU");
    return moment_ = std::make_shared<Moment>(NAN);
  }

 private:
  int gpu_;
  std::shared_ptr<Moment> moment_ = std::make_shared<Moment>(NAN);
};

thread_local const LentStream* lent_by_this_thread = nullptr;

class EmulatedStream final : public GpuStream, public LentStream {
 public:
  EmulatedStream(const std::shared_ptr<EmulatedDriver>& driver, int gpu, const StreamOptions& options)
      : driver_(driver),
        blank_{
            .driver = *driver, .gpu_index = gpu, .cu_mask = options.cu_mask, .stream = driver->next_serial()},
        urgent_(options.urgent),
        thread_([this] { serve(); }) {}

  ~EmulatedStream() override {
    std::unique_lock lock(mutex_);
    closing_ = true;
    lock.unlock();
    changed_.notify_all();
    thread_.join();
  }

  void preload(const KernelCall& call) override {
    driver_->load_kernel(gpu(), call.index());
    if (std::holds_alternative<GateKernel>(call)) is_for_a_job_ = true;
  }

  void launch(const KernelCall& call) override {
    preload(call);
    GatedWork::FlowSource flows;
    if (const auto* transfer = std::get_if<TransferKernel>(&call)) {
      flows = [kernel = *transfer, launch = blank_] { return flows_of(kernel, launch); };
    }
    const auto run = [call](EmulatedLaunch& launch) {
      std::visit([&](const auto& kernel) { emulate(kernel, launch); }, call);
    };
    enqueue({.run = run, .is_gate = std::holds_alternative<GateKernel>(call)}, std::move(flows));
  }

  void launch_with_events(const KernelCall& call, GpuEvent* start, GpuEvent* stop) override {
    blank_.require(blank_.driver.machine().vendor == GpuVendor::Amd, "CUDA cannot attach events to a launch");
    if (start != nullptr) record(*start);
    launch(call);
    if (stop != nullptr) record(*stop);
  }

  void copy(const CopyRange& range) override { enqueue_copies({&range, 1}); }

  void copy_batch(const CopyBatch& batch) override {
    blank_.require(blank_.gpu().batch_copy, "batched copies are not supported");
    enqueue_copies(ranges_in(batch));
  }

  // The bytes stay where they are, so they cross the host link when a kernel touches them.
  void prefetch(const PageMove& move) override {
    const std::optional<Region> region = find_region(move.memory.data());
    blank_.require(region && region->migrates, "only managed memory can be prefetched");
    const auto run = [move](EmulatedLaunch& launch) {
      const std::span<std::byte> memory = move.memory;
      static_cast<void>(launch.reach(memory.data(), memory.size()));
      if (move.to_gpu) move_pages_off_host(memory.data(), memory.size());
    };
    enqueue({.run = run}, {});
  }

  void record(GpuEvent& event) override {
    const auto moment = dynamic_cast<EmulatedEvent&>(event).renew_for(gpu());
    enqueue({.run = [moment](EmulatedLaunch& launch) { *moment = launch.now_s; }}, {});
  }

  [[nodiscard]] bool idle() override {
    std::unique_lock lock(mutex_);
    // A caller that spins would keep the stream's thread off the core.
    changed_.wait_for(lock, std::chrono::microseconds(500), [&] { return queue_.empty(); });
    if (fault_) throw RunError(*fault_);
    if (!queue_.empty()) return false;
    gated_work_.reset();
    driver_->advance_host_time(now_s_);
    return true;
  }

  void* lend() override {
    lent_by_this_thread = this;
    return static_cast<LentStream*>(this);
  }

  void queue(std::function<void(EmulatedLaunch&)> work) override { enqueue({.run = std::move(work)}, {}); }

 private:
  struct Step {
    std::function<void(EmulatedLaunch&)> run;
    bool is_gate = false;
    double queued_at_s = 0;
    std::shared_ptr<GatedWork> gated_work;
  };

  [[nodiscard]] int gpu() const { return blank_.gpu_index; }

  void enqueue(Step step, GatedWork::FlowSource flows) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return queue_.size() < kMostQueuedSteps; });
    if (step.is_gate) gated_work_ = driver_->gathering_gated_work();
    if (gated_work_ && flows) gated_work_->enter(blank_.stream, std::move(flows));
    step.gated_work = gated_work_;
    step.queued_at_s = driver_->host_time_s();
    driver_->count_queued_work(gpu(), 1);
    queue_.push_back(std::move(step));
    changed_.notify_all();
  }

  // Of a copy that the caller is about to queue. The others, such as a kernel's tasks or a check's tallies,
  // are spared from dead and corrupting parts, so that a fault shows in the transfers that cross it. A job
  // makes its copies behind a gate or on a thread of its own, and may borrow a stream that also has others.
  [[nodiscard]] bool is_measured_copy() {
    const std::lock_guard lock(mutex_);
    return urgent_ || gated_work_ || (is_for_a_job_ && std::this_thread::get_id() != creator_);
  }

  void enqueue_copies(std::span<const CopyRange> ranges) {
    std::vector<std::pair<CopyRange, size_t>> resolved;  // with the number of its flow
    std::vector<Flow> flows;
    bool waits = false;
    for (const CopyRange& range : ranges) {
      const ResolvedBytes from = driver_->resolve(gpu(), Accessor::CopyEngine, range.source, range.bytes);
      const ResolvedBytes to = driver_->resolve(gpu(), Accessor::CopyEngine, range.destination, range.bytes);
      if (flows.empty() || flows.back().sources[0] != from.end || flows.back().destinations[0] != to.end) {
        flows.push_back(
            {.gpu = gpu(), .sources = {from.end}, .destinations = {to.end}, .mover = DataMover::CopyEngine});
      }
      resolved.emplace_back(CopyRange{to.storage, from.storage, range.bytes}, flows.size() - 1);
      flows.back().bytes += static_cast<double>(range.bytes);
      // CUDA also makes the caller wait for a copy within host memory.
      const bool in_host = from.end == kHostEnd && to.end == kHostEnd;
      waits = waits || from.unpinned || to.unpinned ||
              (in_host && driver_->machine().vendor == GpuVendor::Nvidia);
    }
    const auto run = [resolved, flows, meets_faults = is_measured_copy()](EmulatedLaunch& launch) {
      for (const auto& [range, flow] : resolved) {
        if (meets_faults) {
          launch.copy_through_parts(range, flows[flow]);
        } else {
          std::memmove(range.destination, range.source, range.bytes);
        }
      }
      for (const Flow& flow : flows) launch.spend_time_on(flow);
    };
    enqueue({.run = run}, [flows] { return flows; });

    std::unique_lock lock(mutex_);
    if (waits) changed_.wait(lock, [&] { return queue_.empty(); });
  }

  // A step stays in the queue until it has ended.
  void serve() {
    std::unique_lock lock(mutex_);
    for (std::uint64_t count = 0;; ++count) {
      changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
      if (queue_.empty()) return;
      const Step& step = queue_.front();
      EmulatedLaunch launch = blank_;
      launch.gated_work = step.gated_work.get();
      launch.now_s = std::max(now_s_, step.queued_at_s);
      launch.noise =
          seeded_noise(driver_->options(), std::to_string(launch.stream) + ' ' + std::to_string(count));
      std::optional<std::string> fault = fault_;

      lock.unlock();
      if (!fault) fault = fault_of(step, launch);
      if (step.is_gate) {
        step.gated_work->start();
        launch.now_s = std::max(launch.now_s, step.gated_work->start_s());
      }
      lock.lock();

      fault_ = fault;
      now_s_ = launch.now_s;
      queue_.pop_front();
      driver_->count_queued_work(gpu(), -1);
      if (queue_.empty() || queue_.size() == kMostQueuedSteps / 2) changed_.notify_all();
    }
  }

  static std::optional<std::string> fault_of(const Step& step, EmulatedLaunch& launch) {
    try {
      step.run(launch);
    } catch (const RunError& error) {
      return error.what();
    }
    return std::nullopt;
  }

  std::shared_ptr<EmulatedDriver> driver_;
  const EmulatedLaunch blank_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Step> queue_;
  std::shared_ptr<GatedWork> gated_work_;  // from a gate's launch until the host sees the stream idle
  std::optional<std::string> fault_;
  double now_s_ = 0;
  const bool urgent_;
  const std::thread::id creator_ = std::this_thread::get_id();
  std::atomic<bool> is_for_a_job_ = false;  // a job loads the gate kernel through each of its streams
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<GpuStream> make_emulated_stream(const std::shared_ptr<EmulatedDriver>& driver, int gpu,
                                                const StreamOptions& options) {
  const Gpu& info = driver->gpu(gpu);
  EmulatedDriver::require(options.cu_mask.empty() || driver->machine().vendor == GpuVendor::Amd, gpu,
                          "a stream's CU mask is for AMD only");
  for (const int unit : options.cu_mask) {
    EmulatedDriver::require(unit >= 0 && unit < info.compute_units / std::max(info.xccs, 1), gpu,
                            "the CU mask names a unit that an XCC does not have");
  }
  return std::make_unique<EmulatedStream>(driver, gpu, options);
}

const LentStream* last_lent_stream() { return lent_by_this_thread; }

std::unique_ptr<GpuEvent> make_emulated_event(int gpu) { return std::make_unique<EmulatedEvent>(gpu); }

}  // namespace xferbench

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "model/slices.hpp"
#include "run/executors/dma/copy_by_caller.hpp"
#include "run/executors/dma/dma_lead_in.hpp"
#include "run/executors/job_factories.hpp"
#include "run/executors/stream_job.hpp"
#include "run/memory/buffer_set.hpp"

namespace xferbench {
namespace {

// A stream for each transfer, timed by events where they can see the copies.
class DmaJob final : public StreamJob {
 public:
  DmaJob(const Assignment& assignment, const JobContext& context) : StreamJob("a DMA copy", context) {
    std::map<Executor, std::vector<std::pair<size_t, LanePlan>>> plans;
    for (const Work& work : assignment.of<Work>(JobFamily::Dma, context.rank)) {
      LanePlan plan = plan_lane(work);
      if (plan.with_events) add_lead_in(plan, work, lead_in_for(assignment, context));
      plans[row_of(work.executor)].emplace_back(work.entry, std::move(plan));
    }
    for (auto& [row, lanes] : plans) {
      // An executor's time needs one clock that sees all of its copies.
      const bool by_host = std::ranges::any_of(lanes, [](auto& lane) { return lane.second.host_timed; });
      for (auto& [entry, plan] : lanes) {
        plan.host_timed = by_host;
        copies_[row].push_back({entry, &add_lane(std::move(plan))});
      }
    }
  }

  // A runtime sets up a path when it is first used, and may wait for running kernels to do so. One
  // pass is therefore made now, before any gate is closed and before destinations are poisoned.
  void connect(const ConnectionInfos& /*by_sender*/) override {
    const std::uint64_t passes = context().settings.run.subiterations;
    for (const auto& [row, copies] : copies_) {
      for (const Copy& copy : copies) {
        const Lane& lane = *copy.lane;
        if (lane.gated_steps == 0) continue;
        if (lane.plan.lead_in) lane.plan.lead_in(*lane.stream);
        for (std::uint64_t step = 0; step < lane.plan.steps / passes; ++step)
          lane.plan.enqueue(*lane.stream, step);
        await_idle(*lane.stream, row.index, deadline_after(context().settings.run.timeout_s));
        lane.stream->release_engine();
      }
    }
  }

  void collect(Outcomes& outcomes) override {
    for (const auto& [row, copies] : copies_) {
      for (const Copy& copy : copies) outcomes.items.push_back({copy.entry, row, ms_over({&copy, 1})});
      outcomes.executors.push_back({row, ms_over(copies)});
      for (const Copy& copy : copies) copy.lane->stream->release_engine();
    }
  }

 private:
  struct Copy {
    size_t entry;
    const Lane* lane;
  };

  // From the earliest start to the latest end.
  [[nodiscard]] double ms_over(std::span<const Copy> copies) const {
    if (std::ranges::any_of(copies, [](const Copy& copy) { return !copy.lane->plan.with_events; })) {
      TimeSpan by_host;
      for (const Copy& copy : copies) by_host.cover(host_span(*copy.lane));
      return by_host.ms();
    }
    const GpuEvent& origin = *copies.front().lane->began;
    double first = 0;
    double last = 0;
    for (const Copy& copy : copies) {
      first = std::min(first, copy.lane->began->ms_since(origin));
      last = std::max(last, copy.lane->ended->ms_since(origin));
    }
    return last - first;
  }

  // One range for each destination; a batch cuts each into a slice for every sub-executor.
  std::vector<CopyRange> ranges_of(const Work& work) {
    BufferSet& buffers = context().buffers;
    const int gpu = work.executor.index;
    const int slices = work.executor.kind == ExecutorKind::BatchDma ? work.sub_executors : 1;
    const std::uint64_t block_words = context().settings.data.block_bytes.value_or(kDefaultBlockBytes) / 4;
    const std::uint32_t* source = buffers.address_for_gpu(work.sources.at(0), gpu);
    std::vector<CopyRange> ranges;
    for (const BufferRef& ref : work.destinations) {
      std::uint32_t* destination = buffers.address_for_gpu(ref, gpu);
      buffers.allow_peer_copy(work.sources[0], ref);
      for (int i = 0; i < slices; ++i) {
        const WordRange slice = slice_of(work.bytes / 4, block_words, slices, i);
        if (slice.size() == 0) break;
        ranges.push_back({destination + slice.begin, source + slice.begin, 4 * slice.size()});
      }
    }
    return ranges;
  }

  LanePlan plan_lane(const Work& work) {
    const Settings& settings = context().settings;
    const Executor executor = work.executor;
    const std::vector<CopyRange> ranges = ranges_of(work);
    const bool batched = executor.kind == ExecutorKind::BatchDma;
    const bool through_hsa = !batched && (settings.dma.use_hsa || executor.sub_index);

    LanePlan plan{.gpu = executor.index, .steps = settings.run.subiterations * (batched ? 1 : ranges.size())};
    plan.blocks_caller = through_hsa || needs_the_caller(work, context().buffers);
    plan.bypasses_stream = through_hsa;
    plan.host_timed = plan.blocks_caller || !settings.run.use_events;
    plan.with_events = !plan.host_timed;
    if (batched) {
      plan.enqueue = [batch = CopyBatch(ranges)](GpuStream& stream, std::uint64_t /*step*/) {
        stream.copy_batch(batch);
      };
    } else if (through_hsa) {
      std::vector<std::shared_ptr<HsaCopy>> copies;
      copies.reserve(ranges.size());
      for (const CopyRange& range : ranges)
        copies.push_back(context().runtime->prepare_hsa_copy(executor.index, executor.sub_index, range));
      plan.enqueue = [copies, timeout_s = settings.run.timeout_s](GpuStream& /*stream*/, std::uint64_t step) {
        copies[step % copies.size()]->run(deadline_after(timeout_s));
      };
    } else {
      plan.enqueue = [ranges](GpuStream& stream, std::uint64_t step) {
        stream.copy(ranges[step % ranges.size()]);
      };
    }
    return plan;
  }

  // The lead-in uses the same call as the work, since the runtime may route a batch differently.
  static void add_lead_in(LanePlan& plan, const Work& work, const std::optional<CopyRange>& lead_in) {
    if (!lead_in) return;
    plan.lead_in = [range = *lead_in,
                    batched = work.executor.kind == ExecutorKind::BatchDma](GpuStream& stream) {
      batched ? stream.copy_batch(CopyBatch({&range, 1})) : stream.copy(range);
    };
  }

  std::map<Executor, std::vector<Copy>> copies_;
};

}  // namespace

std::unique_ptr<Job> make_dma_job(const Assignment& assignment, const JobContext& context) {
  if (assignment.of<Work>(JobFamily::Dma).empty()) return nullptr;
  return std::make_unique<DmaJob>(assignment, context);
}

}  // namespace xferbench

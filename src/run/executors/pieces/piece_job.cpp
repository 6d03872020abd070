#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "run/executors/job_factories.hpp"
#include "run/executors/pieces/managed_pages.hpp"
#include "run/executors/pieces/piece_calls.hpp"
#include "run/executors/stream_job.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/memory/gpu_workspace.hpp"

namespace xferbench {
namespace {

// Copies as a program does. No gate hides the calls: a thread makes them and waits for the stream, and the
// host's clock times all of that.
class PieceJob final : public StreamJob {
 public:
  PieceJob(const Assignment& assignment, const JobContext& job_context) : StreamJob("a copy", job_context) {
    keep_workers_awake();
    for (const Work& work : assignment.all<Work>()) {
      if (!work.pieces.empty() && work.executor.rank == job_context.rank)
        add_copy(work, assignment.items.size() == 1);
    }
  }

  void reset() override {
    for (const PieceCopy& copy : copies_) {
      if (copy.pages) copy.pages->place_at_start();
    }
  }

  [[nodiscard]] Clock::time_point began(Clock::time_point released) const override {
    return copies_.empty() ? released : std::ranges::min_element(copies_, {}, &PieceCopy::began)->began;
  }

  void collect(Outcomes& outcomes) override {
    std::map<size_t, int> works_of_entry;
    for (const PieceCopy& copy : copies_) ++works_of_entry[copy.entry];
    std::map<Executor, TimeSpan> rows;
    for (const PieceCopy& copy : copies_) {
      // Works that share a buffer pull its pages to and fro.
      if (copy.pages && works_of_entry[copy.entry] == 1) copy.pages->check_arrival();
      const TimeSpan span{copy.began, host_span(*copy.lane).stop};
      outcomes.items.push_back(
          {.entry = copy.entry, .row = copy.row, .ms = span.ms(), .failure = damage_to_list(copy)});
      rows[copy.row].cover(span);
      copy.lane->stream->release_engine();
    }
    for (const auto& [row, span] : rows) outcomes.executors.push_back({row, span.ms()});
  }

 private:
  struct PieceCopy {
    size_t entry;
    Executor row;
    std::optional<ManagedPages> pages;
    PieceCalls calls;
    Clock::time_point began;
    const Lane* lane = nullptr;
  };

  // A program keeps its stream, and the first 2,000 or so copies within a GPU are slower on a new one. So a
  // copy that runs alone takes the stream that lasts from test to test.
  void add_copy(const Work& work, bool runs_alone) {
    std::optional<ManagedPages> pages = ManagedPages::of(work, context());
    const bool by_kernel = pages || runs_as_kernel(work.executor.kind);
    PieceCopy& copy =
        copies_.emplace_back(PieceCopy{work.entry, row_of(work.executor), std::move(pages),
                                       (by_kernel ? calls_by_kernel : calls_by_engine)(work, context())});
    copy.lane = &add_lane(
        {.gpu = work.executor.index,
         .borrowed_stream = runs_alone ? &context().workspaces.at(work.executor.index).stream() : nullptr,
         .steps = copy.calls.steps * context().settings.run.subiterations,
         .enqueue = [this, &copy](GpuStream& stream, std::uint64_t step) { take_step(copy, stream, step); },
         .blocks_caller = true,
         .host_timed = true,
         .node = host_node_of(work)});
  }

  // A kernel reads or writes managed memory, and on the way to the host a CPU then reads each page. So the
  // data has crossed the link when the time ends, whatever the driver made of the prefetch.
  void take_step(PieceCopy& copy, GpuStream& stream, std::uint64_t step) const {
    const auto await_stream = [&] {
      await_idle(stream, copy.row.index, deadline_after(context().settings.run.timeout_s));
    };
    const std::optional<ManagedPages>& pages = copy.pages;
    if (step == 0) {
      if (pages) pages->lead_in(stream);
      copy.calls.lead_in(stream);
      await_stream();
      copy.began = Clock::now();
    }
    if (pages && pages->go_to_gpu()) pages->prefetch(stream);
    copy.calls.make(stream, step % copy.calls.steps);
    if (!pages || pages->go_to_gpu()) return;
    pages->prefetch(stream);
    await_stream();
    pages->touch();
  }

  // The list crosses the host link even if the pieces do not. Validation would blame the route of the pieces.
  [[nodiscard]] static std::optional<Failure> damage_to_list(const PieceCopy& copy) {
    if (!copy.calls.list_is_intact || copy.calls.list_is_intact()) return std::nullopt;
    return Failure{
        .kind = FailureKind::WrongData,
        .message = fmt::format("the list of pieces was damaged on the host link of GPU {}", copy.row.index)};
  }

  // The calling thread runs beside its host memory, as that of a well-placed program does.
  [[nodiscard]] std::optional<int> host_node_of(const Work& work) const {
    for (const BufferRef& ref : {work.sources.at(0), work.destinations.at(0)}) {
      const Memory& memory = context().buffers.at(ref.buffer).memory;
      if (!is_gpu_memory(memory.kind)) return node_of(context().machine(), memory);
    }
    return std::nullopt;
  }

  std::deque<PieceCopy> copies_;
};

}  // namespace

std::unique_ptr<Job> make_piece_job(const Assignment& assignment, const JobContext& context) {
  if (std::ranges::all_of(assignment.all<Work>(), [](const Work& work) { return work.pieces.empty(); }))
    return nullptr;
  return std::make_unique<PieceJob>(assignment, context);
}

}  // namespace xferbench

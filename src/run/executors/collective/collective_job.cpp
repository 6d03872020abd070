#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "run/executors/collective/collective_group.hpp"
#include "run/executors/job_factories.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/memory/gpu_workspace.hpp"

namespace xferbench {
namespace {

// A start gate would block the library, which connects and allocates inside its calls. An untimed all-reduce
// starts the members together instead. As after the barrier of nccl-tests, the first timed call is made only
// when that has ended, so the time includes its launch.
class CollectiveJob final : public Job {
 public:
  CollectiveJob(const CollectiveWork& work, const JobContext& context)
      : work_(work),
        context_(context),
        group_(context.collectives.of(
            work.collective.executors, context.rank,
            [&](int gpu) -> GpuStream& { return context.workspaces.at(gpu).stream(); })),
        diverted_(group_->divert_output()),
        timed_(work.calls.size()) {
    for (OwnMember& member : group_->own()) add(member);
  }

  ConnectionInfos connection_infos() override {
    if (work_.collective.executors.front().rank != context_.rank || group_->has_joined()) return {};
    return {{kEveryRank, group_->make_id(next_deadline())}};
  }

  void connect(const ConnectionInfos& by_sender) override {
    if (takes_part() && !group_->has_joined())
      group_->join(by_sender.empty() ? "" : by_sender.begin()->second, next_deadline());
  }

  void arm(Deadline /*deadline*/) override {}

  void start() override {
    if (takes_part()) group_->begin([this] { queue_iteration(); });
  }

  Clock::time_point wait(Deadline deadline) override {
    if (takes_part()) group_->finish(deadline);
    return Clock::now();
  }

  void collect(Outcomes& outcomes) override {
    double ms = 0;
    for (const Timer& timer : timers_) ms = std::max(ms, timer.ended->ms_since(*timer.began));
    if (!timers_.empty()) outcomes.items.push_back({.entry = work_.entry, .ms = ms / work_.collective.calls});
  }

  void cancel() noexcept override {
    if (group_->is_busy()) group_->abort();
    diverted_.reset();
  }

  // The streams are the workspaces', which are drained next.
  bool drain(Deadline deadline) noexcept override { return group_->is_quiet_by(deadline); }

 private:
  struct Timer {
    GpuStream* stream;
    std::unique_ptr<GpuEvent> began;
    std::unique_ptr<GpuEvent> ended;
  };

  [[nodiscard]] bool takes_part() const { return !group_->own().empty(); }
  [[nodiscard]] Deadline next_deadline() const { return deadline_after(context_.settings.run.timeout_s); }

  [[nodiscard]] std::uint32_t* address(const BufferRef& ref, std::int64_t offset = 0) const {
    return context_.buffers.address({ref.buffer, ref.offset + offset});
  }

  void add(OwnMember& member) {
    if (work_.absent_member == member.number) return;
    const CollectiveBuffers& buffers = work_.buffers.at(member.number);
    std::uint32_t* const scratch = address(buffers.lead_in);
    lead_in_.push_back({&member, scratch, scratch, sizes_of(work_.collective).lead_in / 4});
    for (size_t i = 0; i < timed_.size(); ++i) {
      const CollectiveCall& call = work_.calls[i];
      timed_[i].push_back({&member, address(buffers.input, call.input_offset),
                           address(buffers.output, call.output_offset), call.count});
    }
    const int gpu = work_.collective.executors[member.number].index;
    timers_.push_back(
        {member.stream, context_.runtime->create_event(gpu), context_.runtime->create_event(gpu)});
    if (work_.late_word && member.number == 0)
      late_word_ = {address(work_.late_word->destination), address(work_.late_word->source), 4};
  }

  void queue_iteration() {
    group_->queue(CollectiveKind::AllReduce, lead_in_);
    for (const Timer& timer : timers_) timer.stream->record(*timer.began);
    group_->await_queued();
    for (const std::vector<MemberCall>& call : timed_) group_->queue(work_.collective.kind, call);
    for (const Timer& timer : timers_) timer.stream->record(*timer.ended);
    if (late_word_) timers_.front().stream->copy(*late_word_);
  }

  const CollectiveWork work_;
  const JobContext context_;
  const std::shared_ptr<CollectiveGroup> group_;
  std::shared_ptr<DivertedOutput> diverted_;
  std::vector<MemberCall> lead_in_;
  std::vector<std::vector<MemberCall>> timed_;  // by call and member
  std::vector<Timer> timers_;
  std::optional<CopyRange> late_word_;
};

}  // namespace

std::unique_ptr<Job> make_collective_job(const Assignment& assignment, const JobContext& context) {
  auto works = assignment.all<CollectiveWork>();
  return works.empty() ? nullptr : std::make_unique<CollectiveJob>(works.front(), context);
}

}  // namespace xferbench

#include "run/executors/collective/collective_group.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "run/executors/collective/library_errors.hpp"
#include "run/memory/gpu_workspace.hpp"

namespace xferbench {

CollectiveGroup::CollectiveGroup(const CollectiveLibrary& library, std::vector<Executor> members, int rank,
                                 const std::function<GpuStream&(int gpu)>& stream_of)
    : library_(library), members_(std::move(members)) {
  for (size_t number = 0; number < members_.size(); ++number) {
    if (members_[number].rank != rank) continue;
    OwnMember& member = own_.emplace_back();
    member.number = number;
    member.stream = &stream_of(members_[number].index);
  }
}

std::shared_ptr<DivertedOutput> CollectiveGroup::divert_output() {
  std::shared_ptr<DivertedOutput> diverted = diverted_.lock();
  if (!diverted && !library_.info.file.empty()) diverted_ = diverted = std::make_shared<DivertedOutput>();
  return diverted;
}

void CollectiveGroup::check(NcclResult result, const char* call) const {
  if (result == kNcclSuccess || result == kNcclInProgress) return;
  const NcclApi& api = library_.api;
  const char* last = api.get_last_error != nullptr ? api.get_last_error(nullptr) : nullptr;
  std::string_view detail = last != nullptr ? last : "";
  while (detail.ends_with('\n')) detail.remove_suffix(1);
  throw CollectiveLibraryError(fmt::format("{} {}: {} failed: {}{}{}", library_.info.name,
                                           library_.info.version, call, api.get_error_string(result),
                                           detail.empty() ? "" : "\n", detail));
}

NcclResult CollectiveGroup::pending_result(const OwnMember& member) {
  const std::lock_guard lock(ending_);
  if (aborted_) throw RunError("the communicator was aborted");
  NcclResult pending = kNcclSuccess;
  check(library_.api.comm_get_async_error(member.comm, &pending), "ncclCommGetAsyncError");
  check(pending, "the communicator");
  return pending;
}

// One thread serves all GPUs of the rank, so their calls must reach the library together.
void CollectiveGroup::as_one_group(const std::function<void()>& calls) {
  if (aborted_) throw RunError("the communicator was aborted");
  check(library_.api.group_start(), "ncclGroupStart");
  try {
    calls();
  } catch (...) {
    library_.api.group_end();  // it fails too, and says less
    throw;
  }
  const NcclResult result = library_.api.group_end();
  check(result, joined_ ? "ncclGroupEnd" : "ncclCommInitRank");
  if (result == kNcclSuccess) return;
  for (const OwnMember& member : own_) {
    while (pending_result(member) == kNcclInProgress) std::this_thread::yield();
  }
}

void CollectiveGroup::set_arrivals(Arrival arrival) {
  for (OwnMember& member : own_) member.arrival = arrival;
}

void CollectiveGroup::begin(std::function<void()> calls) {
  busy_ = true;
  set_arrivals(Arrival::NotCalled);
  calls_.emplace(std::move(calls));
}

void CollectiveGroup::await_calls(Deadline deadline) {
  if (!calls_->returns_by(deadline)) throw CollectiveLibraryStall();
  try {
    calls_->rethrow();
  } catch (...) {
    set_arrivals(Arrival::Failed);
    throw;
  }
}

std::string CollectiveGroup::make_id(Deadline deadline) {
  begin([this] {
    own_.front().stream->lend();
    check(library_.api.get_unique_id(&id_), "ncclGetUniqueId");
  });
  await_calls(deadline);
  return {id_.bytes.begin(), id_.bytes.end()};
}

void CollectiveGroup::join(const std::string& id, Deadline deadline) {
  if (id.size() != id_.bytes.size()) throw RunError("the first rank of the collective sent no id");
  std::ranges::copy(id, id_.bytes.begin());
  begin([this] {
    as_one_group([&] {
      for (OwnMember& member : own_) {
        member.arrival = Arrival::InCall;
        member.stream->lend();
        // Since NCCL 2.14 the handle is set at once, and before that only when the group ends.
        check(library_.api.comm_init_rank(&member.filled_in, static_cast<int>(members_.size()), id_,
                                          static_cast<int>(member.number)),
              "ncclCommInitRank");
        publish_handle(member);
        member.arrival = Arrival::Waiting;
      }
    });
    for (OwnMember& member : own_) publish_handle(member);
    set_arrivals(Arrival::Finished);
  });
  await_calls(deadline);
  joined_ = true;
  busy_ = false;
}

void CollectiveGroup::publish_handle(OwnMember& member) {
  const std::lock_guard lock(ending_);
  member.comm = member.filled_in;
}

void CollectiveGroup::queue_one(CollectiveKind kind, const MemberCall& call) const {
  const NcclApi& api = library_.api;
  const auto& [member, input, output, count] = call;
  NcclComm* const comm = member->comm;
  void* const stream = member->stream->lend();
  switch (kind) {
    case CollectiveKind::AllReduce:
      return check(api.all_reduce(input, output, count, kNcclFloat32, kNcclSum, comm, stream),
                   "ncclAllReduce");
    case CollectiveKind::AllGather:
      return check(api.all_gather(input, output, count, kNcclFloat32, comm, stream), "ncclAllGather");
    case CollectiveKind::ReduceScatter:
      return check(api.reduce_scatter(input, output, count, kNcclFloat32, kNcclSum, comm, stream),
                   "ncclReduceScatter");
    case CollectiveKind::Broadcast:
      return check(api.broadcast(input, output, count, kNcclFloat32, 0, comm, stream), "ncclBroadcast");
    case CollectiveKind::AllToAll:
      for (int peer = 0; peer < std::ssize(members_); ++peer) {
        check(api.send(input + peer * count, count, kNcclFloat32, peer, comm, stream), "ncclSend");
        check(api.recv(output + peer * count, count, kNcclFloat32, peer, comm, stream), "ncclRecv");
      }
  }
}

void CollectiveGroup::queue(CollectiveKind kind, std::span<const MemberCall> calls) {
  // A member that has made one call has arrived. A later call may block because of the others.
  for (const MemberCall& call : calls) {
    if (call.member->arrival == Arrival::NotCalled) call.member->arrival = Arrival::InCall;
  }
  as_one_group([&] {
    for (const MemberCall& call : calls) queue_one(kind, call);
  });
  for (const MemberCall& call : calls) call.member->arrival = Arrival::Waiting;
}

void CollectiveGroup::await_queued() {
  await_gpus(Deadline::max());
  for (OwnMember& member : own_) {
    if (member.arrival == Arrival::Finished) member.arrival = Arrival::Waiting;  // more work follows
  }
}

void CollectiveGroup::finish(Deadline deadline) {
  await_calls(deadline);
  await_gpus(deadline);
  busy_ = false;
}

void CollectiveGroup::await_gpus(Deadline deadline) {
  const auto has_finished = [&](OwnMember& member) {
    if (member.arrival != Arrival::Waiting) return true;
    try {
      const bool idle = member.stream->idle();
      pending_result(member);
      if (idle) member.arrival = Arrival::Finished;
      return idle;
    } catch (...) {
      member.arrival = Arrival::Failed;
      throw;
    }
  };
  if (!poll_until(deadline, [&] { return std::ranges::count_if(own_, has_finished) == std::ssize(own_); }))
    throw CollectiveLibraryStall();
}

// An abort may wait for the kernels of the other members, so each has a thread.
void CollectiveGroup::abort() noexcept {
  const std::lock_guard lock(ending_);
  if (aborted_.exchange(true)) return;
  for (const OwnMember& member : own_) {
    if (member.comm == nullptr) continue;
    try {
      aborts_.emplace_back([comm_abort = library_.api.comm_abort, comm = member.comm] { comm_abort(comm); });
    } catch (const std::exception&) {
      return;  // without a thread the work goes on, and counts as lost
    }
  }
}

bool CollectiveGroup::is_quiet_by(Deadline deadline) const noexcept {
  const auto returns = [&](const BackgroundCall& call) { return call.returns_by(deadline); };
  return std::ranges::all_of(aborts_, returns) && (!calls_ || returns(*calls_));
}

std::shared_ptr<CollectiveGroup> CollectiveGroups::of(const std::vector<Executor>& members, int rank,
                                                      const std::function<GpuStream&(int gpu)>& stream_of) {
  if (group_) return group_;
  const bool takes_part = std::ranges::count(members, rank, &Executor::rank) > 0;
  const bool has_library = library_ != nullptr && library_->info.present();
  if (takes_part && !has_library) throw RunError("no collective library is loaded");
  group_ = std::make_shared<CollectiveGroup>(has_library ? *library_ : CollectiveLibrary(), members, rank,
                                             stream_of);
  return group_;
}

// The library's orderly end waits for the other ranks, which may be gone. An abort frees as much.
void CollectiveGroups::drop() noexcept {
  constexpr double kLongestAbortS = 10;
  if (!group_) return;
  const std::shared_ptr<DivertedOutput> diverted = group_->divert_output();
  group_->abort();
  std::ignore = group_->is_quiet_by(deadline_after(kLongestAbortS));
  group_.reset();
}

}  // namespace xferbench

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collectives/collective_library.hpp"
#include "gpu/gpu_runtime.hpp"
#include "model/collective.hpp"
#include "run/executors/collective/background_call.hpp"
#include "run/executors/collective/diverted_output.hpp"

namespace xferbench {

// How far a member has come, with joining the communicator or with an iteration's calls. In rising order.
enum class Arrival : std::uint8_t { Failed, NotCalled, InCall, Waiting, Finished };

// A member of this rank.
struct OwnMember {
  size_t number = 0;  // among all members
  GpuStream* stream = nullptr;
  NcclComm* filled_in = nullptr;  // by the library, at a moment of its choosing
  NcclComm* comm = nullptr;       // a copy of that, which other threads may read
  std::atomic<Arrival> arrival = Arrival::NotCalled;
};

// One member's part in one call. `count` is the library's: the floats of a share.
struct MemberCall {
  OwnMember* member = nullptr;
  const std::uint32_t* input = nullptr;
  std::uint32_t* output = nullptr;
  size_t count = 0;
};

// This rank's members of one of the library's communicators. Every call of the library that can wait for
// other members runs in the background, so that a deadline can end the wait. Failures throw RunError.
class CollectiveGroup {
 public:
  // `stream_of` gives a stream of each of this rank's GPUs, which must outlive the group's work.
  CollectiveGroup(const CollectiveLibrary& library, std::vector<Executor> members, int rank,
                  const std::function<GpuStream&(int gpu)>& stream_of);

  [[nodiscard]] const std::vector<Executor>& members() const { return members_; }
  [[nodiscard]] std::deque<OwnMember>& own() { return own_; }
  [[nodiscard]] bool has_joined() const { return joined_; }
  // Hold it while the library may print.
  [[nodiscard]] std::shared_ptr<DivertedOutput> divert_output();

  // One rank makes the id, and all ranks join with it. Both throw StallError at the deadline.
  std::string make_id(Deadline deadline);
  void join(const std::string& id, Deadline deadline);

  // Starts `calls` in the background. They call queue().
  void begin(std::function<void()> calls);
  void queue(CollectiveKind kind, std::span<const MemberCall> calls);
  // They may also wait until the GPUs have done what is queued so far. abort() ends that wait.
  void await_queued();
  // Waits for those calls, and then for the GPUs. Throws StallError at the deadline.
  void finish(Deadline deadline);

  // Whether calls or kernels may still be under way.
  [[nodiscard]] bool is_busy() const { return busy_; }
  // Ends the communicator, and with it whatever waits inside the library.
  void abort() noexcept;
  // Whether all background calls, those of abort() too, have returned by then.
  [[nodiscard]] bool is_quiet_by(Deadline deadline) const noexcept;

 private:
  void check(NcclResult result, const char* call) const;
  void as_one_group(const std::function<void()>& calls);
  void queue_one(CollectiveKind kind, const MemberCall& call) const;
  NcclResult pending_result(const OwnMember& member);
  void publish_handle(OwnMember& member);
  void await_calls(Deadline deadline);
  void await_gpus(Deadline deadline);
  void set_arrivals(Arrival arrival);

  const CollectiveLibrary library_;
  const std::vector<Executor> members_;
  std::deque<OwnMember> own_;
  std::weak_ptr<DivertedOutput> diverted_;
  NcclId id_;
  bool joined_ = false;
  bool busy_ = false;
  std::mutex ending_;  // keeps a handle from being set or asked while abort() takes it
  std::atomic<bool> aborted_ = false;
  std::optional<BackgroundCall> calls_;
  std::deque<BackgroundCall> aborts_;
};

// Keeps a group from one test to the next, because joining takes seconds. All ranks drop theirs together.
class CollectiveGroups {
 public:
  explicit CollectiveGroups(const CollectiveLibrary* library) : library_(library) {}
  ~CollectiveGroups() { drop(); }
  CollectiveGroups(const CollectiveGroups&) = delete;
  CollectiveGroups& operator=(const CollectiveGroups&) = delete;

  // The group that is kept, which has these members, or else a new one.
  std::shared_ptr<CollectiveGroup> of(const std::vector<Executor>& members, int rank,
                                      const std::function<GpuStream&(int gpu)>& stream_of);
  [[nodiscard]] CollectiveGroup* kept() const { return group_.get(); }
  [[nodiscard]] const CollectiveLibrary* library() const { return library_; }
  // Aborts the group, and waits some seconds for that.
  void drop() noexcept;

 private:
  const CollectiveLibrary* library_;
  std::shared_ptr<CollectiveGroup> group_;
};

}  // namespace xferbench

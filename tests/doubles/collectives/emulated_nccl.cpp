#include "tests/doubles/collectives/emulated_nccl.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "collectives/library_variables.hpp"
#include "tests/doubles/collectives/emulated_exchange.hpp"
#include "tests/doubles/emulated_stream.hpp"

namespace xferbench {
namespace {

constexpr NcclResult kSystemError = 2;
constexpr NcclResult kInvalidArgument = 4;

// What the members of one communicator share.
struct EmulatedWorld {
  std::mutex mutex;
  std::condition_variable changed;
  int size = 0;
  int joined = 0;
  std::vector<ArrivedMember> arrived;  // at the current call, by member
  int waiting = 0;
  std::uint64_t calls = 0;  // that have ended
  bool failed = false;
};

}  // namespace

struct NcclComm {
  EmulatedWorld& world;
  int member = 0;
  const LentStream* gpu = nullptr;  // the one that was current when it joined
  bool aborted = false;
};

namespace {

// Like the real library's state, this outlives every thread that is left behind.
struct EmulatedLibrary {
  std::mutex mutex;
  std::deque<EmulatedWorld> worlds;  // by id
  std::deque<NcclComm> comms;
};

EmulatedLibrary& library_state() {
  static auto* const state = new EmulatedLibrary;
  return *state;
}

// The calls of this thread since the start of its group.
struct OpenGroup {
  std::vector<NcclComm*> joining;
  std::map<NcclComm*, std::pair<LentStream*, MemberArguments>> calls;
};

thread_local OpenGroup open_group;

bool is_planted(std::string_view fault, int member) {
  const char* planted = std::getenv("XFERBENCH_TEST_LIBRARY_FAULT");
  return planted != nullptr && planted == fmt::format("{}:{}", fault, member);
}

NcclResult make_unique_id(NcclId* id) {
  const std::lock_guard lock(library_state().mutex);
  const size_t number = library_state().worlds.size();
  library_state().worlds.emplace_back();
  std::memcpy(id->bytes.data(), &number, sizeof number);
  return kNcclSuccess;
}

NcclResult begin_to_join(NcclComm** comm, int members, NcclId id, int member) {
  if (is_planted("join-fails", member)) return kSystemError;
  size_t number = 0;
  std::memcpy(&number, id.bytes.data(), sizeof number);
  std::unique_lock library_lock(library_state().mutex);
  EmulatedWorld& world = library_state().worlds.at(number);
  *comm = &library_state().comms.emplace_back(NcclComm{world, member, last_lent_stream()});
  library_lock.unlock();

  std::unique_lock lock(world.mutex);
  if (is_planted("join-hangs", member)) {
    world.changed.wait(lock, [&] { return world.failed; });
    return kSystemError;
  }
  world.size = members;
  world.arrived.resize(members);
  if (++world.joined == members) world.changed.notify_all();
  open_group.joining.push_back(*comm);
  return kNcclSuccess;
}

NcclResult abort_comm(NcclComm* comm) {
  const std::lock_guard lock(comm->world.mutex);
  comm->aborted = comm->world.failed = true;
  comm->world.changed.notify_all();
  return kNcclSuccess;
}

NcclResult async_error_of(NcclComm* comm, NcclResult* error) {
  const std::lock_guard lock(comm->world.mutex);
  *error = comm->world.failed ? kSystemError : kNcclSuccess;
  return comm->aborted ? kInvalidArgument : kNcclSuccess;
}

// On the member's stream. The last to arrive moves the data of all.
void meet_others(const NcclComm& comm, const MemberArguments& arguments, EmulatedLaunch& launch) {
  EmulatedWorld& world = comm.world;
  std::unique_lock lock(world.mutex);
  world.arrived[comm.member] = {&arguments, &launch};
  const std::uint64_t call = world.calls;
  if (world.failed || is_planted("kernel-hangs", comm.member) || ++world.waiting < world.size) {
    world.changed.wait(lock, [&] { return world.calls > call || world.failed; });
    return;
  }
  try {
    emulate_exchange(world.arrived);
  } catch (const RunError&) {
    world.failed = true;
  }
  world.waiting = 0;
  ++world.calls;
  world.changed.notify_all();
}

NcclResult end_group() {
  OpenGroup group = std::exchange(open_group, {});
  for (NcclComm* comm : group.joining) {
    EmulatedWorld& world = comm->world;
    std::unique_lock lock(world.mutex);
    world.changed.wait(lock, [&] { return world.joined == world.size || world.failed; });
    if (world.failed) return kSystemError;
  }
  for (auto& [comm, call] : group.calls) {
    call.first->queue([member = comm, arguments = std::move(call.second)](EmulatedLaunch& launch) {
      meet_others(*member, arguments, launch);
    });
  }
  return kNcclSuccess;
}

// The arguments of this member's call in the open group. Null if they are not what the emulator knows.
MemberArguments* call_of(NcclComm* comm, void* stream, CollectiveKind kind, size_t count, int type) {
  auto* const lent = static_cast<LentStream*>(stream);
  if (type != kNcclFloat32 || lent != comm->gpu) return nullptr;
  auto& [on, arguments] = open_group.calls[comm];
  on = lent;
  arguments.kind = kind;
  arguments.count = count;
  arguments.corrupts = is_planted("corrupts", comm->member);
  return &arguments;
}

template <CollectiveKind Kind>
NcclResult queue_call(const void* input, void* output, size_t count, int type, NcclComm* comm, void* stream) {
  MemberArguments* arguments = call_of(comm, stream, Kind, count, type);
  if (arguments == nullptr) return kInvalidArgument;
  arguments->input = static_cast<const float*>(input);
  arguments->output = static_cast<float*>(output);
  return kNcclSuccess;
}

// The further argument is the operation or the root, and only a sum and root 0 are emulated.
template <CollectiveKind Kind>
NcclResult queue_call_with(const void* input, void* output, size_t count, int type, int further,
                           NcclComm* comm, void* stream) {
  return further == 0 ? queue_call<Kind>(input, output, count, type, comm, stream) : kInvalidArgument;
}

NcclResult queue_send(const void* input, size_t count, int type, int peer, NcclComm* comm, void* stream) {
  MemberArguments* arguments = call_of(comm, stream, CollectiveKind::AllToAll, count, type);
  if (arguments == nullptr) return kInvalidArgument;
  arguments->sends[peer] = static_cast<const float*>(input);
  return kNcclSuccess;
}

NcclResult queue_receive(void* output, size_t count, int type, int peer, NcclComm* comm, void* stream) {
  MemberArguments* arguments = call_of(comm, stream, CollectiveKind::AllToAll, count, type);
  if (arguments == nullptr) return kInvalidArgument;
  arguments->receives[peer] = static_cast<float*>(output);
  return kNcclSuccess;
}

}  // namespace

CollectiveLibrary emulated_collective_library(GpuVendor vendor, const std::string& choice) {
  if (choice == "none") return load_collective_library(vendor, choice);
  using enum CollectiveKind;
  return {{.name = vendor == GpuVendor::Amd ? "RCCL" : "NCCL",
           .version = "EMULATED",
           .variables = library_variables(vendor)},
          {.get_error_string =
               [](NcclResult result) { return result == kSystemError ? "system error" : "invalid argument"; },
           .get_unique_id = make_unique_id,
           .comm_init_rank = begin_to_join,
           .comm_abort = abort_comm,
           .comm_get_async_error = async_error_of,
           .group_start = [] { return kNcclSuccess; },
           .group_end = end_group,
           .all_reduce = queue_call_with<AllReduce>,
           .reduce_scatter = queue_call_with<ReduceScatter>,
           .all_gather = queue_call<AllGather>,
           .broadcast = queue_call_with<Broadcast>,
           .send = queue_send,
           .recv = queue_receive}};
}

}  // namespace xferbench

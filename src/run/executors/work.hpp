#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <type_traits>
#include <variant>
#include <vector>

#include "gpu/kernel_calls.hpp"
#include "model/pingpong_protocol.hpp"
#include "model/probe.hpp"
#include "model/test_result.hpp"
#include "run/memory/buffer.hpp"

// What executors are told to do, and what they report. They know nothing of patterns or faults.

namespace xferbench {

// TransferTask in gpu/kernel_calls.hpp defines sums, fills and checksums for every executor.
struct Work {
  size_t entry = 0;  // a planted fault may give a transfer several pieces of work, or none
  Executor executor;
  std::vector<BufferRef> sources;
  std::vector<BufferRef> destinations;
  std::uint64_t bytes = 0;  // positive, and a multiple of 4
  int sub_executors = 1;
  std::uint32_t fill_first = 0;
  // Work with pieces copies `bytes` for each, in this order. It has a job of its own, whatever its executor.
  std::vector<PieceSlots> pieces;
  std::uint32_t slot_words = 0;
  std::uint32_t slots = 1;  // in each buffer
  bool with_storage = false;
};

// The work with its buffers as addresses, in the form that CPU and GPU kernels share.
TransferTask task_for(const Work& work, const auto& address_of) {
  TransferTask task;
  for (const BufferRef& source : work.sources) task.sources[task.source_count++] = address_of(source);
  for (const BufferRef& destination : work.destinations)
    task.destinations[task.destination_count++] = address_of(destination);
  task.words = work.bytes / 4;
  task.sub_executors = work.sub_executors;
  task.fill_first = work.fill_first;
  return task;
}

// One half of a ping-pong, to be run as model/pingpong_protocol.hpp says.
struct PingPongHalf {
  size_t entry = 0;
  bool pings = false;
  Executor executor;
  BufferRef own_flags;
  BufferRef partner_flags;
  std::optional<BufferRef> source;  // one word; see PingPongTask
  std::uint32_t source_word = 0;
  std::uint32_t laps = 0;
  FlagCursor cursor;
  std::uint32_t recorded_laps = 0;  // ping: time this many single laps
  double lap_timeout_s = 0;         // lap 0 has the run's timeout instead
};

// The job fills and verifies the probe's data; the engine checks the guards around it.
struct ProbeWork {
  size_t entry = 0;
  Probe probe;
  std::uint64_t key = 0;  // of its data
  std::optional<size_t> buffer;
};

struct CollectiveBuffers {
  BufferRef input;
  BufferRef output;
  BufferRef lead_in;
};

// One call of the library, which every member makes alike.
struct CollectiveCall {
  std::int64_t input_offset = 0;  // in bytes
  std::int64_t output_offset = 0;
  std::uint64_t count = 0;  // the floats of a share
};

struct WordCopy {
  BufferRef source;
  BufferRef destination;
};

struct CollectiveWork {
  size_t entry = 0;
  Collective collective;
  std::map<size_t, CollectiveBuffers> buffers;  // by member, of this rank's
  std::vector<CollectiveCall> calls;
  std::optional<size_t> absent_member;  // it makes no call
  std::optional<WordCopy> late_word;    // the first member makes this copy after its calls
};

using WorkItem = std::variant<Work, PingPongHalf, ProbeWork, CollectiveWork>;

JobFamily family_of(const auto& item) { return traits_of(item.executor.kind).family; }

inline JobFamily family_of(const Work& work) {
  return work.with_storage ? JobFamily::Storage : traits_of(work.executor.kind).family;
}

// The work of the entries that a rank has a share in, whichever rank does it. Each job picks out its own.
struct Assignment {
  std::vector<WorkItem> items;
  bool is_whole_test = true;

  template <class Kind>
  [[nodiscard]] auto all() const {
    return items |
           std::views::filter([](const WorkItem& item) { return std::holds_alternative<Kind>(item); }) |
           std::views::transform([](const WorkItem& item) -> const Kind& { return std::get<Kind>(item); });
  }

  // The works, or the halves, of one family of executors: on one rank if that is given.
  template <class Kind>
  [[nodiscard]] auto of(JobFamily family, std::optional<int> rank = {}) const {
    return all<Kind>() | std::views::filter([=](const Kind& item) {
             if constexpr (std::is_same_v<Kind, Work>) {
               if (!item.pieces.empty()) return false;
             }
             return family_of(item) == family && (!rank || item.executor.rank == *rank);
           });
  }
};

// What one item did in one iteration. A transfer's time covers all NUM_SUBITERATIONS passes.
struct ItemOutcome {
  size_t entry = 0;
  Executor row;  // the executor that it is listed under; probes have none
  double ms = 0;
  std::uint64_t checksum = 0;
  std::vector<ComputeUnit> units;
  bool pong = false;          // a ping-pong is timed by its other half
  PingPongProgress progress;  // a half that gives up says so here, and does not throw
  std::vector<double> lap_us;
  std::vector<double> readings;    // of a probe
  std::optional<Failure> failure;  // of the executor's own check
  std::optional<StorageMethod> storage;
};

struct ExecutorOutcome {
  Executor executor;
  double ms = 0;
};

// One iteration on one rank.
struct Outcomes {
  std::vector<ItemOutcome> items;
  std::vector<ExecutorOutcome> executors;
};

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/collective.hpp"
#include "model/location.hpp"

namespace xferbench {

// Probes are measurements that presets build and the language cannot spell.

enum class AtomicType : std::uint8_t { Int32, Int64, Fp32, Fp16, Bf16 };

std::string_view name_of(AtomicType type);  // "int32"

// Every executor, at once, adds into the same elements of one buffer at system scope. An element of a
// 16-bit type is a packed pair.
struct AtomicAdds {
  std::vector<Executor> executors;  // each one CPU thread or one kernel; they may repeat
  Memory memory;
  AtomicType type = AtomicType::Int32;
  std::uint64_t bytes = 0;
  int rounds = 1;  // adds into each element by each executor

  bool operator==(const AtomicAdds&) const = default;
};

// One thread follows a random cycle of dependent loads through a working set.
struct PointerChase {
  Executor executor;  // Cpu or Gfx
  Memory memory;
  std::uint64_t bytes = 0;
  std::uint64_t loads = 0;

  bool operator==(const PointerChase&) const = default;
};

// Launches of a kernel that does nothing, `batch` between two synchronisations.
struct EmptyLaunches {
  Executor executor;
  int batch = 1;
  int blocks = 1;
  int block_size = 1;
  bool events_on_launch = false;

  bool operator==(const EmptyLaunches&) const = default;
};

// Blocks spread over a GPU read its clock at one moment.
struct ClockSkew {
  Executor executor;
  int blocks = 1;
  bool use_barrier = true;
  std::uint32_t excluded_xccs = 0;
  int timestamps = 0;

  bool operator==(const ClockSkew&) const = default;
};

// Pins host memory of this kind and releases it again, by a thread on the memory's node.
struct Pinning {
  Executor executor;  // the GPU through which it is pinned
  Memory memory;
  std::uint64_t bytes = 0;

  bool operator==(const Pinning&) const = default;
};

using Probe = std::variant<AtomicAdds, PointerChase, EmptyLaunches, ClockSkew, Pinning, Collective>;

// One timed iteration of a probe.
struct ProbeSample {
  double ms = 0;
  std::vector<double> readings;  // further figures, at the places below
};

// EmptyLaunches times one batch by GPU events, as `ms`, and another by the host's clock, as this reading.
inline constexpr size_t kHostMsReading = 0;

// The `ms` of Pinning covers both steps, and this reading is the release alone.
inline constexpr size_t kUnpinMsReading = 0;

// The readings of ClockSkew, all in ticks. Its `ms` is the skew.
enum ClockReadingPlace : size_t {
  kSkewTicks,
  kTimestampCostTicks,
  kEarliestTicksHigh,  // 32 bits each, since a double cannot hold the clock
  kEarliestTicksLow,
  kFirstUnitTicks,  // from here, one for each XCC or SM: its delay after the earliest, negative if unread
};

// "atomics", "pointer_chase", "empty_launches", "clock_skew", "pinning", or the name of a collective.
std::string_view kind_of(const Probe& probe);
std::vector<Executor> executors_of(const Probe& probe);

struct ProbeBuffer {
  Memory memory;
  std::uint64_t bytes = 0;
};

std::optional<ProbeBuffer> buffer_of(const Probe& probe);

std::string to_text(const Probe& probe, bool with_rank);  // "fp16 atomic adds by G0G1 into 1M of C0"

}  // namespace xferbench

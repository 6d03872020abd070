#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/location.hpp"

namespace xferbench {

enum class CollectiveKind : std::uint8_t { AllReduce, AllGather, ReduceScatter, AllToAll, Broadcast };

// In CollectiveKind's order, as nccl-tests names its programs.
inline constexpr std::array<std::string_view, 5> kCollectiveNames = {
    "all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast"};

inline std::string_view name_of(CollectiveKind kind) {
  return kCollectiveNames.at(static_cast<size_t>(kind));
}

// Up to this many members, their floats add up exactly in any order.
inline constexpr size_t kMostCollectiveMembers = size_t{1} << 20;

// An operation of NCCL or RCCL on floats. Each executor is a GPU, and is called a member. The first
// member is the root of a broadcast.
struct Collective {
  CollectiveKind kind = CollectiveKind::AllReduce;
  std::vector<Executor> executors;
  std::uint64_t bytes = 0;  // the larger of one member's input and output, as in nccl-tests
  int calls = 1;            // back to back in an iteration, each on data of its own
  bool in_place = false;

  bool operator==(const Collective&) const = default;
};

// The amounts of one call, on one member.
struct CollectiveSizes {
  std::uint64_t share = 0;  // what the library's `count` argument stands for
  std::uint64_t input = 0;
  std::uint64_t output = 0;
  std::uint64_t lead_in = 0;  // of the untimed all-reduce that starts all members together
};

CollectiveSizes sizes_of(const Collective& collective);

// Whether the size is divided into one share for each member.
bool has_shares(CollectiveKind kind);
bool adds(CollectiveKind kind);

// The bytes that cross each member's links for each byte of the size. busbw is algbw times this.
double bus_factor(CollectiveKind kind, size_t members);

std::string to_text(const Collective& collective);  // "all_reduce of 1M over 8 GPUs, in place"

// A collective of at most this size, which is rounded down as in nccl-tests and may then be 0.
Collective collective_of(CollectiveKind kind, std::vector<Executor> members, std::uint64_t bytes);

}  // namespace xferbench

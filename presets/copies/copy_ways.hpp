#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/test_spec.hpp"
#include "topology/machine.hpp"

// The ways of copying that `scatter` and `hostmem` measure, and that `selftest` plants faults in.

namespace xferbench {

struct CopyWay {
  std::string_view name;
  ExecutorKind executor;
  MemoryKind host_memory = MemoryKind::Pinned;
};

inline constexpr std::array<CopyWay, 3> kScatterWays = {{
    {"calls", ExecutorKind::Dma},
    {"batch", ExecutorKind::BatchDma},
    {"kernel", ExecutorKind::Gfx},
}};

// The others are held against the first.
inline constexpr std::array<CopyWay, 6> kHostMemoryWays = {{
    {"pageable", ExecutorKind::Dma, MemoryKind::Pageable},
    {"pinned", ExecutorKind::Dma, MemoryKind::Pinned},
    {"registered", ExecutorKind::Dma, MemoryKind::Registered},
    {"huge pages", ExecutorKind::Dma, MemoryKind::HugePages},
    {"managed prefetch", ExecutorKind::Dma, MemoryKind::ManagedOnHost},
    {"managed faults", ExecutorKind::Gfx, MemoryKind::ManagedOnHost},
}};

std::vector<std::string> names_of(std::span<const CopyWay> ways);

// For `selftest`: a copy of about that size to the rank's first GPU in each of those ways, with its name.
std::vector<std::pair<std::string, Transfer>> copies_in_pieces(const Cluster& cluster, int rank,
                                                               std::uint64_t bytes);

}  // namespace xferbench

#pragma once

#include <fmt/format.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "gpu/gpu_runtime.hpp"
#include "model/test_spec.hpp"

namespace xferbench {

// A device of this rank that can hold buffers.
struct Site {
  DeviceKind device = DeviceKind::Node;
  int index = 0;

  auto operator<=>(const Site&) const = default;
};

// One mention of a memory in a test: guard, data, guard. Every rank lists every buffer, but only the
// rank that has it can reach it.
struct Buffer {
  Memory memory;
  std::uint64_t bytes = 0;        // of data
  std::uint64_t front_bytes = 0;  // the guard before the data, BYTE_OFFSET included
  std::byte* base = nullptr;      // where that guard begins; null if the buffer has no address here
  // The runtime's allocation around all of it; null for memory that the GPU runtime did not make.
  const GpuAllocation* allocation = nullptr;
  Site home;                      // whose owner fills and checks it
  std::optional<int> gpu_writer;  // of pinned host memory: the GPU that repeats its poison
  bool is_users_data = false;     // it is only read, and has no guards

  // Throws RunError if it has no address.
  [[nodiscard]] std::byte* data() const {
    if (base == nullptr)
      throw RunError(fmt::format("{} has no address, and this executor needs one", to_text(memory, false)));
    return base + front_bytes;
  }
  [[nodiscard]] std::uint64_t extent() const { return front_bytes + bytes + kGuardBytes; }
};

// A place in a test's buffers, which means the same on every rank.
struct BufferRef {
  size_t buffer = 0;
  std::int64_t offset = 0;  // from the data's start; a planted fault may point into a guard
};

}  // namespace xferbench

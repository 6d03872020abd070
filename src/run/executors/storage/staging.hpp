#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "gpu/gpu_runtime.hpp"
#include "run/memory/host_pages.hpp"

namespace xferbench {

// Memory that is cut into requests. The last may be shorter.
struct RequestRange {
  std::span<std::byte> memory;
  std::uint64_t request_bytes = 0;

  [[nodiscard]] std::uint64_t count() const { return (memory.size() + request_bytes - 1) / request_bytes; }
  [[nodiscard]] std::span<std::byte> requests(std::uint64_t begin, std::uint64_t end) const {
    return memory.first(std::min<std::uint64_t>(end * request_bytes, memory.size()))
        .subspan(begin * request_bytes);
  }
};

// Aligned host memory, and the copies between it and a transfer's own memory: by a GPU's copy engine, or
// without a GPU by the calling thread.
class BounceBuffer {
 public:
  BounceBuffer(std::uint64_t bytes, GpuRuntime* runtime, std::optional<int> gpu);

  [[nodiscard]] std::span<std::byte> memory() const { return memory_; }
  void copy(std::span<std::byte> destination, std::span<const std::byte> source);
  [[nodiscard]] bool idle() { return !stream_ || stream_->idle(); }
  void finish();
  void settle() noexcept;  // as finish(), after a failure

 private:
  std::unique_ptr<HostPages> pages_;
  std::unique_ptr<GpuAllocation> pinned_;
  std::unique_ptr<GpuStream> stream_;
  std::span<std::byte> memory_;
};

// One pass of requests through a ring of slots in a bounce buffer. Copies overlap with the requests, and
// neighbouring slots go in one copy.
class StagingRing {
 public:
  StagingRing(BounceBuffer& bounce, const RequestRange& range, std::uint64_t slots, bool writes)
      : bounce_(bounce), range_(range), writes_(writes), has_ended_(slots) {}

  // Starts the next copy if it can. Returns how many of the requests may have been submitted by now.
  std::uint64_t advance();
  [[nodiscard]] std::span<std::byte> slot_of(std::uint64_t request) const {
    return slots_of(request, request + 1);
  }
  void note_end(std::uint64_t request) { has_ended_[request % has_ended_.size()] = true; }

  [[nodiscard]] bool is_copying() const { return copied_ < copying_; }
  [[nodiscard]] bool has_copied_all() const { return copied_ == range_.count(); }

 private:
  [[nodiscard]] std::span<std::byte> slots_of(std::uint64_t begin, std::uint64_t end) const;

  BounceBuffer& bounce_;
  RequestRange range_;
  bool writes_;
  std::vector<bool> has_ended_;  // by slot
  // Each of these counts requests from the first on, without a gap.
  std::uint64_t ended_ = 0;
  std::uint64_t copying_ = 0;
  std::uint64_t copied_ = 0;
};

}  // namespace xferbench

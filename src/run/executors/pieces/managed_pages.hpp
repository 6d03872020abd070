#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "gpu/gpu_runtime.hpp"
#include "run/executors/job.hpp"

namespace xferbench {

// The managed memory at the host's end of a copy, whose pages cross the link once in each iteration.
// Where the kernel says that they lie in the wrong place, it throws UnavailableError.
class ManagedPages {
 public:
  // Empty if neither end of the work is managed memory.
  static std::optional<ManagedPages> of(const Work& work, const JobContext& context);

  [[nodiscard]] bool go_to_gpu() const { return go_to_gpu_; }
  // Queues the pages' move across the link, unless faults are to move them.
  void prefetch(GpuStream& stream) const;
  // Prefetches other pages there and back, for the same reason as PieceCalls::lead_in.
  void lead_in(GpuStream& stream) const;
  // Reads a byte of each page, which brings it to the host.
  void touch() const;

  void place_at_start() const;
  void check_arrival() const { check_place(go_to_gpu_, true); }

 private:
  ManagedPages(const Work& work, bool go_to_gpu, const JobContext& context);

  [[nodiscard]] PageMove move(std::span<std::byte> memory, bool to_gpu) const;
  void check_place(bool on_gpu, bool at_end) const;

  const JobContext* context_;
  int gpu_;
  int os_node_;
  bool go_to_gpu_;
  bool prefetches_;
  std::span<std::byte> memory_;
  std::unique_ptr<GpuAllocation> lead_in_pages_;  // null unless it prefetches
};

}  // namespace xferbench

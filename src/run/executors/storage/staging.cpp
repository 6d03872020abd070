#include "run/executors/storage/staging.hpp"

#include <cstring>

#include "base/units.hpp"
#include "plan/storage_use.hpp"
#include "run/memory/gpu_workspace.hpp"

namespace xferbench {

BounceBuffer::BounceBuffer(std::uint64_t bytes, GpuRuntime* runtime, std::optional<int> gpu) {
  if (!gpu) {
    pages_ = std::make_unique<HostPages>(bytes, std::nullopt);
    memory_ = {pages_->data(), bytes};
    std::memset(memory_.data(), 0, bytes);  // so that no page is first touched in a timed pass
    return;
  }
  pinned_ = runtime->allocate_pinned(*gpu, MemoryKind::Pinned, bytes + kStorageBlockBytes);
  memory_ = {pinned_->data() + (0 - reinterpret_cast<std::uintptr_t>(pinned_->data())) % kStorageBlockBytes,
             bytes};
  // In a hardware queue that it shared with a long transfer of the test, each copy would wait for that.
  stream_ = runtime->create_stream(*gpu, {.urgent = true});
}

void BounceBuffer::copy(std::span<std::byte> destination, std::span<const std::byte> source) {
  if (stream_) return stream_->copy({destination.data(), source.data(), source.size()});
  std::memcpy(destination.data(), source.data(), source.size());
}

// These have no deadline, because the engine has one for the thread that calls them.
void BounceBuffer::finish() {
  poll_until(Deadline::max(), [&] { return idle(); });
}

void BounceBuffer::settle() noexcept {
  poll_until(Deadline::max(), [&] { return !stream_ || has_ended(*stream_); });
}

std::span<std::byte> StagingRing::slots_of(std::uint64_t begin, std::uint64_t end) const {
  return bounce_.memory().subspan(begin % has_ended_.size() * range_.request_bytes,
                                  range_.requests(begin, end).size());
}

std::uint64_t StagingRing::advance() {
  constexpr std::uint64_t kMostCopyBytes = 2 * kMiB;  // the first write waits for a whole copy
  const std::uint64_t slots = has_ended_.size();
  for (; has_ended_[ended_ % slots]; ++ended_) has_ended_[ended_ % slots] = false;
  if (is_copying() && bounce_.idle()) copied_ = copying_;
  if (!is_copying()) {
    // A read copies what has arrived, and a write copies into the slots that are free.
    const std::uint64_t ready = writes_ ? std::min(ended_ + slots, range_.count()) : ended_;
    copying_ = std::min({ready, (copied_ / slots + 1) * slots,
                         copied_ + std::max<std::uint64_t>(1, kMostCopyBytes / range_.request_bytes)});
    if (is_copying()) {
      const std::span<std::byte> own = range_.requests(copied_, copying_);
      writes_ ? bounce_.copy(slots_of(copied_, copying_), own)
              : bounce_.copy(own, slots_of(copied_, copying_));
    }
  }
  return writes_ ? copied_ : std::min(copied_ + slots, range_.count());
}

}  // namespace xferbench

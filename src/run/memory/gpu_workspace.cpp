#include "run/memory/gpu_workspace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/error.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kStagingBytes = kMiB;
constexpr std::uint64_t kArenaChunkBytes = 256 * kKiB;
constexpr std::uint64_t kArrayAlignment = 256;

}  // namespace

bool poll_until(Deadline deadline, const std::function<bool()>& done) {
  const Deadline eager_until = deadline_after(0.02);
  while (!done()) {
    const Clock::time_point now = Clock::now();
    if (now > deadline) return done();
    if (now < eager_until) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  }
  return true;
}

bool has_ended(GpuStream& stream) noexcept {
  try {
    return stream.idle();
  } catch (const std::exception&) {
    return true;
  }
}

GpuWorkspace::GpuWorkspace(GpuRuntime& runtime, int gpu, const GpuInfo& info, double timeout_s)
    : runtime_(runtime),
      gpu_(gpu),
      info_(info),
      timeout_s_(timeout_s),
      stream_(runtime.create_stream(gpu, {})),
      staging_(runtime.allocate_pinned(gpu, MemoryKind::Coherent, kStagingBytes)) {}

void GpuWorkspace::finish() {
  if (!poll_until(deadline_after(timeout_s_), [&] { return stream_->idle(); })) {
    throw StallError(
        fmt::format("GPU {} did not finish preparing or checking buffers within {} s", gpu_, timeout_s_));
  }
  stream_->release_engine();
}

void GpuWorkspace::upload(void* device, const void* host, std::uint64_t bytes) {
  for (std::uint64_t done = 0; done < bytes; done += kStagingBytes) {
    const std::uint64_t piece = std::min(bytes - done, kStagingBytes);
    std::memcpy(staging_->data(), static_cast<const std::byte*>(host) + done, piece);
    stream_->copy({static_cast<std::byte*>(device) + done, staging_->data(), piece});
    finish();
  }
}

void GpuWorkspace::download(void* host, const void* device, std::uint64_t bytes) {
  for (std::uint64_t done = 0; done < bytes; done += kStagingBytes) {
    const std::uint64_t piece = std::min(bytes - done, kStagingBytes);
    stream_->copy({staging_->data(), static_cast<const std::byte*>(device) + done, piece});
    finish();
    std::memcpy(static_cast<std::byte*>(host) + done, staging_->data(), piece);
  }
}

void GpuWorkspace::rewrite(std::byte* host, std::uint64_t bytes) {
  constexpr std::uint64_t kScratchBytes = 8 * kMiB;
  if (!rewrite_scratch_)
    rewrite_scratch_ = runtime_.allocate(gpu_, MemoryKind::Gpu, kScratchBytes, Sharing::None);
  for (std::uint64_t done = 0; done < bytes; done += kScratchBytes) {
    const std::uint64_t piece = std::min(bytes - done, kScratchBytes);
    stream_->copy({rewrite_scratch_->data(), host + done, piece});
    stream_->copy({host + done, rewrite_scratch_->data(), piece});
  }
  finish();
}

void GpuWorkspace::evict_cache(bool reads, bool writes) {
  const std::uint64_t bytes = 2 * info_.cache_bytes;
  if (bytes == 0) throw RunError(fmt::format("the cache size of GPU {} is unknown; use --cache warm", gpu_));
  if (!eviction_scratch_) eviction_scratch_ = runtime_.allocate(gpu_, MemoryKind::Gpu, bytes, Sharing::None);
  stream_->launch(
      EvictKernel{reinterpret_cast<std::uint32_t*>(eviction_scratch_->data()), bytes / 4, reads, writes});
}

std::uint64_t GpuWorkspace::ticks(double seconds) const {
  return static_cast<std::uint64_t>(seconds * 1000 * info_.clock_khz);
}

double GpuWorkspace::ms(std::uint64_t ticks) const { return static_cast<double>(ticks) / info_.clock_khz; }

void GpuWorkspace::begin_test(double timeout_s) {
  timeout_s_ = timeout_s;
  for (Arena* arena : {&device_, &host_}) {
    if (arena->chunks.empty()) continue;
    arena->chunks.resize(1);
    arena->used = 0;
    arena->capacity = kArenaChunkBytes;
  }
}

void GpuWorkspace::grow(Arena& arena, std::uint64_t bytes) {
  arena.chunks.push_back(arena.on_gpu ? runtime_.allocate(gpu_, MemoryKind::Gpu, bytes, Sharing::None)
                                      : runtime_.allocate_pinned(gpu_, MemoryKind::Coherent, bytes));
  arena.used = 0;
  arena.capacity = bytes;
}

std::byte* GpuWorkspace::take(Arena& arena, std::uint64_t bytes) {
  bytes = (bytes + kArrayAlignment - 1) / kArrayAlignment * kArrayAlignment;
  if (arena.chunks.empty()) grow(arena, kArenaChunkBytes);
  if (arena.used + bytes > arena.capacity) grow(arena, std::max(bytes, kArenaChunkBytes));
  arena.used += bytes;
  return arena.chunks.back()->data() + arena.used - bytes;
}

GpuWorkspace& GpuWorkspaces::at(int gpu) {
  return workspaces_.try_emplace(gpu, *runtime_, gpu, machine_.gpus.at(gpu), timeout_s_).first->second;
}

bool GpuWorkspaces::drain(Deadline deadline) noexcept {
  return std::all_of(workspaces_.begin(), workspaces_.end(), [&](auto& entry) {
    return poll_until(deadline, [&] { return has_ended(entry.second.stream()); });
  });
}

void GpuWorkspaces::begin_test(double timeout_s) {
  timeout_s_ = timeout_s;
  for (auto& [gpu, workspace] : workspaces_) workspace.begin_test(timeout_s);
}

}  // namespace xferbench

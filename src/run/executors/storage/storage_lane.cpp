#include "run/executors/storage/storage_lane.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/error.hpp"
#include "plan/storage_use.hpp"

namespace xferbench {

StorageLane::StorageLane(const Work& work, const JobContext& context)
    : settings_(context.settings),
      runtime_(context.runtime),
      writes_(is_storage(context.buffers.at(work.destinations.front().buffer).memory.kind)),
      depth_(work.sub_executors),
      place_(file_place_of(context.buffers, writes_ ? work.destinations.front() : work.sources.front())) {
  const BufferRef& ref = writes_ ? work.sources.front() : work.destinations.front();
  const Buffer& buffer = context.buffers.at(ref.buffer);
  memory_ = {buffer.data() + ref.offset, work.bytes};
  buffer_ = {buffer.base, buffer.extent()};
  if (is_gpu_memory(buffer.memory.kind)) gpu_ = buffer.memory.index;

  const std::uint64_t block = place_.file->block_bytes();
  const std::uint64_t head = std::min(work.bytes, (block - place_.offset % block) % block);
  const std::uint64_t whole = (work.bytes - head) / block * block;
  blocks_ = {memory_.subspan(head, whole), (settings_.storage.request_bytes + block - 1) / block * block};
  for (const std::span<std::byte> end : {memory_.first(head), memory_.subspan(head + whole)}) {
    if (!end.empty()) ends_.push_back(end);
  }
  depth_ = static_cast<int>(std::clamp<std::uint64_t>(blocks_.count(), 1, depth_));
}

void StorageLane::prepare() {
  const StorageFile& file = *place_.file;
  method_.why_cached = file.why_cached(place_.offset, memory_.size());
  if (method_.why_cached.empty() && writes_ && !settings_.storage.timed_sync)
    method_.why_cached = "the time leaves out the flush";
  if (gpu_) try_direct_path();
  method_.path = !gpu_ ? "host" : !direct_ ? "staged" : ends_.empty() ? "direct" : "mixed";

  if (gpu_ ? !direct_ : !file.is_aligned(blocks_.memory.data()))
    slots_ = staging_slots(depth_, blocks_.request_bytes, blocks_.count());
  const std::uint64_t ring_bytes =
      std::min<std::uint64_t>(slots_ * blocks_.request_bytes, blocks_.memory.size());
  bounce_.emplace(std::max(ring_bytes, file.block_bytes()), runtime_, gpu_);
  // A runtime sets up a direction at its first copy, and may then wait for running kernels.
  bounce_->copy(bounce_->memory().first(4), memory_.first(4));
  if (!writes_) bounce_->copy(memory_.first(4), bounce_->memory().first(4));
  bounce_->finish();
  open_queue();
}

// A library may take a file and still refuse its requests, so the transfer's first one is tried.
void StorageLane::try_direct_path() {
  const StorageSettings& settings = settings_.storage;
  try {
    if (settings.gpu_path == GpuStoragePath::Staged) throw RunError("STORAGE_GPU_PATH asks for it");
    if (blocks_.count() == 0) {
      method_.why_staged = "the transfer holds no whole block";
      return;
    }
    auto direct =
        runtime_->open_direct_file(*gpu_, {place_.file->fd(), buffer_, !settings.skip_buffer_registration});
    direct->transfer(writes_, blocks_.requests(0, 1), file_offset_of(blocks_.memory));
    direct_ = std::move(direct);
  } catch (const RunError& refusal) {
    if (settings.gpu_path == GpuStoragePath::Direct)
      throw RunError(fmt::format("{}: there is no direct path: {}", file_name(), refusal.what()));
    method_.why_staged = refusal.what();
  }
}

void StorageLane::open_queue() {
  if (direct_) {
    method_.interface = direct_->library();
    queue_ = make_thread_queue(depth_, [this](const StorageRequest& request) {
      try {
        direct_->transfer(writes_, request.memory, request.file_offset);
      } catch (const RunError& error) {
        throw RunError(fmt::format("{}: {}", file_name(), error.what()));
      }
    });
    return;
  }
  if (settings_.storage.interface == StorageInterface::Auto)
    queue_ = make_uring_queue(*place_.file, writes_, depth_);
  method_.interface = queue_ ? "io_uring" : "threads";
  if (queue_) return;
  queue_ = make_thread_queue(depth_, [this](const StorageRequest& request) {
    place_.file->transfer(writes_, request.memory, request.file_offset);
  });
}

void StorageLane::poison_bounce_buffer() {
  constexpr int kPoison = 0xA5;
  std::memset(bounce_->memory().data(), kPoison, bounce_->memory().size());
}

void StorageLane::run(const std::atomic<bool>& cancelled) {
  const auto settle = [&] {
    queue_->settle();
    bounce_->settle();
  };
  try {
    for (int pass = 0; pass < settings_.run.subiterations && !cancelled; ++pass) {
      for (const std::span<std::byte> end : ends_) move_end(end);
      move_blocks(cancelled);
      if (writes_ && settings_.storage.timed_sync && !cancelled) place_.file->flush();
    }
  } catch (...) {
    settle();
    throw;
  }
  if (cancelled) settle();
}

void StorageLane::move_end(std::span<std::byte> part) {
  const std::span<std::byte> staged = bounce_->memory().first(part.size());
  if (!writes_) place_.file->read(file_offset_of(part), staged);
  writes_ ? bounce_->copy(staged, part) : bounce_->copy(part, staged);
  bounce_->finish();
  if (writes_) place_.file->write(file_offset_of(part), staged);
}

void StorageLane::move_blocks(const std::atomic<bool>& cancelled) {
  std::optional<StagingRing> ring;
  if (slots_ > 0) ring.emplace(*bounce_, blocks_, slots_, writes_);
  const std::uint64_t count = blocks_.count();
  std::vector<std::uint64_t> just_ended;
  for (std::uint64_t submitted = 0, ended = 0; !cancelled;) {
    const std::uint64_t ready = ring ? ring->advance() : count;
    if (ended == count && (!ring || ring->has_copied_all())) return;
    for (; submitted < ready && queue_->room() > 0; ++submitted) {
      const std::span<std::byte> own = blocks_.requests(submitted, submitted + 1);
      queue_->submit({submitted, ring ? ring->slot_of(submitted) : own, file_offset_of(own)});
    }
    // Nothing wakes this thread when a copy ends, so it sleeps only while there is none.
    just_ended.clear();
    queue_->reap(submitted > ended && !(ring && ring->is_copying()), just_ended);
    if (just_ended.empty()) std::this_thread::yield();
    ended += just_ended.size();
    if (!ring) continue;
    for (const std::uint64_t request : just_ended) ring->note_end(request);
  }
}

}  // namespace xferbench

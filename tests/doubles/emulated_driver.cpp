#include "tests/doubles/emulated_driver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "tests/doubles/emulated_memory.hpp"

namespace xferbench {
namespace {

constexpr int kMostBlocksOnAUnit = 32;
constexpr double kGateClosedS = 1e-3;

}  // namespace

EmulatedDriver::EmulatedDriver(const Machine& machine, const EmulatorOptions& options)
    : paths_(machine, options), free_host_bytes_(machine.free_host_bytes) {
  for (const Gpu& gpu : machine.gpus) {
    const int blocks = std::clamp(gpu.threads_per_unit / std::max(gpu.wave_size, 1), 1, kMostBlocksOnAUnit);
    states_.push_back({.free_bytes = gpu.free_bytes, .free_block_places = gpu.compute_units * blocks});
  }
}

const Gpu& EmulatedDriver::gpu(int index) const {
  require(index >= 0 && index < std::ssize(machine().gpus), index, "there is no such GPU");
  return machine().gpus[index];
}

void EmulatedDriver::require(bool holds, int gpu, std::string_view complaint) {
  if (!holds) throw RunError(fmt::format("emulated GPU {}: {}", gpu, complaint));
}

void EmulatedDriver::enable_peer_access(int gpu, int owner) {
  const std::vector<GpuLink>& links = this->gpu(gpu).links;
  require(owner >= 0 && owner < std::ssize(links) && links[owner].peer_access, gpu,
          fmt::format("peer access to GPU {} is not supported", owner));
  const std::scoped_lock lock(mutex_);
  states_[gpu].peers.insert(owner);
}

// A real copy between GPUs without peer access goes through the host. That is allowed only where
// there is no other way, since elsewhere it would give a wrong figure without a word.
bool EmulatedDriver::may_touch_peer(int gpu, int owner, Accessor accessor) const {
  if (accessor == Accessor::CopyEngine && !machine().gpus[gpu].links[owner].peer_access) return true;
  const std::scoped_lock lock(mutex_);
  return states_[gpu].peers.contains(owner);
}

ResolvedBytes EmulatedDriver::resolve(int gpu, Accessor accessor, const void* address,
                                      std::uint64_t bytes) const {
  const auto check = [&](bool holds, std::string_view why) {
    if (!holds) require(false, gpu, fmt::format("illegal address: {} bytes at {} {}", bytes, address, why));
  };
  check(address != nullptr, "are behind a null pointer");
  const std::optional<Region> region = find_region(address);
  auto* first = static_cast<std::byte*>(const_cast<void*>(address));
  if (!region) {
    if (is_registered(first, bytes)) return {.storage = first};
    check(
        accessor == Accessor::CopyEngine || (accessor == Accessor::Kernel && this->gpu(gpu).pageable_access),
        "are unpinned host memory");
    return {.storage = first, .unpinned = true};
  }

  const std::uint64_t offset = first - region->address;
  check(region->storage != nullptr, "have been freed");
  check(region->process == this, "belong to another process");
  check(offset <= region->bytes && bytes <= region->bytes - offset, "reach outside their allocation");
  check(accessor != Accessor::Hsa || !region->every_gpu || region->end == kHostEnd, "are managed memory");
  if (region->importer) {
    check(*region->importer == gpu, "were imported for another GPU");
  } else if (!region->every_gpu && region->end != gpu) {
    check(may_touch_peer(gpu, region->end, accessor), "are on a GPU to which peer access is not enabled");
  }
  return {.storage = region->storage + offset, .end = region->end};
}

void EmulatedDriver::register_pages(std::span<std::byte> pages) {
  const std::scoped_lock lock(mutex_);
  if (!registered_.emplace(pages.data(), pages.size()).second)
    throw RunError("emulated host: this memory is already registered");
}

void EmulatedDriver::unregister_pages(std::span<std::byte> pages) {
  const std::scoped_lock lock(mutex_);
  registered_.erase(pages.data());
}

bool EmulatedDriver::is_registered(const std::byte* first, std::uint64_t bytes) const {
  const std::scoped_lock lock(mutex_);
  auto entry = registered_.upper_bound(first);
  if (entry == registered_.begin()) return false;
  --entry;
  return first + bytes <= entry->first + entry->second;
}

std::uint64_t EmulatedDriver::free_bytes(int end) const {
  const std::scoped_lock lock(mutex_);
  return end == kHostEnd ? free_host_bytes_ : states_[end].free_bytes;
}

void EmulatedDriver::take_bytes(int end, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  std::uint64_t& left = end == kHostEnd ? free_host_bytes_ : states_[end].free_bytes;
  if (bytes > left) {
    throw RunError(fmt::format("emulated {}: out of memory: {} bytes asked for, {} free",
                               end == kHostEnd ? "host" : fmt::format("GPU {}", end), bytes, left));
  }
  left -= bytes;
}

void EmulatedDriver::return_bytes(int end, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  (end == kHostEnd ? free_host_bytes_ : states_[end].free_bytes) += bytes;
}

void EmulatedDriver::count_queued_work(int gpu, int change) {
  const std::scoped_lock lock(mutex_);
  states_[gpu].queued_work += change;
  if (states_[gpu].queued_work == 0) changed_.notify_all();
}

void EmulatedDriver::wait_for_queued_work() {
  std::unique_lock lock(mutex_);
  for (const GpuState& state : states_) changed_.wait(lock, [&] { return state.queued_work == 0; });
}

void EmulatedDriver::load_kernel(int gpu, size_t kernel) {
  std::unique_lock lock(mutex_);
  GpuState& state = states_[gpu];
  changed_.wait(lock, [&] { return state.loaded_kernels.contains(kernel) || state.queued_work == 0; });
  if (state.loaded_kernels.insert(kernel).second) changed_.notify_all();
}

void EmulatedDriver::admit_block(int gpu) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return states_[gpu].free_block_places > 0; });
  --states_[gpu].free_block_places;
}

void EmulatedDriver::retire_block(int gpu) {
  const std::scoped_lock lock(mutex_);
  if (++states_[gpu].free_block_places == 1) changed_.notify_all();
}

double EmulatedDriver::host_time_s() const {
  const std::scoped_lock lock(mutex_);
  return host_time_s_;
}

void EmulatedDriver::advance_host_time(double seconds) {
  const std::scoped_lock lock(mutex_);
  host_time_s_ = std::max(host_time_s_, seconds);
}

std::shared_ptr<GatedWork> EmulatedDriver::gathering_gated_work() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<GatedWork> last = gated_work_;
  lock.unlock();  // a gated work that is starting holds its own lock while it takes this one
  const bool over = !last || last->started();
  lock.lock();
  if (over && gated_work_ == last)
    gated_work_ = std::make_shared<GatedWork>(paths_, host_time_s_ + kGateClosedS);
  return gated_work_;
}

std::uint64_t EmulatedDriver::next_serial() {
  const std::scoped_lock lock(mutex_);
  return ++serial_;
}

}  // namespace xferbench

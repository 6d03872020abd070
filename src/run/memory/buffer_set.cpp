#include "run/memory/buffer_set.hpp"

namespace xferbench {
namespace {

// Nodes sort before GPUs, so the host does its share before it waits for any GPU.
using RegionsBySite = std::map<Site, BufferOwner::Regions>;

RegionsBySite by_home(const BufferSet& buffers, std::span<const PatternRegion> regions) {
  RegionsBySite sites;
  for (const PatternRegion& region : regions) sites[buffers.at(region.start.buffer).home].push_back(&region);
  return sites;
}

void fill_at(BufferSet& buffers, const RegionsBySite& sites) {
  std::vector<BufferOwner::Completion> pending;
  for (const auto& [site, regions] : sites) pending.push_back(buffers.owner_at(site).fill(regions));
  for (const BufferOwner::Completion& complete : pending) complete();
}

}  // namespace

std::set<std::string> BufferSet::allocate(BlockPool& pool, std::span<const BufferRequest> requests,
                                          int pinning_gpu) {
  std::vector<BlockRequest> wanted;
  std::vector<Buffer*> pooled;
  buffers_.reserve(requests.size());
  for (const BufferRequest& request : requests) {
    const size_t number = buffers_.size();
    Buffer& buffer =
        buffers_.emplace_back(Buffer{request.memory, request.bytes, kGuardBytes + settings.data.byte_offset});
    if (!is_local(number)) continue;
    BlockType type = block_type_of(machine, request.memory, request.sharing);
    type.pinned_in_place = request.any_pinning && type.kind == MemoryKind::Pinned &&
                           pins_sooner_in_place(machine, request.bytes);
    buffer.home = request.home.value_or(type.site);
    buffer.gpu_writer = request.gpu_writer;
    buffer.is_users_data = request.is_users_data;
    if (owner_at(buffer.home).allocate(number, buffer)) continue;
    wanted.push_back({type, buffer.extent()});
    pooled.push_back(&buffer);
    if (request.sharing != Sharing::None) shared_.push_back(number);
  }

  const std::vector<const Block*> blocks = pool.acquire(wanted, pinning_gpu);
  std::set<std::string> caveats;
  for (size_t i = 0; i < blocks.size(); ++i) {
    pooled[i]->base = blocks[i]->data();
    pooled[i]->allocation = blocks[i]->allocation();
    if (!blocks[i]->has_one_address()) pooled[i]->gpu_writer.reset();
    if (!blocks[i]->caveat().empty()) caveats.insert(blocks[i]->caveat());
  }
  return caveats;
}

std::map<size_t, std::string> BufferSet::export_handles() const {
  std::map<size_t, std::string> handles;
  for (const size_t buffer : shared_) handles[buffer] = at(buffer).allocation->export_handle();
  return handles;
}

BufferOwner& BufferSet::owner_at(const Site& site) {
  std::unique_ptr<BufferOwner>& owner = owners_[site];
  if (!owner) owner = make_owner_(*this, site);
  return *owner;
}

void BufferSet::prepare_caches(const CacheUses& uses, bool just_poisoned) {
  std::vector<BufferOwner::Completion> pending;
  for (const auto& [site, own] : uses) pending.push_back(owner_at(site).prepare_caches(own, just_poisoned));
  for (const BufferOwner::Completion& complete : pending) complete();
}

std::uint32_t* BufferSet::address(const BufferRef& ref) const {
  return reinterpret_cast<std::uint32_t*>(at(ref.buffer).data() + ref.offset);
}

std::uint32_t* BufferSet::address_for_gpu(const BufferRef& ref, int gpu) {
  const Buffer& buffer = at(ref.buffer);
  if (!is_local(ref.buffer)) {
    std::unique_ptr<GpuAllocation>& mapped = imports_[{ref.buffer, gpu}];
    if (!mapped) mapped = runtime->import_memory(gpu, handles_.at(ref.buffer));
    return reinterpret_cast<std::uint32_t*>(mapped->data() + buffer.front_bytes + ref.offset);
  }
  allow_access(gpu, buffer.memory);
  return address(ref);
}

void BufferSet::allow_peer_copy(const BufferRef& source, const BufferRef& destination) {
  const Memory& from = at(source.buffer).memory;
  if (is_gpu_memory(from.kind) && is_local(source.buffer) && is_local(destination.buffer)) {
    allow_access(from.index, at(destination.buffer).memory);
  }
}

void BufferSet::allow_access(int gpu, const Memory& memory) {
  if (is_gpu_memory(memory.kind) && memory.index != gpu &&
      machine.gpus.at(gpu).links.at(memory.index).peer_access) {
    runtime->enable_peer_access(gpu, memory.index);
  }
}

void fill_regions(BufferSet& buffers, std::span<const PatternRegion> regions) {
  fill_at(buffers, by_home(buffers, regions));
}

void fill_by_gpu_writers(BufferSet& buffers, std::span<const PatternRegion> regions) {
  RegionsBySite sites;
  for (const PatternRegion& region : regions) {
    if (const auto gpu = buffers.at(region.start.buffer).gpu_writer)
      sites[{DeviceKind::Gpu, *gpu}].push_back(&region);
  }
  fill_at(buffers, sites);
}

std::vector<CheckTally> check_regions(BufferSet& buffers, std::span<const PatternRegion> regions) {
  const RegionsBySite sites = by_home(buffers, regions);
  std::map<Site, BufferOwner::PendingTallies> pending;
  for (const auto& [site, own] : sites) pending[site] = buffers.owner_at(site).check(own);
  std::vector<CheckTally> tallies(regions.size());
  for (const auto& [site, own] : sites) {
    const std::vector<CheckTally> counted = pending[site]();
    for (size_t i = 0; i < own.size(); ++i) tallies[own[i] - regions.data()] = counted.at(i);
  }
  return tallies;
}

}  // namespace xferbench

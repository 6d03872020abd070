#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "run/memory/block_pool.hpp"
#include "run/memory/buffer_owner.hpp"
#include "run/memory/gpu_workspace.hpp"
#include "settings/settings.hpp"

namespace xferbench {

struct BufferRequest {
  Memory memory;
  std::uint64_t bytes = 0;
  Sharing sharing = Sharing::None;
  std::optional<Site> home;  // if not the node or GPU that `memory` names
  std::optional<int> gpu_writer;
  bool is_users_data = false;
  bool any_pinning = false;  // the way in which C memory was pinned is no part of what is measured
};

// The sites whose caches a test's transfers pass through, each with the buffers that they use there.
using CacheUses = std::map<Site, std::vector<BufferUse>>;

// All of it outlives the buffers.
struct MemoryContext {
  const Machine& machine;
  int rank;
  const Settings& settings;
  GpuRuntime* runtime;  // null without a GPU
  GpuWorkspaces& workspaces;
};

// The buffers of one test, their owners, and their addresses as each executor of this rank sees them.
class BufferSet : public MemoryContext {
 public:
  explicit BufferSet(const MemoryContext& context, OwnerFactory* factory = make_owner)
      : MemoryContext(context), make_owner_(factory) {}

  // Allocates this rank's buffers. Returns warnings about their placement.
  std::set<std::string> allocate(BlockPool& pool, std::span<const BufferRequest> requests, int pinning_gpu);

  // Handles of this rank's shared buffers, by buffer; and those of another rank.
  [[nodiscard]] std::map<size_t, std::string> export_handles() const;
  void add_handles(std::map<size_t, std::string> handles) { handles_.merge(handles); }

  [[nodiscard]] size_t size() const { return buffers_.size(); }
  [[nodiscard]] const Buffer& at(size_t buffer) const { return buffers_.at(buffer); }
  [[nodiscard]] bool is_local(size_t buffer) const { return at(buffer).memory.rank == rank; }

  BufferOwner& owner_at(const Site& site);
  BufferOwner& owner_of(const BufferRef& ref) { return owner_at(at(ref.buffer).home); }

  // Puts the caches of those sites into the state that --cache asks for, whatever poisoning and checking
  // have left in them.
  void prepare_caches(const CacheUses& uses, bool just_poisoned);

  // In a buffer of this rank. Throws RunError if it has no address.
  [[nodiscard]] std::uint32_t* address(const BufferRef& ref) const;
  // Enables peer access, or maps another rank's memory, as needed. Never call it behind a gate.
  std::uint32_t* address_for_gpu(const BufferRef& ref, int gpu);
  // Without peer access between two GPUs, a third GPU's copy between them goes through the host.
  void allow_peer_copy(const BufferRef& source, const BufferRef& destination);

 private:
  void allow_access(int gpu, const Memory& memory);

  OwnerFactory* make_owner_;
  std::map<Site, std::unique_ptr<BufferOwner>> owners_;
  std::vector<Buffer> buffers_;
  std::vector<size_t> shared_;
  std::map<size_t, std::string> handles_;
  std::map<std::pair<size_t, int>, std::unique_ptr<GpuAllocation>> imports_;  // by buffer and GPU
};

// Fills and checks this rank's buffers through their owners, which work side by side. Every call
// returns when its work is complete.

void fill_regions(BufferSet& buffers, std::span<const PatternRegion> regions);
// Only the regions that have a `gpu_writer`, each by that GPU.
void fill_by_gpu_writers(BufferSet& buffers, std::span<const PatternRegion> regions);
std::vector<CheckTally> check_regions(BufferSet& buffers, std::span<const PatternRegion> regions);

}  // namespace xferbench

#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gpu/gpu_runtime.hpp"
#include "run/memory/buffer.hpp"
#include "run/memory/host_pages.hpp"
#include "topology/machine.hpp"

namespace xferbench {

struct BlockType {
  Site site;
  MemoryKind kind = MemoryKind::Unpinned;  // never P, which is C on the GPU's node
  Sharing sharing = Sharing::None;
  bool pinned_in_place = false;  // kind C may be allocated as kind E is, which is quicker

  auto operator<=>(const BlockType&) const = default;
};

BlockType block_type_of(const Machine& machine, const Memory& memory, Sharing sharing);

// Whether C memory of this size is better pinned in place than allocated by the runtime.
bool pins_sooner_in_place(const Machine& machine, std::uint64_t bytes);

// False if memory must be placed on the node by first touch. Throws RunError if neither way is possible.
bool places_by_binding(const Machine& machine, int node);

// Throws RunError if a page lies on another node. Returns a caveat if the kernel does not say, or else
// nothing.
std::string verify_placement(std::span<std::byte> memory, int node, int os_node, bool bound);

// One allocation. Host memory is touched, and verified to lie on its node. Failures throw RunError.
class Block {
 public:
  // `runtime` is null without a GPU, and C memory then unpinned. It is pinned through `pinning_gpu`, unless
  // that is busy.
  Block(const Machine& machine, GpuRuntime* runtime, int pinning_gpu, const BlockType& type,
        std::uint64_t bytes);

  [[nodiscard]] std::byte* data() const { return allocation_ ? allocation_->data() : pages_->data(); }
  [[nodiscard]] const GpuAllocation* allocation() const { return allocation_.get(); }
  // False if kernels reach it at another address than data().
  [[nodiscard]] bool has_one_address() const { return !registration_ || registration_->data() == data(); }
  // Empty unless the placement could not be verified.
  [[nodiscard]] const std::string& caveat() const { return caveat_; }

 private:
  void allocate_on_node(const Machine& machine, GpuRuntime* runtime, int pinning_gpu, const BlockType& type,
                        std::uint64_t bytes);
  bool try_pinning_in_place(const Machine& machine, GpuRuntime& runtime, int gpu, const Site& site,
                            std::uint64_t bytes);

  std::unique_ptr<HostPages> pages_;
  std::unique_ptr<GpuAllocation> allocation_;
  std::unique_ptr<GpuAllocation> registration_;  // of the pages, so it must go first
  std::string caveat_;
};

// Pins the pages for as long as the result lives. Throws UnavailableError if the system cannot.
std::unique_ptr<GpuAllocation> pin_in_place(GpuRuntime& runtime, int gpu, std::span<std::byte> pages);

struct BlockRequest {
  BlockType type;
  std::uint64_t bytes = 0;
};

// Keeps one test's memory for the next, because pinning it takes longer than measuring. A node or GPU
// never holds more than the largest test so far asked of it.
class BlockPool {
 public:
  BlockPool(const Machine& machine, GpuRuntime* runtime) : machine_(machine), runtime_(runtime) {}

  // A block for each request, valid until the next call. Contents are whatever was there before.
  std::vector<const Block*> acquire(std::span<const BlockRequest> requests, int pinning_gpu);

 private:
  using Blocks = std::multimap<std::pair<BlockType, std::uint64_t>, std::unique_ptr<Block>>;

  static Blocks take(Blocks& stock, std::span<const BlockRequest> requests, std::span<const size_t> wanted,
                     bool exact, std::vector<const Block*>& chosen);
  void free_host_blocks_if_short(std::span<const BlockRequest> requests);

  const Machine& machine_;
  GpuRuntime* runtime_;
  std::map<Site, Blocks> blocks_;
};

}  // namespace xferbench

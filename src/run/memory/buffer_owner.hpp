#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/pattern_host.hpp"
#include "run/memory/buffer.hpp"

namespace xferbench {

class BufferSet;

// Words of a local buffer, and the pattern that they should hold from its index 0 on.
struct PatternRegion {
  BufferRef start;
  std::uint64_t words = 0;
  Pattern pattern;
  bool wants_checksum = false;
};

// Calls `use(index, words)` for pieces of the pattern. They are so short that the memory works on one
// while the next is computed.
template <class Use>
void for_pattern_pieces(const Pattern& pattern, std::uint64_t begin, std::uint64_t end, const Use& use) {
  std::array<std::uint32_t, 256> piece;
  for (std::uint64_t index = begin; index < end; index += piece.size()) {
    const std::span words(piece.data(), std::min<std::uint64_t>(piece.size(), end - index));
    generate_words(pattern, index, words);
    use(index, words);
  }
}

struct BufferUse {
  size_t buffer = 0;
  bool written = false;
  std::optional<int> gpu;        // of this rank, if the executor runs on one
  bool by_device_alone = false;  // a GPU or a NIC reaches it without any CPU
};

// Does all untimed work on the buffers of one site. Only read() and write() are required; the other
// methods are overridden where the device has a faster way, or a cache.
class BufferOwner {
 public:
  using Regions = std::vector<const PatternRegion*>;
  // Completes an operation, whose arguments must outlive it. An owner queues what its device can do
  // alone and leaves the host's work to this call, so that the two overlap.
  using Completion = std::function<void()>;
  using PendingTallies = std::function<std::vector<CheckTally>()>;

  BufferOwner(const BufferSet& buffers, const Site& site) : buffers_(buffers), index_(site.index) {}
  virtual ~BufferOwner() = default;

  // An owner of buffers without an address makes room for one here, guards included. False leaves the
  // buffer to the block pool.
  virtual bool allocate(size_t /*number*/, const Buffer& /*buffer*/) { return false; }
  virtual void read(const BufferRef& start, std::span<std::uint32_t> words) = 0;
  virtual void write(const BufferRef& start, std::span<const std::uint32_t> words) = 0;
  virtual Completion fill(const Regions& regions);
  virtual PendingTallies check(const Regions& regions);
  // Puts the site's caches into the state that --cache asks for.
  virtual Completion prepare_caches(std::span<const BufferUse> /*uses*/, bool /*just_poisoned*/) {
    return [] {};
  }

  // Gives the reader copies of the region's words, each piece with the index of its first word.
  using PieceReader = std::function<void(std::uint64_t, std::span<const std::uint32_t>)>;
  void read_in_pieces(const PatternRegion& region, const PieceReader& reader);

 protected:
  // What fill() and check() do with each region, unless they are overridden.
  virtual void fill_region(const PatternRegion& region);
  virtual CheckTally check_region(const PatternRegion& region);
  // By that node's CPUs, which read the buffer at its address.
  [[nodiscard]] CheckTally check_in_place(const PatternRegion& region, int node) const;

  const BufferSet& buffers_;
  const int index_;  // of the site's device
};

using OwnerFactory = std::unique_ptr<BufferOwner>(const BufferSet& buffers, const Site& site);
OwnerFactory make_owner;  // picks one of those below by the site's device
OwnerFactory make_host_owner, make_gpu_owner, make_storage_owner;

}  // namespace xferbench

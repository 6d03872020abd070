#include <cstring>
#include <set>

#include "run/memory/buffer_set.hpp"
#include "run/memory/cpu_affinity.hpp"
#include "run/memory/host_cache.hpp"

namespace xferbench {
namespace {

// A NUMA node's buffers, filled and checked by threads on that node.
class HostOwner final : public BufferOwner {
 public:
  using BufferOwner::BufferOwner;

  void read(const BufferRef& start, std::span<std::uint32_t> words) override {
    std::memcpy(words.data(), buffers_.address(start), words.size_bytes());
  }

  void write(const BufferRef& start, std::span<const std::uint32_t> words) override {
    std::memcpy(buffers_.address(start), words.data(), words.size_bytes());
  }

  Completion prepare_caches(std::span<const BufferUse> uses, bool just_poisoned) override {
    return [this, uses, just_poisoned] {
      for (const BufferUse& use : uses) prepare_lines(use, just_poisoned);
    };
  }

 private:
  CheckTally check_region(const PatternRegion& region) override {
    flushed_.erase(region.start.buffer);
    return check_in_place(region, index_);
  }

  void fill_region(const PatternRegion& region) override {
    flushed_.erase(region.start.buffer);
    const Machine& machine = buffers_.machine;
    std::uint32_t* words = buffers_.address(region.start);
    if (stays_cached(mode_, machine.nodes.at(index_), 4 * region.words)) {
      return for_slices_on_node(
          machine, index_, 4 * region.words, [&](std::uint64_t begin, std::uint64_t end) {
            generate_words(region.pattern, begin / 4, {words + begin / 4, words + end / 4});
          });
    }
    for_chunks_on_node(machine, index_, 4 * region.words, [&](std::uint64_t begin, std::uint64_t end) {
      for_pattern_pieces(region.pattern, begin / 4, end / 4,
                         [&](std::uint64_t index, auto piece) { stream_words(piece, words + index); });
      finish_streaming();
    });
  }

  void prepare_lines(const BufferUse& use, bool just_poisoned) {
    const Buffer& buffer = buffers_.at(use.buffer);
    // Touching managed pages that wait on a GPU would bring them back before the timing starts.
    if (use.written && traits_of(buffer.memory.kind).migrates && !is_gpu_memory(buffer.memory.kind)) return;
    if (mode_ == CacheMode::Cold) {
      if (may_be_cached(use, just_poisoned)) flush(use);
    } else if (use.by_device_alone && !use.gpu) {
      // A NIC is slowest at lines that a core holds, so it finds only those cached that it left there itself.
      if (use.written ? just_poisoned : !flushed_.contains(use.buffer)) flush(use);
    } else if (!use.written && !evicts_itself(buffer, 1)) {
      warm(use);
    }
  }

  // A buffer of four times the cache evicts its own start long before that is needed again.
  [[nodiscard]] bool evicts_itself(const Buffer& buffer, double share_of_cache) const {
    const auto cache_bytes = static_cast<double>(buffers_.machine.nodes.at(index_).cache_bytes);
    return cache_bytes != 0 && static_cast<double>(buffer.bytes) >= 4 * share_of_cache * cache_bytes;
  }

  [[nodiscard]] bool may_be_cached(const BufferUse& use, bool just_poisoned) const {
    constexpr double kDevicesShare = 1.0 / 8;
    const Buffer& buffer = buffers_.at(use.buffer);
    const bool spares_cache = kDevicesSpareCaches && use.by_device_alone;
    if (!use.written) return spares_cache ? !flushed_.contains(use.buffer) : !evicts_itself(buffer, 1);
    // Poison from a CPU has passed the caches. Poison from a GPU may land in them.
    if (just_poisoned && kStreamingPassesCaches && !buffer.gpu_writer) return false;
    return !evicts_itself(buffer, spares_cache ? kDevicesShare : 1);
  }

  void flush(const BufferUse& use) {
    const Buffer& buffer = buffers_.at(use.buffer);
    for_chunks_on_node(buffers_.machine, index_, buffer.bytes, [&](std::uint64_t begin, std::uint64_t end) {
      flush_from_caches({buffer.data() + begin, buffer.data() + end});
    });
    flushed_.insert(use.buffer);
  }

  // A GPU is slowest at reading lines that a core holds, and fastest at those that it wrote itself.
  void warm(const BufferUse& use) const {
    const Buffer& buffer = buffers_.at(use.buffer);
    if (use.gpu && traits_of(buffer.memory.kind).pinned)
      return buffers_.workspaces.at(*use.gpu).rewrite(buffer.data(), buffer.bytes);
    for_slices_on_node(buffers_.machine, index_, buffer.bytes, [&](std::uint64_t begin, std::uint64_t end) {
      load_into_caches({buffer.data() + begin, buffer.data() + end});
    });
  }

  std::set<size_t> flushed_;  // the buffers that have not been filled or checked since their last flush
  CacheMode mode_ = buffers_.settings.run.cache;
};

}  // namespace

std::unique_ptr<BufferOwner> make_host_owner(const BufferSet& buffers, const Site& site) {
  return std::make_unique<HostOwner>(buffers, site);
}

}  // namespace xferbench

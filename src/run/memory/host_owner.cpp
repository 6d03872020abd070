#include <cstring>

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
  CheckTally check_region(const PatternRegion& region) override { return check_in_place(region, index_); }

  void fill_region(const PatternRegion& region) override {
    std::uint32_t* words = buffers_.address(region.start);
    const bool cached = stays_cached(mode_, buffers_.machine.nodes.at(index_), 4 * region.words);
    for_ranges_on_node(
        buffers_.machine, index_, 4 * region.words, [&](std::uint64_t begin, std::uint64_t end) {
          if (cached) {
            generate_words(region.pattern, begin / 4, {words + begin / 4, words + end / 4});
            return;
          }
          for_pattern_pieces(region.pattern, begin / 4, end / 4,
                             [&](std::uint64_t index, auto piece) { stream_words(piece, words + index); });
          finish_streaming();
        });
  }

  void prepare_lines(const BufferUse& use, bool just_poisoned) const {
    const Buffer& buffer = buffers_.at(use.buffer);
    // Touching managed pages that wait on a GPU would bring them back before the timing starts.
    if (use.written && traits_of(buffer.memory.kind).migrates && !is_gpu_memory(buffer.memory.kind)) return;
    // A buffer of four times the cache evicts its own start long before that is needed again.
    const std::uint64_t cache_bytes = buffers_.machine.nodes.at(index_).cache_bytes;
    if (cache_bytes != 0 && buffer.bytes >= 4 * cache_bytes) return;
    // Poison from a CPU already lies where the mode wants it. Poison from a GPU may land in the cache.
    const bool streamed = just_poisoned && kStreamingPassesCaches && !buffer.gpu_writer;
    const bool cold = mode_ == CacheMode::Cold;
    if (use.written && (streamed || !cold)) return;
    // A GPU is slowest at reading lines that a core holds, and fastest at those that it wrote itself.
    if (!cold && use.gpu && traits_of(buffer.memory.kind).pinned)
      return buffers_.workspaces.at(*use.gpu).rewrite(buffer.data(), buffer.bytes);
    for_ranges_on_node(buffers_.machine, index_, buffer.bytes, [&](std::uint64_t begin, std::uint64_t end) {
      (cold ? flush_from_caches : load_into_caches)({buffer.data() + begin, buffer.data() + end});
    });
  }

  CacheMode mode_ = buffers_.settings.run.cache;
};

}  // namespace

std::unique_ptr<BufferOwner> make_host_owner(const BufferSet& buffers, const Site& site) {
  return std::make_unique<HostOwner>(buffers, site);
}

}  // namespace xferbench

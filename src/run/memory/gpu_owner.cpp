#include <algorithm>
#include <map>

#include "run/memory/buffer_set.hpp"

namespace xferbench {
namespace {

// A GPU's buffers, filled and checked by kernels. All of a call's kernels are queued before any wait.
class GpuOwner final : public BufferOwner {
 public:
  using BufferOwner::BufferOwner;

  void read(const BufferRef& start, std::span<std::uint32_t> words) override {
    workspace().download(words.data(), buffers_.address(start), words.size_bytes());
  }

  void write(const BufferRef& start, std::span<const std::uint32_t> words) override {
    workspace().upload(buffers_.address(start), words.data(), words.size_bytes());
  }

  Completion fill(const Regions& regions) override {
    for (const PatternRegion* region : regions) {
      workspace().stream().launch(
          FillKernel{buffers_.address(region->start), region->words, on_device(region->pattern)});
    }
    return [this] { workspace().finish(); };
  }

  PendingTallies check(const Regions& regions) override {
    const DataSettings& data = buffers_.settings.data;
    const bool on_gpu = data.validate_on_device.value_or(!data.validate_direct);
    return on_gpu ? launch_checks(regions) : BufferOwner::check(regions);
  }

  // Evicting with the test's own kind of traffic leaves as many lines to be written back as the test
  // will leave, so a short write gains nothing from the cache and a short read loses nothing.
  Completion prepare_caches(std::span<const BufferUse> uses, bool /*just_poisoned*/) override {
    const size_t written = std::ranges::count(uses, true, &BufferUse::written);
    if (buffers_.settings.run.cache == CacheMode::Cold)
      workspace().evict_cache(written < uses.size() || written == 0, written > 0);
    return [this] { workspace().finish(); };
  }

 private:
  [[nodiscard]] GpuWorkspace& workspace() const { return buffers_.workspaces.at(index_); }

  CheckTally check_region(const PatternRegion& region) override {
    if (!buffers_.settings.data.validate_direct) return BufferOwner::check_region(region);
    return check_in_place(region, buffers_.machine.gpus.at(index_).place.node);
  }

  Pattern on_device(Pattern pattern) {
    if (pattern.cycle == nullptr) return pattern;
    const std::uint32_t*& copy = device_cycles_[pattern.cycle];
    if (copy == nullptr) {
      auto* words = workspace().device_array<std::uint32_t>(pattern.cycle_words);
      workspace().upload(words, pattern.cycle, 4 * pattern.cycle_words);
      copy = words;
    }
    pattern.cycle = copy;
    return pattern;
  }

  PendingTallies launch_checks(const Regions& regions) {
    const size_t count = regions.size();
    if (tallies_.size() < count) tallies_ = {workspace().device_array<CheckTally>(count), count};
    workspace().upload(tallies_.data(), std::vector<CheckTally>(count).data(), count * sizeof(CheckTally));
    for (size_t i = 0; i < count; ++i) {
      const PatternRegion& region = *regions[i];
      workspace().stream().launch(CheckKernel{buffers_.address(region.start), region.words,
                                              on_device(region.pattern), region.wants_checksum,
                                              tallies_.data() + i});
    }
    return [this, count] {
      std::vector<CheckTally> counted(count);
      workspace().download(counted.data(), tallies_.data(), count * sizeof(CheckTally));
      return counted;
    };
  }

  std::map<const std::uint32_t*, const std::uint32_t*> device_cycles_;  // by the host's copy
  std::span<CheckTally> tallies_;                                       // on the GPU
};

}  // namespace

std::unique_ptr<BufferOwner> make_gpu_owner(const BufferSet& buffers, const Site& site) {
  return std::make_unique<GpuOwner>(buffers, site);
}

}  // namespace xferbench

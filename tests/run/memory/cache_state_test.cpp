#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "run/memory/buffer_set.hpp"
#include "run/memory/host_cache.hpp"
#include "run/memory/host_pages.hpp"
#include "tests/support/machines.hpp"

namespace xferbench {
namespace {

bool is_resident(std::byte* page) {
  unsigned char state = 0;
  EXPECT_EQ(mincore(page, 1, &state), 0);
  return (state & 1) != 0;
}

// A page that was given back to the kernel returns when its lines are flushed.
class CacheState : public testing::Test {
 protected:
  void SetUp() override {
    const HostPages untouched(1, std::nullopt);
    if (is_resident(untouched.data())) GTEST_SKIP() << "this kernel calls every page resident";
  }

  void allocate(CacheMode mode, std::optional<int> gpu_writer) {
    settings.run.cache = mode;
    const std::vector<BufferRequest> requests = {
        {.memory = {MemoryKind::Unpinned}, .bytes = 2 * page_bytes, .gpu_writer = gpu_writer}};
    buffers.emplace(MemoryContext{machine, 0, settings, nullptr, workspaces}).allocate(pool, requests, 0);
  }

  bool flushes(const BufferUse& use) {
    std::byte* const data = buffers->at(0).data();
    std::byte* const page = data + (0 - reinterpret_cast<std::uintptr_t>(data)) % page_bytes;
    EXPECT_EQ(madvise(page, page_bytes, MADV_DONTNEED), 0);
    buffers->prepare_caches({{buffers->at(0).home, {use}}}, true);
    return is_resident(page);
  }

  bool flushes_poison(CacheMode mode, std::optional<int> gpu_writer) {
    allocate(mode, gpu_writer);
    return flushes({.written = true, .gpu = gpu_writer, .by_device_alone = gpu_writer.has_value()});
  }

  const std::uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
  Machine machine = cpu_only_machine();
  BlockPool pool{machine, nullptr};
  GpuWorkspaces workspaces{machine, nullptr};
  Settings settings;
  std::optional<BufferSet> buffers;
};

TEST_F(CacheState, PoisonFromAGpuIsFlushedForAColdStart) {
  EXPECT_TRUE(flushes_poison(CacheMode::Cold, 0));
  EXPECT_FALSE(flushes_poison(CacheMode::Warm, 0));
  EXPECT_EQ(flushes_poison(CacheMode::Cold, std::nullopt), !kStreamingPassesCaches);
}

TEST_F(CacheState, PoisonFromAGpuEvictsItselfFromHalfTheCacheOn) {
  machine.nodes[0].cache_bytes = 4 * page_bytes;
  EXPECT_EQ(flushes_poison(CacheMode::Cold, 0), !kDevicesSpareCaches);
  machine.nodes[0].cache_bytes = 5 * page_bytes;
  EXPECT_TRUE(flushes_poison(CacheMode::Cold, 0));
}

TEST_F(CacheState, TheSourceOfAGpuIsFlushedAgainOnlyAfterACpuHasTouchedIt) {
  allocate(CacheMode::Cold, std::nullopt);
  const BufferUse by_gpu{.gpu = 0, .by_device_alone = true};
  const std::vector<PatternRegion> first_word = {{.words = 1}};
  EXPECT_TRUE(flushes(by_gpu));
  EXPECT_EQ(flushes(by_gpu), !kDevicesSpareCaches);
  check_regions(*buffers, first_word);
  EXPECT_TRUE(flushes(by_gpu));
  fill_regions(*buffers, first_word);
  EXPECT_TRUE(flushes(by_gpu));
  EXPECT_TRUE(flushes(BufferUse()));
}

TEST_F(CacheState, NoCoreHoldsTheLinesOfANicEvenForAWarmStart) {
  allocate(CacheMode::Warm, std::nullopt);
  EXPECT_TRUE(flushes({.by_device_alone = true}));
  EXPECT_FALSE(flushes({.by_device_alone = true}));
  EXPECT_TRUE(flushes({.written = true, .by_device_alone = true}));
}

}  // namespace
}  // namespace xferbench

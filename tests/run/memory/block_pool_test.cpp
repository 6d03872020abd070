#include "run/memory/block_pool.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/units.hpp"
#include "run/memory/cpu_affinity.hpp"
#include "tests/platforms/platform_test.hpp"
#include "tests/support/machines.hpp"

namespace xferbench {
namespace {

constexpr BlockType kOnGpu{{DeviceKind::Gpu, 0}, MemoryKind::Gpu};
constexpr BlockType kOnHost{{DeviceKind::Node, 0}, MemoryKind::Unpinned};

TEST(BlockPool, ASmallerTestReusesTheBlocksOfALargerOne) {
  const Machine machine = cpu_only_machine();
  BlockPool pool(machine, nullptr);
  const std::vector<BlockRequest> large = {{kOnHost, kMiB}, {kOnHost, 64 * kKiB}};
  const std::vector<const Block*> first = pool.acquire(large, 0);
  first[0]->data()[1] = std::byte{42};
  const std::vector<BlockRequest> small = {{kOnHost, 4 * kKiB}, {kOnHost, 512 * kKiB}};
  const std::vector<const Block*> second = pool.acquire(small, 0);
  EXPECT_THAT(second, testing::ElementsAre(first[1], first[0]));
  EXPECT_EQ(second[1]->data()[1], std::byte{42});
}

TEST(BlockPool, IdleBlocksNeverCrowdOutATestThatFits) {
  Machine small = one_nvidia_gpu_machine();
  small.gpus[0].total_bytes = small.gpus[0].free_bytes = 10 * kMiB;
  const TestPlatform platform = emulated_platform(small);
  BlockPool pool(platform.cluster[0], platform.runtime.get());
  const std::vector<std::vector<BlockRequest>> tests = {
      {{kOnGpu, 8 * kMiB}}, {{kOnGpu, 4 * kMiB}, {kOnGpu, 4 * kMiB}}, {{kOnGpu, 9 * kMiB}}};
  for (const std::vector<BlockRequest>& requests : tests)
    EXPECT_EQ(pool.acquire(requests, 0).size(), requests.size());
  const std::vector<BlockRequest> too_much = {{kOnGpu, 11 * kMiB}};
  EXPECT_THROW(pool.acquire(too_much, 0), RunError);
}

TEST(BlockPool, TheRuntimeAllocatesWhatItCannotPinInPlace) {
  const std::vector<BlockRequest> requests = {
      {{.site = {DeviceKind::Node, 0}, .kind = MemoryKind::Pinned, .pinned_in_place = true}, kMiB}};
  for (const bool refuses : {false, true}) {
    Machine machine = one_nvidia_gpu_machine();
    machine.gpus[0].confidential = refuses;
    const TestPlatform platform = emulated_platform(machine);
    BlockPool pool(platform.cluster[0], platform.runtime.get());
    EXPECT_EQ(pool.acquire(requests, 0).front()->allocation() != nullptr, refuses);
  }
}

TEST(ChunksOnNode, CoverEveryByteOnce) {
  const Machine machine = cpu_only_machine();
  for (const auto cover : {for_chunks_on_node, for_slices_on_node}) {
    for (const std::uint64_t bytes : {std::uint64_t{4}, 4 * kMiB, 9 * kMiB + 4}) {
      std::vector<std::uint8_t> visits(bytes / 4);
      cover(machine, 0, bytes, [&](std::uint64_t begin, std::uint64_t end) {
        for (std::uint64_t word = begin / 4; word < end / 4; ++word) ++visits.at(word);
      });
      EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
    }
  }
}

TEST(HostPages, PagesOfAnotherNodeAreCounted) {
  const HostPages pages(64 * kKiB, std::nullopt);
  std::memset(pages.data(), 1, 64 * kKiB);
  constexpr int kNoSuchNode = 1000;
  const PagePlacement placement = locate_pages({pages.data(), 64 * kKiB}, kNoSuchNode);
  if (placement.unknown > 0) GTEST_SKIP() << "this kernel does not say where pages lie";
  EXPECT_GT(placement.pages, 0U);
  EXPECT_EQ(placement.elsewhere, placement.pages);
  EXPECT_EQ(
      locate_pages({pages.data(), 4}, locate_pages({pages.data(), 4}, kNoSuchNode).other_node).elsewhere, 0U);
}

TEST(HostPages, PagesOnAnotherNodeAreAnError) {
  const HostPages pages(4, std::nullopt);
  *pages.data() = std::byte{1};
  const std::span memory(pages.data(), 4);
  constexpr int kNoSuchNode = 1000;
  const PagePlacement placement = locate_pages(memory, kNoSuchNode);
  if (placement.unknown > 0) GTEST_SKIP() << "this kernel does not say where pages lie";
  EXPECT_EQ(verify_placement(memory, 1, placement.other_node, true), "");
  EXPECT_THAT([&] { verify_placement(memory, 1, kNoSuchNode, true); },
              testing::ThrowsMessage<RunError>(testing::HasSubstr("1 of 1 pages meant for NUMA node 1")));
}

TEST(HostPages, ANodeThatIsNotThereIsRefused) {
  EXPECT_THAT([] { HostPages(4 * kKiB, 1000); },
              testing::ThrowsMessage<RunError>(testing::HasSubstr("NUMA node 1000")));
}

}  // namespace
}  // namespace xferbench

// What `scatter` and `hostmem` need of a GPU runtime.

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "model/pattern_host.hpp"
#include "tests/gpu/gpu_contract.hpp"

namespace xferbench {
namespace {

class PieceContract : public PlatformTest {
 protected:
  // Copies the pieces of that grid to where the Scattered pattern wants them, and nothing else.
  void expect_scatter(const PieceGrid& grid, std::uint64_t skew_words,
                      const std::function<void(Workbench&, const PieceKernel&)>& copy) {
    const Pattern scattered{.kind = PatternKind::Scattered, .key = 77, .grid = grid};
    const std::uint64_t words = std::uint64_t{grid.pieces} * grid.slot_words;
    Workbench bench(runtime(), 0);
    std::uint32_t* source = bench.allocate(words + skew_words, MemoryKind::Pinned) + skew_words;
    std::uint32_t* destination = bench.allocate(words + skew_words) + skew_words;
    generate_words({.key = scattered.key}, 0, {source, words});
    bench.run(FillKernel{destination, words, poison_for(scattered)});
    ASSERT_TRUE(same_words(bench.read(destination, words), words_of(poison_for(scattered), words)));

    std::vector<PieceSlots> pieces(grid.pieces);
    for (std::uint32_t slot = 0; slot < grid.pieces; ++slot)
      pieces[slot] = {source_slot(scattered, slot), slot};
    copy(bench, {source, destination, bench.on_gpu(pieces), grid.pieces, grid.piece_words, grid.slot_words,
                 grid.pieces});
    EXPECT_TRUE(same_words(bench.read(destination, words), words_of(scattered, words)));
    CheckTally* tally = bench.on_gpu(std::vector<CheckTally>(1));
    bench.run(CheckKernel{destination, words, scattered, false, tally});
    EXPECT_EQ(bench.read(tally, 1).front().matches, words);
  }
};
XFERBENCH_ON_EVERY_PLATFORM(PieceContract);

TEST_P(PieceContract, TheKernelCopiesEachPieceAndLeavesTheGaps) {
  const auto by_kernel = [](Workbench& bench, const PieceKernel& kernel) { bench.run(kernel); };
  for (const PieceGrid& grid :
       {PieceGrid{37, 1024, 2048}, {3, 20'000, 21'024}, {500, 4, 8}, {700, 3, 6}, {50, 4, 6}}) {
    for (const std::uint64_t skew_words : {0, 1}) expect_scatter(grid, skew_words, by_kernel);
  }
}

TEST_P(PieceContract, TheKernelLeavesOutAPieceWhoseSlotLiesOutsideItsBuffer) {
  constexpr std::uint32_t kSlots = 5;
  constexpr std::uint32_t kFar = 0xFFFF'FFFF;
  const std::vector<PieceSlots> pieces = {{kSlots, 0}, {kFar, 1}, {2, 2}, {3, kSlots}, {4, kFar}};
  for (const std::uint32_t slot_words : {1024, 1023}) {
    const std::uint64_t words = std::uint64_t{kSlots + 1} * slot_words;  // a spare slot shows a stray copy
    const WordVector sent = words_of({.key = 3}, words);
    WordVector expected = words_of({.key = 4}, words);
    Workbench bench(runtime(), 0);
    std::uint32_t* source = bench.allocate(words);
    std::uint32_t* destination = bench.allocate(words);
    bench.write(source, sent);
    bench.write(destination, expected);
    bench.run(PieceKernel{source, destination, bench.on_gpu(pieces), pieces.size(), slot_words, slot_words,
                          kSlots});
    const std::ptrdiff_t sound_piece = std::ptrdiff_t{2} * slot_words;
    std::copy_n(sent.begin() + sound_piece, slot_words, expected.begin() + sound_piece);
    EXPECT_TRUE(same_words(bench.read(destination, words), expected));
  }
}

TEST_P(PieceContract, ACallForEachPieceDoesTheSame) {
  expect_scatter({300, 251, 502}, 1, [](Workbench& bench, const PieceKernel& call) {
    std::vector<CopyRange> ranges;
    for (const auto& [from, to] : bench.read(call.pieces, call.count))
      ranges.push_back({call.destination + to * call.slot_words, call.source + from * call.slot_words,
                        4 * call.piece_words});
    bench.stream().copy_each(ranges);
    finish(bench.stream());
  });
}

TEST_P(PieceContract, RegisteredPagesKeepTheirDataAndAKernelReachesThem) {
  constexpr std::uint64_t kWords = 70'001;
  constexpr Pattern kBefore{.key = 5};
  constexpr Pattern kAfter{.key = 6};
  Workbench bench(runtime(), 0);
  std::uint32_t* on_gpu = bench.allocate(kWords);
  WordVector pages = words_of(kBefore, kWords);
  for (int round = 0; round < 2; ++round) {  // released pages can be registered again
    const auto registration = runtime().register_host(0, std::as_writable_bytes(std::span(pages)));
    if (!registration) GTEST_SKIP() << "this system cannot pin memory in place";
    bench.write(on_gpu, pages);
    EXPECT_TRUE(same_words(bench.read(on_gpu, kWords), words_of(round == 0 ? kBefore : kAfter, kWords)));
    bench.run(FillKernel{reinterpret_cast<std::uint32_t*>(registration->data()), kWords, kAfter});
    EXPECT_TRUE(same_words(pages, words_of(kAfter, kWords)));
  }
}

TEST_P(PieceContract, PrefetchedPagesKeepTheirDataInBothDirections) {
  constexpr std::uint64_t kWords = 70'001;
  constexpr Pattern kOfHost{.key = 7};
  constexpr Pattern kOfGpu{.key = 8};
  const auto managed = runtime().allocate_migrating(0, 4 * kWords);
  if (!managed) GTEST_SKIP() << "this GPU cannot move managed pages";
  Workbench bench(runtime(), 0);
  auto* words = reinterpret_cast<std::uint32_t*>(managed->data());
  CheckTally* tally = bench.on_gpu(std::vector<CheckTally>(1));
  generate_words(kOfHost, 0, {words, kWords});
  bench.stream().prefetch({.memory = {managed->data(), 4 * kWords}, .to_gpu = true});
  bench.run(CheckKernel{words, kWords, kOfHost, false, tally});
  EXPECT_EQ(bench.read(tally, 1).front().matches, kWords);

  bench.run(FillKernel{words, kWords, kOfGpu});
  bench.stream().prefetch({.memory = {managed->data(), 4 * kWords}});
  finish(bench.stream());
  EXPECT_TRUE(same_words({words, words + kWords}, words_of(kOfGpu, kWords)));
}

}  // namespace
}  // namespace xferbench

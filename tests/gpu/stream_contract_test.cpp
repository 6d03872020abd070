#include <future>

#include "base/error.hpp"
#include "tests/gpu/gpu_contract.hpp"

namespace xferbench {
namespace {

class StreamContract : public PlatformTest {
 protected:
  static constexpr std::uint64_t kWords = 100'003;
  static constexpr Pattern kData{.key = 21};
};

XFERBENCH_ON_EVERY_PLATFORM(StreamContract);

TEST_P(StreamContract, WorkRunsInOrder) {
  Workbench bench(runtime(), 0);
  std::uint32_t* first = bench.allocate(kWords);
  std::uint32_t* host = bench.allocate(kWords, MemoryKind::Pinned);
  std::uint32_t* second = bench.allocate(kWords);
  std::uint32_t* third = bench.allocate(kWords);
  EXPECT_TRUE(bench.stream().idle());

  bench.stream().launch(FillKernel{first, kWords, kData});
  bench.stream().copy({host, first, 4 * kWords});
  bench.stream().launch(FillKernel{first, kWords, poison_for(kData)});
  bench.stream().copy({second, host, 4 * kWords});
  bench.stream().copy({third, second, 4 * kWords});
  EXPECT_TRUE(same_words(bench.read(third, kWords), words_of(kData, kWords)));
}

TEST_P(StreamContract, ACopyMovesExactlyItsBytes) {
  Workbench bench(runtime(), 0);
  const char* source = bench.on_gpu(std::vector<char>{'a', 'b', 'c', 'd', 'e', 'f'});
  char* destination = bench.on_gpu(std::vector<char>(6, '.'));
  bench.stream().copy({destination + 2, source + 1, 3});
  EXPECT_EQ(bench.read(destination, 6), (std::vector<char>{'.', '.', 'b', 'c', 'd', '.'}));
}

TEST_P(StreamContract, ABatchMovesEveryRange) {
  Workbench bench(runtime(), 0);
  if (!bench.info().batch_copy) GTEST_SKIP() << "no batched copies";
  const WordVector data = words_of(kData, kWords);
  const std::uint32_t* source = bench.on_gpu(data);
  std::uint32_t* near = bench.allocate(kWords);
  std::uint32_t* far = bench.allocate(kWords, MemoryKind::Pinned);
  std::vector<CopyRange> ranges;
  for (std::uint32_t* destination : {near, far}) {
    ranges.push_back({destination + 1001, source + 1001, 4 * (kWords - 1001)});
    ranges.push_back({destination, source, 4});
    ranges.push_back({destination, source, 0});
    ranges.push_back({destination + 1, source + 1, 4000});
  }
  bench.stream().copy_batch(CopyBatch(ranges));
  EXPECT_TRUE(same_words(bench.read(near, kWords), data));
  EXPECT_TRUE(same_words(bench.read(far, kWords), data));
}

TEST_P(StreamContract, EventsTimeTheWorkBetweenThem) {
  constexpr std::uint64_t kBytes = std::uint64_t{4} << 20;
  Workbench bench(runtime(), 0);
  const CopyRange range{bench.allocate<char>(kBytes), bench.allocate<char>(kBytes, MemoryKind::Pinned),
                        kBytes};
  const auto start = runtime().create_event(0);
  const auto middle = runtime().create_event(0);
  const auto stop = runtime().create_event(0);
  for (int use = 0; use < 2; ++use) {
    bench.stream().record(*start);
    bench.stream().copy(range);
    bench.stream().record(*middle);
    bench.stream().copy(range);
    bench.stream().record(*stop);
    finish(bench.stream());

    constexpr double kNoHostLinkReachesGbps = 1000;
    EXPECT_GT(middle->ms_since(*start), kBytes / kNoHostLinkReachesGbps / 1e6);
    EXPECT_NEAR(stop->ms_since(*start), stop->ms_since(*middle) + middle->ms_since(*start), 0.005);
    EXPECT_NEAR(start->ms_since(*stop), -stop->ms_since(*start), 0.005);
  }
}

TEST_P(StreamContract, EventsOfTwoStreamsShareAClock) {
  Workbench early(runtime(), 0);
  Workbench late(runtime(), 0);
  const auto first = runtime().create_event(0);
  const auto second = runtime().create_event(0);
  early.run(FillKernel{early.allocate(kWords), kWords, kData});
  early.stream().record(*first);
  finish(early.stream());
  late.run(FillKernel{late.allocate(kWords), kWords, kData});
  late.stream().record(*second);
  finish(late.stream());
  EXPECT_GT(second->ms_since(*first), 0);
}

TEST_P(StreamContract, AGateHoldsItsOwnStreamOnly) {
  Workbench held(runtime(), 0);
  Workbench other(runtime(), 0, {.urgent = true});
  const GateKernel gate = held.make_gate();
  const FillKernel behind{held.coherent(0U), 1, kData};
  const FillKernel beside{other.coherent(0U), 1, kData};
  const std::uint32_t filled = words_of(kData, 1)[0];
  held.stream().preload(behind);

  held.stream().launch(gate);
  held.stream().launch(behind);
  other.run(beside);
  EXPECT_EQ(peek(beside.words), filled);
  EXPECT_FALSE(held.stream().idle());
  EXPECT_EQ(peek(behind.words), 0U);

  open_gate(gate);
  finish(held.stream());
  EXPECT_EQ(peek(behind.words), filled);
  EXPECT_EQ(peek(gate.expired), 0U);
}

TEST_P(StreamContract, AGateExpiresAfterItsPatienceAndSaysSo) {
  constexpr double kPatienceS = 0.03;
  Workbench bench(runtime(), 0);
  const GateKernel gate = bench.make_gate(kPatienceS);
  const Clock::time_point began = Clock::now();
  bench.run(gate);
  EXPECT_GE(ms_between(began, Clock::now()), 0.99 * kPatienceS * 1e3) << "clock_khz is too low";
  EXPECT_EQ(peek(gate.expired), 1U);
}

TEST_P(StreamContract, CallsMayComeFromAnyThread) {
  const int gpu = gpu_count() - 1;
  Workbench bench(runtime(), gpu);
  std::uint32_t* words = std::async(std::launch::async, [&] { return bench.allocate(kWords); }).get();
  std::async(std::launch::async, [&] { bench.stream().launch(FillKernel{words, kWords, kData}); }).get();
  EXPECT_TRUE(same_words(bench.read(words, kWords), words_of(kData, kWords)));
}

TEST_P(StreamContract, HsaCopiesOnAmdAndIsRefusedElsewhere) {
  Workbench bench(runtime(), 0);
  const WordVector data = words_of(kData, kWords);
  std::uint32_t* host = bench.allocate(kWords, MemoryKind::Pinned);
  const CopyRange range{host, bench.on_gpu(data), 4 * kWords};
  if (runtime().vendor() != GpuVendor::Amd) {
    EXPECT_THROW(runtime().prepare_hsa_copy(0, std::nullopt, range), RunError);
    return;
  }
  for (const std::optional<int> engine : {std::optional<int>{}, std::optional<int>{0}}) {
    const std::unique_ptr<HsaCopy> copy = runtime().prepare_hsa_copy(0, engine, range);
    for (int use = 0; use < 2; ++use) {
      bench.run(FillKernel{host, kWords, poison_for(kData)});
      copy->run(deadline_after(60));
      EXPECT_TRUE(same_words({host, host + kWords}, data));
    }
  }
  EXPECT_THROW(runtime().prepare_hsa_copy(0, 31, range), RunError);
}

}  // namespace
}  // namespace xferbench

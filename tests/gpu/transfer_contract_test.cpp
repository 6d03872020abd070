#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "model/pattern_host.hpp"
#include "tests/gpu/transfer_rig.hpp"

namespace xferbench {
namespace {

constexpr std::array kEveryDistribution{Distribution::Slices, Distribution::Team, Distribution::Tiles};

class TransferContract : public PlatformTest {
 protected:
  // Enough for tiles to be claimed under the longest unroll. The emulator divides nothing, so there
  // a small size proves as much.
  static std::uint64_t long_words() { return emulated() ? 9'001 : 1'000'003; }

  static std::vector<TaskSketch> copies() {
    return {{.words = 1, .sub_executors = 4},
            {.words = 7, .offset = 3},
            {.words = 257, .sub_executors = 3, .offset = 1},
            {.words = 4099, .sub_executors = 2, .offset = 1, .skew = 1},
            {.words = 4099, .sub_executors = 5, .skew = 2},
            {.words = long_words(), .sub_executors = 3, .offset = 5}};
  }

  static std::vector<TaskSketch> single_operands() {
    std::vector<TaskSketch> sketches = copies();
    sketches.push_back({.sources = 0, .words = long_words(), .sub_executors = 2, .offset = 1});
    sketches.push_back({.destinations = 0, .words = long_words(), .sub_executors = 2, .offset = 2});
    sketches.push_back({.destinations = 0, .words = 3, .sub_executors = 2, .offset = 3});
    return sketches;
  }

  static std::vector<TaskSketch> any_operands() {
    std::vector<TaskSketch> sketches = single_operands();
    sketches.push_back({.sources = 2, .destinations = 2, .words = long_words() / 4, .offset = 1});
    sketches.push_back({.sources = 3, .destinations = 0, .words = long_words() / 4, .offset = 3});
    sketches.push_back({.sources = 8, .destinations = 8, .words = 515, .sub_executors = 2, .skew = 1});
    sketches.push_back({.sources = 0, .destinations = 3, .words = 515, .sub_executors = 7});
    return sketches;
  }

  // The places that the kernel's sub-executors ran on.
  static WordVector places_of(Workbench& bench, TransferRig& rig) {
    rig.call().units = bench.on_gpu(WordVector(rig.call().sub_executor_count, ~0U));
    EXPECT_TRUE(rig.works_with({}));
    return bench.read(rig.call().units, rig.call().sub_executor_count);
  }

  static std::set<std::uint32_t> census_of(Workbench& bench) {
    const std::uint32_t blocks = 64 * bench.info().compute_units;
    std::uint32_t* units = bench.on_gpu(WordVector(blocks, ~0U));
    bench.run(CensusKernel{units, blocks});
    const WordVector places = bench.read(units, blocks);
    return {places.begin(), places.end()};
  }
};

XFERBENCH_ON_EVERY_PLATFORM(TransferContract);

// These four choose the code that runs. The other fields vary at random beside them.
TEST_P(TransferContract, EveryUnrollWordSizeAndDistribution) {
  Workbench bench(runtime(), 0);
  std::mt19937 random(1);
  const auto one_of = [&](std::initializer_list<std::uint32_t> values) {
    return values.begin()[random() % values.size()];
  };
  for (const bool copy_only : {true, false}) {
    TransferRig rig(bench, copy_only ? single_operands() : any_operands());
    for (const std::uint32_t unroll : {1, 2, 3, 4, 5, 6, 7, 8, 16, 32}) {
      for (const std::uint32_t word_size : {1, 2, 4}) {
        for (const Distribution distribution : kEveryDistribution) {
          ASSERT_TRUE(rig.works_with({.block_size = one_of({64, 256, 320, 1024}),
                                      .unroll = unroll,
                                      .word_size = word_size,
                                      .wave_order = one_of({0, 1, 2, 3, 4, 5}),
                                      .block_words = one_of({1, 3, 64, 4096}),
                                      .distribution = distribution,
                                      .streaming_loads = random() % 2 == 0,
                                      .streaming_stores = random() % 2 == 0,
                                      .by_wave = random() % 4 == 0,
                                      .copy_only = copy_only}));
        }
      }
    }
  }
}

TEST_P(TransferContract, EveryWaveOrderForBlocksAndWaves) {
  Workbench bench(runtime(), 0);
  TransferRig rig(bench, any_operands());
  for (std::uint32_t order = 0; order < 6; ++order) {
    for (const Distribution distribution : kEveryDistribution) {
      for (const bool by_wave : {false, true}) {
        ASSERT_TRUE(rig.works_with({.block_size = 192,
                                    .unroll = 5,
                                    .wave_order = order,
                                    .distribution = distribution,
                                    .by_wave = by_wave}));
      }
    }
  }
}

// With this unroll both vendors have the loops of kernels/fixed_loops.cuh.
TEST_P(TransferContract, PlainReadsWritesCopiesAndSumsUnderEveryStreamingHint) {
  Workbench bench(runtime(), 0);
  std::vector<TaskSketch> sketches = single_operands();
  sketches.push_back({.sources = 2, .words = long_words(), .sub_executors = 3, .offset = 1});
  TransferRig rig(bench, sketches);
  rig.call().passes = 2;
  for (const Distribution distribution : kEveryDistribution) {
    for (unsigned choice = 0; choice < 8; ++choice) {
      ASSERT_TRUE(rig.works_with({.unroll = 7,
                                  .distribution = distribution,
                                  .streaming_loads = (choice & 1) != 0,
                                  .streaming_stores = (choice & 2) != 0,
                                  .by_wave = (choice & 4) != 0}));
    }
  }
}

TEST_P(TransferContract, BulkCopies) {
  Workbench bench(runtime(), 0);
  if (!bench.info().bulk_copy) GTEST_SKIP() << "no bulk copies";
  TransferRig rig(bench, copies());
  const auto most = static_cast<std::uint32_t>(bench.info().shared_bytes_per_block);
  for (const std::uint32_t staging : {1024U, 5000U, 32768U, most}) {
    for (const Distribution distribution : kEveryDistribution) {
      for (const std::uint32_t passes : {1, 3}) {
        rig.call().passes = passes;
        ASSERT_TRUE(rig.works_with({.block_size = passes == 1 ? 32U : 256U,
                                    .distribution = distribution,
                                    .copy_only = true,
                                    .staging_bytes = staging}));
      }
    }
  }
}

TEST_P(TransferContract, EveryPassAddsToTheChecksum) {
  Workbench bench(runtime(), 0);
  TransferRig rig(bench, any_operands());
  rig.call().passes = 3;
  for (const Distribution distribution : kEveryDistribution) {
    EXPECT_TRUE(rig.works_with({.distribution = distribution}));
    EXPECT_TRUE(rig.works_with({.distribution = distribution, .by_wave = true}));
  }
}

TEST_P(TransferContract, MoreSubExecutorsThanTheGpuHoldsAtOnce) {
  Workbench bench(runtime(), 0);
  const auto sub_executors = static_cast<std::uint32_t>(40 * bench.info().compute_units);
  TransferRig rig(bench, {{.words = long_words(), .sub_executors = sub_executors}, {.words = 99}});
  for (const Distribution distribution : kEveryDistribution)
    EXPECT_TRUE(rig.works_with({.distribution = distribution}));
}

// The checksum of a read shows that no tile was left out or moved twice.
TEST_P(TransferContract, BlocksThatTakeTurnsMoveEveryTileOnce) {
  Workbench bench(runtime(), 0);
  const std::uint64_t words = 4 * long_words();
  TransferRig rig(bench, {{.words = words, .sub_executors = 37, .offset = 1},
                          {.destinations = 0, .words = words, .sub_executors = 300},
                          {.sources = 0, .words = words, .sub_executors = 5}});
  TransferRig lone_copy(bench, {{.words = words, .sub_executors = 37, .offset = 3}});
  for (const std::uint32_t passes : {1, 3}) {
    for (const std::uint32_t resident : {1, 4, 36, 299}) {
      rig.call().passes = lone_copy.call().passes = passes;
      KernelShape shape{.block_size = 128, .distribution = Distribution::Tiles, .resident_blocks = resident};
      for (const bool copy_only : {false, true}) {
        shape.copy_only = copy_only;
        EXPECT_TRUE(rig.works_with(shape));
        EXPECT_TRUE(lone_copy.works_with(shape));
      }
      shape.staging_bytes = bench.info().bulk_copy ? 16384 : 0;
      EXPECT_TRUE(lone_copy.works_with(shape));
    }
  }
}

TEST_P(TransferContract, SumsOfEveryLengthWithAndWithoutBursts) {
  Workbench bench(runtime(), 0);
  std::vector<TaskSketch> sketches;
  for (std::uint32_t sources = 1; sources <= kMaxOperands; ++sources) {
    sketches.push_back({.sources = sources,
                        .destinations = sources % 3,
                        .words = long_words() / 8,
                        .sub_executors = 3,
                        .offset = sources});
    if (sources % 2 == 1) sketches.back().bursts = {.tiles = 8, .fetchers = 2, .lead = sources};
  }
  TransferRig rig(bench, sketches);
  for (const std::uint32_t unroll : {1, 2, 3, 4}) {
    for (const Distribution distribution : kEveryDistribution)
      EXPECT_TRUE(rig.works_with({.block_size = 128, .unroll = unroll, .distribution = distribution}));
  }
}

// The last writer's leader is too short to claim a tile, so it stands still.
TEST_P(TransferContract, AWriterEndsWhateverItsLeaderDoes) {
  Workbench bench(runtime(), 0);
  const auto tile_ticks = static_cast<float>(bench.ticks_in(1e-5));
  TransferRig rig(bench, {{.words = long_words()},
                          {.words = long_words(), .sub_executors = 4, .leader = {0, tile_ticks}},
                          {.words = 99},
                          {.words = long_words(), .sub_executors = 4, .leader = {2, tile_ticks}}});
  for (const std::uint32_t passes : {1, 3}) {
    rig.call().passes = passes;
    EXPECT_TRUE(rig.works_with({.distribution = Distribution::Tiles, .copy_only = true}));
  }
}

TEST_P(TransferContract, OperandsInHostMemory) {
  Workbench bench(runtime(), 0);
  TransferRig rig(bench, any_operands(), bench, bench, MemoryKind::Pinned);
  EXPECT_TRUE(rig.works_with(
      {.distribution = Distribution::Team, .streaming_loads = true, .streaming_stores = true}));
}

TEST_P(TransferContract, ReadingBackChangesNoData) {
  Workbench bench(runtime(), 0);
  TransferRig rig(bench,
                  {{.words = 300'001, .sub_executors = 3, .offset = 1, .reads_back = true},
                   {.sources = 0, .words = 200'000, .sub_executors = 2, .reads_back = true},
                   {.words = 99, .reads_back = true}},
                  bench, bench, MemoryKind::Pinned);
  for (const std::uint32_t passes : {1, 3}) {
    rig.call().passes = passes;
    for (const Distribution distribution : kEveryDistribution)
      EXPECT_TRUE(rig.works_with({.distribution = distribution, .copy_only = true}));
  }
}

TEST_P(TransferContract, OperandsOnOtherGpus) {
  const int last = gpu_count() - 1;
  const std::vector<GpuLink>& links = machine().gpus[0].links;
  if (last == 0 || !links[1].peer_access || !links[last].peer_access) GTEST_SKIP() << "no peers";
  Workbench bench(runtime(), 0);
  Workbench from(runtime(), 1);
  Workbench to(runtime(), last);
  runtime().enable_peer_access(0, 1);
  runtime().enable_peer_access(0, last);
  EXPECT_TRUE(TransferRig(bench, any_operands(), from, to).works_with({}));
}

TEST_P(TransferContract, GivesUpBetweenPassesWhenPatienceRunsOut) {
  Workbench bench(runtime(), 0);
  TransferRig rig(bench, {{.words = 5000, .sub_executors = 2}});
  rig.call().passes = 4'000'000'000;
  rig.call().patience_ticks = bench.ticks_in(0.01);
  for (const Distribution distribution : kEveryDistribution) {
    rig.call().shape.distribution = distribution;
    EXPECT_NE(run_transfer(bench, rig.call())[0].gave_up, 0U);
  }
}

TEST_P(TransferContract, ItsTicksLieWithinTheEventsRoundIt) {
  constexpr std::uint64_t kWords = 1 << 20;
  Workbench bench(runtime(), 0);
  TransferRig rig(bench, {{.words = kWords, .sub_executors = 4}}, bench, bench, MemoryKind::Pinned);
  const auto start = runtime().create_event(0);
  const auto stop = runtime().create_event(0);
  bench.stream().record(*start);
  bench.stream().launch(rig.call());
  bench.stream().record(*stop);
  const TaskOutcome outcome = bench.read(rig.call().outcomes, 1)[0];

  constexpr double kNoHostLinkReachesGbps = 1000;
  const double ms = static_cast<double>(outcome.last_stop - outcome.first_start) / bench.info().clock_khz;
  EXPECT_GT(ms, 4 * kWords / kNoHostLinkReachesGbps / 1e6);
  EXPECT_LT(ms, stop->ms_since(*start) + 0.003);
}

TEST_P(TransferContract, FillsCopiesAndReadsBeyondFourBillionWords) {
  constexpr std::uint64_t kWords = (std::uint64_t{1} << 32) + 4099;
  Workbench bench(runtime(), 0);
  if (emulated() || bench.info().free_bytes < 9 * kWords) GTEST_SKIP() << "needs 36 GiB on a real GPU";
  std::uint32_t* source = bench.allocate(kWords);
  std::uint32_t* destination = bench.allocate(kWords);
  const auto run = [&](TransferTask task, const KernelShape& shape) {
    task.words = kWords;
    task.sub_executors = bench.info().compute_units;
    TransferKernel call = transfer_kernel_of(bench, {task});
    call.shape = shape;
    return run_transfer(bench, call)[0];
  };
  const auto check = [&](const Pattern& pattern) {
    CheckTally* tally = bench.on_gpu(std::vector<CheckTally>(1));
    bench.run(CheckKernel{destination, kWords, pattern, true, tally});
    return bench.read(tally, 1)[0];
  };
  bench.run(FillKernel{source, kWords, {.key = 9}});
  for (const Distribution distribution : kEveryDistribution) {
    SCOPED_TRACE(static_cast<int>(distribution));
    for (const std::uint32_t staging : {0U, bench.info().bulk_copy ? 32768U : 0U}) {
      run({.destinations = {destination}, .destination_count = 1, .fill_first = 8},
          {.distribution = distribution});
      EXPECT_EQ(check({.kind = PatternKind::Ramp, .key = 8}).matches, kWords);
      run({.sources = {source}, .destinations = {destination}, .source_count = 1, .destination_count = 1},
          {.distribution = distribution, .staging_bytes = staging});
      EXPECT_EQ(check({.key = 9}).matches, kWords);
    }
    EXPECT_EQ(run({.sources = {source}, .source_count = 1}, {.distribution = distribution}).checksum(),
              check({.key = 9}).checksum);
  }
}

TEST_P(TransferContract, SubExecutorsRunOnUnitsThatTheCensusFinds) {
  Workbench bench(runtime(), 0);
  const std::set<std::uint32_t> census = census_of(bench);
  EXPECT_EQ(std::ssize(census), bench.info().compute_units);
  TransferRig rig(bench, copies());
  EXPECT_THAT(places_of(bench, rig), testing::Each(testing::AnyOfArray(census)));
}

TEST_P(TransferContract, AMaskConfinesTheSubExecutors) {
  const bool amd = runtime().vendor() == GpuVendor::Amd;
  Workbench bench(runtime(), 0, {.cu_mask = amd ? std::vector{1, 3} : std::vector<int>{}});
  TransferRig rig(bench, copies());
  std::set<std::uint32_t> allowed{1, 3};
  if (amd) {
    allowed = census_of(bench);
    EXPECT_EQ(std::ssize(allowed), 2 * std::max(bench.info().xccs, 1));
  } else {
    rig.call().masked_units = 2;
    rig.call().unit_mask[0] = 0b1010;
  }
  EXPECT_THAT(places_of(bench, rig), testing::Each(testing::AnyOfArray(allowed)));
}

TEST_P(TransferContract, ATaskRunsOnTheXccThatItNames) {
  Workbench bench(runtime(), 0);
  const int xccs = bench.info().xccs;
  if (xccs < 2) GTEST_SKIP() << "no choice of XCC";
  TransferRig rig(bench, {{.words = 5000, .sub_executors = 2, .xcc = xccs - 1},
                          {.words = 5000, .sub_executors = 1, .xcc = 0},
                          {.words = 5000, .sub_executors = 3}});
  rig.call().xcc_spread = xccs;
  WordVector places = places_of(bench, rig);
  for (std::uint32_t& place : places) place >>= 16;
  const auto any = testing::Lt(xccs);
  EXPECT_THAT(std::vector<int>(places.begin(), places.end()),
              testing::ElementsAre(xccs - 1, xccs - 1, 0, any, any, any));
}

}  // namespace
}  // namespace xferbench

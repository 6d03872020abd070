#include "gpu/tuning.hpp"

#include <gmock/gmock.h>

namespace xferbench {
namespace {

std::vector<TransferTask> big_copies(std::initializer_list<std::uint32_t> counts) {
  std::vector<TransferTask> tasks;
  for (const std::uint32_t count : counts)
    tasks.push_back({.source_count = 1, .destination_count = 1, .words = 1 << 26, .sub_executors = count});
  return tasks;
}

KernelShape local_shape(std::vector<TransferTask> tasks, const Settings& settings, GpuVendor vendor,
                        const GpuInfo& gpu) {
  const std::vector<TaskPlaces> places(tasks.size(), {{OperandPlace::OwnMemory}, {OperandPlace::OwnMemory}});
  return tuning_of(vendor).shape_launch({tasks, places}, settings, gpu);
}

TEST(KernelShape, AmdGetsTransferBenchsDefaults) {
  for (const auto& [architecture, unroll] : {std::pair("gfx942", 4U), {"gfx90a", 8U}, {"gfx1250", 32U}}) {
    const KernelShape shape = local_shape(big_copies({8}), {}, GpuVendor::Amd,
                                          {.architecture = architecture, .compute_units = 304});
    EXPECT_EQ(shape.unroll, unroll);
    EXPECT_EQ(shape.block_size, 256U);
    EXPECT_EQ(shape.distribution, Distribution::Slices);
    EXPECT_FALSE(shape.copy_only);
  }
}

TEST(KernelShape, EverySettingOverridesTheTunedChoice) {
  const GpuInfo gpu{.compute_units = 132};
  EXPECT_EQ(local_shape(big_copies({132}), {}, GpuVendor::Nvidia, gpu).distribution, Distribution::Tiles);
  Settings settings;
  settings.gfx = {.block_size = 192,
                  .kernel = 0,
                  .single_team = true,
                  .temporal = 2,
                  .unroll = 7,
                  .wave_order = 5,
                  .word_size = 2};
  const KernelShape shape = local_shape(big_copies({132}), settings, GpuVendor::Nvidia, gpu);
  EXPECT_EQ(std::tuple(shape.block_size, shape.unroll, shape.wave_order, shape.word_size),
            std::tuple(192U, 7U, 5U, 2U));
  EXPECT_EQ(std::tuple(shape.distribution, shape.copy_only, shape.streaming_loads, shape.streaming_stores),
            std::tuple(Distribution::Team, false, false, true));

  settings = {};
  settings.data.block_bytes = 1024;
  const KernelShape sliced = local_shape(big_copies({132}), settings, GpuVendor::Nvidia, gpu);
  EXPECT_EQ(std::tuple(sliced.distribution, sliced.block_words), std::tuple(Distribution::Slices, 256U));
}

TEST(KernelShape, LocalCopiesGoInBulkOnlyWhileNothingIsSet) {
  const GpuInfo gpu{.compute_units = 132, .shared_bytes_per_block = 200'000, .bulk_copy = true};
  EXPECT_GT(local_shape(big_copies({8, 8}), {}, GpuVendor::Nvidia, gpu).staging_bytes, 0U);
  EXPECT_EQ(local_shape(big_copies({200}), {}, GpuVendor::Nvidia, gpu).staging_bytes, 0U);
  EXPECT_EQ(local_shape(big_copies({8}), {}, GpuVendor::Amd, gpu).staging_bytes, 0U);
  EXPECT_EQ(local_shape(big_copies({8}), {.gfx = {.unroll = 4}}, GpuVendor::Nvidia, gpu).staging_bytes, 0U);
}

const GpuInfo kHopper{.compute_units = 132,
                      .clock_khz = 1'000'000,
                      .shared_bytes_per_block = 227 << 10,
                      .cache_bytes = 50 << 20,
                      .bulk_copy = true};

// The shape of one local transfer, and its task after the tuning.
std::pair<KernelShape, TransferTask> tuned_locally(TransferTask task, const Settings& settings = {}) {
  const TaskPlaces places{std::vector(task.source_count, OperandPlace::OwnMemory),
                          std::vector(task.destination_count, OperandPlace::OwnMemory)};
  const KernelShape shape = kNvidiaTuning.shape_launch({{&task, 1}, {&places, 1}}, settings, kHopper);
  return {shape, task};
}

TEST(KernelShape, ManyBlocksKeepAboutTheSameBytesInFlightAndAllHaveWork) {
  for (std::uint32_t count = 149; count <= 65536; count += count / 16) {
    SCOPED_TRACE(count);
    const auto [shape, task] = tuned_locally(big_copies({count})[0]);
    ASSERT_TRUE(fits_tile_kernel(shape));
    EXPECT_EQ(shape.resident_blocks * shape.block_size, 132 * 1024U);
    const std::uint64_t per_unit = std::min(count, shape.resident_blocks) * tile_bytes(shape) / 132;
    EXPECT_THAT(per_unit >> 10, testing::AllOf(testing::Ge(32U), testing::Le(64U)));
    EXPECT_LE(count * tile_bytes(shape), 4 * task.words);
  }
}

TEST(KernelShape, ASumOnAFewMoreBlocksThanUnitsKeepsItsWholeBlocks) {
  for (const std::uint32_t count : {132, 133, 198}) {
    const auto [shape, task] =
        tuned_locally({.source_count = 4, .destination_count = 1, .words = 1U << 28, .sub_executors = count});
    EXPECT_EQ(shape.block_size, 1024U) << count;
    EXPECT_EQ(shape.resident_blocks, 132U) << count;
  }
}

TEST(KernelShape, EveryLocalTransferGetsAShapeThatCanBeLaunched) {
  for (std::uint32_t operands = 1; operands < 81; ++operands) {
    for (const std::uint32_t count : {1, 88, 132, 133, 529, 65536}) {
      for (const std::uint64_t words : {1ULL, 1ULL << 18, 1ULL << 33}) {
        const auto [shape, task] = tuned_locally({.source_count = operands / 9,
                                                  .destination_count = operands % 9,
                                                  .words = words,
                                                  .sub_executors = count});
        ASSERT_THAT(shape.block_size, testing::AnyOf(64U, 128U, 256U, 512U, 1024U));
        ASSERT_THAT(shape.unroll, testing::AnyOf(1U, 2U, 3U, 4U, 8U, 16U));
        ASSERT_TRUE(task.bursts.tiles == 0 ||
                    (fits_tile_kernel(shape) && task.bursts.tiles % task.bursts.fetchers == 0));
      }
    }
  }
}

TEST(KernelShape, SourcesComeInBurstsOnlyWhereWritesSaturateTheMemory) {
  const auto has_bursts = [](std::uint32_t destinations, std::uint64_t words, std::uint32_t count,
                             const Settings& settings = {}) {
    const TransferTask task{
        .source_count = 2, .destination_count = destinations, .words = words, .sub_executors = count};
    return tuned_locally(task, settings).second.bursts.tiles != 0;
  };
  EXPECT_TRUE(has_bursts(4, 1 << 26, 132));
  EXPECT_FALSE(has_bursts(2, 1 << 26, 132));
  EXPECT_FALSE(has_bursts(4, 1 << 20, 132));
  EXPECT_FALSE(has_bursts(4, 1 << 26, 8));
  EXPECT_FALSE(has_bursts(4, 1 << 26, 132, {.gfx = {.temporal = 0}}));
}

TEST(KernelShape, AWriterToTheHostFollowsALikeReaderDownToHalfOfThePeak) {
  const auto slowest_leader_gbps = [](std::uint64_t words_read, double peak_gbps) {
    std::vector<TransferTask> tasks = big_copies({32, 32});
    tasks[1].words = words_read;
    const std::vector<TaskPlaces> places{{{OperandPlace::OwnMemory}, {OperandPlace::PinnedHost}},
                                         {{OperandPlace::PinnedHost}, {OperandPlace::OwnMemory}}};
    const KernelShape shape = kNvidiaTuning.shape_launch({tasks, places, false, peak_gbps}, {}, kHopper);
    EXPECT_EQ(tasks[1].leader.slowest_tile_ticks, 0);
    const LeadingReader leader = tasks[0].leader;
    return leader.task == 1 ? static_cast<double>(tile_bytes(shape)) / leader.slowest_tile_ticks : 0;
  };
  EXPECT_NEAR(slowest_leader_gbps(1 << 26, 63), 31.5, 0.01);
  EXPECT_EQ(slowest_leader_gbps(1 << 25, 63), 0);
  EXPECT_EQ(slowest_leader_gbps(1 << 26, 0), 0);
}

TEST(KernelShape, BlockOrders) {
  const auto tasks_in = [](int order) {
    std::vector<std::uint32_t> tasks;
    for (const SubExecutor& sub_executor : sub_executor_order(big_copies({3, 2}), order, 1))
      tasks.push_back(sub_executor.task);
    return tasks;
  };
  EXPECT_THAT(tasks_in(0), testing::ElementsAre(0, 0, 0, 1, 1));
  EXPECT_THAT(tasks_in(1), testing::ElementsAre(0, 1, 0, 1, 0));
  EXPECT_THAT(tasks_in(2), testing::UnorderedElementsAre(0, 0, 0, 1, 1));
}

TEST(KernelShape, ARelayOverPcieKeepsFewBytesInFlight) {
  const auto bytes_in_flight = [](const GpuInfo& gpu) {
    std::vector<TransferTask> tasks = big_copies({32});
    const std::vector<TaskPlaces> places{{{OperandPlace::PinnedHost}, {OperandPlace::PinnedHost}}};
    const KernelShape shape = kNvidiaTuning.shape_launch({tasks, places}, {}, gpu);
    return 32 * shape.block_size * shape.unroll * 16;
  };
  EXPECT_EQ(bytes_in_flight({.compute_units = 132}), 512U << 10);
  EXPECT_EQ(bytes_in_flight({.compute_units = 132, .host_native_atomics = true}), 2048U << 10);
}

TEST(KernelShape, OnNvidiaAWriterOverPcieWaitsForItsStoresOnlyBesideAReader) {
  const auto reads_back = [](GpuVendor vendor, OperandPlace read_from) {
    std::vector<TransferTask> tasks = big_copies({32, 32});
    const std::vector<TaskPlaces> places{{{read_from}, {OperandPlace::OwnMemory}},
                                         {{OperandPlace::OwnMemory}, {OperandPlace::PinnedHost}}};
    tuning_of(vendor).shape_launch({tasks, places}, {}, {.compute_units = 132});
    return std::pair(tasks[0].reads_back, tasks[1].reads_back);
  };
  EXPECT_EQ(reads_back(GpuVendor::Nvidia, OperandPlace::PinnedHost), std::pair(false, true));
  EXPECT_EQ(reads_back(GpuVendor::Nvidia, OperandPlace::PciePeer), std::pair(false, true));
  EXPECT_EQ(reads_back(GpuVendor::Nvidia, OperandPlace::OwnMemory), std::pair(false, false));
  EXPECT_EQ(reads_back(GpuVendor::Amd, OperandPlace::PinnedHost), std::pair(false, false));
}

}  // namespace
}  // namespace xferbench

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <random>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "run/layout.hpp"
#include "tests/run/running.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Gt;
using testing::SizeIs;

class Transfers : public Running {};
XFERBENCH_ON_EVERY_PLATFORM(Transfers);

TEST_P(Transfers, ResultsAreGroupedUnderTheirExecutors) {
  const TestResult result = expect_pass("4 2 (G0->D0->C0) (G0->G0->G0) (C0->C0->C0) (N->G0->G0)");
  ASSERT_THAT(result.executors, SizeIs(3));
  EXPECT_THAT(result.executors[0].entries, ElementsAre(2));
  EXPECT_THAT(result.executors[1].entries, ElementsAre(1, 3));
  EXPECT_THAT(result.executors[2].entries, ElementsAre(0));
  EXPECT_THAT(result.wall_samples_ms, ElementsAre(Gt(0), Gt(0), Gt(0)));
  for (const ExecutorResult& executor : result.executors) {
    for (const size_t transfer : executor.entries) {
      EXPECT_THAT(result.entries[transfer].samples_ms,
                  testing::Pointwise(testing::Le(), executor.samples_ms));
    }
  }
}

TEST_P(Transfers, AllKindsOfEntryShareOneNumbering) {
  settings.display.percentiles = {50};
  TestSpec test = planned_line("3 1 (N G0 G0)+5(N G0 G0) (G0 G0 G0) (C0 C0 C0)", bytes, settings, cluster());
  test.entries.emplace_back(
      PointerChase{.executor = executor_of(ExecutorKind::Cpu, 0), .bytes = 4 * kKiB, .loads = 10});
  EXPECT_EQ(entry_label(test, 0, cluster()), "PingPong 0 (N->G0->G0 + N->G0->G0)");
  EXPECT_EQ(entry_label(test, 1, cluster()), "Transfer 1 (G0->G0->G0)");
  EXPECT_EQ(entry_name(test, 3), "Probe 0");

  SingleProcess process;
  const TestResult result = Engine(cluster(), process, &runtime()).run(test, settings);
  ASSERT_THAT(result.entries, SizeIs(4)) << failures_of(result);
  EXPECT_THAT(result.entries[0].lap_percentiles_us, SizeIs(1));
  EXPECT_THAT(result.entries[3].readings, SizeIs(3));
  ASSERT_THAT(result.executors, SizeIs(2));
  EXPECT_THAT(result.executors[0].entries, ElementsAre(2));
  EXPECT_THAT(result.executors[1].entries, ElementsAre(0, 1));
}

TEST_P(Transfers, APingPongBeforeATransferChangesItsNumberButNotItsData) {
  const auto source_key = [&](const char* line) {
    return lay_out(planned_line(line, bytes, settings, cluster()), settings, cluster(), 0)
        .expectations.at(0)
        .pattern.key;
  };
  const char* mixed = "2 1 (N G0 G0)+5(N G0 G0) (G0 G0 G0)";
  EXPECT_EQ(source_key(mixed), source_key("1 1 (G0 G0 G0)"));
  settings.run.inject = Fault::Short;
  EXPECT_EQ(expect_failure(mixed, FailureKind::NeverWritten).failures.at(0).entry, 1U);
}

TEST_P(Transfers, EveryExecutorMovesEveryKindOfMemory) {
  const std::string letters =
      std::string("CPBGFUMH") + (on_amd() ? "D" : "") + (gpu().host_uncached_memory ? "K" : "");
  for (const char memory : letters) {
    for (const char executor : gpu_executors()) {
      const bool by_kernel = executor == 'G' || executor == 'T';
      if (memory == 'H' && by_kernel && !gpu().pageable_access) continue;
      expect_pass(fmt::format("2 3 ({0}0->{1}0->G0) (G0->{1}0->{0}0)", memory, executor));
    }
    const bool cpu_reaches =
        std::string_view("GFU").find(memory) == std::string_view::npos || gpu().large_bar;
    if (cpu_reaches) expect_pass(fmt::format("1 2 ({0}0->C0->{0}0)", memory));
  }
  expect_pass("1 1 (C0->D0->C0)");
}

TEST_P(Transfers, EveryExecutorReachesItsPeersInBothDirections) {
  if (gpu_count() < 3) GTEST_SKIP() << "needs three GPUs";
  for (const char executor : gpu_executors())
    expect_pass(fmt::format("3 2 (G0->{0}0->G1) (G2->{0}1->G1) (G1->{0}2->G0)", executor));
  expect_pass("1 2 (G*->G*->G*)");
}

TEST_P(Transfers, ManagedMemoryIsPoisonedAndCheckedWhereItsExecutorRuns) {
  if (gpu_count() < 2) GTEST_SKIP() << "needs two GPUs";
  const std::string line = "3 2 (G1->G0->M1) (M1->C0->M1) (M1->D0->G0)";
  const Layout layout = lay_out(planned_line(line, bytes, settings, cluster()), settings, cluster(), 0);
  std::vector<std::optional<Site>> homes;
  homes.reserve(layout.buffers.size());
  for (const BufferRequest& buffer : layout.buffers) homes.push_back(buffer.home);
  const Site node{DeviceKind::Node, 0};
  EXPECT_THAT(homes,
              ElementsAre(std::nullopt, Site{DeviceKind::Gpu, 0}, node, node, std::nullopt, std::nullopt));
  expect_pass(line);
  settings.run.inject = Fault::Short;
  expect_failure(line, FailureKind::NeverWritten);
  expect_failure("1 2 (M1->C0->M1)", FailureKind::NeverWritten);
}

TEST_P(Transfers, SeededRandomTransfersPassAndOneFlippedBitFails) {
  std::mt19937 random(17);
  for (int round = 0; round < 40; ++round) {
    const auto memories = [&](const char* letters, unsigned count) {
      std::string text;
      for (unsigned i = 0; i < count; ++i) text += fmt::format("{}0", letters[random() % 2]);
      return count == 0 ? "N" : text;
    };
    const bool on_cpu = round % 3 == 0;
    const unsigned sources = random() % 9;
    const unsigned destinations = sources == 0 ? 1 + random() % 8 : random() % 9;
    const char* letters = on_cpu ? "CH" : "GC";
    const std::string read = memories(letters, sources);
    const std::string written = memories(letters, destinations);
    const std::string line =
        fmt::format("1 {} {} {}0 {}", 1 + random() % (on_cpu ? 3 : 9), read, on_cpu ? 'C' : 'G', written);
    bytes = 4 * (1 + random() % (1U << (round * 7 % 17)));
    settings.data.byte_offset = 4 * (random() % 70);
    settings.data.seed = random();
    settings.run.subiterations = 1 + round % 2;
    SCOPED_TRACE(fmt::format("{} bytes at offset {}", bytes, settings.data.byte_offset));
    settings.run.inject = Fault::None;
    expect_pass(line);
    settings.run.inject = Fault::BitFlip;
    expect_failure(line, destinations == 0 ? FailureKind::WrongChecksum : FailureKind::FlippedBits);
  }
}

TEST_P(Transfers, CpuThreadsThatDrawTilesMoveEveryWordOfEveryPass) {
  bytes = 2 * kMiB + 12;
  settings.data.byte_offset = 4;
  expect_pass("1 2 (H0H0->C0->H0)");
  settings.run.subiterations = 2;
  expect_pass("1 2 (H0->C0->N)");
}

TEST_P(Transfers, CopyEnginesTakeAnySizeOffsetAndRepeatCount) {
  std::mt19937 random(5);
  for (const char executor : gpu_executors().substr(1)) {
    for (const std::uint64_t size : {4, 20, 4100, 300'004}) {
      bytes = size;
      settings.data.byte_offset = 4 * (random() % 9);
      settings.run.subiterations = size == 20 ? 300 : 1;  // more than a driver queues behind a gate
      expect_pass(fmt::format("1 5 G0 {}0 {}", executor, executor == 'T' ? "C0" : "C0G0"));
    }
  }
}

TEST_P(Transfers, ChosenFillsAreSummedAndChecked) {
  for (const DataSettings& data : {DataSettings{.fill_pattern = {0x3F, 0x81, 0x23}},
                                   DataSettings{.fill_compress = {20, 20, 20, 20, 20}}}) {
    settings.data = data;
    expect_pass("3 2 (G0C0G0->G0->G0C0) (C0H0->C0->H0) (G0->G0->N)");
  }
  settings.data = {
      .fill_pattern = {0x7F, 0xA0, 0x00, 0x01}};  // a signalling NaN, which arithmetic would change
  expect_pass("2 2 (G0->G0->C0G0) (C0->C0->H0)");
}

TEST_P(Transfers, EveryWayOfLaunchingAndTimingPasses) {
  const std::vector<std::function<void(Settings&)>> variations = {
      [](Settings& s) { s.gfx.single_stream = false; },
      [](Settings& s) { s.run.use_events = false; },
      [](Settings& s) { s.gfx.single_stream = s.run.use_events = false; },
      [](Settings& s) { s.run.start_gate = false; },
      [](Settings& s) { s.run.cache = CacheMode::Warm; },
      [](Settings& s) { s.gfx.block_order = s.bulk.block_order = 2; },
      [](Settings& s) { s.gfx.sub_executor_type = 1; },
      [](Settings& s) { s.data.block_bytes = 12; },
      [](Settings& s) { s.data.validate_on_device = false; },
      [](Settings& s) { s.bulk.staging_bytes = 0; },
  };
  for (const auto& vary : variations) {
    settings = brief_settings();
    vary(settings);
    for (const char executor : gpu_executors())
      expect_pass(fmt::format("2 5 (G0->{0}0->G0) (C0->{0}0->G0)", executor));
  }
}

TEST_P(Transfers, CuMaskIsWhereBlocksRun) {
  settings.gfx.cu_mask = {1, 3};
  settings.display.show_iterations = true;
  const TestResult result = expect_pass("1 8 (G0->G0->G0)");
  ASSERT_THAT(result.entries, SizeIs(1));
  ASSERT_THAT(result.entries[0].units, SizeIs(3));
  for (const std::vector<ComputeUnit>& units : result.entries[0].units) {
    EXPECT_THAT(units, testing::Not(testing::IsEmpty()));
    EXPECT_THAT(units, Each(testing::Field(&ComputeUnit::unit, testing::AnyOf(1, 3))));
  }
}

TEST_P(Transfers, AmdSubIndicesChooseXccAndEngine) {
  if (!on_amd() || gpu_count() != 3 || gpu().xccs < 2)
    GTEST_SKIP() << "needs three AMD GPUs with several XCCs";
  settings.display.show_iterations = true;
  const auto expect_on_xcc_1 = [&](const std::string& line) {
    const TestResult result = expect_pass(line);
    EXPECT_THAT(result.entries.at(0).units.at(0), Each(testing::Field(&ComputeUnit::xcc, 1)));
  };
  expect_on_xcc_1("1 4 (G0->G0.1->G1)");
  settings.gfx.xcc_pref_table = {0, 0, 1, 0, 0, 0, 0, 0, 0};
  expect_on_xcc_1("1 4 (G0->G0->G2)");
  expect_pass("1 1 (G0->D0.0->G0)");
  settings.dma.use_hsa = true;
  expect_pass("1 1 (G0->D0->G1C0)");
}

TEST_P(Transfers, CountZeroIsSearchedWithinTheBounds) {
  settings.run.min_var_subexec = 2;
  settings.run.max_var_subexec = 4;
  const TestResult result = expect_pass("-2 (G0->G0->G0 0 0) (G0->G0->C0 7 0)");
  EXPECT_THAT(entry_at<Transfer>(result.test, 0).sub_executors,
              testing::AllOf(testing::Ge(2), testing::Le(4)));
  EXPECT_EQ(entry_at<Transfer>(result.test, 1).sub_executors, 7);
}

// The clock must not stop early: over a long transfer it has to agree with the host's.
TEST_P(Transfers, ReportedTimeMatchesTheHostsClockAndStaysUnderThePeak) {
  if (GetParam() != PlatformKind::Real) GTEST_SKIP() << "needs a real GPU to itself";
  bytes = kGiB;
  for (const int passes : {1, 30}) {
    settings.run.subiterations = passes;
    for (const std::string route : {"G0->G0->G0", "G0->G0->N", "N->G0->G0", "G0->D0->G0"}) {
      const TestResult result = expect_pass("1 0 " + route);
      const double reported_ms = median(result.entries.at(0).samples_ms);
      EXPECT_LE(reported_ms, median(result.wall_samples_ms)) << route;
      EXPECT_GE(reported_ms, (passes > 1 ? 0.98 : 0.5) * median(result.wall_samples_ms)) << route;
      const int crossings = route.find('N') == std::string::npos ? 2 : 1;
      EXPECT_LT(crossings * gbps(bytes, reported_ms), gpu().memory_peak_gbps) << route;
    }
  }
}

TEST_P(Transfers, NoKernelBeatsPcieWhileUsingItBothWays) {
  if (GetParam() != PlatformKind::Real) GTEST_SKIP() << "needs a real GPU to itself";
  const double peak = pcie_gbps(gpu().pcie_generation, gpu().pcie_width);
  if (!(peak > 0) || gpu().host_native_atomics) GTEST_SKIP() << "the host may not be behind PCIe";
  for (const std::uint64_t size : {kMiB, 64 * kMiB}) {
    bytes = size;
    for (const char* line : {"1 32 C0 G0 C0", "2 32 (C0 G0 G0) (G0 G0 C0)"}) {
      for (const auto& transfer : expect_pass(line).entries)
        EXPECT_LT(gbps(bytes, std::ranges::min(transfer.samples_ms)), peak) << line << " " << bytes;
    }
  }
}

TEST_P(Transfers, TheHostsClockStartsNoLaterThanGatedWork) {
  if (GetParam() != PlatformKind::Real) GTEST_SKIP() << "needs a real GPU to itself";
  bytes = 64 * kMiB;
  const auto shortest_ms = [&](bool use_events) {
    settings.run.use_events = use_events;
    return std::ranges::min(expect_pass("1 8 G0 G0 G0").executors.at(0).samples_ms);
  };
  EXPECT_GE(shortest_ms(false), shortest_ms(true));
}

}  // namespace
}  // namespace xferbench

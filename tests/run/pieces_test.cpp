// Transfers that are copied in pieces, and the kinds of host memory that only they use.

#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "plan/check.hpp"
#include "run/memory/host_pages.hpp"
#include "tests/run/running.hpp"
#include "tests/run/tampering_runtime.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/seccomp.hpp"

namespace xferbench {
namespace {

using testing::HasSubstr;

constexpr Memory kPieceGpu{MemoryKind::Gpu};

TestSpec in_pieces(const Memory& from, ExecutorKind kind, const Memory& to, std::uint64_t piece,
                   std::uint64_t count = 1) {
  return {{Transfer{{{from}, executor_of(kind, 0), {to}}, piece * count, 1, piece}}};
}

TestResult run_checked(const TestSpec& test, const Settings& settings, const Cluster& cluster,
                       GpuRuntime& runtime) {
  check_test(test, settings, cluster);
  SingleProcess process;
  return Engine(cluster, process, &runtime, {}).run(test, settings);
}

class Pieces : public Running {
 protected:
  TestResult run_spec(const TestSpec& test) { return run_checked(test, settings, cluster(), runtime()); }

  void expect_figures(const TestSpec& test) {
    const TestResult result = run_spec(test);
    const std::string name = entry_text(test.entries.front(), false);
    EXPECT_EQ(failures_of(result) + result.skip_reason, "") << name;
    ASSERT_EQ(result.entries.size(), 1U) << name;
    EXPECT_EQ(result.entries.front().samples_ms.size(), 3U) << name;
    // The aggregate leaves out the lead-in, as the transfer's own time does.
    EXPECT_THAT(result.wall_samples_ms,
                testing::Pointwise(testing::DoubleEq(), result.entries.front().samples_ms))
        << name;
  }

  [[nodiscard]] std::vector<ExecutorKind> ways() const {
    std::vector kinds = {ExecutorKind::Dma, ExecutorKind::Gfx};
    if (gpu().batch_copy) kinds.push_back(ExecutorKind::BatchDma);
    return kinds;
  }
};
XFERBENCH_ON_EVERY_PLATFORM(Pieces);

TEST_P(Pieces, EveryWayCopiesInEveryDirection) {
  const Memory host{MemoryKind::Pinned};
  const Memory peer{MemoryKind::Gpu, gpu_count() - 1};
  for (const ExecutorKind kind : ways()) {
    for (const auto& [from, to] : {std::pair(host, kPieceGpu), {kPieceGpu, host}, {kPieceGpu, peer}}) {
      settings.data.byte_offset = 0;
      expect_figures(in_pieces(from, kind, to, 8 * kKiB, 21));
      settings.data.byte_offset = 4;
      expect_figures(in_pieces(from, kind, to, 100, 50));
    }
  }
}

TEST_P(Pieces, EachPieceIsCopiedOnceAPassInShuffledOrder) {
  constexpr std::uint64_t kPiece = 12;
  constexpr size_t kCount = 5000;  // more than the job asks for in one step
  constexpr size_t kLeadIn = 512;
  std::vector<CopyRange> copies;
  TamperingRuntime watched(
      runtime(), [](KernelCall&) {},
      [&](const CopyRange* range) {
        if (range != nullptr && range->bytes == kPiece) copies.push_back(*range);
      });
  settings.run = {.iterations = 1, .subiterations = 2, .warmups = 0};
  const TestSpec test = in_pieces({MemoryKind::Pinned}, ExecutorKind::Dma, kPieceGpu, kPiece, kCount);
  EXPECT_EQ(failures_of(run_checked(test, settings, cluster(), watched)), "");
  ASSERT_EQ(copies.size(), kLeadIn + 2 * kCount);
  copies.erase(copies.begin(), copies.begin() + kLeadIn);
  const auto address = [](const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); };
  std::set<std::intptr_t> distances;
  size_t neighbours = 0;
  for (size_t i = 1; i < kCount; ++i) {
    distances.insert(address(copies[i].destination) - address(copies[i].source));
    neighbours += address(copies[i].source) - address(copies[i - 1].source) == 2 * kPiece ? 1 : 0;
    neighbours += address(copies[i].destination) - address(copies[i - 1].destination) == 2 * kPiece ? 1 : 0;
  }
  EXPECT_GT(distances.size(), kCount / 2);
  EXPECT_LT(neighbours, kCount / 100);
}

TEST_P(Pieces, TheUntimedKernelCopiesOtherMemory) {
  constexpr size_t kCount = 9;
  std::vector<PieceKernel> launches;
  TamperingRuntime watched(runtime(), [&](KernelCall& call) {
    if (const auto* kernel = std::get_if<PieceKernel>(&call)) launches.push_back(*kernel);
  });
  settings.run = {.iterations = 1, .warmups = 0};
  const TestSpec test = in_pieces({MemoryKind::Pinned}, ExecutorKind::Gfx, kPieceGpu, 4 * kKiB, kCount);
  EXPECT_EQ(failures_of(run_checked(test, settings, cluster(), watched)), "");
  ASSERT_EQ(launches.size(), 2U);
  const PieceKernel& timed = launches[1];
  EXPECT_EQ(timed.count, kCount);
  const auto lies_in = [&](const std::uint32_t* word, const std::uint32_t* buffer) {
    return word >= buffer && word < buffer + kCount * timed.slot_words;
  };
  EXPECT_FALSE(lies_in(launches[0].source, timed.source));
  EXPECT_FALSE(lies_in(launches[0].destination, timed.destination));
}

TEST_P(Pieces, OneStreamServesAllTestsButNotTwoCopiesAtOnce) {
  TamperingRuntime watched(runtime(), [](KernelCall&) {});
  SingleProcess process;
  Engine engine(cluster(), process, &watched, {});
  for (const ExecutorKind kind : ways())
    EXPECT_EQ(failures_of(engine.run(in_pieces(kPieceGpu, kind, kPieceGpu, 4 * kKiB, 9), settings)), "");
  EXPECT_EQ(watched.streams_created, 1U);

  TestSpec two_copies = in_pieces(kPieceGpu, ExecutorKind::Dma, kPieceGpu, 4 * kKiB, 9);
  two_copies.entries.push_back(two_copies.entries.front());
  EXPECT_EQ(failures_of(engine.run(two_copies, settings)), "");
  EXPECT_EQ(watched.streams_created, 3U);
}

TEST_P(Pieces, AWriteIntoAGapIsNamed) {
  settings.run.inject = Fault::Overrun;
  for (const ExecutorKind kind : ways()) {
    const TestResult result = run_spec(in_pieces({MemoryKind::Pinned}, kind, kPieceGpu, 4 * kKiB, 9));
    EXPECT_THAT(failures_of(result),
                HasSubstr("in pieces of 4K), destination 0 (G0), iteration 1: write out of "
                          "bounds, into the gap between two pieces"));
    EXPECT_THAT(failures_of(result), testing::Not(HasSubstr("cmdline")));
  }
}

TEST_P(Pieces, TwoPiecesThatChangePlacesAreCaught) {
  constexpr size_t kCount = 9;
  // The kernel gets a copy of the list, which is taken from the list's upload.
  const auto other_list = runtime().allocate_pinned(0, MemoryKind::Pinned, kCount * sizeof(PieceSlots));
  auto* pieces = reinterpret_cast<PieceSlots*>(other_list->data());
  TamperingRuntime crossing(
      runtime(),
      [&](KernelCall& call) {
        auto* kernel = std::get_if<PieceKernel>(&call);
        if (kernel == nullptr || kernel->count != kCount) return;
        std::swap(pieces[2].destination, pieces[5].destination);
        kernel->pieces = pieces;
      },
      [&, copies = 0](const CopyRange* range) mutable {
        if (range != nullptr && range->bytes == kCount * sizeof(PieceSlots) && ++copies == 2)
          std::copy_n(static_cast<const PieceSlots*>(range->source), kCount, pieces);
      });
  const TestResult result = run_checked(in_pieces(kPieceGpu, ExecutorKind::Gfx, kPieceGpu, 4 * kKiB, kCount),
                                        settings, cluster(), crossing);
  ASSERT_EQ(result.failures.size(), 1U);
  EXPECT_EQ(result.failures.front().kind, FailureKind::ForeignData);
  EXPECT_THAT(failures_of(result), HasSubstr("2048 of 18432 words differ"));
}

TEST_P(Pieces, ADamagedListIsNamedAndTheNextTestPasses) {
  constexpr size_t kCount = 9;
  const TestSpec test = in_pieces(kPieceGpu, ExecutorKind::Gfx, kPieceGpu, 4 * kKiB, kCount);
  // The list of a kernel's pieces is uploaded from host memory, where it can be changed. The job's
  // constructor makes the first upload, through a staging buffer.
  std::atomic<int> uploads = 0;
  std::atomic<std::uint32_t> flipped = 0;
  TamperingRuntime damaging(
      runtime(), [](KernelCall&) {},
      [&](const CopyRange* range) {
        if (range == nullptr || range->bytes != kCount * sizeof(PieceSlots) || ++uploads != 2) return;
        static_cast<PieceSlots*>(const_cast<void*>(range->source))[2].destination ^= flipped;
      });
  SingleProcess process;
  Engine engine(cluster(), process, &damaging, {});
  for (const std::uint32_t bit : {1U, 1U << 31}) {
    uploads = 0;
    flipped = bit;
    const TestResult result = engine.run(test, settings);
    ASSERT_EQ(result.failures.size(), 1U);
    EXPECT_THAT(failures_of(result), HasSubstr("the list of pieces was damaged on the host link of GPU 0"));
    EXPECT_EQ(failures_of(engine.run(test, settings)), "");
  }
}

TEST_P(Pieces, PageableAndRegisteredMemoryAreCopiedBothWays) {
  for (const MemoryKind kind : {MemoryKind::Pageable, MemoryKind::Registered}) {
    if (kind == MemoryKind::Registered && gpu().confidential) continue;
    expect_figures(in_pieces({kind}, ExecutorKind::Dma, kPieceGpu, bytes));
    expect_figures(in_pieces(kPieceGpu, ExecutorKind::Dma, {kind}, bytes));
  }
}

TEST_P(Pieces, ManagedPagesCrossInEveryIteration) {
  const Memory managed{MemoryKind::ManagedOnHost};
  if (!runtime().allocate_migrating(0, 4)) GTEST_SKIP() << "this GPU cannot move managed pages";
  for (const ExecutorKind kind : {ExecutorKind::Dma, ExecutorKind::Gfx}) {
    expect_figures(in_pieces(kPieceGpu, kind, managed, kMiB));
    if (kind == ExecutorKind::Dma || !on_amd() || gpu().pageable_access)
      expect_figures(in_pieces(managed, kind, kPieceGpu, kMiB));
  }
}

TEST_P(Pieces, PinningIsTimedAndItsMemoryIsRead) {
  for (const MemoryKind kind : {MemoryKind::Pinned, MemoryKind::Registered}) {
    if (kind == MemoryKind::Registered && gpu().confidential) continue;
    const TestSpec test = {{Probe{Pinning{executor_of(ExecutorKind::Gfx, 0), {kind}, bytes}}}};
    const TestResult result = run_spec(test);
    ASSERT_EQ(failures_of(result), "");
    const EntryResult& measured = result.entries.at(0);
    EXPECT_GT(measured.readings.at(2).at(kUnpinMsReading), 0);
    EXPECT_GT(measured.samples_ms.at(2), measured.readings.at(2).at(kUnpinMsReading));

    TamperingRuntime short_read(runtime(), [](KernelCall& call) {
      if (auto* check = std::get_if<CheckKernel>(&call)) --check->count;
    });
    if (kind == MemoryKind::Pinned) {
      EXPECT_THAT(failures_of(run_checked(test, settings, cluster(), short_read)),
                  HasSubstr("read 1 of 25003"));
    }
  }
}

TEST_P(Pieces, SettingsThatCannotApplyAreRefused) {
  const auto expect_refusal = [&](const TestSpec& test, const char* cause) {
    EXPECT_THAT([&] { run_spec(test); }, testing::ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  expect_refusal(in_pieces(kPieceGpu, ExecutorKind::Dma, kPieceGpu, 4, 5'000'000), "larger pieces");
  settings.run.subiterations = 2;
  expect_refusal(in_pieces({MemoryKind::ManagedOnHost}, ExecutorKind::Dma, kPieceGpu, 64),
                 "NUM_SUBITERATIONS");
  settings.data.fill_pattern = {1};
  expect_refusal(in_pieces(kPieceGpu, ExecutorKind::Dma, kPieceGpu, 64, 4), "FILL_PATTERN");
}

TestResult run_emulated_spec(const Machine& machine, const TestSpec& test) {
  const TestPlatform platform = emulated_platform(machine);
  return run_checked(test, brief_settings(), platform.cluster, *platform.runtime);
}

void expect_skipped(const TestResult& result, const char* reason) {
  EXPECT_THAT(result.skip_reason, HasSubstr(reason));
  EXPECT_TRUE(result.failures.empty() && result.entries.empty()) << failures_of(result);
}

TEST(HostMemoryKinds, WhatTheRuntimeLacksIsSkipped) {
  Machine machine = one_nvidia_gpu_machine();
  machine.gpus[0].managed_memory = false;
  machine.gpus[0].confidential = true;
  expect_skipped(
      run_emulated_spec(machine, in_pieces({MemoryKind::ManagedOnHost}, ExecutorKind::Dma, kPieceGpu, 64)),
      "cannot move managed pages");
  expect_skipped(
      run_emulated_spec(machine, in_pieces({MemoryKind::Registered}, ExecutorKind::Dma, kPieceGpu, 64)),
      "cannot pin memory in place");
}

TEST(HostMemoryKinds, ManagedPagesThatAKernelReadsInPlaceGiveNoFigure) {
  std::byte on_stack{};
  if (locate_pages({&on_stack, 1}, 0, false).unknown > 0) GTEST_SKIP() << "the kernel does not locate pages";
  Machine machine = make_machine({.gpus = 1});
  machine.gpus[0].managed_memory = true;
  const TestSpec test = in_pieces({MemoryKind::ManagedOnHost}, ExecutorKind::Gfx, kPieceGpu, kMiB);
  machine.gpus[0].pageable_access = false;
  expect_skipped(run_emulated_spec(machine, test), "HSA_XNACK=1");
  machine.gpus[0].pageable_access = true;
  EXPECT_EQ(run_emulated_spec(machine, test).entries.size(), 1U);
}

TEST(HostMemoryKinds, PinningOnANodeThatCannotBeReachedGivesNoFigure) {
  Machine machine = make_machine({.nodes = 2, .gpus = 1});
  machine.nodes[1].cpus.clear();
  const TestSpec test = {
      {Probe{Pinning{executor_of(ExecutorKind::Gfx, 0), {MemoryKind::Registered, 1}, kMiB}}}};
  // The filter ends with the thread that installs it.
  std::async(std::launch::async, [&] {
    if (!forbid_numa_calls(false)) GTEST_SKIP() << "this kernel has no seccomp filters";
    EXPECT_THAT(failures_of(run_emulated_spec(machine, test)), HasSubstr("SYS_NICE"));
  }).get();
}

TEST(HostMemoryKinds, HugePagesGiveAFigureOnlyIfTheyWereObtained) {
  const TestSpec test = in_pieces({MemoryKind::HugePages}, ExecutorKind::Dma, kPieceGpu, 3 * kMiB);
  int reserved = 0;
  std::ifstream("/proc/sys/vm/nr_hugepages") >> reserved;
  if (reserved > 0 || prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) != 0 ||
      prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0)
    GTEST_SKIP() << "huge pages cannot be turned off and on here";
  const TestResult without = run_emulated_spec(one_nvidia_gpu_machine(), test);
  ASSERT_EQ(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0), 0);
  expect_skipped(without, "no transparent huge pages");

  const TestResult with = run_emulated_spec(one_nvidia_gpu_machine(), test);
  if (with.skipped()) GTEST_SKIP() << with.skip_reason;
  EXPECT_EQ(failures_of(with), "");
  EXPECT_EQ(with.entries.size(), 1U);
}

}  // namespace
}  // namespace xferbench

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <string>
#include <utility>
#include <vector>

#include "base/file_descriptor.hpp"
#include "base/units.hpp"
#include "tests/doubles/emulated_drives.hpp"
#include "tests/run/running.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using ::testing::HasSubstr;

// S0 is a folder, and S1 an existing file in it.
class StorageRig {
 public:
  explicit StorageRig(TestPlatform platform) : platform_(std::move(platform)) {
    std::string data(kMiB + 4, 0);
    for (size_t i = 0; i < data.size(); ++i) data[i] = static_cast<char>(scramble(1, i));
    settings.storage.paths = folder.path().string() + "," + folder.write("file", data);
    settings.storage.request_bytes = 16 * kKiB;
    platform_.cluster[0].drives = emulated_drives({}, settings);
  }

  TestResult run(const std::string& line, std::uint64_t bytes = 100'012) {
    Engine engine(platform_.cluster, process_, platform_.runtime.get());
    return engine.run(planned_line(line, bytes, settings, platform_.cluster), settings);
  }

  StorageMethod expect_pass(const std::string& line, std::uint64_t bytes = 100'012) {
    const TestResult result = run(line, bytes);
    EXPECT_EQ(failures_of(result), "") << line << ", " << bytes << " bytes at " << settings.data.byte_offset;
    return result.passed() ? result.entries.at(0).storage.value_or(StorageMethod()) : StorageMethod();
  }

  void expect_faults_caught(const std::string& route) {
    for (const Fault fault : {Fault::Skip, Fault::SkipAfterWarmup, Fault::Short, Fault::Overrun,
                              Fault::Underrun, Fault::BitFlip, Fault::Swap, Fault::Shift}) {
      settings.run.inject = fault;
      const TestResult result = run(fmt::format("2 2 {0}{0}", route));
      EXPECT_THAT(result.failures,
                  testing::Contains(testing::Field(&Failure::kind, testing::Lt(FailureKind::Stall))))
          << route << " " << static_cast<int>(fault) << ": " << failures_of(result);
    }
    settings.run.inject = Fault::None;
  }

  ScratchFolder folder;
  Settings settings = brief_settings();

 private:
  TestPlatform platform_;
  SingleProcess process_;
};

constexpr const char* kEveryGpuRoute = "3 3 (S0->F0->G0) (G0->F0->S0) (S1->F0->G0)";

class GpuStorage : public PlatformTest {
 protected:
  static StorageRig rig() { return StorageRig(make_platform(GetParam())); }
};

TEST_P(GpuStorage, AnySizeAndOffsetWorks) {
  StorageRig storage = rig();
  storage.settings.run.iterations = 1;
  for (const std::uint64_t offset : {0, 4092}) {
    storage.settings.data.byte_offset = offset;
    for (const std::uint64_t bytes : {4, 4096, 100'012}) {
      storage.expect_pass(kEveryGpuRoute, bytes);
      storage.expect_pass("3 3 (S0->C0->C0) (C0->C0->S0) (S1->C0->P0)", bytes);
    }
  }
}

TEST_P(GpuStorage, TheStagingRingWrapsRound) {
  StorageRig storage = rig();
  storage.settings.run = {.iterations = 1, .subiterations = 2, .warmups = 0};
  storage.settings.storage.request_bytes = 3 * kMiB;
  storage.settings.storage.gpu_path = GpuStoragePath::Staged;
  EXPECT_EQ(storage.expect_pass("2 2 (S0->F0->G0) (G0->F0->S0)", 19 * kMiB).path, "staged");
}

TEST_P(GpuStorage, MixesWithOtherWorkAndFindsBothKindsOfCount) {
  StorageRig storage = rig();
  const TestResult result = storage.run("(S0->F0->G0) (G0->G0->G0) (C0->D0->G0) (H0->C0->S0) (H0->C0->H0)");
  ASSERT_EQ(failures_of(result), "");
  for (const auto& [number, transfer] : entries_of<Transfer>(result.test)) {
    EXPECT_GT(transfer.sub_executors, 0);
    EXPECT_EQ(result.entries[number].storage.has_value(), touches_storage(transfer.route));
  }
  EXPECT_LE(entry_at<Transfer>(result.test, 0).sub_executors, 7);  // it has no more requests
  const ExecutorResult& cpu = result.executors.front();
  for (const size_t entry : cpu.entries) EXPECT_GE(cpu.samples_ms[0], result.entries[entry].samples_ms[0]);
}

TEST_P(GpuStorage, PlantedFaultsAreCaught) {
  StorageRig storage = rig();
  storage.expect_faults_caught("(S0->F0->G0)");
  storage.expect_faults_caught("(G0->F0->S0)");
}

XFERBENCH_ON_EVERY_PLATFORM(GpuStorage);

TEST(DirectStorage, IsNamedOnlyForDataThatTookIt) {
  StorageRig storage(emulated_platform(one_nvidia_gpu_machine(), {.direct_storage = true}));
  EXPECT_EQ(storage.expect_pass(kEveryGpuRoute, 64 * kKiB).path, "direct");
  EXPECT_EQ(storage.expect_pass(kEveryGpuRoute, 64 * kKiB + 4).path, "mixed");
  EXPECT_EQ(storage.expect_pass(kEveryGpuRoute, 4).path, "staged");
  storage.expect_faults_caught("(G0->F0->S0)");
  storage.settings.storage.gpu_path = GpuStoragePath::Staged;
  EXPECT_EQ(storage.expect_pass(kEveryGpuRoute, 64 * kKiB).path, "staged");
}

TEST(DirectStorage, ItsAbsenceIsExplainedOrFailsTheTest) {
  StorageRig storage(emulated_platform(one_nvidia_gpu_machine()));
  EXPECT_THAT(storage.expect_pass(kEveryGpuRoute).why_staged, HasSubstr("no direct path"));
  storage.settings.storage.gpu_path = GpuStoragePath::Direct;
  EXPECT_THAT(failures_of(storage.run(kEveryGpuRoute)), HasSubstr("there is no direct path"));
}

TEST(UsersFile, DataThatIsDamagedOnItsWayIsCaught) {
  StorageRig storage(
      emulated_platform(one_nvidia_gpu_machine(), {.plants = {parse_plant("gpu0/hostlink:corrupt")}}));
  EXPECT_THAT(failures_of(storage.run("1 2 (S1->F0->G0)")), HasSubstr("destination 0 (G0)"));
}

StorageRig host_rig() { return StorageRig({nullptr, emulated_platform(cpu_only_machine()).cluster}); }

TEST(HostStorage, BothInterfacesMoveAnySizeAndCatchFaults) {
  StorageRig storage = host_rig();
  storage.settings.data.byte_offset = 516;
  for (const StorageInterface interface : {StorageInterface::Auto, StorageInterface::Threads}) {
    storage.settings.storage.interface = interface;
    EXPECT_EQ(storage.expect_pass("2 4 (S0->C0->C0) (C0->C0->S0)").path, "host");
    storage.expect_pass("1 4 (S1->C0->C0)", kMiB + 4 - 516);  // up to the file's last byte
    storage.expect_faults_caught("(C0->C0->S0)");
  }
}

TEST(HostStorage, AReadLeavesNothingInThePageCache) {
  StorageRig storage = host_rig();
  const FileDescriptor file(open(storage.folder.file("file").c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(fdatasync(file.get()), 0);
  ASSERT_EQ(posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED), 0);
  const std::string why_cached = storage.expect_pass("1 4 (S1->C0->C0)", kMiB).why_cached;
  if (!why_cached.empty()) GTEST_SKIP() << why_cached;
  void* mapped = mmap(nullptr, kMiB, PROT_READ, MAP_SHARED, file.get(), 0);
  std::vector<unsigned char> resident(kMiB / sysconf(_SC_PAGESIZE));
  EXPECT_EQ(mincore(mapped, kMiB, resident.data()), 0);
  EXPECT_THAT(resident, testing::Each(0));
  munmap(mapped, kMiB);
}

}  // namespace
}  // namespace xferbench

// Users' data is safe.

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/loop.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <fstream>
#include <functional>

#include "base/file_descriptor.hpp"
#include "tests/cli/storage_runs.hpp"

namespace xferbench {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class StorageSafety : public StorageRuns {
 protected:
  // Calls `meddle` once the buffers are ready, and then lets the test run.
  static ProgramResult run_with_pause(const std::string& paths, const std::string& config,
                                      const std::function<void()>& meddle,
                                      std::vector<std::string> environment = {}) {
    const ScratchFolder own;
    const std::string keys = own.file("keys");
    EXPECT_EQ(mkfifo(keys.c_str(), 0600), 0);
    const FileDescriptor keyboard(open(keys.c_str(), O_RDWR | O_CLOEXEC));
    environment.emplace_back("USE_INTERACTIVE=1");
    Invocation invocation = on_paths(paths, {own.write("tests.cfg", config), "64K"}, std::move(environment));
    invocation.arguments.insert(invocation.arguments.begin(), {"sh", "-c", R"(exec "$@" < "$0")", keys});
    RunningProgram program(invocation);
    program.wait_for_output("Press Enter");
    meddle();
    EXPECT_EQ(write(keyboard.get(), "\n\n\n\n", 4), 4);
    return program.finish();
  }
};

TEST_F(StorageSafety, AFolderOrANewNameIsLeftAsItWas) {
  for (const std::string& path : {folder.path().string(), folder.file("new"), folder.file("new/")}) {
    EXPECT_THAT(run_line(path, "2 2 (S0->C0->H0) (H0->C0->S0)"), ends_with_status(0)) << path;
    EXPECT_EQ(files_in_folder(), 1);
  }
  expect_untouched();
}

TEST_F(StorageSafety, OurFileHasNoNameSoThatSigkillLeavesNothing) {
  RunningProgram program(
      on_paths(folder.path(), {"cmdline", "1M", kWrite, "--num-iterations", "0"}, {"TB_VERBOSE=1"}));
  program.wait_for_output("destination 0 (S0)");
  EXPECT_EQ(files_in_folder(), 1);
  program.send(SIGKILL);
  EXPECT_EQ(program.finish().status, 128 + SIGKILL);
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(StorageSafety, AReadNeverOpensAFileForWritingWhateverIsSwitchedOn) {
  const FileDescriptor watch(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  ASSERT_GE(inotify_add_watch(watch.get(), precious.c_str(), IN_CLOSE_WRITE | IN_MODIFY | IN_ATTRIB), 0);
  for (const char* setting :
       {"BYTE_OFFSET=12", "FILL_PATTERN=AB", "ALWAYS_VALIDATE=-1", "STORAGE_INTERFACE=threads"})
    EXPECT_THAT(run_line(precious, "2 2 (S0->C0->H0) (S0->C0->H0)", {kOverwrite, kBlockWrite, setting}),
                ends_with_status(0));
  EXPECT_THAT(run_program(on_paths(precious, {"nvme", "64K"}, {kOverwrite, "NVME_MODE=2"})),
              ends_with_status(0));
  EXPECT_THAT(run_program(on_paths(precious, {"dryrun", "64K", kWrite}, {kOverwrite})), ends_with_status(0));
  EXPECT_THAT(
      run_program(on_paths(precious, {"cmdline", "64K", kRead, "--inject", "bit-flip"}, {kOverwrite})),
      is_refused_for("--inject is refused"));
  EXPECT_THAT(run_program(on_paths(precious, {"dryrun", "selftest", "--num-warmups", "1"}, {kOverwrite})),
              ends_with_status(0, testing::Not(HasSubstr("S0"))));
  std::array<char, 4096> events{};
  EXPECT_EQ(read(watch.get(), events.data(), events.size()), -1);
  expect_untouched();
}

TEST_F(StorageSafety, AWriteToAnExistingFileIsRefusedByAnyOfItsNames) {
  std::filesystem::create_symlink(precious, folder.file("soft"));
  std::filesystem::create_hard_link(precious, folder.file("hard"));
  for (const std::string& path :
       {precious, precious + "/", folder.file("soft"), folder.file("hard"), folder.write("empty", "")}) {
    EXPECT_THAT(run_line(path, kWrite, {kBlockWrite}),
                AllOf(is_refused_for("S0 (" + path + ") is an existing file"),
                      is_refused_for("TB_STORAGE_ALLOW_OVERWRITE=1")));
  }
  EXPECT_EQ(std::filesystem::file_size(folder.file("empty")), 0);
  EXPECT_THAT(run_program(on_paths(precious, {"nvme", "64K"})),
              ends_with_status(0, HasSubstr("N/A"), HasSubstr("left out")));
  EXPECT_THAT(run_program(on_paths(precious, {"nvme", "64K"}, {"NVME_MODE=1"})),
              is_refused_for("an existing file"));
  expect_untouched();
}

TEST_F(StorageSafety, TheSwitchLetsAWriteDestroyItsRegionAndNoMore) {
  const std::string other = folder.write("other", data);
  EXPECT_THAT(run_line(other + "," + precious, "2 2 (H0->C0->S0) (S1->C0->H0)", {kOverwrite}),
              ends_with_status(0));
  const size_t region = 65536 + 2 * 4096;
  EXPECT_FALSE(contents_of(other).substr(0, region) == data.substr(0, region));
  EXPECT_TRUE(contents_of(other).substr(region) == data.substr(region));
  expect_untouched();
}

TEST_F(StorageSafety, AFileIsNotOverwrittenWhileItServesAnotherEntryOrRank) {
  std::filesystem::create_hard_link(precious, folder.file("hard"));
  EXPECT_THAT(run_line(precious + "," + folder.file("hard"), "2 2 (S0->C0->H0) (H0->C0->S1)", {kOverwrite}),
              is_refused_for("uses the same file"));
  EXPECT_THAT(run_line(precious, "2 2 (S0->C0->H0) (H0->C0->S0)", {kOverwrite}),
              is_refused_for("read and overwritten"));
  EXPECT_THAT(run_ranks_on_loopback(on_paths(precious, {"cmdline", "64K", kWrite}, {kOverwrite}), 2).front(),
              ends_with_status(2, "", HasSubstr("uses the same file")));
  expect_untouched();
}

TEST_F(StorageSafety, RanksOnOneFolderGetFilesOfTheirOwn) {
  EXPECT_THAT(run_ranks_on_loopback(on_paths(folder.path(), {"nvme", "64K"}), 2).front(),
              ends_with_status(0, AllOf(HasSubstr("All ranks' CPUs"), HasSubstr("All 8 Transfers passed"))));
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(StorageSafety, AnOutputCannotReplaceAStorageFile) {
  EXPECT_THAT(run_program(on_paths(precious, {"cmdline", "64K", kRead, "--json", precious})),
              is_refused_for("that same file"));
  EXPECT_THAT(run_program(on_paths(precious, {"topology", "--json", precious})),
              is_refused_for("that same file"));
  expect_untouched();
}

TEST_F(StorageSafety, EntriesThatMeanNothingAreRefusedAndNothingIsMade) {
  std::filesystem::create_symlink(folder.file("nowhere"), folder.file("dangling"));
  ASSERT_EQ(mkfifo(folder.file("pipe").c_str(), 0600), 0);
  EXPECT_THAT(run_line(folder.file("dangling"), kWrite), is_refused_for("a link that leads nowhere"));
  EXPECT_THAT(run_line(folder.file("pipe"), kWrite), is_refused_for("neither a folder"));
  EXPECT_THAT(run_line(folder.file("absent/file"), kWrite), is_refused_for("neither does the folder"));
  EXPECT_THAT(run_program(on_paths("/dev/xferbench-no-such-disk", {"dryrun", kWrite})),
              is_refused_for("under /dev"));
  EXPECT_THAT(run_line("," + precious, kRead), is_refused_for("is empty"));
  EXPECT_THAT(run_line(folder.write("empty", ""), kRead, {kOverwrite}), is_refused_for("has 0 bytes"));
  EXPECT_EQ(files_in_folder(), 4);
}

TEST_F(StorageSafety, ASizeBeyondTheFreeSpaceIsRefusedBeforeTheRun) {
  const std::string size = std::to_string(std::filesystem::space(folder.path()).available / 4 * 4);
  EXPECT_THAT(run_program(on_paths(folder.path(), {"dryrun", size, kWrite})),
              is_refused_for("stay in reserve"));
}

TEST_F(StorageSafety, ALockedFileIsLeftAlone) {
  const FileDescriptor holder(open(precious.c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(flock(holder.get(), LOCK_SH), 0);
  EXPECT_THAT(run_line(precious, kWrite, {kOverwrite}),
              ends_with_status(1, testing::_, HasSubstr("has locked it")));
  expect_untouched();
}

TEST_F(StorageSafety, AFileThatChangesUnderAReadFailsTheTestAndIsNamed) {
  EXPECT_THAT(run_with_pause(precious, kRead, [&] { std::fstream(precious) << "something else"; }),
              ends_with_status(1, testing::_, HasSubstr("another program has changed it")));
  EXPECT_THAT(run_with_pause(precious, kRead, [&] { std::filesystem::resize_file(precious, 8192); }),
              ends_with_status(1, testing::_, HasSubstr("has been shortened")));
}

TEST_F(StorageSafety, AFileThatTakesAnEntrysNameDuringTheRunIsNotWritten) {
  const std::string config = fmt::format("{}\n{}\n", kCpuCopy, kWrite);
  const std::string expendable = folder.write("expendable", data);
  const auto replace = [&] {
    std::filesystem::rename(expendable, folder.file("moved"));
    std::filesystem::create_symlink(precious, expendable);
  };
  EXPECT_THAT(run_with_pause(expendable, config, replace, {kOverwrite}),
              ends_with_status(1, testing::_, HasSubstr("has been replaced")));
  const std::string late = folder.file("late");
  EXPECT_THAT(run_with_pause(late, config, [&] { std::filesystem::create_symlink(precious, late); }),
              ends_with_status(0));
  expect_untouched();
}

// A loop device over the test's file. An ordinary user cannot have one.
class BlockDeviceSafety : public StorageSafety {
 protected:
  void SetUp() override {
    const FileDescriptor control(open("/dev/loop-control", O_RDWR | O_CLOEXEC));
    const int number = control ? ioctl(control.get(), LOOP_CTL_GET_FREE) : -1;
    const std::string path = fmt::format("/dev/loop{}", number);
    const FileDescriptor loop(number >= 0 ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1);
    const FileDescriptor backing(open(precious.c_str(), O_RDWR | O_CLOEXEC));
    if (!loop || ioctl(loop.get(), LOOP_SET_FD, backing.get()) != 0)
      GTEST_SKIP() << "no loop device can be had";
    device = path;
  }

  void TearDown() override {
    if (device.empty()) return;
    const FileDescriptor loop(open(device.c_str(), O_RDWR | O_CLOEXEC));
    EXPECT_EQ(ioctl(loop.get(), LOOP_CLR_FD), 0);
  }

  std::string device;
};

TEST_F(BlockDeviceSafety, IsOnlyReadWithoutItsOwnSwitch) {
  EXPECT_THAT(run_line(device, kRead, {kBlockWrite, "BYTE_OFFSET=12"}), ends_with_status(0));
  EXPECT_THAT(run_line(device, kWrite, {kOverwrite}),
              is_refused_for("S0 (" + device + ") is a block device"));
  EXPECT_THAT(run_line(precious, kWrite, {kOverwrite}), is_refused_for("in use by the loop device"));
  EXPECT_THAT(run_program(on_paths(device, {"cmdline", "1M", kWrite}, {kBlockWrite})),
              is_refused_for("has 1048576 bytes"));
  expect_untouched();
}

TEST_F(BlockDeviceSafety, IsWrittenWithIt) {
  EXPECT_THAT(run_line(device, kWrite, {kBlockWrite}), ends_with_status(0));
  EXPECT_FALSE(contents_of(precious) == data);
}

// A mount claims its device as O_EXCL does.
TEST_F(BlockDeviceSafety, IsRefusedEvenThenWhileItIsInUse) {
  FileDescriptor user(open(device.c_str(), O_RDONLY | O_EXCL | O_CLOEXEC));
  EXPECT_THAT(run_line(device, kWrite, {kBlockWrite}), is_refused_for("is mounted or in use"));
  user = FileDescriptor(open(device.c_str(), O_RDONLY | O_CLOEXEC));
  EXPECT_THAT(run_line(device, kWrite, {kBlockWrite}), is_refused_for("is in use by process"));
  user = FileDescriptor();
  const auto claim = [&] { user = FileDescriptor(open(device.c_str(), O_RDONLY | O_EXCL | O_CLOEXEC)); };
  EXPECT_THAT(run_with_pause(device, fmt::format("{}\n{}\n", kCpuCopy, kWrite), claim, {kBlockWrite}),
              ends_with_status(1, testing::_, HasSubstr("it is mounted or in use")));
  expect_untouched();
}

}  // namespace
}  // namespace xferbench

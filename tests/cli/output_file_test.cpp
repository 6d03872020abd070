#include "cli/output/output_file.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <future>

#include "base/error.hpp"
#include "cli/output/replay_file.hpp"
#include "cli/output/synced_file.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

auto fails_to_write_with(const std::string& cause) {
  return testing::ThrowsMessage<RunError>(testing::HasSubstr(cause));
}

FileDescriptor new_file_at(const std::string& path) {
  return FileDescriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

TEST(SyncedFile, ManyTextsShareASyncAndTheLastGetsOneWithoutAnotherCall) {
  constexpr size_t kTexts = 1000;
  const ScratchFolder folder;
  const std::string path = folder.file("file");
  std::atomic<int> syncs = 0;
  std::promise<void> all_synced;
  const Clock::time_point start = Clock::now();
  SyncedFile file(new_file_at(path), path, [&](int /*descriptor*/) {
    ++syncs;
    if (contents_of(path).size() == kTexts) all_synced.set_value();
    return 0;
  });
  for (size_t text = 0; text < kTexts; ++text) file.append("x");
  ASSERT_EQ(all_synced.get_future().wait_for(std::chrono::seconds(100)), std::future_status::ready);
  EXPECT_LE(syncs, 1 + ms_between(start, Clock::now()) / 500);
}

TEST(SyncedFile, AFailedSyncIsNotForgotten) {
  const ScratchFolder folder;
  bool failed = false;
  SyncedFile file(new_file_at(folder.file("file")), "file", [&](int /*descriptor*/) {
    errno = EIO;
    return std::exchange(failed, true) ? 0 : -1;
  });
  EXPECT_THAT([&] { file.append("lost"); }, fails_to_write_with("Input/output error"));
  EXPECT_THAT([&] { file.append_and_sync(""); }, fails_to_write_with("Input/output error"));
}

TEST(ReplayFile, EachLineIsSyncedBeforeItsTestCanStart) {
  const ScratchFolder folder;
  const std::string path = folder.write("sweep.cfg", std::string(1000, '#'));
  std::string on_disk;
  ReplayFile replay(path, [&](int /*descriptor*/) {
    on_disk = contents_of(path);
    return 0;
  });
  for (const size_t number : {1, 2, 3}) {
    const TestSpec test = {{Transfer{.bytes = 4 * number, .sub_executors = 1}}};
    replay.add(test, number, false);
    EXPECT_THAT(on_disk, testing::EndsWith(to_line(test, false) + "\n"));
  }
}

TEST(OutputFile, ResultsThatCannotTakeTheirNameAreKept) {
  const ScratchFolder folder;
  OutputFile output(folder.file("out.json"));
  output.write("results");
  std::filesystem::create_directory(folder.file("out.json"));
  EXPECT_THROW(output.commit(), RunError);
  EXPECT_EQ(contents_of(output.partial_path()), "results");
}

TEST(OutputFile, DeferredTextsAllArriveInOrder) {
  const ScratchFolder folder;
  OutputFile output(folder.write("out.json", "old"));
  output.defer_writes();
  std::string all;
  for (int number = 0; number < 50'000; ++number) {
    output.write(std::to_string(number));
    all += std::to_string(number);
  }
  EXPECT_EQ(contents_of(output.name()), "old");
  EXPECT_GT(contents_of(output.partial_path()).size(), all.size() / 2);  // it does not hold them all
  output.commit();
  EXPECT_EQ(contents_of(output.name()), all);
}

// As another host's run does, where a shared folder has no locks.
TEST(OutputFile, AFileThatWasWrittenDuringTheRunIsNotReplaced) {
  const ScratchFolder folder;
  OutputFile output(folder.write("out.json", "old"));
  output.write("ours");
  const std::string theirs = folder.write("out.json", "theirs");
  EXPECT_THAT([&] { output.commit(); }, fails_to_write_with("during this run"));
  EXPECT_EQ(contents_of(theirs), "theirs");
  EXPECT_EQ(contents_of(output.partial_path()), "ours");
}

TEST(OutputFile, ThePartialFileLiesBesideTheRealFileAndIsAsPrivate) {
  const ScratchFolder folder;
  const std::string real = folder.write("far/real.json", "old");
  std::filesystem::permissions(real, std::filesystem::perms(0600));
  std::filesystem::create_symlink(real, folder.file("link"));
  OutputFile output(folder.file("link"));
  output.write("first");
  output.rewrite("second");
  EXPECT_EQ(contents_of(real + ".partial"), "second");
  EXPECT_EQ(std::filesystem::status(real + ".partial").permissions(), std::filesystem::perms(0600));
}

// As when a user's baseline is measured again under sudo.
TEST(OutputFile, AReplacedFileKeepsItsOwnerAndGroup) {
  const ScratchFolder folder;
  const std::string path = folder.write("out.json", "old");
  if (chown(path.c_str(), 1234, 5678) != 0) GTEST_SKIP() << "needs the right to give a file away";
  std::filesystem::permissions(path, std::filesystem::perms(0640));
  OutputFile output(path);
  output.write("new");
  output.commit();
  struct stat status = {};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(contents_of(path), "new");
  EXPECT_EQ(status.st_uid, 1234U);
  EXPECT_EQ(status.st_gid, 5678U);
  EXPECT_EQ(status.st_mode & 0777, 0640U);
}

TEST(OutputFile, ANameWithoutRoomForThePartialFileIsRefusedBeforeTheRun) {
  const ScratchFolder folder;
  const auto longest = static_cast<size_t>(pathconf(folder.file("").c_str(), _PC_NAME_MAX));
  for (size_t length = longest - 10; length <= longest; ++length) {
    EXPECT_THAT([&] { OutputFile{folder.file(std::string(length, 'a'))}; },
                testing::ThrowsMessage<InputError>(testing::HasSubstr("too long")));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace xferbench

#include <fcntl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <functional>
#include <future>
#include <nlohmann/json.hpp>
#include <optional>

#include "tests/cli/storage_runs.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/seccomp.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class StorageCommands : public StorageRuns {
 protected:
  // A filter holds for a thread and all that it starts, so the program gets a thread of its own.
  static std::optional<ProgramResult> run_filtered(const std::function<bool()>& install,
                                                   const Invocation& invocation) {
    return std::async(std::launch::async,
                      [&] { return install() ? std::optional(run_program(invocation)) : std::nullopt; })
        .get();
  }

  [[nodiscard]] Invocation writing(std::vector<std::string> environment = {}) const {
    return on_paths(folder.path(), {"cmdline", "64K", kWrite}, std::move(environment));
  }

  [[nodiscard]] ProgramResult emulate(std::vector<std::string> arguments) const {
    const std::string machine =
        folder.write("machine.json", machine_file_text({make_machine({.gpus = 1, .drives = 3})}));
    arguments.insert(arguments.begin(), {emulated_executable(), "--machine", machine});
    return run_program({.arguments = arguments, .environment = {"XFERBENCH_TEST_SHRINK=1"}});
  }
};

TEST_F(StorageCommands, ThreadsStandInWhereIoUringIsForbidden) {
  const auto result = run_filtered([] { return fail_system_calls({SYS_io_uring_setup}, EPERM); }, writing());
  if (!result) GTEST_SKIP() << "this kernel has no seccomp";
  EXPECT_THAT(*result, ends_with_status(0, HasSubstr("host path by threads")));
}

TEST_F(StorageCommands, AFullDiskAndAnIoErrorFailTheTest) {
  const auto full = run_filtered([] { return fail_system_calls({SYS_fallocate}, ENOSPC); }, writing());
  const auto broken = run_filtered([] { return fail_system_calls({SYS_fdatasync}, EIO); }, writing());
  if (!full || !broken) GTEST_SKIP() << "this kernel has no seccomp";
  const auto names_it = HasSubstr("S0 (" + folder.path().string() + "): cannot ");
  EXPECT_THAT(*full,
              ends_with_status(1, HasSubstr("Test FAIL"), AllOf(names_it, HasSubstr("No space left"))));
  EXPECT_THAT(*broken,
              ends_with_status(1, HasSubstr("Test FAIL"), AllOf(names_it, HasSubstr("Input/output error"))));
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(StorageCommands, AFileSystemWithoutPreallocationServesToo) {
  const auto result = run_filtered([] { return fail_system_calls({SYS_fallocate}, EOPNOTSUPP); }, writing());
  if (!result) GTEST_SKIP() << "this kernel has no seccomp";
  EXPECT_THAT(*result, ends_with_status(0));
}

TEST_F(StorageCommands, SoDoesOneWithoutNamelessFilesAndSigkillLeavesNothingThere) {
  const auto finished = run_filtered(forbid_nameless_files, writing());
  if (!finished) GTEST_SKIP() << "this kernel has no seccomp";
  EXPECT_THAT(*finished, ends_with_status(0));
  std::async(std::launch::async, [&] {
    ASSERT_TRUE(forbid_nameless_files());
    RunningProgram program(
        on_paths(folder.path(), {"cmdline", "1M", kWrite, "--num-iterations", "0"}, {"TB_VERBOSE=1"}));
    program.wait_for_output("destination 0 (S0)");
    program.send(SIGKILL);
    EXPECT_EQ(program.finish().status, 128 + SIGKILL);
  }).get();
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(StorageCommands, AMountThatHangsFailsTheTestAtTheDeadline) {
  for (const std::uint32_t call : {SYS_fallocate, SYS_fdatasync}) {
    FileDescriptor silence;
    const auto result = run_filtered([&] { return static_cast<bool>(silence = hang_system_calls({call})); },
                                     writing({"XFERBENCH_TIMEOUT=1"}));
    if (!result) GTEST_SKIP() << "this kernel cannot hold a system call";
    EXPECT_THAT(*result, ends_with_status(1, HasSubstr("Test FAIL"), HasSubstr("did not answer")));
  }
}

// Whoever opens a file on which there is a lease waits until that is given up.
TEST_F(StorageCommands, AMountThatHangsFromTheStartFailsItToo) {
  const FileDescriptor holder(open(precious.c_str(), O_RDWR | O_CLOEXEC));
  // The holder gets a signal, and this one is ignored by default.
  if (fcntl(holder.get(), F_SETSIG, SIGURG) != 0 || fcntl(holder.get(), F_SETLEASE, F_WRLCK) != 0)
    GTEST_SKIP() << "this file system has no leases";
  EXPECT_THAT(run_line(precious, kRead, {"XFERBENCH_TIMEOUT=1"}),
              ends_with_status(1, HasSubstr("Test FAIL"), HasSubstr("did not answer when the run began")));
}

TEST_F(StorageCommands, EveryOutputNamesThePathAndMarksACachedFigure) {
  const ScratchFolder results;
  const ProgramResult run = run_program(on_paths(
      folder.path(),
      {"cmdline", "64K", kWrite, "--json", results.file("run.json"), "--csv", results.file("run.csv")},
      {"TB_STORAGE_TIMED_SYNC=0"}));
  EXPECT_THAT(run,
              ends_with_status(0, AllOf(HasSubstr("H0 -> C0:2 -> S0 [host cached]"), HasSubstr("Cached: "))));
  const auto json = nlohmann::json::parse(contents_of(results.file("run.json")));
  const auto& transfer = json.at("tests").at(0).at("transfers").at(0);
  EXPECT_EQ(transfer.at("storage").at("path"), "host");
  EXPECT_EQ(transfer.at("cached"), true);
  EXPECT_EQ(json.at("topology").at(0).at("drives").at(0).at("kind"), "folder");
  EXPECT_THAT(contents_of(results.file("run.csv")), testing::EndsWith(",host cached\n"));
  EXPECT_THAT(run_xferbench({"report", results.file("run.json"), "--html", "-"}),
              ends_with_status(0, AllOf(HasSubstr("host path by"), HasSubstr("Drive 0"))));
  EXPECT_THAT(
      run_xferbench({"report", results.file("run.json"), "--prometheus", "-"}),
      ends_with_status(0, AllOf(HasSubstr(R"(path="host cached")"), HasSubstr(R"(part="R0/drive0")"))));
}

TEST_F(StorageCommands, AReadOfAHoleIsMarked) {
  const std::string sparse = folder.write("sparse", "");
  std::filesystem::resize_file(sparse, 1 << 20);
  EXPECT_THAT(run_line(sparse, kRead), ends_with_status(0, HasSubstr("[host cached]")));
}

TEST_F(StorageCommands, SelftestPlantsItsFaultsInAFolder) {
  EXPECT_THAT(run_program(on_paths(folder.path().string() + "," + precious,
                                   {"selftest", "--num-warmups", "1"}, {kOverwrite})),
              ends_with_status(0, AllOf(HasSubstr("S0->C0->H0 │ caught"), HasSubstr("H0->C0->S0 │ caught"),
                                        HasSubstr("Skipped S1: faults are planted only in folders"))));
  expect_untouched();
}

TEST_F(StorageCommands, ADriveThatTrailsItsSiblingsIsTheSuspect) {
  EXPECT_THAT(emulate({"nvme"}), ends_with_status(0, HasSubstr("PCIe 4 x4")));
  const std::string page = folder.file("run.html");
  EXPECT_THAT(emulate({"--plant", "drive1:slow-out=0.5", "nvme", "--html", page}),
              ends_with_status(
                  1, AllOf(HasSubstr("SLOW"), HasSubstr("R0/drive1 (out) on host0 [nvme1n1 Invented SSD"),
                           testing::Not(HasSubstr("R0/drive0")))));
  EXPECT_THAT(contents_of(page), HasSubstr("✕ drive1 out"));
  EXPECT_THAT(emulate({"--plant", "drive2:dead", "nvme"}),
              ends_with_status(1, HasSubstr("FAILED"), HasSubstr("It involves R0/drive2")));
}

TEST_F(StorageCommands, TheEmulatorNeverOpensAPathOfAMachineFile) {
  Machine machine = make_machine({.drives = 1});
  machine.drives[0].path = machine.drives[0].target = precious;
  machine.drives[0].kind = StorageKind::File;
  EXPECT_THAT(run_program({.arguments = {emulated_executable(), "--machine",
                                         folder.write("m.json", machine_file_text({machine})), "cmdline",
                                         "64K", kWrite},
                           .environment = {kOverwrite}}),
              ends_with_status(0));
  expect_untouched();
}

}  // namespace
}  // namespace xferbench

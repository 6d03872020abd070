#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "cli/output/output_file.hpp"
#include "results/result_json.hpp"
#include "tests/cli/cli_runs.hpp"
#include "tests/support/machines.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::ptrdiff_t files_in(const ScratchFolder& folder) {
  return std::distance(std::filesystem::directory_iterator(folder.path()), {});
}

std::string drain(std::FILE* stream) {
  std::string text;
  for (int byte = 0; (byte = std::fgetc(stream)) != EOF;) text += static_cast<char>(byte);
  return text;
}

TEST(Outputs, AnUnwritablePathIsRefusedBeforeTheRun) {
  const ScratchFolder folder;
  for (const char* flag : {"--json", "--csv", "--html", "--tb-dump-cfg-file"}) {
    EXPECT_THAT(run_quickly({"cmdline", "4K", kCpuCopy, flag, folder.file("absent/out")}),
                is_refused_for("absent/out"));
  }
  EXPECT_THAT(run_quickly({"cmdline", "4K", kCpuCopy, "--json", folder.path()}), is_refused_for("directory"));
}

TEST(Outputs, NoneReplacesAnInputOrAnotherOutput) {
  const ScratchFolder folder;
  const std::string config = folder.write("my.cfg", kCpuCopy);
  std::filesystem::create_symlink(config, folder.file("link"));
  EXPECT_THAT(run_quickly({config, "4K", "--json", folder.file("link")}), is_refused_for("the input"));
  EXPECT_THAT(run_quickly({config, "4K"}, {"TB_DUMP_CFG_FILE=" + config}), is_refused_for("the input"));
  EXPECT_EQ(contents_of(config), kCpuCopy);
  EXPECT_THAT(run_quickly({config, "4K", "--json", "out", "--csv", "./out"}), is_refused_for("--json"));
  EXPECT_THAT(run_quickly({config, "4K", "--json", "-", "--csv", "/dev/stdout"}), is_refused_for("--json"));
}

TEST(Outputs, AReplacedFileKeepsItsLinkAndPermissions) {
  const ScratchFolder folder;
  const std::string file = folder.write("real.json", "old");
  std::filesystem::permissions(file,
                               std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  std::filesystem::create_symlink("real.json", folder.file("latest"));
  ASSERT_THAT(run_quickly({"cmdline", "4K", kCpuCopy, "--json", folder.file("latest")}), ends_with_status(0));
  EXPECT_TRUE(load_run(file).passed);
  EXPECT_EQ(static_cast<int>(std::filesystem::status(file).permissions()), 0600);
  EXPECT_EQ(files_in(folder), 2);
}

TEST(Outputs, NoMessageLandsInsideADocumentOnStandardError) {
  const ProgramResult result =
      run_quickly({"cmdline", "4K", kCpuCopy, "--inject", "bit-flip", "--json", "/dev/stderr"});
  ASSERT_THAT(result, ends_with_status(1, testing::_, HasSubstr("[ERROR] Test 1")));
  EXPECT_THAT(parse_run(result.err.substr(result.err.find('{')), "err").tests, testing::SizeIs(1));
}

TEST(Outputs, GoToDevicesAndPipes) {
  EXPECT_THAT(run_quickly({"cmdline", "4K", kCpuCopy, "--csv", "/dev/stdout"}),
              ends_with_status(0, AllOf(StartsWith("test,label,"), Not(HasSubstr("Aggregate")))));
  const ScratchFolder folder;
  const std::string fifo = folder.file("fifo");
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  const OwnedFile reader(fdopen(open(fifo.c_str(), O_RDONLY | O_NONBLOCK), "r"));
  ASSERT_THAT(run_quickly({"cmdline", "4K", kCpuCopy, "--csv", fifo}), ends_with_status(0));
  EXPECT_THAT(drain(reader.get()), HasSubstr(",transfer,H0,C0,H0,"));
  EXPECT_TRUE(std::filesystem::is_fifo(fifo));
}

TEST(Outputs, AFullDiskIsAFailureAndLeavesTheOldFile) {
  const OwnedFile full(std::fopen("/dev/full", "w"));
  Invocation to_full = quick_run({"cmdline", "4K", kCpuCopy});
  to_full.output_fd = fileno(full.get());
  EXPECT_THAT(run_program(to_full), ends_with_status(1, "", HasSubstr("No space left")));

  const ScratchFolder folder;
  const std::string file = folder.write("out.json", "old");
  Invocation limited = quick_run({"cmdline", "4K", kCpuCopy, "--json", file, "--csv", "-"});
  limited.arguments.insert(limited.arguments.begin(), {"sh", "-c", "ulimit -f 2 && exec \"$@\"", "sh"});
  EXPECT_THAT(run_program(limited), ends_with_status(1, testing::_, HasSubstr("cannot write " + file)));
  EXPECT_EQ(contents_of(file), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(Outputs, ADryRunsListingKeepsItsPlaceAmongTheWarningsAndMustBeWritten) {
  const ScratchFolder folder;
  const std::string config = folder.write("my.cfg", "1 1 H0 C0 H0\n1 1024 H0 C0 H0\n1 1 H0 C0 H0");
  const std::string machine = folder.write("m.json", machine_file_text({example_machine()}));
  Invocation dry_run = quick_run({"dryrun", config, "4K", "--machine", machine});
  const OwnedFile both(std::fopen(folder.file("both").c_str(), "w"));
  dry_run.output_fd = dry_run.error_fd = fileno(both.get());
  EXPECT_EQ(run_program(dry_run).status, 0);
  EXPECT_THAT(contents_of(folder.file("both")),
              testing::ContainsRegex("1024 sub-executors\n(.WARN. Test 2: [^\n]*\n)+Test 3:"));

  const OwnedFile full(std::fopen("/dev/full", "w"));
  dry_run.output_fd = fileno(full.get());
  dry_run.error_fd = -1;
  EXPECT_THAT(run_program(dry_run), ends_with_status(1, "", HasSubstr("No space left")));
}

TEST(Outputs, ADiskThatFillsUpEndsAnEndlessRunAndEachFileKeepsItsTests) {
  const ScratchFolder folder;
  const std::string file = folder.write("out.json", "old");
  const OwnedFile discard(std::fopen("/dev/null", "w"));
  Invocation limited = quick_run({"rsweep", "4K", "--json", file, "--csv", folder.file("out.csv")},
                                 {"NUM_GPU_DEVICES=0", "SWEEP_MAX=1", "SWEEP_FILE=/dev/null"});
  limited.output_fd = fileno(discard.get());
  // Ten tests' worth of 512-byte blocks, beyond what this host's topology takes.
  const size_t blocks = run_quickly({"cmdline", "4K", kCpuCopy, "--json", "-"}).out.size() / 512 + 20;
  limited.arguments.insert(limited.arguments.begin(),
                           {"sh", "-c", "ulimit -f " + std::to_string(blocks) + " && exec \"$@\"", "sh"});
  EXPECT_THAT(run_program(limited), ends_with_status(1, "", HasSubstr("cannot write " + file)));
  EXPECT_EQ(contents_of(file), "old");
  EXPECT_THAT(contents_of(folder.file("out.csv.partial")), HasSubstr("\n2,set 2,"));
  EXPECT_GE(load_run(file + ".partial").tests.size(), 2);
  EXPECT_EQ(files_in(folder), 3);
}

TEST(Outputs, JsonLeavesAsTestsFinishSoThatASweepNeedNotKeepThem) {
  RunningProgram program(
      quick_run({"rsweep", "4K", "--json", "-"}, {"NUM_GPU_DEVICES=0", "SWEEP_FILE=replay.cfg"}));
  program.wait_for_output("\"set 2\"");
  program.send(SIGINT);
  EXPECT_GE(parse_run(program.finish().out, "the output").tests.size(), 2);
}

TEST(Outputs, TextForAClosedStreamNeverEntersAResultFile) {
  const ScratchFolder folder;
  Invocation invocation = quick_run({"cmdline", "4", "1 2 H0 C0 H0", "--json", folder.file("out.json")});
  invocation.arguments.insert(invocation.arguments.begin(), {"sh", "-c", "exec \"$@\" 2>&-", "sh"});
  EXPECT_THAT(run_program(invocation), ends_with_status(0));
  EXPECT_THAT(load_run(folder.file("out.json")).tests.at(0).warnings, Not(testing::IsEmpty()));
}

TEST(Outputs, AClosedPipeEndsAnEndlessRunAndKeepsItsResults) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  OwnedFile reader(fdopen(ends[0], "r"));
  OwnedFile writer(fdopen(ends[1], "w"));
  const ScratchFolder folder;
  Invocation invocation = quick_run({"rsweep", "4K", "--json", folder.file("out.json")},
                                    {"NUM_GPU_DEVICES=0", "SWEEP_FILE=replay.cfg"});
  invocation.output_fd = ends[1];
  RunningProgram program(invocation);
  writer.reset();
  for (std::string seen; !seen.ends_with("Test 2:");) {
    const int byte = std::fgetc(reader.get());
    ASSERT_NE(byte, EOF) << program.finish();
    seen += static_cast<char>(byte);
  }
  reader.reset();
  EXPECT_THAT(program.finish(), ends_with_status(1, "", HasSubstr("Broken pipe")));
  EXPECT_GE(load_run(folder.file("out.json.partial")).tests.size(), 2);
}

TEST(Outputs, AnInterruptedRunReportsAndSavesWhatHasFinished) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const ScratchFolder folder;
    RunningProgram program(quick_run({"rsweep", "4K", "--json", folder.file("out.json")},
                                     {"NUM_GPU_DEVICES=0", "SWEEP_FILE=" + folder.file("replay.cfg")}));
    program.wait_for_output("Test 2:");
    program.send(signal);
    const ProgramResult result = program.finish();
    const auto run = load_run(folder.file("out.json.partial"));
    EXPECT_TRUE(run.interrupted);
    EXPECT_THAT(result, ends_with_status(130, HasSubstr("Test " + std::to_string(run.tests.size()) + ":"),
                                         HasSubstr("Interrupted")));
    EXPECT_THAT(contents_of(folder.file("replay.cfg")), HasSubstr("# Test 2\n-"));
  }
}

TEST(Outputs, ASignalEndsGpuWorkThatWouldNeverEndAndItsFigureIsSaved) {
  const ScratchFolder folder;
  RunningProgram program(
      {.arguments = {emulated_executable(), "--machine", shipped_machine_path("h100-8"), "cmdline", "4K",
                     "2 1 (G0->G0->G1) (G1->D1->G0)", "--json", folder.file("out.json")},
       .environment = {"NUM_ITERATIONS=0", "NUM_WARMUPS=0", "XFERBENCH_CACHE=warm", "USE_INTERACTIVE=1"}});
  program.wait_for_output("to start");
  program.send(SIGTERM);
  EXPECT_THAT(program.finish(), ends_with_status(130, HasSubstr("# Iters Run")));
  EXPECT_TRUE(load_run(folder.file("out.json.partial")).tests.at(0).passed());
}

}  // namespace
}  // namespace xferbench

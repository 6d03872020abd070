#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/cli/cli_runs.hpp"

// --brief, --prometheus and --junit, through the whole command line.

namespace xferbench {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Prints a line for each case: its result, a tab and its name.
constexpr const char* kJunitReader = R"(
import sys, junitparser
for suite in junitparser.JUnitXml.fromfile(sys.argv[1]):
    cases = list(suite)
    assert suite.tests == len(cases)
    for case in cases:
        print(type(case.result[0]).__name__ if case.result else "Pass", case.name, sep="\t")
)";

testing::Matcher<std::string> is_one_line(const testing::Matcher<std::string>& line) {
  return testing::ResultOf([](const std::string& text) { return lines_of(text); }, ElementsAre(line));
}

class Monitoring : public testing::Test {
 protected:
  [[nodiscard]] std::vector<std::string> with_outputs(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--brief", "--prometheus", metrics, "--junit", xml});
    return arguments;
  }

  [[nodiscard]] ProgramResult emulate(std::vector<std::string> arguments) const {
    return run_emulated("h100-8", with_outputs(std::move(arguments)), {"XFERBENCH_TEST_SHRINK=1"});
  }

  void leave_a_pass() const {
    ASSERT_THAT(run_quickly(with_outputs({"cmdline", "4K", kCpuCopy})),
                ends_with_status(0, is_one_line(ContainsRegex("^PASS .*: cmdline ran 1 test$")), ""));
    ASSERT_THAT(contents_of(metrics), ContainsRegex("xferbench_run_passed[^\n]* 1\n"));
  }

  void expect_no_verdict(const std::string& outcome) const {
    EXPECT_THAT(contents_of(metrics),
                AllOf(ContainsRegex("xferbench_run_passed[^\n]* 0\n"),
                      HasSubstr("outcome=\"" + outcome + "\"} 1\n"), Not(HasSubstr("xferbench_suspect"))));
    EXPECT_THAT(contents_of(xml), HasSubstr(R"(failures="0" errors="1")"));
  }

  // Runs of several kinds, one of them with every sort of byte in its names.
  [[nodiscard]] ProgramResult report_many() const {
    const std::string faulty = folder.file("faulty.json");
    EXPECT_EQ(emulate({"--ranks", "2", "--plant", "R1/gpu2/fabric:slow=0.5", "healthcheck", "--json", faulty})
                  .status,
              1);
    const std::string odd = folder.file("odd.json");
    const std::string config =
        folder.write("a\"b\\\xFF.cfg", std::string("## <\x01&\"\xC3 ]]>\n") + kCpuCopy + "\n" + kCpuCopy);
    EXPECT_EQ(run_quickly({config, "4K", "--json", odd}).status, 0);
    nlohmann::json renamed = nlohmann::json::parse(contents_of(odd));
    renamed.at("topology").at(0)["hostname"] = "a\"} 1\nb\\ <c>\x1b\uFFFF";
    folder.write("odd.json", renamed.dump());
    std::vector<std::string> arguments = {"report",       faulty,  odd,       odd,
                                          "--prometheus", metrics, "--junit", xml};
    for (const auto& file :
         std::filesystem::directory_iterator(repository_folder() / "tests/fixtures/0.1.0")) {
      if (file.path().filename().string().starts_with("result-")) arguments.push_back(file.path());
    }
    return run_xferbench(arguments);
  }

  ScratchFolder folder;
  std::string metrics = folder.file("xferbench.prom");
  std::string xml = folder.file("junit.xml");
};

TEST_F(Monitoring, ASoundMachinePassesInEveryOutput) {
  EXPECT_THAT(emulate({"healthcheck"}), ends_with_status(0, is_one_line(StartsWith("PASS h100-8")), ""));
  EXPECT_THAT(contents_of(metrics),
              AllOf(ContainsRegex("xferbench_link_bandwidth_bytes_per_second[^\n]*part=\"R0/gpu3/hostlink\","
                                  "check=\"Host to GPU\"[^\n]* 5[0-9]{10}\n"),
                    HasSubstr("xferbench_link_expected_bytes_per_second{"),
                    HasSubstr("xferbench_part_events_total{"), Not(ContainsRegex("_passed[{][^\n]* 0\n"))));
  EXPECT_THAT(contents_of(xml), HasSubstr(R"(failures="0" errors="0")"));
}

TEST_F(Monitoring, OnlyTheFaultyPartIsBlamed) {
  EXPECT_THAT(emulate({"--ranks", "2", "--plant", "R1/gpu2/fabric:slow-in=0.5", "healthcheck"}),
              ends_with_status(1, is_one_line(StartsWith("FAIL h100-8-1 R1/gpu2/fabric (in): ")), ""));
  size_t blames = 0;
  for (const std::string& line : lines_of(contents_of(metrics) + contents_of(xml))) {
    if (!line.starts_with("xferbench_suspect{") && line.find("<failure") == std::string::npos &&
        !(line.starts_with("xferbench_part_passed") && line.ends_with(" 0")))
      continue;
    ++blames;
    EXPECT_THAT(line, ContainsRegex("(part=\"|: |FAIL h100-8-1 )R1/gpu2/fabric"));
  }
  EXPECT_GE(blames, 4U);
}

TEST_F(Monitoring, HealthcheckEndsWithTheSameLine) {
  const ProgramResult run =
      run_emulated("h100-8", {"--plant", "gpu2/memory:slow=0.5", "healthcheck"}, {"XFERBENCH_TEST_SHRINK=1"});
  EXPECT_THAT(run.out, HasSubstr("[ERROR] Test FAIL healthcheck"));
  EXPECT_THAT(lines_of(run.out).back(), ContainsRegex("^FAIL h100-8[-0]* R0/gpu2/memory: "));
}

TEST_F(Monitoring, AFailedTestIsNamedWithItsDevices) {
  EXPECT_THAT(emulate({"--plant", "gpu1/fabric:corrupt", "cmdline", "1M", "1 4 (G0->G0->G1)"}),
              ends_with_status(1, is_one_line(HasSubstr(": test 1 on R0/gpu0, R0/gpu1: ")), ""));
}

TEST_F(Monitoring, ADryRunIsNoPassForMonitoring) {
  EXPECT_THAT(run_quickly({"dryrun", "4K", kCpuCopy, "--brief"}),
              ends_with_status(0, is_one_line(HasSubstr("checked 1 test, and measured nothing"))));
  EXPECT_THAT(run_quickly({"dryrun", "4K", kCpuCopy, "--prometheus", "-"}),
              ends_with_status(0, ContainsRegex("xferbench_run_passed[^\n]* 0\n")));
}

TEST_F(Monitoring, ARefusedRunLeavesNoEarlierPass) {
  for (const std::vector<std::string>& refused :
       std::vector<std::vector<std::string>>{{"cmdline", "--no-such-flag"},
                                             {"cmdline", "--timeout", "x"},
                                             {"cmdline", "1 1 (C99->C0->C0)"},
                                             {"cmdline", kCpuCopy, "--json", "-"}}) {
    leave_a_pass();
    EXPECT_THAT(run_quickly(with_outputs(refused)),
                ends_with_status(2, is_one_line(ContainsRegex("^FAIL [^ ]*: could not test: .")), ""));
    expect_no_verdict("untested");
  }
}

TEST_F(Monitoring, ARefusedRunReplacesNoOtherFile) {
  const std::string config = folder.write("mine.cfg", kCpuCopy);
  EXPECT_EQ(run_quickly({config, "--prometheus", config, "--timeout", "x"}).status, 2);
  EXPECT_EQ(contents_of(config), kCpuCopy);
}

TEST_F(Monitoring, AnInterruptedRunLeavesNoEarlierPass) {
  leave_a_pass();
  RunningProgram program(quick_run(
      {"cmdline", "4K", kCpuCopy, "--prometheus", metrics, "--junit", xml, "--num-iterations", "-100"}));
  program.wait_for_output("NUM_ITERATIONS");
  program.send(SIGINT);
  EXPECT_EQ(program.finish().status, 130);
  expect_no_verdict("interrupted");
}

TEST_F(Monitoring, NorDoesOneThatIsEndedBeforeItsFirstTest) {
  leave_a_pass();
  const std::string pipe = folder.file("config");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  RunningProgram program(quick_run(with_outputs({pipe})));
  const std::ofstream writer(pipe);  // opens once the program waits for its config
  program.send(SIGTERM);
  EXPECT_THAT(program.finish(),
              ends_with_status(130, is_one_line(HasSubstr(": could not test: the run was interrupted"))));
  expect_no_verdict("interrupted");
}

TEST_F(Monitoring, NodeExporterCanReadTheFileWhateverTheUmask) {
  const mode_t earlier = umask(077);
  leave_a_pass();
  umask(earlier);
  EXPECT_EQ(std::filesystem::status(metrics).permissions(), std::filesystem::perms{0644});
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST_F(Monitoring, PromtoolAcceptsTheMetrics) {
  if (run_program({.arguments = {"sh", "-c", "command -v promtool"}}).status != 0)
    GTEST_SKIP() << "promtool is not installed";
  ASSERT_THAT(report_many(), ends_with_status(0));
  EXPECT_THAT(run_program({.arguments = {"promtool", "check", "metrics"}, .input = contents_of(metrics)}),
              ends_with_status(0, "", ""));
  EXPECT_THAT(contents_of(metrics), HasSubstr("host=\"a\\\"} 1\\nb\\\\ <c>\uFFFD\uFFFD\""));
  std::set<std::string> series;
  for (const std::string& line : lines_of(contents_of(metrics)))
    EXPECT_TRUE(series.insert(line.starts_with('#') ? line : line.substr(0, line.rfind(' '))).second) << line;
}

TEST_F(Monitoring, APublicParserReadsTheJunitFile) {
  // Debian's package serves Debian's own Python, which need not be the first on the path.
  if (run_program({.arguments = {"sh", "-c", "/usr/bin/python3 -c 'import junitparser'"}}).status != 0)
    GTEST_SKIP() << "python3-junitparser is not installed";
  ASSERT_THAT(report_many(), ends_with_status(0));
  const ProgramResult read =
      run_program({.arguments = {"/usr/bin/python3", "-X", "utf8", "-c", kJunitReader, xml}});
  ASSERT_THAT(read, ends_with_status(0));
  const std::vector<std::string> cases = lines_of(read.out);
  EXPECT_THAT(cases, AllOf(Contains("Failure\tGPU to GPU: R1/gpu2/fabric on h100-8-1"),
                           Contains("Pass\tGPU to GPU: R1/gpu3/fabric on h100-8-1"),
                           Contains("Pass\tTest 1: <\uFFFD&\"\uFFFD ]]> on a\"} 1 b\\ <c>\uFFFD\uFFFD (2)")));
  std::set<std::string> names;
  for (const std::string& line : cases)
    EXPECT_TRUE(names.insert(line.substr(line.find('\t'))).second) << line;
}

}  // namespace
}  // namespace xferbench

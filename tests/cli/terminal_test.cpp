#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <regex>
#include <set>

#include "base/file_descriptor.hpp"
#include "render/text/fit_width.hpp"
#include "tests/cli/cli_runs.hpp"
#include "tests/support/machines.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr unsigned short kTerminalColumns = 80;

Invocation on_eight_gpus(std::vector<std::string> arguments, std::vector<std::string> environment) {
  arguments.insert(arguments.begin(), {emulated_executable(), "--machine", shipped_machine_path("h100-8")});
  environment.emplace_back("XFERBENCH_TEST_SHRINK=1");
  return {.arguments = std::move(arguments), .environment = std::move(environment)};
}

// Empty without pseudo-terminals.
std::optional<std::string> shown_on_terminal(Invocation invocation, bool with_errors = false) {
  const FileDescriptor screen(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  const winsize window{.ws_row = 24, .ws_col = kTerminalColumns};
  if (screen.get() < 0 || grantpt(screen.get()) != 0 || unlockpt(screen.get()) != 0 ||
      ioctl(screen.get(), TIOCSWINSZ, &window) != 0) {
    return std::nullopt;
  }
  std::optional<RunningProgram> program;
  {
    const FileDescriptor terminal(open(ptsname(screen.get()), O_WRONLY | O_NOCTTY | O_CLOEXEC));
    invocation.output_fd = terminal.get();
    if (with_errors) invocation.error_fd = terminal.get();
    program.emplace(invocation);
  }
  std::string shown;
  std::array<char, 4096> piece{};
  for (ssize_t got = 0; (got = read(screen.get(), piece.data(), piece.size())) > 0;)
    shown.append(piece.data(), got);
  std::erase(shown, '\r');
  return shown;
}

TEST(Terminal, GetsProgressAndColour) {
  std::vector<std::string> environment = {"NUM_GPU_DEVICES=2", "P2P_MODE=1"};
  const std::optional<std::string> shown = shown_on_terminal(on_eight_gpus({"p2p"}, environment), true);
  if (!shown) GTEST_SKIP() << "no pseudo-terminal";
  EXPECT_THAT(*shown, AllOf(HasSubstr("] 8/16, "), HasSubstr("48;5;")));
  environment.emplace_back("NO_COLOR=1");
  EXPECT_THAT(shown_on_terminal(on_eight_gpus({"p2p"}, environment), true).value(),
              AllOf(HasSubstr(" left"), Not(HasSubstr("\x1b[0m"))));
}

std::set<std::string> figures_in(const std::string& text) {
  const std::regex figure(R"(\d+\.\d+)");
  std::set<std::string> figures;
  for (auto found = std::sregex_iterator(text.begin(), text.end(), figure); found != std::sregex_iterator();
       ++found) {
    figures.insert(found->str());
  }
  return figures;
}

TEST(Terminal, OfEightyColumnsBreaksNoLineAndLosesNoFigure) {
  const std::vector<std::vector<std::string>> commands = {{},
                                                          {"--help"},
                                                          {"envvars"},
                                                          {"overview"},
                                                          {"hostlink"},
                                                          {"a2a"},
                                                          {"cmdline", "(G0->G0->G1) (C0->D0->G0)"}};
  for (const std::vector<std::string>& command : commands) {
    const Invocation invocation = on_eight_gpus(command, {"NO_COLOR=1", "XFERBENCH_SEED=1"});
    const std::optional<std::string> shown = shown_on_terminal(invocation);
    if (!shown) GTEST_SKIP() << "no pseudo-terminal";
    for (const std::string& line : lines_of(*shown)) EXPECT_LE(columns_of(line), kTerminalColumns) << line;
    EXPECT_EQ(figures_in(*shown), figures_in(run_program(invocation).out)) << *shown;
  }
}

TEST(Terminal, ThatIsDumbGetsWhatAPipeGets) {
  const Invocation invocation = on_eight_gpus({"topology"}, {"TERM=dumb"});
  const std::optional<std::string> shown = shown_on_terminal(invocation);
  if (!shown) GTEST_SKIP() << "no pseudo-terminal";
  EXPECT_EQ(*shown, run_program(invocation).out);
}

}  // namespace
}  // namespace xferbench

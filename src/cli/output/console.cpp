#include "cli/output/console.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <optional>
#include <utility>

#include "cli/environment.hpp"
#include "cli/output/output_file.hpp"

namespace xferbench {
namespace {

// Open MPI gives its ranks a terminal even when its own output goes to a file.
bool is_capable_terminal(int descriptor) {
  return isatty(descriptor) != 0 && environment_variable("TERM") != "dumb" &&
         !environment_variable("OMPI_COMM_WORLD_SIZE");
}

bool takes_colour(int descriptor) {
  return is_capable_terminal(descriptor) && !environment_variable("NO_COLOR");
}

// Empty if the terminal does not know it.
std::optional<size_t> terminal_width(int descriptor) {
  winsize window{};
  if (ioctl(descriptor, TIOCGWINSZ, &window) != 0 || window.ws_col <= 1) return std::nullopt;
  return window.ws_col;
}

// A message that cannot be written has nowhere else to go.
void write_to_errors(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

Console::Console()
    : style_{.colour = takes_colour(STDOUT_FILENO),
             .width = is_capable_terminal(STDOUT_FILENO) ? terminal_width(STDOUT_FILENO).value_or(0) : 0},
      errors_on_terminal_(is_capable_terminal(STDERR_FILENO)),
      colour_errors_(takes_colour(STDERR_FILENO)) {
  // A result file must not be given the number of a closed stream, and with it that stream's text.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != descriptor) muted_ = true;
  }
}

Console::~Console() { erase_progress(); }

void Console::configure(const DisplaySettings& display) {
  style_.csv = display.output_to_csv;
  style_.borders = display.show_borders;
  style_.colour = style_.colour && !style_.csv;
  if (style_.csv) style_.width = 0;
}

void Console::show(const Document& document) {
  const std::scoped_lock lock(mutex_);
  erase_progress();
  if (muted_ || brief_ || !std::exchange(owns_output_, false)) return;
  write_text(document, style_, [&](const std::string& piece) {
    (buffered_ ? write_buffered : write_fully)(stdout, piece, "to standard output");
  });
  owns_output_ = true;
}

void Console::show_brief(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  brief_ = false;  // so that an error in writing it can be told
  write_fully(stdout, line + "\n", "to standard output");
  brief_ = true;
}

void Console::show_failure(const std::string& line) {
  owns_output_ ? show({Text{line, Tone::Bad}}) : print_message(line, Tone::Bad);
}

void Console::inform(const std::string& message) { print_message("[INFO] " + message, Tone::Plain); }

void Console::warn(const std::string& message) { print_message("[WARN] " + message, Tone::Warning); }

void Console::error(const std::string& message) { print_message("[ERROR] " + message, Tone::Bad); }

void Console::show_progress(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  if (muted_ || brief_ || !errors_on_terminal_) return;
  const size_t width = terminal_width(STDERR_FILENO).value_or(80);
  write_to_errors("\r" + line.substr(0, width - 1) + "\x1b[K");
  progress_shown_ = true;
}

void Console::wait_for_enter(const std::string& prompt, const std::atomic<bool>& interrupted) {
  brief_ && !muted_ ? write_to_errors(prompt + "\n") : print_message(prompt, Tone::Plain);
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  for (char key = 0; key != '\n' && !interrupted;) {
    if (poll(&input, 1, 100) > 0 && read(STDIN_FILENO, &key, 1) != 1) return;
  }
}

void Console::print_message(const std::string& text, Tone tone) {
  const std::scoped_lock lock(mutex_);
  erase_progress();
  if (buffered_) std::fflush(stdout);  // if that fails, so does the next show()
  if (!muted_ && !brief_) write_to_errors(render_text({Text{text, tone}}, {.colour = colour_errors_}));
}

void Console::erase_progress() {
  if (std::exchange(progress_shown_, false)) write_to_errors("\r\x1b[K");
}

}  // namespace xferbench

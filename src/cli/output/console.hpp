#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "render/document.hpp"
#include "render/text/render_text.hpp"
#include "settings/settings.hpp"

namespace xferbench {

// Results go to standard output and messages to standard error.
class Console {
 public:
  Console();
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  void configure(const DisplaySettings& display);
  void set_muted(bool muted) { muted_ = muted; }          // on the ranks other than 0
  void yield_standard_output() { owns_output_ = false; }  // to a result file

  // Under --brief, nothing is printed but the line of show_brief().
  void set_brief(bool brief) { brief_ = brief; }
  [[nodiscard]] bool is_brief() const { return brief_; }
  void show_brief(const std::string& line);

  // While this is on, show() leaves its text in the stream's buffer. It is for many small texts that nobody
  // waits for, as each flush is a system call. A message, or a show() after it is off, flushes them.
  void set_buffered(bool buffered) { buffered_ = buffered; }

  // These throw RunError once if standard output cannot be written.
  void show(const Document& document);
  void show_failure(const std::string& line);  // on standard error if a result file has the output

  void inform(const std::string& message);
  void warn(const std::string& message);
  void error(const std::string& message);

  // One line at the foot of a terminal, until the next output. Nothing if errors are piped.
  void show_progress(const std::string& line);

  // Also returns at the end of the input, and once `interrupted` is raised.
  void wait_for_enter(const std::string& prompt, const std::atomic<bool>& interrupted);

 private:
  void print_message(const std::string& text, Tone tone);
  void erase_progress();

  std::mutex mutex_;  // the engine's threads inform too
  TextStyle style_;
  bool errors_on_terminal_ = false;
  bool colour_errors_ = false;
  bool muted_ = false;
  bool brief_ = false;
  bool buffered_ = false;
  bool owns_output_ = true;
  bool progress_shown_ = false;
};

}  // namespace xferbench

#pragma once

#include <atomic>
#include <string>
#include <vector>

namespace xferbench {

inline constexpr int kStatusInterrupted = 130;

// SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 and SIGXCPU end the process at once, since there is nothing to
// save yet. A closed pipe or a file size limit becomes an error of the write.
void install_signal_handlers();

// From now on they only raise the flag. Another signal, over a second later, ends the process.
const std::atomic<bool>& defer_interruptions();

// While this lives, a signal that ends the process first prints `line` and replaces `files`. All text is made
// beforehand, since a signal handler cannot make any.
class ExitNotice {
 public:
  struct File {
    std::string path;  // of a regular file that exists
    std::string text;
  };

  ExitNotice(std::string line, std::vector<File> files);
  ~ExitNotice();
  ExitNotice(const ExitNotice&) = delete;
  ExitNotice& operator=(const ExitNotice&) = delete;

  void give() const;  // safe in a signal handler

 private:
  std::string line_;
  std::vector<File> files_;
  std::vector<std::string> temporary_paths_;  // beside files_
};

}  // namespace xferbench

#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <tuple>

#include "base/file_descriptor.hpp"

namespace xferbench {

// While it lives, what is written to standard output goes to standard error. The library prints its version
// and its log there, where they would spoil a result that another program reads.
class DivertedOutput {
 public:
  DivertedOutput() : saved_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
    original_ = saved_.get();
    if (!ended_) send_to(STDERR_FILENO);
  }
  ~DivertedOutput() {
    send_to(saved_.get());
    original_ = -1;
  }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;

  // Before a process that is ending early prints its verdict. A signal handler may call it.
  static void end_for_good() {
    ended_ = true;
    if (const int descriptor = original_; descriptor >= 0) std::ignore = dup2(descriptor, STDOUT_FILENO);
  }

 private:
  // Without a copy to restore, nothing is diverted.
  void send_to(int descriptor) const {
    if (saved_.get() < 0) return;
    std::ignore = std::fflush(stdout);
    std::ignore = dup2(descriptor, STDOUT_FILENO);
  }

  static inline std::atomic<int> original_ = -1;
  static inline std::atomic<bool> ended_ = false;
  FileDescriptor saved_;
};

}  // namespace xferbench

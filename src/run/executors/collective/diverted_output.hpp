#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <tuple>

#include "base/file_descriptor.hpp"

namespace xferbench {

// While it lives, what is written to standard output goes to standard error. The library prints its version
// and its log there, where they would spoil a result that another program reads.
class DivertedOutput {
 public:
  DivertedOutput() : saved_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) { send_to(STDERR_FILENO); }
  ~DivertedOutput() { send_to(saved_.get()); }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;

 private:
  // Without a copy to restore, nothing is diverted.
  void send_to(int descriptor) const {
    if (saved_.get() < 0) return;
    std::ignore = std::fflush(stdout);
    std::ignore = dup2(descriptor, STDOUT_FILENO);
  }

  FileDescriptor saved_;
};

}  // namespace xferbench

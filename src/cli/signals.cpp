#include "cli/signals.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <iterator>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "base/file_descriptor.hpp"
#include "run/executors/collective/diverted_output.hpp"

namespace xferbench {
namespace {

std::atomic<bool> interruptions_deferred;
std::atomic<bool> interruption_raised;
std::atomic<std::int64_t> first_signal_ms;
std::atomic<const ExitNotice*> exit_notice;

bool write_at_once(int descriptor, const std::string& text) {
  return write(descriptor, text.data(), text.size()) == std::ssize(text);
}

extern "C" void on_stop_signal(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  std::int64_t first_ms = 0;
  const bool is_first = first_signal_ms.compare_exchange_strong(first_ms, now_ms);
  // Launchers and `timeout` deliver one request twice, which must not cost the results.
  // The kernel repeats SIGXCPU for every further second of CPU time.
  const bool is_second_request = !is_first && now_ms - first_ms > 1000 && signal != SIGXCPU;
  if (!interruptions_deferred || is_second_request) {
    if (const ExitNotice* notice = exit_notice.exchange(nullptr)) notice->give();
    _exit(kStatusInterrupted);
  }
  interruption_raised = true;
}

void set_signal_handler(int signal, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  sigfillset(&action.sa_mask);  // so that a second signal cannot cut the exit notice short
  action.sa_flags = SA_RESTART;
  if (sigaction(signal, &action, nullptr) != 0)
    throw std::system_error(errno, std::generic_category(), "sigaction");
}

bool is_ignored(int signal) {
  struct sigaction action = {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

void install_signal_handlers() {
  for (const int signal : {SIGINT, SIGTERM}) set_signal_handler(signal, on_stop_signal);
  // One that was ignored when the program started, as SIGHUP is under nohup, stays ignored.
  constexpr std::array kOtherStops = {SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
  static const std::vector<int> ignored = [&] {
    std::vector<int> found;
    std::ranges::copy_if(kOtherStops, std::back_inserter(found), is_ignored);
    return found;
  }();
  for (const int signal : kOtherStops)
    set_signal_handler(signal, std::ranges::count(ignored, signal) > 0 ? SIG_IGN : on_stop_signal);
  for (const int signal : {SIGPIPE, SIGXFSZ}) set_signal_handler(signal, SIG_IGN);
}

const std::atomic<bool>& defer_interruptions() {
  interruptions_deferred = true;
  install_signal_handlers();  // again, since UCX takes SIGHUP for itself when MPI loads it
  return interruption_raised;
}

ExitNotice::ExitNotice(std::string line, std::vector<File> files)
    : line_(std::move(line)), files_(std::move(files)) {
  for (const File& file : files_)
    temporary_paths_.push_back(file.path + ".partial." + std::to_string(getpid()));
  exit_notice = this;
}

ExitNotice::~ExitNotice() {
  const ExitNotice* own = this;
  exit_notice.compare_exchange_strong(own, nullptr);
}

void ExitNotice::give() const {
  for (size_t i = 0; i < files_.size(); ++i) {
    const char* temporary = temporary_paths_[i].c_str();
    struct stat target = {};
    if (stat(files_[i].path.c_str(), &target) != 0) continue;
    const FileDescriptor file(open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) continue;
    // Only root may give a file away, and not every file system has permissions.
    std::ignore = fchown(file.get(), target.st_uid, target.st_gid);
    fchmod(file.get(), target.st_mode & 0777);
    if (!write_at_once(file.get(), files_[i].text) || std::rename(temporary, files_[i].path.c_str()) != 0)
      unlink(temporary);
  }
  DivertedOutput::end_for_good();
  write_at_once(STDOUT_FILENO, line_);
}

}  // namespace xferbench

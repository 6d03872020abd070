#pragma once

#include <unistd.h>

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "base/deadline.hpp"
#include "base/file_descriptor.hpp"

namespace xferbench {

// "cannot write NAME: " and the cause that errno holds.
std::string cannot_write(const std::string& name);

// Puts the name of a new or renamed file on disk, where the file system allows that.
void sync_folder_of(const std::filesystem::path& file);

// A file that only grows, and whose text is on disk within a second, unless it is appended without a sync.
//
// A sync takes as long as many small tests, and it would disturb a timed one. So append() syncs by itself, at
// most twice a second. A thread does it only if text is still waiting when the second is over, as happens
// when a long test follows a short one.
class SyncedFile {
 public:
  using Sync = std::function<int(int descriptor)>;

  // `file` is empty, and open for writing. Messages call it `name`.
  SyncedFile(FileDescriptor file, std::string name, Sync sync = fdatasync);

  // These throw RunError. Text that does not fit is taken back, so the file ends where a text ended.
  void append(std::string_view text);
  void append_and_sync(std::string_view text);
  void append_without_sync(std::string_view text);

  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  // These three need the mutex held.
  void write_whole(std::string_view text);
  void sync_now();
  void throw_if_sync_failed() const;

  void sync_overdue_text(const std::stop_token& stop);

  FileDescriptor file_;
  std::string name_;
  Sync sync_;
  off_t size_ = 0;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool unsynced_ = false;
  Clock::time_point last_sync_;
  std::string sync_error_;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace xferbench

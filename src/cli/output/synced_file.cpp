#include "cli/output/synced_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace xferbench {
namespace {

constexpr auto kShortestSyncGap = std::chrono::milliseconds(500);
constexpr auto kLongestSyncGap = std::chrono::seconds(1);

}  // namespace

std::string cannot_write(const std::string& name) {
  return fmt::format("cannot write {}: {}", name, std::generic_category().message(errno));
}

void sync_folder_of(const std::filesystem::path& file) {
  const std::filesystem::path folder = file.has_parent_path() ? file.parent_path() : ".";
  const FileDescriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened) fsync(opened.get());
}

SyncedFile::SyncedFile(FileDescriptor file, std::string name, Sync sync)
    : file_(std::move(file)),
      name_(std::move(name)),
      sync_(std::move(sync)),
      last_sync_(Clock::now() - kLongestSyncGap) {}

void SyncedFile::append(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  write_whole(text);
  if (Clock::now() - last_sync_ >= kShortestSyncGap) {
    sync_now();
  } else if (!std::exchange(unsynced_, true)) {
    if (!thread_.joinable())
      thread_ = std::jthread([this](const std::stop_token& stop) { sync_overdue_text(stop); });
    changed_.notify_one();
  }
  throw_if_sync_failed();
}

void SyncedFile::append_and_sync(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  write_whole(text);
  sync_now();
  throw_if_sync_failed();
}

void SyncedFile::append_without_sync(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  write_whole(text);
}

void SyncedFile::write_whole(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) {
      const std::string message = cannot_write(name_);
      if (ftruncate(file_.get(), size_) == 0) lseek(file_.get(), size_, SEEK_SET);
      throw RunError(message);
    }
    rest.remove_prefix(static_cast<size_t>(written));
  }
  size_ += static_cast<off_t>(text.size());
}

void SyncedFile::sync_now() {
  // A pipe or a device cannot be synced, and says so with EINVAL.
  if (sync_(file_.get()) != 0 && errno != EINVAL) sync_error_ = cannot_write(name_);
  last_sync_ = Clock::now();
  if (std::exchange(unsynced_, false)) changed_.notify_one();
}

// The kernel reports a failed sync only once, and the text may be lost for good.
void SyncedFile::throw_if_sync_failed() const {
  if (!sync_error_.empty()) throw RunError(sync_error_);
}

void SyncedFile::sync_overdue_text(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return unsynced_; }) && !stop.stop_requested()) {
    const Clock::time_point before = last_sync_;
    if (!changed_.wait_until(lock, stop, before + kLongestSyncGap, [&] { return last_sync_ != before; }))
      sync_now();
  }
}

}  // namespace xferbench

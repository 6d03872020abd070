#include "cli/output/partial_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "results/result_json.hpp"

namespace xferbench {

PartialFile::PartialFile(std::filesystem::path target, std::string name)
    : target_(std::move(target)), name_(std::move(name)), lock_(target_, name_) {
  if (stat(target_.c_str(), &target_at_start_) != 0) target_at_start_ = {};
  const std::string numbered = fmt::format("{}{}.99", target_.string(), kPartialSuffix);
  if (access(numbered.c_str(), F_OK) != 0 && errno == ENAMETOOLONG)
    throw InputError(fmt::format("{} to add {} to it", cannot_write(name_), kPartialSuffix));
}

PartialFile::~PartialFile() {
  if (path().empty()) discard();
}

// A new file with the owner and permissions of the target. None, with errno set, if the name is taken.
FileDescriptor PartialFile::create(const std::string& path) const {
  const bool replaces = target_at_start_.st_mode != 0;
  const mode_t mode = replaces ? target_at_start_.st_mode & 0777 : 0666;
  FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file && !replaces && shared_) fchmod(file.get(), 0644);
  if (!file || !replaces) return file;
  // Only root may give a file away, and a user may choose only among their groups. Otherwise the file has
  // another group than the target, which gets no more rights than everyone else.
  const bool keeps_group = fchown(file.get(), target_at_start_.st_uid, target_at_start_.st_gid) == 0 ||
                           fchown(file.get(), geteuid(), target_at_start_.st_gid) == 0;
  // The umask may have taken some permissions. Not every file system has them, so a failure is ignored.
  fchmod(file.get(), keeps_group ? mode : (mode & 0707) | (mode & 07) << 3);
  return file;
}

void PartialFile::open_first_free_name() {
  const std::string first = target_.string().append(kPartialSuffix);
  for (int number = 1; !file_; ++number) {
    path_ = number == 1 ? first : fmt::format("{}.{}", first, number);
    if (FileDescriptor file = create(path_)) {
      file_ = std::make_unique<SyncedFile>(std::move(file), path_);
    } else if (errno != EEXIST) {
      throw RunError(cannot_write(path_));
    }
  }
  if (syncs_early_) sync_folder_of(path_);
}

void PartialFile::append(std::string_view text) {
  if (!file_) open_first_free_name();
  syncs_early_ ? file_->append(text) : file_->append_without_sync(text);
}

void PartialFile::sync() {
  if (file_) file_->append_and_sync("");
}

void PartialFile::rewrite(std::string_view text) {
  if (path().empty()) return append(text);
  const std::string sibling =
      target_.parent_path() / fmt::format(".xferbench-{:08x}", std::random_device()());
  FileDescriptor created = create(sibling);
  if (!created) throw RunError(cannot_write(name_));
  try {
    auto file = std::make_unique<SyncedFile>(std::move(created), name_);
    file->append_and_sync(text);
    if (std::rename(sibling.c_str(), path_.c_str()) != 0) throw RunError(cannot_write(name_));
    file_ = std::move(file);
  } catch (const RunError&) {
    unlink(sibling.c_str());
    throw;
  }
}

// Where locks do not reach other hosts, this is what keeps two runs from overwriting each other.
bool PartialFile::target_was_written() const {
  const auto version = [](const struct stat& file) {
    return std::tuple(file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  };
  // A shared file system looks afresh when a file is opened, whereas stat may answer from its cache.
  const FileDescriptor opened(open(target_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat now = {};
  return opened && fstat(opened.get(), &now) == 0 && S_ISREG(now.st_mode) && now.st_size > 0 &&
         version(now) != version(target_at_start_);
}

void PartialFile::copy_into_target() const {
  const FileDescriptor from(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  FileDescriptor to(from ? open(target_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC) : -1);
  if (!to) throw RunError(cannot_write(name_));
  SyncedFile copy(std::move(to), name_);
  std::string chunk(size_t{1} << 16, '\0');
  while (const ssize_t count = read(from.get(), chunk.data(), chunk.size())) {
    if (count < 0) throw RunError(cannot_write(name_));
    copy.append({chunk.data(), static_cast<size_t>(count)});
  }
  copy.append_and_sync("");
}

void PartialFile::commit() {
  if (!file_) open_first_free_name();
  sync();
  if (target_was_written())
    throw RunError(fmt::format("another program wrote {} during this run, so it is not replaced", name_));
  if (std::rename(path_.c_str(), target_.c_str()) == 0) {
    file_.reset();
    sync_folder_of(target_);
  } else if (errno == EBUSY || errno == EPERM) {
    // A file that is mounted into a container, or another user's in /tmp, can be written but not replaced.
    copy_into_target();
    discard();
  } else {
    throw RunError(cannot_write(name_));
  }
}

void PartialFile::remove_target() const {
  if (!target_was_written()) unlink(target_.c_str());
}

void PartialFile::discard() {
  if (std::exchange(file_, nullptr)) unlink(path_.c_str());
}

}  // namespace xferbench

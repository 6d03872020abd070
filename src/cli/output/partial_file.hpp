#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "cli/output/output_lock.hpp"
#include "cli/output/synced_file.hpp"

namespace xferbench {

// The text for a regular file, kept beside it as FILE.partial until it is complete. If an earlier run has
// left that name, it is FILE.partial.2, and so on. The partial file is made with the first text.
class PartialFile {
 public:
  // Takes the lock. Throws InputError, which calls the file `name`.
  PartialFile(std::filesystem::path target, std::string name);
  ~PartialFile();  // removes the partial file only if it is empty
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  // These throw RunError, and then leave the partial file as it was.
  void append(std::string_view text);
  void rewrite(std::string_view text);  // in place of all text so far
  void sync();
  void share_with_all_users() { shared_ = true; }  // whatever the umask, unless it replaces a file
  void commit();                                   // gives it the target's name
  void discard();
  void remove_target() const;  // unless another program has written it meanwhile

  void sync_only_at_end() { syncs_early_ = false; }  // for text that a power cut may take

  // Empty if no text is kept: before the first, and after commit() or discard().
  [[nodiscard]] std::string path() const { return file_ && !file_->empty() ? path_ : ""; }

 private:
  [[nodiscard]] FileDescriptor create(const std::string& path) const;
  void open_first_free_name();
  [[nodiscard]] bool target_was_written() const;
  void copy_into_target() const;

  std::filesystem::path target_;
  std::string name_;
  OutputLock lock_;
  struct stat target_at_start_ = {};  // zeros if there was none
  bool shared_ = false;
  bool syncs_early_ = true;
  std::string path_;
  std::unique_ptr<SyncedFile> file_;
};

}  // namespace xferbench

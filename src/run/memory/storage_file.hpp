#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <mutex>
#include <span>
#include <string>

#include "base/file_descriptor.hpp"
#include "topology/machine.hpp"

namespace xferbench {

enum class FileAccess : std::uint8_t {
  Own,        // a new file in a folder. It has no name, so it is gone when the process is
  ReadOnly,   // an existing file or block device
  Overwrite,  // the same, opened for writing
};

// An open file or block device, with O_DIRECT wherever its file system has that. Every call may hang with
// its drive. Failures throw RunError, which names the entry of TB_STORAGE_PATHS.
class StorageFile {
 public:
  // `name` is for messages. It fails if a user's file is no longer the one that `drive` describes, or is in
  // use.
  StorageFile(const Drive& drive, std::string name, FileAccess access);

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] FileAccess access() const { return access_; }
  // Requests on fd() must have offsets and sizes that are multiples of this, and addresses that are aligned.
  [[nodiscard]] std::uint64_t block_bytes() const { return block_bytes_; }
  [[nodiscard]] bool is_aligned(const std::byte* address) const {
    return reinterpret_cast<std::uintptr_t>(address) % address_alignment_ == 0;
  }

  // Allocates the range, unless that would eat into the file system's reserve.
  void make_room(std::uint64_t offset, std::uint64_t bytes);

  // At any offset, of any size, and from several threads. A write leaves the bytes around it as they are.
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  // The same for an aligned request, without a copy.
  void transfer(bool writes, std::span<std::byte> memory, std::uint64_t offset) const;

  void flush() const;
  // Where O_DIRECT does not keep it out, this drops the range from the page cache.
  void drop_from_cache(std::uint64_t offset, std::uint64_t bytes) const;
  // Empty if every request for this range reaches the drive.
  [[nodiscard]] std::string why_cached(std::uint64_t offset, std::uint64_t bytes) const;
  [[nodiscard]] bool was_modified() const;  // since it was opened

  [[noreturn]] void fail(const std::string& action, int error) const;  // "NAME: cannot ACTION: ERROR"

 private:
  void open_own(const std::string& folder);
  void open_users(const Drive& drive);
  void reopen(const std::string& path, int flags);
  void learn_alignment(const Drive& drive);
  [[noreturn]] void fail_as_shortened() const;
  // Returns the bytes moved, which for a read are fewer at the end of the file.
  std::uint64_t move_blocks(bool writes, std::span<std::byte> memory, std::uint64_t offset) const;

  std::string name_;
  FileAccess access_;
  FileDescriptor claim_;  // holds the lock, and the exclusive use of a block device
  FileDescriptor fd_;
  bool is_device_ = false;
  bool is_direct_ = true;
  std::uint64_t block_bytes_ = 0;
  std::uint64_t address_alignment_ = 0;
  std::string why_cached_;
  std::timespec modified_{};
  std::mutex partial_blocks_;  // writes of parts of one block must take turns
};

}  // namespace xferbench

#include "run/memory/storage_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "base/deadline.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "plan/storage_use.hpp"
#include "run/memory/host_pages.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

// These bypass the page cache under O_DIRECT, also where the kernel does not say so. Others take the flag and
// may still cache, as ZFS, FUSE and a compressing btrfs do.
constexpr std::array<std::string_view, 9> kDirectFileSystems = {"ext4",   "xfs",  "f2fs", "nfs",   "nfs4",
                                                                "lustre", "gpfs", "ceph", "wekafs"};

std::string path_of_descriptor(const FileDescriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

// Zeroed memory for the whole blocks around a range.
struct CoveringBlocks {
  CoveringBlocks(std::uint64_t offset, std::uint64_t bytes, std::uint64_t block_bytes)
      : skipped(offset % block_bytes),
        pages((skipped + bytes + block_bytes - 1) / block_bytes * block_bytes, std::nullopt),
        all(pages.data(), (skipped + bytes + block_bytes - 1) / block_bytes * block_bytes) {}

  std::uint64_t skipped;  // bytes before the range
  HostPages pages;
  std::span<std::byte> all;
};

}  // namespace

StorageFile::StorageFile(const Drive& drive, std::string name, FileAccess access)
    : name_(std::move(name)), access_(access) {
  access == FileAccess::Own ? open_own(drive.target) : open_users(drive);
  learn_alignment(drive);
}

void StorageFile::fail(const std::string& action, int error) const {
  const char* cure = error == EFAULT ? ". The kernel cannot do direct I/O on this kind of memory; use H" : "";
  throw RunError(
      fmt::format("{}: cannot {}: {}{}", name_, action, std::generic_category().message(error), cure));
}

// hipFile opens a descriptor anew with its flags, so the one for requests has neither O_TMPFILE nor O_EXCL.
void StorageFile::reopen(const std::string& path, int flags) {
  fd_ = FileDescriptor(open(path.c_str(), flags | O_DIRECT | O_CLOEXEC));
  is_direct_ = fd_ || errno != EINVAL;
  if (!is_direct_) fd_ = FileDescriptor(open(path.c_str(), flags | O_CLOEXEC));
  if (!fd_) fail("open it", errno);
}

void StorageFile::open_own(const std::string& folder) {
  const FileDescriptor nameless(open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
  if (nameless) return reopen(path_of_descriptor(nameless), O_RDWR);
  if (errno != EOPNOTSUPP && errno != EISDIR) fail("create a file", errno);
  // NFS and others have no nameless files. This one loses its name while it is still empty.
  std::string path = folder + "/.xferbench-XXXXXX";
  fd_ = FileDescriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!fd_) fail("create a file", errno);
  if (unlink(path.c_str()) != 0) fail("remove " + path, errno);
  is_direct_ = fcntl(fd_.get(), F_SETFL, O_DIRECT) == 0;
}

void StorageFile::open_users(const Drive& drive) {
  // O_PATH opens nothing, so a name that has come to mean something else is found out before any harm.
  const FileDescriptor found(open(drive.target.c_str(), O_PATH | O_CLOEXEC));
  struct stat status = {};
  if (!found || fstat(found.get(), &status) != 0) fail("open it", errno);
  is_device_ = S_ISBLK(status.st_mode);
  if ((!is_device_ && !S_ISREG(status.st_mode)) || file_id_of(status) != drive.file_id)
    throw RunError(fmt::format("{}: it has been replaced since the run began", name_));
  modified_ = status.st_mtim;

  const bool writes = access_ == FileAccess::Overwrite;
  const int flags = writes ? O_RDWR : O_RDONLY;
  claim_ = FileDescriptor(
      open(path_of_descriptor(found).c_str(), flags | O_CLOEXEC | (writes && is_device_ ? O_EXCL : 0)));
  if (!claim_ && errno == EBUSY) throw RunError(fmt::format("{}: it is mounted or in use", name_));
  if (!claim_) fail("open it", errno);
  // udev locks a device for a moment, each time a writer has closed it.
  const Deadline patience = deadline_after(is_device_ ? 5 : 0);
  // Some file systems have no locks, and answer with another error.
  while (flock(claim_.get(), (writes ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (Clock::now() >= patience) throw RunError(fmt::format("{}: another program has locked it", name_));
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  }
  reopen(path_of_descriptor(found), flags);
}

void StorageFile::learn_alignment(const Drive& drive) {
  block_bytes_ = address_alignment_ = kStorageBlockBytes;
  bool bypasses_cache = is_device_ || std::ranges::count(kDirectFileSystems, drive.file_system) > 0;
#ifdef STATX_DIOALIGN
  struct statx status = {};
  if (statx(fd(), "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0 &&
      (status.stx_mask & STATX_DIOALIGN) != 0) {
    bypasses_cache = status.stx_dio_offset_align != 0 && drive.file_system != "zfs";
    block_bytes_ = std::max<std::uint64_t>(block_bytes_, status.stx_dio_offset_align);
    if (bypasses_cache) address_alignment_ = std::max<std::uint64_t>(status.stx_dio_mem_align, 512);
  }
#endif
  if (lies_in_memory(drive) || drive.name.starts_with("ram") || drive.name.starts_with("zram")) {
    why_cached_ = "it lies in memory";
  } else if (!is_direct_ || !bypasses_cache) {
    why_cached_ = fmt::format("{} does not promise to bypass the page cache",
                              drive.file_system.empty() ? "its file system" : drive.file_system);
  } else if (drive.name.starts_with("loop")) {
    why_cached_ = "the file behind a loop device may be cached";
  }
}

void StorageFile::make_room(std::uint64_t offset, std::uint64_t bytes) {
  if (is_device_) return;
  struct stat status = {};
  struct statvfs space = {};
  if (fstat(fd(), &status) != 0 || fstatvfs(fd(), &space) != 0) fail("learn the free space", errno);
  const std::uint64_t end = offset + bytes;
  const std::uint64_t needed = end - std::min(end, std::uint64_t{512} * status.st_blocks);
  const std::uint64_t usable = usable_bytes(space.f_bavail * space.f_frsize, space.f_blocks * space.f_frsize);
  if (space.f_blocks > 0 && needed > usable) {
    throw RunError(fmt::format(
        "{}: the file system has filled up. The test needs {}, and {} are free beyond the reserve", name_,
        approximate_size(needed), approximate_size(usable)));
  }
  if (fallocate(fd(), 0, static_cast<off_t>(offset), static_cast<off_t>(bytes)) == 0) return;
  if (errno != EOPNOTSUPP) fail(fmt::format("allocate {}", approximate_size(bytes)), errno);
  if (std::cmp_less(status.st_size, end) && ftruncate(fd(), static_cast<off_t>(end)) != 0)
    fail("extend the file", errno);
}

std::uint64_t StorageFile::move_blocks(bool writes, std::span<std::byte> memory, std::uint64_t offset) const {
  std::uint64_t done = 0;
  while (done < memory.size()) {
    const auto at = static_cast<off_t>(offset + done);
    const ssize_t moved = writes ? pwrite(fd(), &memory[done], memory.size() - done, at)
                                 : pread(fd(), &memory[done], memory.size() - done, at);
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0 || (moved == 0 && writes))
      fail(fmt::format("{} at byte {}", writes ? "write" : "read", at), moved < 0 ? errno : ENOSPC);
    done += moved;
    if (!writes && (moved == 0 || done % block_bytes_ != 0)) break;
  }
  return done;
}

void StorageFile::transfer(bool writes, std::span<std::byte> memory, std::uint64_t offset) const {
  if (move_blocks(writes, memory, offset) < memory.size()) fail_as_shortened();
}

void StorageFile::fail_as_shortened() const {
  throw RunError(fmt::format("{}: it has been shortened since the run began", name_));
}

void StorageFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  const CoveringBlocks blocks(offset, bytes.size(), block_bytes_);
  if (move_blocks(false, blocks.all, offset - blocks.skipped) < blocks.skipped + bytes.size())
    fail_as_shortened();
  std::memcpy(bytes.data(), &blocks.all[blocks.skipped], bytes.size());
}

void StorageFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  const CoveringBlocks blocks(offset, bytes.size(), block_bytes_);
  const std::uint64_t first = offset - blocks.skipped;
  const std::lock_guard lock(partial_blocks_);
  if (blocks.skipped != 0) move_blocks(false, blocks.all.first(block_bytes_), first);
  if ((offset + bytes.size()) % block_bytes_ != 0)
    move_blocks(false, blocks.all.last(block_bytes_), first + blocks.all.size() - block_bytes_);
  std::memcpy(&blocks.all[blocks.skipped], bytes.data(), bytes.size());
  move_blocks(true, blocks.all, first);
}

void StorageFile::flush() const {
  if (fdatasync(fd()) != 0) fail("flush", errno);
}

void StorageFile::drop_from_cache(std::uint64_t offset, std::uint64_t bytes) const {
  if (why_cached_.empty()) return;
  if (access_ != FileAccess::ReadOnly) flush();  // only clean pages are dropped
  if (const int error =
          posix_fadvise(fd(), static_cast<off_t>(offset), static_cast<off_t>(bytes), POSIX_FADV_DONTNEED))
    fail("drop it from the page cache", error);
}

std::string StorageFile::why_cached(std::uint64_t offset, std::uint64_t bytes) const {
  if (!why_cached_.empty() || access_ != FileAccess::ReadOnly || is_device_) return why_cached_;
  const off_t hole = lseek(fd(), static_cast<off_t>(offset), SEEK_HOLE);
  return hole >= 0 && std::cmp_less(hole, offset + bytes) ? "the file has holes, which no drive holds" : "";
}

bool StorageFile::was_modified() const {
  struct stat status = {};
  if (fstat(fd(), &status) != 0) fail("learn its state", errno);
  return status.st_mtim.tv_sec != modified_.tv_sec || status.st_mtim.tv_nsec != modified_.tv_nsec;
}

}  // namespace xferbench

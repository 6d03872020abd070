#include "topology/storage/storage_paths.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <future>
#include <string_view>
#include <system_error>

#include "base/bounded_call.hpp"
#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "settings/setting_table.hpp"
#include "topology/storage/disk_files.hpp"
#include "topology/storage/drive_facts.hpp"
#include "topology/storage/storage_users.hpp"

namespace xferbench {
namespace {

constexpr std::array<std::string_view, 14> kSharedFileSystems = {
    "nfs", "lustre", "gpfs",  "beegfs", "wekafs", "ceph",     "cifs",
    "smb", "panfs",  "ocfs2", "gfs2",   "9p",     "virtiofs", "fuse."};

std::string with_errno(std::string_view words) {
  return fmt::format("{}: {}", words, std::generic_category().message(errno));
}

// The functions below throw InputError with words that follow the entry's name.

// A name that does not exist yet stands for its folder.
std::filesystem::path resolve_entry(const std::string& entry) {
  std::filesystem::path path = entry.substr(0, std::max<size_t>(entry.find_last_not_of('/') + 1, 1));
  std::error_code error;
  if (std::filesystem::symlink_status(path, error).type() == std::filesystem::file_type::not_found) {
    if (error == std::errc::not_a_directory) throw InputError("cannot be reached: " + error.message());
    path = path.has_parent_path() ? path.parent_path() : ".";
    if (!std::filesystem::is_directory(path, error))
      throw InputError(fmt::format("does not exist, and neither does the folder {}", path.string()));
  }
  const std::filesystem::path target = std::filesystem::canonical(path, error);
  if (error == std::errc::no_such_file_or_directory) throw InputError("is a link that leads nowhere");
  if (error) throw InputError("cannot be reached: " + error.message());
  return target;
}

std::string why_unwritable(const SystemFiles& files, const std::string& target, const struct stat& status) {
  if (access(target.c_str(), W_OK) != 0) return with_errno("cannot be written");
  // The kernel refuses this while the device, or a partition of it, is mounted or belongs to a volume or to
  // swap.
  if (S_ISBLK(status.st_mode) && !FileDescriptor(open(target.c_str(), O_RDONLY | O_EXCL | O_CLOEXEC)))
    return errno == EBUSY ? "is mounted or in use" : with_errno("cannot be opened");
  const std::string user = other_user_of(files, target);
  return user.empty() ? "" : "is in use by " + user;
}

void describe_users_data(const SystemFiles& files, const struct stat& status, const StorageSettings& settings,
                         Drive& drive) {
  const bool is_device = S_ISBLK(status.st_mode);
  drive.kind = is_device ? StorageKind::BlockDevice : StorageKind::File;
  drive.file_id = file_id_of(status);
  if (is_device) drive.disk_id = disk_of_partition(files, drive.file_id);
  drive.allocated_bytes = std::uint64_t{512} * status.st_blocks;
  if (is_device ? settings.allow_block_write : settings.allow_overwrite)
    drive.write_problem = why_unwritable(files, drive.target, status);
  const FileDescriptor file(open(drive.target.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t end = file ? lseek(file.get(), 0, SEEK_END) : -1;
  if (end < 0) throw InputError(with_errno("cannot be read"));
  drive.bytes = end;
}

void describe_file_system(const SystemFiles& files, const std::string& device_number, Drive& drive) {
  struct statvfs space = {};
  if (statvfs(drive.target.c_str(), &space) != 0)
    throw InputError(with_errno("does not tell its free space"));
  drive.total_bytes = std::uint64_t{space.f_blocks} * space.f_frsize;
  drive.free_bytes = std::uint64_t{space.f_bavail} * space.f_frsize;
  const Mount mount = mount_of(files, drive.target);
  drive.file_system = mount.file_system;
  drive.shared = std::ranges::any_of(
      kSharedFileSystems, [&](std::string_view name) { return mount.file_system.starts_with(name); });
  // The subvolumes of btrfs have numbers of their own, but one source.
  drive.volume = drive.shared || mount.source.starts_with("/dev/") ? mount.source : device_number;
}

FoundDrive inspect_entry(const SystemFiles& files, const std::string& entry,
                         const StorageSettings& settings) {
  Drive drive{.path = entry, .target = resolve_entry(entry)};
  struct stat status = {};
  if (stat(drive.target.c_str(), &status) != 0) throw InputError(with_errno("cannot be reached"));
  if (S_ISDIR(status.st_mode)) {
    // A mistyped device would otherwise measure the memory that /dev lies in.
    if (const std::string folder = drive.target + "/";
        folder.starts_with("/dev/") && !folder.starts_with("/dev/shm/"))
      throw InputError("is under /dev, but there is no such block device");
    if (access(drive.target.c_str(), W_OK | X_OK) != 0)
      throw InputError(with_errno(fmt::format("needs a file in {}, which cannot be written", drive.target)));
  } else if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) {
    describe_users_data(files, status, settings, drive);
  } else {
    throw InputError("is neither a folder, a regular file nor a block device");
  }
  const dev_t device = S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev;
  const std::string number = fmt::format("{}:{}", major(device), minor(device));
  if (drive.kind != StorageKind::BlockDevice) describe_file_system(files, number, drive);
  const Disk disk = disk_under(files, number);
  drive.name = disk.name;
  drive.identity = disk.identity;
  return {drive, disk.pci_address};
}

FoundDrive find_drive(const SystemFiles& files, const std::string& entry, const Settings& settings) {
  try {
    return call_within(settings.run.timeout_s, entry, [files, entry, storage = settings.storage] {
      return inspect_entry(files, entry, storage);
    });
  } catch (const InputError& error) {
    return {{.path = entry, .kind = StorageKind::Unusable, .problem = error.what()}};
  } catch (const StallError&) {
    return {{.path = entry, .kind = StorageKind::Hung}};
  }
}

}  // namespace

std::vector<FoundDrive> find_drives(const SystemFiles& files, const Settings& settings) {
  // All at once, so that several hung mounts cost one timeout.
  std::vector<std::future<FoundDrive>> pending;
  for (const std::string_view entry : split_list(settings.storage.paths))
    pending.push_back(std::async(std::launch::async, find_drive, files, std::string(entry), settings));
  std::vector<FoundDrive> drives;
  drives.reserve(pending.size());
  for (std::future<FoundDrive>& drive : pending) drives.push_back(drive.get());
  return drives;
}

}  // namespace xferbench

#include "topology/storage/drive_facts.hpp"

#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/units.hpp"

namespace xferbench {

std::string storage_name(const Memory& storage, const Cluster& cluster) {
  return fmt::format("{} ({})", to_text(storage, cluster.size() > 1), drive_of(storage, cluster).path);
}

std::string kind_of_entry(const Drive& drive) {
  constexpr std::array kNames = {"folder", "existing file", "block device", "unusable", "does not answer"};
  std::string name = kNames.at(static_cast<size_t>(drive.kind));
  if (!drive.target.empty() && drive.target != drive.path) name += " " + drive.target;
  return drive.file_system.empty() ? name : name + " on " + drive.file_system;
}

std::string hardware_of(const Drive& drive) {
  if (drive.name.empty()) return drive.file_system;
  return drive.identity.model.empty() ? drive.name : drive.name + " " + drive.identity.model;
}

std::string file_id_of(const struct stat& status) {
  if (S_ISBLK(status.st_mode)) return fmt::format("{}:{}", major(status.st_rdev), minor(status.st_rdev));
  return fmt::format("{}:{}/{}", major(status.st_dev), minor(status.st_dev), status.st_ino);
}

bool may_be_one_file(const Memory& one, const Memory& other, const Cluster& cluster) {
  const Drive& first = drive_of(one, cluster);
  const Drive& second = drive_of(other, cluster);
  if (!first.is_users() || first.kind != second.kind) return false;
  const bool one_host = same_host(cluster, one.rank, other.rank);
  const auto is_partition_of = [](const Drive& partition, const Drive& disk) {
    return !partition.disk_id.empty() && partition.disk_id == disk.file_id;
  };
  if (one_host &&
      (first.file_id == second.file_id || is_partition_of(first, second) || is_partition_of(second, first)))
    return true;
  // Hosts number their devices and mounts differently. They agree on a disk's name for the world, and on an
  // inode.
  if (first.kind == StorageKind::BlockDevice)
    return !one_host && !first.identity.uuid.empty() && first.identity.uuid == second.identity.uuid;
  const auto inode = [](std::string_view id) { return id.substr(id.find('/') + 1); };
  return first.shared && second.shared &&
         (first.target == second.target || inode(first.file_id) == inode(second.file_id));
}

std::uint64_t usable_bytes(std::uint64_t free_bytes, std::uint64_t total_bytes) {
  constexpr std::uint64_t kMostReserve = 4 * kGiB;
  const std::uint64_t reserve = std::min(total_bytes / 20, kMostReserve);
  return free_bytes - std::min(free_bytes, reserve);
}

}  // namespace xferbench

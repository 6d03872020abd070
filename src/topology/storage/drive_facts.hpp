#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "model/location.hpp"
#include "topology/machine.hpp"

namespace xferbench {

inline const Drive& drive_of(const Memory& storage, const Cluster& cluster) {
  return cluster.at(storage.rank).drives.at(storage.index);
}

std::string storage_name(const Memory& storage, const Cluster& cluster);  // "S0 (/mnt/scratch)"
// "block device", or with the target where that is not the path as given: "folder /mnt on xfs".
std::string kind_of_entry(const Drive& drive);
std::string hardware_of(const Drive& drive);  // "nvme0n1 MODEL"; without a disk, the file system

// What Drive::file_id holds for a regular file or a block device.
std::string file_id_of(const struct stat& status);

// Whether two entries, perhaps of different ranks, may be one existing file or block device.
bool may_be_one_file(const Memory& one, const Memory& other, const Cluster& cluster);

// Whether its files take up host memory.
inline bool lies_in_memory(const Drive& drive) {
  return drive.file_system == "tmpfs" || drive.file_system == "ramfs";
}

// How much of a file system's free space tests may take. The rest is a reserve for everybody else.
std::uint64_t usable_bytes(std::uint64_t free_bytes, std::uint64_t total_bytes);

}  // namespace xferbench

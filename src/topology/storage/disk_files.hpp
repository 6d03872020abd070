#pragma once

#include <functional>
#include <string>

#include "model/identity.hpp"
#include "topology/system_files.hpp"

// What sysfs and procfs say of disks and mounts.

namespace xferbench {

struct Disk {
  std::string name;         // "nvme0n1"; empty if the number is not that of a block device
  std::string pci_address;  // of an NVMe drive on PCIe
  Identity identity;
};

// The disk under the block device with that number, such as "259:1". It looks through partitions, and
// through volumes with one member.
Disk disk_under(const SystemFiles& files, const std::string& device_number);

struct Mount {
  std::string file_system;
  std::string source;
};

// The mount that holds a path, whose links are resolved.
Mount mount_of(const SystemFiles& files, const std::string& path);

// The number of the disk that holds a partition. Empty for any other device.
std::string disk_of_partition(const SystemFiles& files, const std::string& device_number);

// Whether two block devices, given by their numbers, are the same, or a disk and one of its partitions.
bool devices_overlap(const SystemFiles& files, const std::string& one, const std::string& other);

using PathTest = std::function<bool(const std::string&)>;

// The first loop device whose backing file or device passes the test. Empty if there is none.
std::string loop_device_over(const SystemFiles& files, const PathTest& holds_same_bytes);

}  // namespace xferbench

#pragma once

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

// The loop device that a file or device backs. Empty if there is none.
std::string loop_device_over(const SystemFiles& files, const std::string& path);

}  // namespace xferbench

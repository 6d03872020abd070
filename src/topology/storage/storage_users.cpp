#include "topology/storage/storage_users.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "topology/storage/disk_files.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

// Such as a database or a virtual machine. Empty if none is seen.
std::string other_process_with_open(const SystemFiles& files, const PathTest& holds_same_bytes) {
  for (const std::string& process : files.names_in("proc")) {
    if (!leading_count(process) || process == std::to_string(getpid())) continue;
    const std::string folder = "proc/" + process + "/fd/";
    for (const std::string& descriptor : files.names_in(folder)) {
      if (holds_same_bytes(files.link_target(folder + descriptor))) return process;
    }
  }
  return {};
}

}  // namespace

std::string block_device_number(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && S_ISBLK(status.st_mode) ? file_id_of(status) : "";
}

std::string other_user_of(const SystemFiles& files, const std::string& target,
                          const DeviceNumbers& number_of) {
  const std::string device = number_of(target);
  // Other programs' paths outside /dev are not looked at, since they may lie on a mount that hangs.
  const auto holds_same_bytes = [&](const std::string& path) {
    return path == target || (path.starts_with("/dev/") && devices_overlap(files, number_of(path), device));
  };
  if (const std::string loop = loop_device_over(files, holds_same_bytes); !loop.empty())
    return "the loop device " + loop;
  const std::string process = device.empty() ? "" : other_process_with_open(files, holds_same_bytes);
  return process.empty() ? "" : "process " + process;
}

}  // namespace xferbench

#include "topology/storage/disk_files.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace xferbench {
namespace {

std::string disk_value(const SystemFiles& files, const std::filesystem::path& file) {
  return std::string(without_blanks(files.first_line(file)));
}

std::filesystem::path lowest_disk(const SystemFiles& files, std::filesystem::path folder) {
  constexpr int kMostLayers = 16;
  for (int layer = 0; layer < kMostLayers; ++layer) {
    if (files.exists(folder / "partition")) folder /= "..";
    const std::vector<std::string> members = files.names_in(folder / "slaves");
    if (members.size() != 1) break;
    folder = "sys/class/block/" + members.front();
  }
  return folder;
}

// With multipathing, a namespace belongs to a subsystem, which lists its controllers. Several of those
// have several links, so none is named.
std::string nvme_address(const SystemFiles& files, std::filesystem::path device) {
  if (!files.exists(device / "transport")) {
    std::vector<std::string> controllers = files.names_in(device);
    std::erase_if(controllers,
                  [&](const std::string& name) { return !files.exists(device / name / "transport"); });
    if (controllers.size() != 1) return {};
    device /= controllers.front();
  }
  return disk_value(files, device / "transport") == "pcie" ? disk_value(files, device / "address") : "";
}

std::string as_in_mount_table(std::string_view path) {
  std::string text;
  for (const char letter : path) {
    const bool is_escaped = std::string_view(" \t\n\\").find(letter) != std::string_view::npos;
    text += is_escaped ? fmt::format("\\{:03o}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return text;
}

}  // namespace

Disk disk_under(const SystemFiles& files, const std::string& device_number) {
  const std::filesystem::path folder = lowest_disk(files, "sys/dev/block/" + device_number);
  Disk disk;
  std::istringstream lines(files.contents(folder / "uevent"));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("DEVNAME=")) disk.name = line.substr(line.find('=') + 1);
  }
  const auto either = [&](const char* one, const char* other) {
    return disk_value(files, folder / (files.exists(folder / one) ? one : other));
  };
  disk.identity = {.model = disk_value(files, folder / "device/model"),
                   .serial = either("device/serial", "serial"),
                   .uuid = either("wwid", "device/wwid"),
                   .firmware = either("device/firmware_rev", "device/rev")};
  if (disk.name.starts_with("nvme")) disk.pci_address = nvme_address(files, folder / "device");
  return disk;
}

// A line is "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS". A later mount hides earlier ones.
Mount mount_of(const SystemFiles& files, const std::string& path) {
  const std::string wanted = as_in_mount_table(path) + "/";
  Mount mount;
  size_t longest = 0;
  std::istringstream lines(files.contents("proc/self/mountinfo"));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string point;
    for (int field = 0; field < 5; ++field) fields >> point;
    if (point != "/") point += '/';
    if (!wanted.starts_with(point) || point.size() < longest) continue;
    longest = point.size();
    for (std::string word; fields >> word && word != "-";) {
    }
    fields >> mount.file_system >> mount.source;
  }
  return mount;
}

std::string disk_of_partition(const SystemFiles& files, const std::string& device_number) {
  const std::string folder = "sys/dev/block/" + device_number;
  return files.exists(folder + "/partition") ? files.first_line(folder + "/../dev") : "";
}

bool devices_overlap(const SystemFiles& files, const std::string& one, const std::string& other) {
  return !one.empty() && !other.empty() &&
         (one == other || disk_of_partition(files, one) == other || disk_of_partition(files, other) == one);
}

std::string loop_device_over(const SystemFiles& files, const PathTest& holds_same_bytes) {
  for (const std::string& name : files.names_in("sys/block")) {
    const std::string backing = files.first_line("sys/block/" + name + "/loop/backing_file");
    if (!backing.empty() && holds_same_bytes(backing)) return name;
  }
  return {};
}

}  // namespace xferbench

#include "tests/doubles/emulated_drives.hpp"

#include <filesystem>

#include "topology/storage/storage_paths.hpp"

namespace xferbench {

std::vector<Drive> emulated_drives(const std::vector<Drive>& invented, const Settings& settings) {
  std::vector<Drive> drives;
  for (const FoundDrive& found : find_drives(SystemFiles(), settings)) {
    const Drive hardware = drives.size() < invented.size() ? invented[drives.size()] : Drive();
    Drive& drive = drives.emplace_back(found.drive);
    drive.name = hardware.name;
    drive.place = hardware.place;
    drive.identity = hardware.identity;
  }
  if (!drives.empty()) return drives;
  drives = invented;
  for (Drive& drive : drives) {
    drive.kind = StorageKind::Folder;
    drive.target = std::filesystem::temp_directory_path();
  }
  return drives;
}

}  // namespace xferbench

#pragma once

#include <string>
#include <vector>

#include "settings/settings.hpp"
#include "topology/machine.hpp"
#include "topology/system_files.hpp"

namespace xferbench {

struct FoundDrive {
  Drive drive;  // without its place
  std::string pci_address;
};

// One for each entry of TB_STORAGE_PATHS, also for a bad one. Nothing is created, and nothing is opened for
// writing. It returns within the run's timeout.
std::vector<FoundDrive> find_drives(const SystemFiles& files, const Settings& settings);

}  // namespace xferbench

#pragma once

#include <vector>

#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// The drives of an invented machine, on storage that exists here. With TB_STORAGE_PATHS there is one for each
// of its entries, and without it each is the folder for temporary files. What the machine file says of paths
// is never opened, since they may mean something else on this computer.
std::vector<Drive> emulated_drives(const std::vector<Drive>& invented, const Settings& settings);

}  // namespace xferbench

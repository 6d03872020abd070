#pragma once

#include <functional>

#include "settings/setting_table.hpp"
#include "settings/settings.hpp"

// How the settings of a test travel from rank 0 to the others. Only the changes do, since some settings may
// differ between ranks.

namespace xferbench {

// The general settings of `adjusted` that `usual` does not have.
SettingValues adjustments_between(Settings usual, Settings adjusted);

// For PresetTest::adjust.
std::function<void(Settings&)> adjuster(SettingValues adjustments);

}  // namespace xferbench

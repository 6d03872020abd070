#pragma once

#include "settings/setting_table.hpp"
#include "settings/settings.hpp"

namespace xferbench {

SettingTable storage_rows(StorageSettings& storage);

}  // namespace xferbench

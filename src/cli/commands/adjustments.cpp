#include "cli/commands/adjustments.hpp"

#include <algorithm>
#include <utility>

namespace xferbench {

SettingValues adjustments_between(Settings usual, Settings adjusted) {
  SettingValues values = values_of(general_settings(adjusted));
  const SettingValues usual_values = values_of(general_settings(usual));
  std::erase_if(values, [&](const auto& value) { return std::ranges::count(usual_values, value) > 0; });
  return values;
}

std::function<void(Settings&)> adjuster(SettingValues adjustments) {
  return [adjustments = std::move(adjustments)](Settings& settings) {
    const SettingTable table = general_settings(settings);
    for (const auto& [name, value] : adjustments) {
      if (const Setting* setting = find_setting(table, name)) assign(*setting, value);
    }
  };
}

}  // namespace xferbench

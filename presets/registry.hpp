#pragma once

#include <string_view>
#include <vector>

#include "presets/preset.hpp"

namespace xferbench {

struct PresetGroup {
  std::string_view title;
  std::vector<PresetInfo> presets;
};

// By purpose. The one source for `presets`, `--help` and the manual's list.
const std::vector<PresetGroup>& preset_groups();

// Sorted by name.
const std::vector<PresetInfo>& all_presets();

// Null if no preset has exactly this name.
const PresetInfo* find_preset(std::string_view name);

}  // namespace xferbench

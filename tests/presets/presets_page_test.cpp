// The manual holds tables that come from the registry, each after a comment that names it.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

#include "base/units.hpp"
#include "presets/registry.hpp"
#include "tests/presets/built_preset.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

std::string needs_in_words(const Needs& needs) {
  Strings words;
  if (needs.gpus > 0) words.push_back(needs.gpus == 1 ? "a GPU" : fmt::format("{} GPUs", needs.gpus));
  if (needs.nic) words.emplace_back("a NIC");
  if (needs.storage) words.emplace_back("storage");
  return fmt::format("{}", fmt::join(words, ", "));
}

// For each preset, the section that has its settings: "presets/tuning.md#hbm".
using PresetSections = std::multimap<std::string, std::string>;

std::string preset_list_table(const PresetSections& sections) {
  std::string table = "| Preset | Purpose | Needs | Ranks | Default size |\n|---|---|---|---|---|\n";
  for (const PresetGroup& group : preset_groups()) {
    table += fmt::format("| **{}** | | | | |\n", group.title);
    for (const PresetInfo& info : group.presets) {
      const bool sized = info.size_use != SizeUse::Unused && info.default_bytes > 0;
      const auto section = sections.find(info.name);
      table += fmt::format("| [`{}`]({}) | {} | {} | {} | {} |\n", info.name,
                           section != sections.end() ? section->second : "", info.description,
                           needs_in_words(info.needs), info.needs.ranks == RankNeed::One ? "one" : "any",
                           sized ? format_size(info.default_bytes) : "");
    }
  }
  return table;
}

std::string preset_settings_table(const Strings& names) {
  std::map<std::string, Strings> owners;  // by row
  for (const std::string& name : names) {
    const PresetInfo* info = find_preset(name);
    if (info == nullptr) throw std::runtime_error("the manual names an unknown preset: " + name);
    const std::unique_ptr<Preset> preset = info->make();
    for (const Setting& setting : preset->settings()) {
      const std::string accepted = setting.has_any(kSwitch) ? "switch" : setting.accepted;
      owners[fmt::format("| `{}` | {} | {} | {}", setting.name, shown_value(setting), accepted, setting.help)]
          .push_back(name);
    }
  }
  if (owners.empty()) return "";
  std::string table = "| Setting | Default | Values | Meaning |\n|---|---|---|---|\n";
  for (const auto& [row, presets] : owners) {
    table += row + (presets == names ? "" : fmt::format(" (`{}`)", fmt::join(presets, "`, `"))) + " |\n";
  }
  return table;
}

std::string anchor_of(std::string heading) {
  heading.erase(0, heading.find(' ') + 1);
  std::erase(heading, ',');
  std::ranges::replace(heading, ' ', '-');
  return heading;
}

// The page with its tables made afresh. Adds the presets whose settings it shows to `sections`.
std::string refreshed_page(const std::string& name, const std::string& page, PresetSections& sections) {
  std::string fresh;
  std::string heading;
  bool in_table = false;
  for (const std::string& line : lines_of(page)) {
    in_table = in_table && line.starts_with('|');
    if (!in_table) fresh += line + "\n";
    if (line.starts_with("## ")) heading = line;
    if (!line.starts_with("<!-- generated ")) continue;
    in_table = true;
    if (line == "<!-- generated list -->") {
      fresh += preset_list_table(sections);
      continue;
    }
    std::istringstream words(line.substr(line.find(':') + 1));
    Strings presets;
    for (std::string word; words >> word && word != "-->";) presets.push_back(word);
    for (const std::string& preset : presets) sections.emplace(preset, name + "#" + anchor_of(heading));
    fresh += preset_settings_table(presets);
  }
  return fresh;
}

TEST(PresetPages, AreCurrentAndDescribeEveryPreset) {
  const std::filesystem::path docs = repository_folder() / "docs";
  Strings pages;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(docs)) {
    const std::filesystem::path name = entry.path().lexically_relative(docs);
    if (name.extension() == ".md" && name != "presets.md") pages.push_back(name);
  }
  pages.emplace_back("presets.md");  // last, since its list leads to the others

  PresetSections sections;
  for (const std::string& name : pages) {
    const std::string page = contents_of(docs / name);
    const std::string fresh = refreshed_page(name, page, sections);
    if (fresh == page) continue;
    const std::filesystem::path copy = build_folder() / std::filesystem::path(name).filename();
    std::ofstream(copy) << fresh;
    ADD_FAILURE() << "A page is out of date. Run: cp " << copy << " docs/" << name;
  }
  for (const PresetInfo& info : all_presets()) {
    EXPECT_EQ(sections.count(info.name), 1)
        << "the manual needs one section with <!-- generated settings: " << info.name << " -->";
  }
}

}  // namespace
}  // namespace xferbench

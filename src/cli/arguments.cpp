#include "cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "cli/suggestion.hpp"
#include "presets/registry.hpp"
#include "render/sinks.hpp"
#include "settings/setting_table.hpp"

namespace xferbench {
namespace {

using KnownFlags = std::map<std::string, bool>;  // true for a switch

// Every flag, including those of every preset, so that flags may come before the preset's name.
KnownFlags known_flags() {
  KnownFlags flags;
  for (const char* flag : kCommandFlags) flags[flag] = false;
  for (const Sink& sink : all_sinks()) flags[sink.flag] = false;
  const auto add = [&](const SettingTable& table) {
    for (const Setting& setting : table) {
      if (!setting.has_any(kNoFlag)) flags[flag_of(setting)] |= setting.has_any(kSwitch);
    }
  };
  Settings general;
  add(general_settings(general));
  for (const PresetInfo& info : all_presets()) add(info.make()->settings());
  return flags;
}

bool is_switch_value(const std::string& word) {
  const std::string lower = CLI::detail::to_lower(word);
  const bool is_digit = word.size() == 1 && word[0] >= '0' && word[0] <= '9';
  return is_digit || lower == "true" || lower == "false" || lower == "on" || lower == "off";
}

// Rewrites the arguments so that each flag is followed by its value. A switch without a value gets "1".
std::vector<std::string> with_flag_values(const std::vector<std::string>& all, const KnownFlags& known) {
  std::vector<std::string> words;
  bool flags_ended = false;
  for (size_t i = 1; i < all.size(); ++i) {
    flags_ended = flags_ended || all[i] == "--";
    const size_t equals = all[i].find('=');
    const auto flag = flags_ended ? known.end() : known.find(all[i].substr(0, equals));
    words.push_back(flag == known.end() ? all[i] : flag->first);
    if (flag == known.end()) continue;
    const bool has_next = i + 1 < all.size() && !all[i + 1].starts_with("--");
    if (equals != std::string::npos) {
      words.push_back(all[i].substr(equals + 1));
    } else if (flag->second && !(has_next && is_switch_value(all[i + 1]))) {
      words.emplace_back("1");
    } else if (!has_next) {
      throw InputError(fmt::format("{} needs a value", flag->first));
    } else {
      words.push_back(all[++i]);
    }
  }
  return words;
}

// A flag has a letter after its dashes. A line of transfers may start with "-2" or "->", which has none.
bool looks_like_flag(const std::string& word) {
  const size_t first = word.find_first_not_of('-');
  return first > 0 && first != std::string::npos &&
         std::isalpha(static_cast<unsigned char>(word[first])) != 0;
}

std::string suggested_flag(const std::string& typed) {
  std::vector<std::string> names = {"--help", "--version", "--brief"};
  for (const auto& [flag, is_switch] : known_flags()) names.push_back(flag);
  return did_you_mean(typed.substr(0, typed.find('=')), names);
}

}  // namespace

Arguments::Arguments(std::vector<std::string> all) : all_(std::move(all)) {
  KnownFlags known = known_flags();
  std::vector<std::string> words = with_flag_values(all_, known);
  // Adding an option to CLI11 takes time for each earlier one, so only the flags in use are added.
  std::erase_if(known, [&](const auto& flag) { return std::ranges::count(words, flag.first) == 0; });
  CLI::App app;
  app.allow_extras()->set_help_flag();
  app.add_flag("-h,--help", help_);
  app.add_flag("--version", version_);
  bool brief = false;
  app.add_flag("--brief", brief)->disable_flag_override();
  for (const auto& [flag, is_switch] : known) app.add_option(flag)->take_all();
  std::reverse(words.begin(), words.end());  // CLI11 takes them last first
  try {
    app.parse(words);
  } catch (const CLI::Error& error) {
    throw InputError(error.what());
  }
  for (const auto& [flag, is_switch] : known) {
    if (const CLI::Option* option = app.get_option(flag); option->count() > 0)
      flags_[flag] = option->results();
  }
  if (brief) flags_["--brief"] = {"1"};
  bool flags_ended = false;
  for (const std::string& word : app.remaining()) {
    if (!flags_ended && looks_like_flag(word)) {
      throw InputError(
          fmt::format("unknown flag {}. {}`xferbench --help` and `xferbench envvars` list the flags", word,
                      suggested_flag(word)));
    }
    if (word != "--" || std::exchange(flags_ended, true)) words_.push_back(word);
  }
}

std::string Arguments::run_name() const {
  return words_.empty() ? "" : std::filesystem::path(words_.front()).filename().string();
}

std::optional<std::string> Arguments::take(const std::string& flag) {
  const std::vector<std::string> values = take_all(flag);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::vector<std::string> Arguments::take_all(const std::string& flag) {
  const auto entry = flags_.extract(flag);
  return entry ? entry.mapped() : std::vector<std::string>();
}

void Arguments::refuse_other_flags() const {
  if (flags_.empty()) return;
  throw InputError(
      fmt::format("{} has no effect on `{}`. `xferbench --help` and `xferbench PRESET --help` say where each "
                  "flag belongs",
                  flags_.begin()->first, words_.empty() ? "xferbench" : words_.front()));
}

}  // namespace xferbench

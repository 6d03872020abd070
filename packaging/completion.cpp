#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/shell_text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/environment.hpp"
#include "describe.hpp"
#include "presets/registry.hpp"
#include "render/sinks.hpp"

namespace xferbench {
namespace {

constexpr const char* kBashScript = R"script(# bash completion for xferbench
_xferbench() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} word
  local -a commands=({commands}) flags=({flags}) values=() offered=()
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
{preset_flags}    esac
  done
  case $previous in
{values}  esac
  COMPREPLY=()
  if ((${{#values[@]}})); then
    offered=("${{values[@]}}")
  elif [[ $current == -* ]]; then
    offered=("${{flags[@]}}")
  elif ((COMP_CWORD == 1)) || [[ $previous == dryrun || $previous == help ]]; then
    offered=("${{commands[@]}}")
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
  fi
  mapfile -t -O ${{#COMPREPLY[@]}} COMPREPLY < <(compgen -W "${{offered[*]}}" -- "$current")
}}
complete -o default -o filenames -F _xferbench xferbench
)script";

constexpr const char* kZshScript = R"script(#compdef xferbench
local word previous=${{words[CURRENT - 1]}}
local -a runs=({commands}) flags=({flags}) values=()
for word in "${{(@)words[2,CURRENT - 1]}}"; do
  case $word in
{preset_flags}  esac
done
case $previous in
{values}esac
if (( $#values )); then
  compadd -a values
elif [[ $PREFIX == -* ]]; then
  _describe flag flags
elif (( CURRENT == 2 )) || [[ $previous == (dryrun|help) ]]; then
  _describe command runs
  _files
else
  _files
fi
)script";

// One element of a shell's array of completions. zsh shows the meaning beside the word.
using OfferFormat = std::string (*)(std::string_view word, std::string_view meaning);

std::string offered_flags(const SettingTable& table, OfferFormat offer) {
  std::string flags;
  for (const Setting& setting : table) {
    if (!setting.has_any(kNoFlag)) flags += offer(flag_of(setting), setting.help);
  }
  return flags;
}

// A branch of `case` for each flag that takes one of a few words.
std::string value_branches(const SettingTable& table) {
  constexpr std::string_view kChoice = "one of ";
  std::string branches;
  for (const Setting& setting : table) {
    if (setting.has_any(kNoFlag) || !setting.accepted.starts_with(kChoice)) continue;
    std::string values = setting.accepted.substr(kChoice.size());
    std::erase(values, ',');
    branches += fmt::format("      {}) values=({}) ;;\n", flag_of(setting), values);
  }
  return branches;
}

std::string completion(const char* script, OfferFormat offer) {
  std::string commands;
  std::string preset_flags;
  for (const Command& command : all_commands()) commands += offer(command.name, command.summary);
  for (const PresetInfo& info : all_presets()) {
    commands += offer(info.name, info.description);
    preset_flags +=
        fmt::format("      {}) flags+=({}) ;;\n", info.name, offered_flags(info.make()->settings(), offer));
  }
  Settings settings;
  const SettingTable general = general_settings(settings);
  std::string flags = offer("--help", "Show the usage") + offer("--version", "Show the version") +
                      offer("--brief", "Print only the verdict, on one line");
  for (const Sink& sink : all_sinks()) flags += offer(sink.flag, "Save the results in a file");
  for (const char* flag : kCommandFlags) flags += offer(flag, "");
  return fmt::format(fmt::runtime(script), fmt::arg("commands", commands),
                     fmt::arg("flags", flags + offered_flags(general, offer)),
                     fmt::arg("preset_flags", preset_flags), fmt::arg("values", value_branches(general)));
}

}  // namespace

std::string bash_completion() {
  return completion(kBashScript,
                    [](std::string_view word, std::string_view) { return fmt::format("{} ", word); });
}

std::string zsh_completion() {
  return completion(kZshScript, [](std::string_view word, std::string_view meaning) {
    return quoted_for_shell(fmt::format("{}:{}", word, meaning)) + " ";
  });
}

}  // namespace xferbench

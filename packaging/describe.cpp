// `xferbench_describe MAN_PAGE COMPLETION` writes both from the tables that the command itself obeys.

#include <fmt/ranges.h>

#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cli/commands/commands.hpp"
#include "cli/commands/workload.hpp"
#include "cli/environment.hpp"
#include "presets/registry.hpp"
#include "render/sinks.hpp"

namespace xferbench {
namespace {

constexpr const char* kManPage = R"(.TH XFERBENCH 1 "" "xferbench {version}" "User Commands"
.nh
.ad l
.SH NAME
xferbench \- measure bandwidth and latency between CPUs, GPUs and NICs
.SH SYNOPSIS
{synopsis}.SH DESCRIPTION
xferbench runs transfers at once, checks the data of every timed iteration, and holds each figure
against what the hardware allows.
It takes TransferBench's language, presets and variables.
Without arguments it shows its usage and the topology.
.B xferbench help
explains the language of config files.
{flags}.SH PRESETS
{presets}.SH SETTINGS
Each setting is an environment variable and, where one is shown, a flag, which wins.
{settings}.SH EXIT STATUS
.TP
0
At least one test ran and all passed, or a command that measures nothing succeeded.
.TP
1
A measurement failed: mismatch, stall, runtime error, missed limit or regression.
.TP
2
Bad input, missing hardware, or nothing to run.
.TP
130
Interrupted; finished tests are still reported, and saved as FILE.partial.
.SH FILES
These lie under the prefix of the executable.
.TP
.I share/xferbench/configs
Configs, which run by name from any folder; machine files; health limits.
.TP
.I lib/xferbench
The CUDA, HIP, MPI and HMAC modules.
.TP
.I share/doc/xferbench
The manual.
)";

constexpr const char* kCompletion = R"script(# bash completion for xferbench {version}
_xferbench() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} word
  local words="{words}"
  local flags="--help --version {flags}"
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
{presets}    esac
  done
  COMPREPLY=()
  if [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$current")
  elif ((COMP_CWORD == 1)) || [[ $previous == dryrun || $previous == help ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current"; compgen -f -- "$current")
  fi
}}
complete -o default -o filenames -F _xferbench xferbench
)script";

std::string roff_line(std::string_view text) {
  std::string line = "\\&";
  for (const char c : text) {
    if (c == '\\') {
      line += "\\e";
    } else if (c == '\n') {
      line += "\n\\&";
    } else {
      line += c == '-' ? "\\-" : std::string(1, c);
    }
  }
  return line + "\n";
}

std::string roff_item(std::string_view term, std::string_view meaning) {
  return ".TP\n.B\n" + roff_line(term) + roff_line(meaning);
}

std::string roff_settings(const SettingTable& table) {
  std::string text;
  for (const Setting& setting : table) {
    text +=
        roff_item(setting.has_any(kNoFlag) ? setting.name : setting.name + ", " + flag_of(setting),
                  fmt::format("{} [{}; default {}]", setting.help, setting.accepted, shown_value(setting)));
  }
  return text;
}

std::string man_page() {
  std::string synopsis = roff_item("xferbench PRESET [SIZE]", "Run a built-in benchmark") +
                         roff_item("xferbench FILE [SIZE]", "Run a config file; - is standard input");
  for (const Command& command : all_commands())
    synopsis += roff_item(fmt::format("xferbench {} {}", command.name, command.arguments), command.summary);
  std::string presets;
  for (const PresetInfo& info : all_presets()) {
    presets += roff_item(preset_usage(info), info.description);
    presets += ".RS\n" + roff_settings(info.make()->settings()) + ".RE\n";
  }
  std::string settings;
  for (const SettingGroup& group : setting_catalogue())
    settings += ".SS\n" + roff_line(group.title) + roff_settings(group.settings);
  const std::string flags = ".nf\n" + roff_line(std::get<Text>(usage().back()).text) + ".fi\n";
  return fmt::format(kManPage, fmt::arg("version", XFERBENCH_VERSION), fmt::arg("synopsis", synopsis),
                     fmt::arg("flags", flags), fmt::arg("presets", presets), fmt::arg("settings", settings));
}

std::string flags_in(const SettingTable& table) {
  std::string flags;
  for (const Setting& setting : table) {
    if (!setting.has_any(kNoFlag)) flags += " " + flag_of(setting);
  }
  return flags;
}

std::string bash_completion() {
  std::string words;
  std::string presets;
  for (const Command& command : all_commands()) words += fmt::format(" {}", command.name);
  for (const PresetInfo& info : all_presets()) {
    words += " " + info.name;
    presets += fmt::format("      {}) flags+=\"{}\" ;;\n", info.name, flags_in(info.make()->settings()));
  }
  Settings general;
  std::string flags = "--brief ";
  for (const Sink& sink : all_sinks()) flags += fmt::format("{} ", sink.flag);
  flags += fmt::format("{}{}", fmt::join(kCommandFlags, " "), flags_in(general_settings(general)));
  return fmt::format(kCompletion, fmt::arg("version", XFERBENCH_VERSION), fmt::arg("words", words),
                     fmt::arg("flags", flags), fmt::arg("presets", presets));
}

bool write_file(const char* path, const std::string& text) {
  return static_cast<bool>(std::ofstream(path) << text << std::flush);
}

}  // namespace
}  // namespace xferbench

int main(int argc, char** argv) {
  using xferbench::write_file;
  if (argc == 3 && write_file(argv[1], xferbench::man_page()) &&
      write_file(argv[2], xferbench::bash_completion()))
    return 0;
  std::cerr << "xferbench_describe needs two files that it can write: MAN_PAGE COMPLETION\n";
  return 1;
}

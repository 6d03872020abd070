#include <fmt/format.h>

#include <array>
#include <string>
#include <string_view>
#include <variant>

#include "cli/commands/commands.hpp"
#include "cli/commands/workload.hpp"
#include "cli/environment.hpp"
#include "describe.hpp"
#include "presets/registry.hpp"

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
{flags}.SH EXAMPLES
{examples}.SH PRESETS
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
The manual. Its folder guides has one page for each common job.
)";

struct Example {
  std::string_view command;
  std::string_view meaning;
};

constexpr std::array kExamples = {
    Example{"xferbench overview", "Show what every link of this host gives, and what it could give."},
    Example{"xferbench healthcheck --json node.json",
            "Judge every link, and save the result. If a part is faulty, name it and exit with status 1."},
    Example{"srun --nodes 16 --ntasks-per-node 1 --exclusive xferbench healthcheck --html fleet.html",
            "Do the same for sixteen hosts and the network between them, and draw the result."},
    Example{"xferbench healthcheck --time-limit 20 --brief",
            "Give a verdict within 20 seconds, as one line for a scheduler."},
    Example{"xferbench doctor", "Look for the cause of a slow link."},
    Example{"xferbench cmdline 64M \"C0->D0->G0\"", "Copy 64 MiB from NUMA node 0 to GPU 0 by DMA."},
    Example{"xferbench cmdline \"(G0->G0->G1) (G1->G1->G0)\"",
            "Let the kernels of two GPUs copy to each other at the same time."},
    Example{"xferbench compare old.json new.json", "Find the links that have become slower."},
};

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

}  // namespace

std::string man_page() {
  std::string synopsis = roff_item("xferbench PRESET [SIZE]", "Run a built-in benchmark") +
                         roff_item("xferbench FILE [SIZE]", "Run a config file; - is standard input");
  for (const Command& command : all_commands())
    synopsis += roff_item(fmt::format("xferbench {} {}", command.name, command.arguments), command.summary);
  std::string presets;
  for (const PresetGroup& group : preset_groups()) {
    presets += ".SS\n" + roff_line(group.title);
    for (const PresetInfo& info : group.presets) {
      presets += roff_item(preset_usage(info), info.description);
      presets += ".RS\n" + roff_settings(info.make()->settings()) + ".RE\n";
    }
  }
  std::string examples;
  for (const auto& [command, meaning] : kExamples) examples += roff_item(command, meaning);
  std::string settings;
  for (const SettingGroup& group : setting_catalogue())
    settings += ".SS\n" + roff_line(group.title) + roff_settings(group.settings);
  const std::string flags = ".nf\n" + roff_line(std::get<Text>(usage().back()).text) + ".fi\n";
  return fmt::format(kManPage, fmt::arg("version", XFERBENCH_VERSION), fmt::arg("synopsis", synopsis),
                     fmt::arg("flags", flags), fmt::arg("examples", examples), fmt::arg("presets", presets),
                     fmt::arg("settings", settings));
}

}  // namespace xferbench

#include <fmt/format.h>

#include "base/error.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/workload.hpp"
#include "cli/environment.hpp"
#include "cli/suggestion.hpp"
#include "language/letters.hpp"
#include "presets/registry.hpp"

namespace xferbench {
namespace {

constexpr const char* kLanguageHelp =
    R"(# This text is a config file that runs on any machine:  xferbench help | xferbench - 16M
#
# A transfer is  SOURCES->EXECUTOR->DESTINATIONS. The executor adds the sources as floats and
# stores the sum in every destination. Each line is a test, and its transfers run at once.
#
{}#
{}#
# An index may be * (all), a list [0,2] or a range [0..3]. R1 in front names rank 1.
# Sizes are powers of 1024: 4096, 64M, 1.5G. A size of 0 on the command line sweeps sizes.
# A # starts a comment, and a line that starts with ## is printed as well.

## Simple form: the number of entries, the sub-executors of each, and the entries
1 1 (C0->C0->C0)

## Advanced form: minus the number of entries, each with its own count and size
-2 (C0->C0->N 1 1M) (N->C0->C0 1 2M)

## Without counts, each transfer gets its best count
C0->C0->C0

# With GPUs, remove the # in front of these:
#   1 4 (G0->G0->G1)                  GPU 0 copies to GPU 1 with 4 blocks
#   1 1 (C0->D0->G0)                  host to GPU 0 by DMA
#   1 16 (G0G1->G0->G0G1)             add two buffers and store the sum twice
#   1 8 (G0->G0->G*)                  GPU 0 copies to every GPU at once
#   1 1 (N->G0->G1)+1000(N->G1->G0)   1000 round trips of a flag between two GPUs
#   1 8 (S0->F0->G0)                  GPU 0 reads from the first of TB_STORAGE_PATHS
#   1 2 (R0G0->R0N0.0->R1G0)          RDMA from GPU 0 of rank 0 to GPU 0 of rank 1)";

constexpr const char* kFlagHelp = R"(
SIZE is the bytes of each transfer, such as 64M or 1.5G. The default is 256M,
and 0 runs a series of sizes.

Flags of every run:
  --json FILE, --csv FILE, --html FILE   Save the results; - is standard output
  --prometheus FILE, --junit FILE        Save them for monitoring, or for CI
  --brief                                Print only the verdict, on one line
  --cache cold|warm                      Empty the caches first, or do not
  --timeout SECONDS                      Limit each wait
  --inject FAULT                         Plant a fault, to see it caught

A setting is a variable or a flag: NUM_ITERATIONS=50 or --num-iterations 50.
`xferbench envvars` lists them, and `xferbench PRESET --help` a preset's own.)";

constexpr const char* kFirstSteps = R"(
Where to start:
  xferbench overview      See what each link gives, and what it could give
  xferbench healthcheck   Judge every link, and name any part that is faulty
  xferbench doctor        Find out why a link is slow
  xferbench presets       List all ready-made measurements)";

// A terminal breaks the meaning between words, and keeps it in its column.
Text help_row(const std::string& term, std::string_view meaning) {
  return {.text = term + std::string(meaning), .indent = term.size()};
}

void add_setting_help(Document& document, const SettingTable& table) {
  for (const Setting& setting : table) {
    document.emplace_back(help_row(
        fmt::format("  {:<20} {:<22} ", setting.name, setting.has_any(kNoFlag) ? "" : flag_of(setting)),
        fmt::format("{} [{}; default {}]", setting.help, setting.accepted, shown_value(setting))));
  }
}

int show_text(Session& session, CommandWords words, const Document& document) {
  refuse_extra_words(words, session.arguments.words().front());
  session.arguments.refuse_other_flags();
  return show_once(session, document);
}

}  // namespace

int show_once(Session& session, const Document& document) {
  if (!is_later_rank()) session.console.show(document);
  return kStatusPassed;
}

Document usage() {
  Document document = {Text{"Usage:"}};
  const auto add = [&](const std::string& form, std::string_view summary) {
    document.emplace_back(help_row(fmt::format("  xferbench {:<36} ", form), summary));
  };
  add("PRESET [SIZE]", "Run a built-in benchmark, such as p2p");
  add("FILE [SIZE]", "Run a config file; - is standard input");
  for (const Command& command : all_commands())
    add(fmt::format("{} {}", command.name, command.arguments), command.summary);
  document.emplace_back(Text{kFlagHelp});
  return document;
}

Document first_steps() { return {Text{kFirstSteps}}; }

Document preset_list() {
  Document document;
  for (const PresetGroup& group : preset_groups()) {
    document.emplace_back(Text{fmt::format("{}:", group.title)});
    for (const PresetInfo& info : group.presets)
      document.emplace_back(help_row(fmt::format(" {:<15} | ", info.name), info.description));
    document.emplace_back(Text{});
  }
  document.emplace_back(Text{"`xferbench PRESET --help` lists the settings of a preset."});
  return document;
}

Document preset_help(const PresetInfo& info) {
  Document document = {Text{"Usage: xferbench " + preset_usage(info)}, Text{info.description}};
  const std::unique_ptr<Preset> preset = info.make();
  if (const SettingTable table = preset->settings(); !table.empty()) {
    document.emplace_back(Text{"\nIts settings:"});
    add_setting_help(document, table);
  }
  document.emplace_back(Text{"\n`xferbench envvars` lists the general settings."});
  return document;
}

int presets_command(Session& session, CommandWords words) { return show_text(session, words, preset_list()); }

int envvars_command(Session& session, CommandWords words) {
  Document document = {Text{"Each setting is a variable, and most are also a flag. The flag wins."}};
  for (const SettingGroup& group : setting_catalogue()) {
    document.emplace_back(Text{"\n" + group.title + ":"});
    add_setting_help(document, group.settings);
  }
  return show_text(session, words, document);
}

int help_command(Session& session, CommandWords words) {
  if (const PresetInfo* info = words.empty() ? nullptr : find_preset(words[0])) {
    return show_text(session, words.subspan(1), preset_help(*info));
  }
  if (!words.empty()) {
    std::vector<std::string> names;
    for (const PresetInfo& info : all_presets()) names.push_back(info.name);
    throw InputError(fmt::format("'{}' is no preset. {}`xferbench --help` lists the presets and commands",
                                 words[0], did_you_mean(words[0], names)));
  }
  return show_text(session, words,
                   {Text{.text = fmt::format(kLanguageHelp, executor_help_table(), memory_help_table()),
                         .to_be_copied = true}});
}

}  // namespace xferbench

#pragma once

#include <span>
#include <string_view>

#include "cli/output/recorder.hpp"
#include "cli/session.hpp"
#include "presets/preset.hpp"
#include "render/document.hpp"

// Each command gets the words after its name and returns the exit status.

namespace xferbench {

struct Command {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  int (*run)(Session& session, CommandWords words);
};

std::span<const Command> all_commands();

int cmdline_command(Session& session, CommandWords words);
int dryrun_command(Session& session, CommandWords words);
int topology_command(Session& session, CommandWords words);
int compare_command(Session& session, CommandWords words);
int baseline_command(Session& session, CommandWords words);
int report_command(Session& session, CommandWords words);
int presets_command(Session& session, CommandWords words);
int envvars_command(Session& session, CommandWords words);
int help_command(Session& session, CommandWords words);

int file_command(Session& session, CommandWords words);  // the file's name is the first word
int preset_command(Session& session, const PresetInfo& info, CommandWords words);

// The rest of preset_command for a burn-in, whose time counts from `began_s` on the platform's clock.
int run_burnin(Session& session, Recorder& recorder, const BurninPlan& plan, double began_s,
               bool spares_busy_gpus);

// For text that is the same on every rank: rank 0 shows it, and the ranks need not join.
int show_once(Session& session, const Document& document);

Document usage();
Document first_steps();
Document preset_list();
Document preset_help(const PresetInfo& info);

}  // namespace xferbench

#include "cli/cli.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <new>
#include <string>

#include "base/error.hpp"
#include "base/module_loader.hpp"
#include "cli/commands/commands.hpp"
#include "cli/signals.hpp"
#include "gpu/runtime_variables.hpp"
#include "presets/registry.hpp"
#include "render/text/preamble.hpp"
#include "run/executors/collective/diverted_output.hpp"
#include "topology/discovery.hpp"

namespace xferbench {
namespace {

// Installed, or in the build folder, or above it in the source tree.
std::filesystem::path shipped_configs(const std::filesystem::path& executables) {
  for (const char* relative : {"../share/xferbench/configs", "configs"}) {
    if (std::filesystem::is_directory(executables / relative))
      return (executables / relative).lexically_normal();
  }
  return executables.parent_path() / "configs";
}

// Installed, or in the build folder.
std::filesystem::path shipped_modules(const std::filesystem::path& executables) {
  const std::filesystem::path installed = executables.parent_path() / "lib/xferbench";
  return std::filesystem::is_directory(installed) ? installed : executables;
}

Document flag_help(CommandWords words) {
  for (const std::string& word : words) {
    if (const PresetInfo* info = find_preset(word)) return preset_help(*info);
  }
  Document document = {Text{version_line() + "\n"}};
  append(document, usage());
  document.emplace_back(Text{});
  append(document, preset_list());
  append(document, first_steps());
  return document;
}

int dispatch(Session& session) {
  const CommandWords words = session.arguments.words();
  if (session.arguments.wants_help()) return show_once(session, flag_help(words));
  if (session.arguments.wants_version()) return show_once(session, {Text{version_line()}});
  if (words.empty()) return topology_command(session, words);
  for (const Command& command : all_commands()) {
    if (command.name == words[0]) return command.run(session, words.subspan(1));
  }
  if (const PresetInfo* info = find_preset(words[0])) return preset_command(session, *info, words.subspan(1));
  return file_command(session, words);
}

int explain(const std::exception& error, Console& console) {
  if (dynamic_cast<const Interrupted*>(&error) != nullptr) {
    console.warn("Interrupted; only the tests that had finished are reported");
    return kStatusInterrupted;
  }
  console.error(dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of host memory" : error.what());
  return dynamic_cast<const InputError*>(&error) != nullptr ? kStatusBadInput : kStatusFailed;
}

// These two return the exit status.
int give_verdict(int status, Session& session, VerdictOutputs& verdict_outputs) {
  const auto held = session.watchdog.hold();
  if (session.communicator->rank() != 0) verdict_outputs.leave_to_rank_0();
  verdict_outputs.end(session.verdict);
  return status;
}

int give_error(const std::exception& error, Session& session, VerdictOutputs& verdict_outputs) {
  const auto held = session.watchdog.hold();
  const int status = explain(error, session.console);
  if (session.communicator->rank() != 0) verdict_outputs.leave_to_rank_0();
  session.close_outputs();
  verdict_outputs.end_with_error(error, session.verdict, session.cluster);
  session.watchdog.settle(status);
  return status;
}

int run_session(Session& session, VerdictOutputs& verdict_outputs) {
  session.watchdog.set_action([&] {
    DivertedOutput::end_for_good();
    try {
      return give_verdict(session.conclude_now(), session, verdict_outputs);
    } catch (const std::exception& error) {
      return give_error(error, session, verdict_outputs);
    }
  });
  try {
    const int own_status = give_verdict(dispatch(session), session, verdict_outputs);
    // Only rank 0 has judged. This throws if it could not save the results.
    const int status = std::stoi(session.communicator->broadcast(std::to_string(own_status)));
    session.watchdog.settle(status);
    return status;
  } catch (const std::exception& error) {
    // Rank 0 speaks before it leaves, because a launcher may end it once another rank has gone.
    const int status = give_error(error, session, verdict_outputs);
    if (!session.communicator->abandon(error)) {
      session.console.set_brief(false);
      session.console.set_muted(false);
      explain(error, session.console);
    }
    return status;
  }
}

}  // namespace

std::span<const Command> all_commands() {
  static constexpr std::array kCommands = {
      Command{"cmdline", "[SIZE] LINE", "Run one line, such as \"1 4 (G0->G0->G1)\"", cmdline_command},
      Command{"dryrun", "[SIZE] LINE|FILE|PRESET", "Check and list, also for a saved --machine FILE",
              dryrun_command},
      Command{"topology", "[--json FILE]", "Show the hardware, or save it", topology_command},
      Command{"compare", "OLD.json NEW.json | FOLDER",
              "Find regressions, or hosts that stand out; --tolerance 5", compare_command},
      Command{"baseline", "RUN.json... --output FILE",
              "Make limits for healthcheck from runs of good machines", baseline_command},
      Command{"report", "RUN.json... [--html FILE]", "Show saved results, or convert them", report_command},
      Command{"presets", "", "List the built-in benchmarks", presets_command},
      Command{"envvars", "", "List the general settings", envvars_command},
      Command{"help", "", "Explain the language of config files", help_command},
  };
  return kCommands;
}

Platform native_platform() {
  const std::filesystem::path folder = shipped_modules(executable_folder());
  const auto load_gpus = [folder, ignored = prepare_runtime_variables()] {
    GpuBackends backends = load_gpu_backends(folder);
    for (BackendStatus& status : backends.statuses) {
      if (status.available && !ignored.empty())
        status.detail += fmt::format(", ignoring {}", fmt::join(ignored, " "));
    }
    return backends;
  };
  return {.module_folder = folder,
          .config_folder = shipped_configs(executable_folder()),
          .load_gpus = load_gpus,
          .describe_machine = [](const GpuBackends& gpus, const Settings& settings) {
            return discover_machine(gpus.runtime.get(), gpus.statuses, settings);
          }};
}

int run_cli(int argc, const char* const* argv, const Platform& platform) {
  Console console;
  VerdictOutputs verdict_outputs({argv, argv + argc}, console);
  try {
    install_signal_handlers();
    Arguments arguments({argv, argv + argc});
    Session session(platform, arguments, console);
    verdict_outputs.begin(arguments.run_name());
    if (arguments.wants_help() || arguments.wants_version()) console.set_brief(false);
    return run_session(session, verdict_outputs);
  } catch (const std::exception& error) {
    const int status = explain(error, console);
    verdict_outputs.end_with_error(error, std::nullopt, {});
    return status;
  }
}

}  // namespace xferbench

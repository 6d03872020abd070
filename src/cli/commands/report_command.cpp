#include <utility>
#include <vector>

#include "base/error.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/saved_runs.hpp"
#include "render/fleet/fleet_text.hpp"
#include "render/run_text.hpp"

namespace xferbench {

int report_command(Session& session, CommandWords words) {
  if (words.empty()) throw InputError("report needs a result file, as saved by --json FILE");
  const std::vector<Run> runs = load_runs(session, words);
  std::vector<std::pair<const Sink*, OutputFile*>> outputs;
  for (const Sink& sink : all_sinks()) {
    OutputFile* file = sink.of_runs != nullptr ? open_output_beside_runs(session, sink.flag) : nullptr;
    if (file != nullptr) outputs.emplace_back(&sink, file);
  }
  session.arguments.refuse_other_flags();

  for (const auto& [sink, file] : outputs) write_whole_file(*file, *sink, sink->of_runs(runs));
  if (!outputs.empty()) return kStatusPassed;
  if (runs.size() == 1) session.console.show(run_summary(runs.front()));
  const Fleet fleet = fleet_of(runs);
  if (fleet.hosts.size() > 1) session.console.show(fleet_summary(fleet));
  return kStatusPassed;
}

}  // namespace xferbench

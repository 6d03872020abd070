#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/shell_text.hpp"
#include "base/text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/saved_runs.hpp"
#include "presets/health/saved_links.hpp"
#include "render/fleet/fleet_text.hpp"
#include "render/run_text.hpp"
#include "render/text/baseline_report.hpp"
#include "results/baseline_json.hpp"

namespace xferbench {
namespace {

struct BaselineInput {
  std::vector<BaselineHost> hosts;
  std::vector<std::string> left_out;
  std::set<std::string> other_settings;  // they may have moved the figures, and a limit file cannot set them
};

// The hosts of a run that it cleared, so that one faulty host does not cost the run of a whole cluster.
std::map<int, BaselineHost> cleared_hosts(const Run& run, std::vector<std::string>& left_out) {
  std::map<int, BaselineHost> hosts;
  const Fleet fleet = fleet_of({&run, 1});
  for (const FleetHost& host : fleet.hosts) {
    const std::string title = fmt::format("{} ({})", host_name(host), run.file);
    const bool is_only_a_partner = host.state == HostOutcome::Affected && host.suspects.empty();
    if (host.state == HostOutcome::Passed || is_only_a_partner) {
      hosts[host.rank] = {host_name(host), title, kind_of_machine(*host.machine())};
    } else {
      const std::string reason = host_reason(host);
      left_out.push_back(fmt::format("{}: it did not pass ({}{}{})", title, name_of(host.state),
                                     reason.empty() ? "" : ": ", reason));
    }
  }
  return hosts;
}

void add_run(const Run& run, BaselineInput& input) {
  if (!run.has_verdict() || run.is_partial())
    return input.left_out.push_back(
        run.file + (run.measured ? ": the run did not reach a verdict" : ": it is a dry run"));
  std::vector<SavedLink> links = saved_links(run, run.cluster);
  if (links.empty()) return input.left_out.push_back(run.file + ": it holds no figure of `healthcheck`");
  std::map<int, BaselineHost> hosts = cleared_hosts(run, input.left_out);
  for (SavedLink& link : links) {
    const auto host = hosts.find(link.ranks.front());
    const auto is_alike = [&](int rank) {
      return hosts.contains(rank) && hosts.at(rank).kind == host->second.kind;
    };
    if (host != hosts.end() && std::ranges::all_of(link.ranks, is_alike))
      host->second.links.push_back(std::move(link));
  }
  for (auto& [rank, host] : hosts) input.hosts.push_back(std::move(host));
  for (const JudgedTest& test : run.tests) {
    for (const auto& [name, value] : test.settings) {
      if (!hosts.empty() && !setting_has_any(name, kInLimitFiles | kNoBearing | kCommandOnly) &&
          name != "XFERBENCH_TIMEOUT")
        input.other_settings.insert(fmt::format("{}={}", name, value));
    }
  }
}

std::string source_text(std::span<const Run> runs) {
  const auto [first, last] = std::ranges::minmax_element(runs, {}, &Run::started);
  return fmt::format("Made by xferbench baseline {} from {}, of {} to {}{}", XFERBENCH_VERSION,
                     counted(runs.size(), "run"), first->started, last->started,
                     first->note.empty() ? "" : " [" + first->note + "]");
}

}  // namespace

int baseline_command(Session& session, CommandWords words) {
  const double tolerance = take_tolerance(session, 3);
  if (tolerance >= 1) throw InputError("--tolerance 100 would let every link pass");
  if (words.empty())
    throw InputError("baseline needs result files or folders of them, as saved by `healthcheck --json FILE`");
  const std::vector<Run> runs = load_runs(session, words);
  OutputFile* output = open_output_beside_runs(session, "--output");
  session.arguments.refuse_other_flags();
  if (output == nullptr) throw InputError("baseline needs --output FILE, for the limits that it makes");
  const auto is_unlike_first = [&](const Run& run) { return run.note.empty() != runs.front().note.empty(); };
  if (const auto other = std::ranges::find_if(runs, is_unlike_first); other != runs.end())
    throw InputError(
        fmt::format("only one of {} and {} is of real hardware", runs.front().file, other->file));

  BaselineInput input;
  for (const Run& run : runs) add_run(run, input);
  Baseline baseline = make_baseline(input.hosts, tolerance);
  baseline.left_out.insert(baseline.left_out.begin(), input.left_out.begin(), input.left_out.end());
  if (baseline.kinds.empty()) {
    throw InputError("baseline found no host that passed `healthcheck`" +
                     (baseline.left_out.empty() ? "" : ". " + on_one_line(baseline.left_out.front())));
  }
  output->write_whole(limit_file_text(baseline, source_text(runs)));

  session.console.show(baseline_report(baseline));
  for (const std::string& warning : baseline.warnings) session.console.warn(on_one_line(warning));
  if (!input.other_settings.empty()) {
    session.console.warn(
        on_one_line(fmt::format("a limit file cannot set {}, which these runs had. Give healthcheck the same",
                                fmt::join(input.other_settings, " "))));
  }
  if (!output->is_stream())
    session.console.show({Text{"To hold a machine against these limits: xferbench healthcheck --limits " +
                               quoted_for_shell(output->name())}});
  return kStatusPassed;
}

}  // namespace xferbench

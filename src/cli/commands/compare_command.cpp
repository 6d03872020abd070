#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/saved_runs.hpp"
#include "render/comparison_facts.hpp"
#include "render/comparison_json.hpp"
#include "render/html/comparison_page.hpp"
#include "render/run_text.hpp"
#include "render/text/comparison_report.hpp"

namespace xferbench {

int compare_command(Session& session, CommandWords words) {
  constexpr const char* kTooFewRuns = "compare needs two result files or more, as saved by --json FILE";
  const double tolerance = take_tolerance(session, 5);
  if (words.empty() || (words.size() == 1 && !std::filesystem::is_directory(words[0])))
    throw InputError(kTooFewRuns);
  const std::vector<Run> runs = load_runs(session, words);
  OutputFile* json = open_output_beside_runs(session, "--json");
  OutputFile* html = open_output_beside_runs(session, "--html");
  session.arguments.refuse_other_flags();
  if (runs.size() < 2) throw InputError(kTooFewRuns);

  std::vector<const Assessment*> compared;
  for (const Run& run : runs) {
    if (!run.measured) throw InputError(run.file + " is a dry run, which has no figures to compare");
    if (run.could_not_test && !run.is_partial())
      throw InputError("compare cannot tell: " + run.file + " could not test: " + untested_text(run));
    compared.push_back(&run);
  }
  // The order of names in a folder does not say which run is the old one.
  const bool is_pair = runs.size() == 2 && words.size() == 2;
  const auto is_empty = [](const Run& run) { return link_count(run) == 0; };
  if (is_pair ? is_empty(runs[0]) : std::ranges::all_of(runs, is_empty))
    throw InputError(runs[0].file + " holds no bandwidth or latency to compare");

  const Comparison comparison = compare_runs(compared, tolerance, !is_pair);
  for (const auto& [file, format] : {std::pair(json, &comparison_json), std::pair(html, &comparison_page)}) {
    if (file != nullptr) file->write_whole(format(comparison, runs, tolerance));
  }
  session.console.show(comparison_report(comparison, runs, tolerance));
  if (comparison.passed()) return kStatusPassed;
  const std::string complaint = comparison_complaint(comparison, runs);
  if (!comparison.failed()) throw InputError("compare cannot tell: " + complaint);
  session.console.show_failure("[ERROR] Test FAIL compare: " + complaint);
  return kStatusFailed;
}

}  // namespace xferbench

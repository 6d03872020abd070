#include "render/text/comparison_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "render/comparison_facts.hpp"
#include "render/run_text.hpp"

namespace xferbench {
namespace {

Cell compared_figure(const TestEntry& link) {
  if (!link) return missing_cell();
  return link.verdict().figure ? text_cell(figure_text(link)) : failed_cell();
}

std::string verdict_with_remarks(const ComparedLink& link) {
  std::string text(name_of(link.judgement.change));
  for (const std::string& remark : remarks_on(link)) text += " (" + remark + ")";
  return text;
}

Table change_table(const Comparison& comparison, std::span<const Run> runs) {
  const bool is_pair = !comparison.of_many;
  Table table = word_table({{is_pair ? "Test" : "Run", "Link", "Size", is_pair ? "Old" : "Median",
                             is_pair ? "New" : "Here", "Speed", "Verdict"}});
  for (const ComparedLink& compared : comparison.links) {
    const auto& [run, pair, judgement] = compared;
    const TestEntry& link = pair.after ? pair.after : pair.before;
    const Change change = judgement.change;
    Row& row = add_words(table, {is_pair ? std::to_string(link.test->number) : compared_run_title(runs[run]),
                                 link.name(), amount_text(link), "", "", "", verdict_with_remarks(compared)});
    row.cells[3] = compared_figure(pair.before);
    row.cells[4] = compared_figure(pair.after);
    row.cells[5] = text_cell(gain_text(judgement));
    if (is_regression(change)) row.cells[6].tone = Tone::Bad;
    if (change == Change::Faster) row.cells[6].tone = Tone::Good;
    if (change == Change::TooNoisy || cannot_tell(change)) row.cells[6].tone = Tone::Warning;
  }
  return table;
}

Document condition_table(std::span<const Run> runs, bool is_pair) {
  Table table = word_table({{"Differs", is_pair ? "Old" : "Usual", is_pair ? "New" : "Here", "In"}});
  for (const auto& [name, usual, value, run] : differing_conditions(runs))
    add_words(table, {name, usual, value, runs[run].file});
  if (table.rows.size() == 1) return {Text{"Settings and hardware are the same."}, Text{}};
  return {std::move(table), Text{}};
}

Text change_counts(const Comparison& comparison) {
  std::vector<std::string> counts;
  counts.reserve(comparison.tally.size());
  for (const auto& [change, count] : comparison.tally)
    counts.push_back(fmt::format("{} {}", count, name_of(change)));
  return {fmt::format("Links: {}", fmt::join(counts, ", ")), comparison.passed() ? Tone::Good : Tone::Bad};
}

Document standings(const Comparison& comparison, std::span<const Run> runs) {
  const size_t too_noisy = comparison.count(Change::TooNoisy);
  Document lines = {Text{fmt::format("{} links in {} runs; {} figures too noisy to tell",
                                     comparison.link_count, runs.size(), too_noisy)}};
  const auto name_runs = [&](const char* heading, const std::set<size_t>& positions) {
    std::set<std::string> titles;
    for (const size_t run : positions) titles.insert(compared_run_title(runs[run]));
    if (!titles.empty())
      lines.emplace_back(Text{fmt::format("{}: {}", heading, fmt::join(titles, "; ")), Tone::Bad});
  };
  name_runs("Did not pass", comparison.runs_failed);
  name_runs("Behind the others", comparison.runs_behind);
  name_runs("Ahead of the others, which fall short on those links", comparison.runs_ahead);
  if (comparison.passed()) {
    lines.emplace_back(too_noisy > 0 ? Text{"No run stands out from the noise", Tone::Warning}
                                     : Text{"No run is behind the others", Tone::Good});
  }
  return lines;
}

}  // namespace

Document comparison_report(const Comparison& comparison, std::span<const Run> runs, double tolerance) {
  const bool is_pair = !comparison.of_many;
  Document view;
  if (is_pair)
    view.emplace_back(
        Text{fmt::format("Old: {}\nNew: {}", compared_run_title(runs[0]), compared_run_title(runs[1]))});
  for (const Run& run : runs) {
    if (run.is_partial()) view.emplace_back(Text{run.file + ": " + partial_note(run), Tone::Warning});
  }
  view.emplace_back(Text{fmt::format("Tolerance: {:g}%\n", tolerance * 100)});
  append(view, condition_table(runs, is_pair));
  if (is_pair || !comparison.links.empty()) append(view, {change_table(comparison, runs), Text{}});
  append(view, is_pair ? Document{change_counts(comparison)} : standings(comparison, runs));
  return view;
}

}  // namespace xferbench

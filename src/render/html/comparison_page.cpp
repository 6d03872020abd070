#include "render/html/comparison_page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <string_view>
#include <tuple>
#include <vector>

#include "render/comparison_facts.hpp"
#include "render/fleet/fleet_text.hpp"
#include "render/html/markup.hpp"
#include "render/run_text.hpp"

namespace xferbench {
namespace {

// On a phone each row becomes a card, so that its verdict is never beyond the edge.
constexpr std::string_view kComparisonStyle = R"(
.cards td { overflow-wrap: anywhere } .cards code { white-space: normal } .cards .verdict { white-space: nowrap }
.cards small { display: block; color: var(--soft) }
.change { position: relative; width: 140px; height: 10px; background: var(--page); border-radius: 2px }
.change i { position: absolute; height: 10px; background: currentColor }
.change::after { content: ""; position: absolute; left: 50%; top: -3px; height: 16px; border-left: 1px solid var(--soft) }
@media (max-width: 600px) {
  .cards tr { display: flex; flex-wrap: wrap; align-items: center; gap: 2px 14px; padding: 8px 0;
              border-bottom: 1px solid var(--line) }
  .cards tr:first-child { display: none } .cards td { padding: 0; border: 0 } .cards .whole { flex-basis: 100% }
  .cards .number { text-align: left } .change { width: 90px }
  .cards td[data-title]::before { content: attr(data-title) " "; color: var(--soft) } }
)";

constexpr size_t kMostTableBytes = 400'000;

// Also the order of the rows: what fails comes first.
int urgency_of(Change change, bool of_many) {
  if (is_regression(change) || (of_many && (change == Change::Faster || change == Change::New))) return 0;
  return cannot_tell(change) ? 1 : change == Change::Same || change == Change::TooNoisy ? 3 : 2;
}

const char* change_style(Change change) {
  if (is_regression(change)) return "bad";
  if (cannot_tell(change) || change == Change::TooNoisy) return "warn";
  return change == Change::Faster ? "good" : "soft";
}

class ComparisonPage {
 public:
  ComparisonPage(const Comparison& comparison, std::span<const Run> runs, double tolerance)
      : comparison_(comparison), runs_(runs), tolerance_(tolerance), of_many_(comparison.of_many) {
    for (const ComparedLink& link : comparison.links) links_.push_back(&link);
    std::ranges::sort(links_, {}, [&](const ComparedLink* link) {
      const int urgency = urgency_of(link->judgement.change, of_many_);
      return std::tuple(urgency, urgency == 3 ? 0 : link->judgement.gain.value_or(-1), link);
    });
    // A bar of full length is the largest change, but no more than a doubling.
    for (const ComparedLink* link : links_)
      full_gain_ = std::max(full_gain_, std::abs(link->judgement.gain.value_or(0)));
    full_gain_ = std::min(full_gain_, 1.0);
  }

  [[nodiscard]] std::string text() const {
    const std::string title =
        of_many_ ? fmt::format("xferbench compare: {} runs", runs_.size()) : "xferbench compare";
    const auto steady = std::ranges::partition_point(
        links_, [&](const ComparedLink* link) { return urgency_of(link->judgement.change, of_many_) < 3; });
    const std::span<const ComparedLink* const> unchanged(steady, links_.end());
    return html_document(
        title, kComparisonStyle,
        header(title) + html_section("summary", "Summary", summary()) +
            html_section("changes", of_many_ ? "Links that stand out" : "Links that changed",
                         link_table({links_.begin(), steady})) +
            html_section("differences", "Settings, hardware and versions", differences()) +
            html_section("runs", "Runs", run_table()) +
            html_section("unchanged", "Other links",
                         html_details(counted(unchanged.size(), "link") + " without a clear change",
                                      link_table(unchanged))));
  }

 private:
  [[nodiscard]] const char* outcome_style() const {
    return comparison_.passed() ? "good" : comparison_.failed() ? "bad" : "warn";
  }

  [[nodiscard]] std::string header(const std::string& title) const {
    std::string pills = fmt::format(R"( <span id="outcome" class="pill {}">{}</span>)", outcome_style(),
                                    comparison_.passed()   ? "passed"
                                    : comparison_.failed() ? "failed"
                                                           : "cannot tell");
    if (const auto notes = notes_of_runs(runs_); !notes.empty())
      pills += fmt::format(R"( <span class="pill warn">{}</span>)",
                           escaped(fmt::to_string(fmt::join(notes, "; ")), 300));
    const std::string basis =
        of_many_ ? "<p>Each link is held against its median over all runs.</p>"
                 : fmt::format("<p>Old: {}</p><p>New: {}</p>", escaped(compared_run_title(runs_[0])),
                               escaped(compared_run_title(runs_[1])));
    return fmt::format("<header><h1>{}{}</h1>{}<p>Tolerance: {:g}%</p></header>\n", title, pills, basis,
                       tolerance_ * 100);
  }

  [[nodiscard]] std::string summary() const {
    std::string tiles;
    for (const auto& [change, count] : comparison_.tally)
      tiles += html_tile(count, name_of(change), change_style(change));
    std::string html = R"(<div class="tiles">)" + tiles + "</div>";
    const auto notice = [&](const std::string& text) {
      html += fmt::format(R"(<p class="notice {}">{}</p>)", outcome_style(), escaped(text));
    };
    const auto name_runs = [&](const char* heading, const std::set<size_t>& positions) {
      std::vector<std::string> titles;
      titles.reserve(positions.size());
      for (const size_t run : positions) titles.push_back(compared_run_title(runs_[run]));
      if (!titles.empty()) notice(fmt::format("{}: {}", heading, fmt::join(titles, "; ")));
    };
    if (!comparison_.passed() && !comparison_.failed())
      notice("Cannot tell: " + comparison_complaint(comparison_, runs_) + ".");
    name_runs("Did not pass", comparison_.runs_failed);
    if (of_many_) name_runs("Behind the others", comparison_.runs_behind);
    name_runs("Ahead of the others, which fall short on those links", comparison_.runs_ahead);
    return html;
  }

  static std::string card_table(const std::string& heads, size_t count, const char* noun,
                                const std::function<std::string(size_t)>& row) {
    if (count == 0) return "";
    const BoundedList list = bounded_list(count, kMostTableBytes, row);
    return fmt::format(R"(<table class="list cards"><tr>{}</tr>{}</table>{})", heads, list.html,
                       left_out_note(list.left_out, noun));
  }

  [[nodiscard]] std::string link_table(std::span<const ComparedLink* const> links) const {
    const std::string heads = fmt::format(
        R"({}<th>Link</th><th class="number">{}</th><th class="number">{}</th><th></th><th class="number">Speed</th><th>Verdict</th>)",
        of_many_ ? "<th>Run</th>" : "", before_title(), after_title());
    return card_table(heads, links.size(), "link", [&](size_t i) { return link_row(*links[i]); });
  }

  [[nodiscard]] const char* before_title() const { return of_many_ ? "Median" : "Old"; }
  [[nodiscard]] const char* after_title() const { return of_many_ ? "Here" : "New"; }

  [[nodiscard]] std::string link_row(const ComparedLink& compared) const {
    const auto& [run, pair, judgement] = compared;
    const TestEntry& link = pair.after ? pair.after : pair.before;
    const auto figure_cell = [](const char* title, const TestEntry& side) {
      return fmt::format(R"(<td class="number" data-title="{}">{}</td>)", title,
                         !side                   ? "none"
                         : side.verdict().figure ? figure_text(side)
                                                 : "failed");
    };
    const double width = std::min(1.0, std::abs(judgement.gain.value_or(0)) / full_gain_) * 50;
    const char* style = change_style(judgement.change);
    const std::string run_cell =
        of_many_ ? fmt::format(R"(<td class="whole">{}</td>)", escaped(compared_run_title(runs_[run]), 300))
                 : "";
    return fmt::format(
        R"(<tr>{}<td class="whole"><code>{}</code> {}<small>Test {}{}{}</small></td>{}{}<td><div class="change {}">)"
        R"(<i style="left:{:.1f}%;width:{:.1f}%"></i></div></td><td class="number">{}</td><td><b class="verdict {}">{}</b><small>{}</small></td></tr>)"
        "\n",
        run_cell, escaped(link.name(), 300), amount_text(link), link.test->number,
        link.test->label.empty() ? "" : ": ", escaped(link.test->label, 200),
        figure_cell(before_title(), pair.before), figure_cell(after_title(), pair.after), style,
        judgement.gain.value_or(0) < 0 ? 50 - width : 50, width, gain_text(judgement), style,
        name_of(judgement.change), fmt::join(remarks_on(compared), "; "));
  }

  [[nodiscard]] std::string differences() const {
    const std::vector<DifferingCondition> all = differing_conditions(runs_);
    if (all.empty()) return "<p>They are the same in all runs.</p>";
    const char* usual = of_many_ ? "Usual" : "Old";
    return card_table(
        fmt::format("<th>Differs</th><th>{}</th><th>{}</th><th>In</th>", usual, after_title()), all.size(),
        "difference", [&](size_t i) {
          return fmt::format(
              R"(<tr><td class="whole"><b>{}</b></td><td data-title="{}">{}</td><td data-title="{}">{}</td><td data-title="In">{}</td></tr>)",
              escaped(all[i].name), usual, escaped(all[i].usual), after_title(), escaped(all[i].value),
              escaped(runs_[all[i].run].file));
        });
  }

  [[nodiscard]] std::string run_table() const {
    return card_table("<th>Run</th><th>Started</th><th>Command</th>", runs_.size(), "run", [&](size_t i) {
      const Run& run = runs_[i];
      return fmt::format(
          R"(<tr><td class="whole">{}<small>{}</small></td><td>{}</td><td><code>{}</code></td></tr>)",
          escaped(compared_run_title(run), 300), run.is_partial() ? partial_note(run) : "",
          escaped(run.started), escaped(command_text(run), 200));
    });
  }

  const Comparison& comparison_;
  std::span<const Run> runs_;
  double tolerance_;
  bool of_many_;
  std::vector<const ComparedLink*> links_;  // in the order of urgency_of()
  double full_gain_ = 0.1;
};

}  // namespace

std::string comparison_page(const Comparison& comparison, std::span<const Run> runs, double tolerance) {
  return ComparisonPage(comparison, runs, tolerance).text();
}

}  // namespace xferbench

#include "render/html/html_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/units.hpp"
#include "render/fleet/fleet_text.hpp"
#include "render/run_text.hpp"

namespace xferbench {
namespace {

std::string page_title(const Fleet& fleet) {
  if (fleet.runs.size() > 1)
    return fmt::format("xferbench on {}, in {} runs", counted(fleet.hosts.size(), "host"), fleet.runs.size());
  const Cluster& cluster = fleet.runs.front().cluster;
  if (cluster.empty()) return "xferbench";
  return "xferbench on " + cluster[0].hostname +
         (cluster.size() > 1 ? " and " + counted(cluster.size() - 1, "more rank") : "");
}

// The style of a run's outcome. They sort with the worst first.
std::pair<int, const char*> outcome_style(const Run& run) {
  if (run.interrupted || run.cut_short || run.could_not_test || !run.measured) return {1, "warn"};
  return run.passed ? std::pair(2, "good") : std::pair(0, "bad");
}

std::vector<const Run*> worst_runs_first(std::span<const Run> runs) {
  std::vector<const Run*> sorted;
  for (const Run& run : runs) sorted.push_back(&run);
  std::ranges::sort(sorted, {}, [](const Run* run) { return std::pair(outcome_style(*run).first, run); });
  return sorted;
}

std::string page_header(const Fleet& fleet) {
  const Run& worst = *worst_runs_first(fleet.runs).front();
  std::string outcome = outcome_text(worst);
  const auto alike = std::ranges::count(fleet.runs, outcome, outcome_text);
  if (fleet.runs.size() > 1) outcome = fmt::format("{} of {} {}", alike, fleet.runs.size(), outcome);
  std::string pills =
      fmt::format(R"( <span id="outcome" class="pill {}">{}</span>)", outcome_style(worst).second, outcome);
  std::string notes;
  for (const std::string& note : notes_of_runs(fleet.runs)) notes += (notes.empty() ? "" : "; ") + note;
  if (!notes.empty()) pills += fmt::format(R"( <span class="pill warn">{}</span>)", escaped(notes, 300));
  const auto [first, last] = std::ranges::minmax_element(fleet.runs, {}, &Run::started);
  return fmt::format(
      "<header><h1>{}{}</h1>{}<p>{}</p></header>\n", escaped(page_title(fleet)), pills,
      fleet.runs.size() > 1 ? "" : "<p><code>" + escaped(command_text(worst)) + "</code></p>",
      escaped(first->started + (first->started == last->started ? "" : " to " + last->started)));
}

constexpr size_t kFewestSizes = 4;

// A config's size sweeps: each link that ran by itself at several sizes.
ChartData size_curves(const Run& run) {
  std::map<std::string, std::map<std::uint64_t, double>> curves;
  for (const JudgedTest& test : run.tests) {
    const TestEntry link{&test, 0};
    if (test.verdicts.size() != 1 || link.as<Transfer>() == nullptr || !link.verdict().figure) continue;
    double& best = curves[link.name()][link.bytes()];
    best = std::max(best, *link.verdict().figure);
  }
  std::erase_if(curves, [](const auto& curve) { return curve.second.size() < kFewestSizes; });
  ChartData data{
      .chart = {.kind = ChartKind::Curves, .title = "Best bandwidth by size", .row_title = "Size"}};
  std::set<std::uint64_t> sizes;
  for (const auto& [name, points] : curves) {
    data.columns.push_back(name);
    for (const auto& point : points) sizes.insert(point.first);
  }
  for (const std::uint64_t size : sizes) {
    data.rows.push_back(format_size(size));
    auto& values = data.values.emplace_back();
    for (const auto& [name, points] : curves)
      values.push_back(points.contains(size) ? std::optional(points.at(size)) : std::nullopt);
  }
  return data;
}

std::string page_charts(const Run& run, ChartKind kind) {
  const std::vector<ChartData> own =
      run.charts.empty() ? std::vector{size_curves(run)} : std::vector<ChartData>();
  std::vector<const ChartData*> charts;
  for (const ChartData& data : run.charts.empty() ? own : run.charts) {
    if (data.chart.kind == kind) charts.push_back(&data);
  }
  const BoundedList list = bounded_list(charts.size(), 400'000, [&](size_t i) {
    return kind == ChartKind::Matrix ? html_heat_map(*charts[i]) : html_curves(*charts[i]);
  });
  return list.html + left_out_note(list.left_out, "chart");
}

// A long text loses its middle, because a preset's conclusion comes last.
std::string printed_text(std::string_view text) {
  constexpr size_t kEndBytes = 50'000;
  if (text.empty()) return "";
  if (text.size() <= 2 * kEndBytes) return "<pre>" + escaped(text, 2 * kEndBytes) + "</pre>";
  const std::string_view head = text.substr(0, text.rfind('\n', kEndBytes) + 1);
  const std::string_view tail =
      text.substr(std::min(text.find('\n', text.size() - kEndBytes), text.size() - 1) + 1);
  const std::string_view middle = text.substr(head.size(), text.size() - head.size() - tail.size());
  return fmt::format("<pre>{}</pre>{}<pre>{}</pre>", escaped(head, 2 * kEndBytes),
                     left_out_note(std::max<size_t>(1, std::ranges::count(middle, '\n')), "line"),
                     escaped(tail, 2 * kEndBytes));
}

std::string fact_table(const NamedValues& facts) {
  std::string rows;
  for (const auto& [name, value] : facts)
    rows += fmt::format("<tr><th>{}</th><td>{}</td></tr>", escaped(name), escaped(value));
  return R"(<div class="wide"><table class="list">)" + rows + "</table></div>";
}

std::string page_hardware(const Fleet& fleet) {
  std::map<NamedValues, HostGroup> alike;
  for (const FleetHost& host : fleet.hosts) {
    if (host.machine() != nullptr) alike[machine_facts(*host.machine())].push_back(&host);
  }
  std::vector<std::pair<NamedValues, HostGroup>> groups(alike.begin(), alike.end());
  std::ranges::sort(groups, {}, [](const auto& group) {
    return std::pair(SIZE_MAX - group.second.size(), group.second.front());
  });
  const BoundedList list = bounded_list(groups.size(), 100'000, [&](size_t i) {
    return html_figure(host_names(groups[i].second, 3), fact_table(groups[i].first));
  });
  return html_details("Hardware and versions", list.html + left_out_note(list.left_out, "kind") +
                                                   fact_table(version_facts(fleet.runs)));
}

std::string page_settings(const Run& run) {
  std::string settings;
  for (const auto& [name, value] : settings_that_were_set(run)) {
    settings += fmt::format("<div><code>{}</code><span>{}</span></div>", escaped(name), escaped(value));
  }
  return "<div class=\"values\">" + settings + "</div><br>\n";
}

std::string sections_of_one_run(const Fleet& fleet) {
  const Run& run = fleet.runs.front();
  const std::string verdicts = html_section("verdicts", "Verdicts", html_verdicts(fleet));
  const std::string topology = html_section("topology", "Topology", html_topology(fleet));
  return (run.timeline           ? (run.is_partial() ? verdicts : "") +
                                       html_section("timeline", "Timeline", html_timeline(run)) + topology
          : run.suspects.empty() ? verdicts + topology
                                 : topology + verdicts) +
         html_section("matrices", "Matrices", page_charts(run, ChartKind::Matrix)) +
         html_section("curves", "Sweeps", page_charts(run, ChartKind::Curves)) +
         html_section("latency", "Latency", html_latencies(run)) +
         html_section("figures", "All figures",
                      html_details("As printed", printed_text(run.view_text)) +
                          html_details("Test by test", html_all_links(run))) +
         html_section("settings", "Settings", page_settings(run) + page_hardware(fleet));
}

std::string sections_of_many_runs(const Fleet& fleet) {
  const std::vector<const Run*> runs = worst_runs_first(fleet.runs);
  const BoundedList list = bounded_list(runs.size(), 400'000, [&](size_t i) {
    const Run& run = *runs[i];
    return fmt::format(R"(<tr><td>{}</td><td class="{}">{}</td><td>{}</td><td><code>{}</code></td></tr>)",
                       escaped(run.file), outcome_style(run).second, outcome_text(run), escaped(run.started),
                       escaped(command_text(run), 200));
  });
  const std::string table =
      R"(<div class="wide"><table class="list"><tr><th>File</th><th>Outcome</th><th>Started</th><th>Command</th></tr>)" +
      list.html + "</table></div>" + left_out_note(list.left_out, "run");
  return html_section("findings", "Findings", html_findings(fleet)) +
         html_section("topology", "Topology", html_topology(fleet)) +
         html_section("runs", "Runs", html_details("Files and commands", table) + page_hardware(fleet));
}

}  // namespace

std::string html_page(const Run& run) { return html_page_of_runs({&run, 1}); }

std::string html_page_of_runs(std::span<const Run> runs) {
  const Fleet fleet = fleet_of(runs);
  return html_document(page_title(fleet), "",
                       page_header(fleet) + html_section("suspects", "Suspects", html_suspects(fleet)) +
                           html_section("hosts", "Hosts by checks", html_host_grid(fleet)) +
                           html_section("nics", "NICs by rails", html_nic_grid(fleet)) +
                           (runs.size() == 1 ? sections_of_one_run(fleet) : sections_of_many_runs(fleet)));
}

}  // namespace xferbench

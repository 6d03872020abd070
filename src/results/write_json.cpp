#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "assess/figures.hpp"
#include "base/json_writer.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "results/counters_json.hpp"
#include "results/result_json.hpp"
#include "results/suspects_json.hpp"
#include "results/timeline_json.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

// Of two values with one name, the later one counts.
void write_settings(JsonWriter& json, const SettingValues& values) {
  json.object([&] {
    for (auto one = values.begin(); one != values.end(); ++one) {
      const auto has_its_name = [&](const auto& later) { return later.first == one->first; };
      if (std::none_of(one + 1, values.end(), has_its_name)) json.key(one->first).text_or_null(one->second);
    }
  });
}

void write_finding(JsonWriter& json, const Finding& finding) {
  json.field("severity", name_of(finding.severity));
  json.field("topic", name_of(finding.topic));
  json.field("rank", finding.rank);
  json.field("subject", finding.subject);
  json.field("evidence", finding.evidence);
  json.field("cure", finding.cure);
  if (!finding.of_one_host) json.field("of_one_host", false);
}

void write_locations(JsonWriter& json, const auto& locations, bool with_rank) {
  json.begin_list();
  for (const auto& location : locations) json.value(to_text(location, with_rank));
  json.end_list();
}

void write_route(JsonWriter& json, const Route& route, bool with_rank) {
  write_locations(json.key("src"), route.sources, with_rank);
  json.field("exe", to_text(route.executor, with_rank));
  write_locations(json.key("dst"), route.destinations, with_rank);
}

void write_timing(JsonWriter& json, const TestEntry& entry) {
  const std::span<const double> samples = entry.samples_ms();
  if (samples.empty()) return;
  json.field("mean_ms", mean(samples));
  json.field("median_ms", median(samples));
  json.field("stddev_ms", standard_deviation(samples));
  json.field("spread", spread_of(samples));
  json.field("noisy", entry.verdict().noisy);
  json.field("samples_ms", samples);
}

void write_entry(JsonWriter& json, const Transfer& transfer, const TestEntry& entry, const Run& run) {
  const Verdict& verdict = entry.verdict();
  write_route(json, transfer.route, entry.test->with_rank);
  json.field("number", entry.number);
  json.field("bytes", transfer.bytes);
  json.field("sub_executors", transfer.sub_executors);
  if (transfer.piece_bytes != 0) json.field("piece_bytes", transfer.piece_bytes);
  if (run.measured) json.field("validation", validation_word(*entry.test));
  if (!entry.test->passed()) return;
  json.field_if_any("gbps", verdict.figure);
  if (!entry.samples_ms().empty())
    json.field("median_gbps", gbps(transfer.bytes, median(entry.samples_ms())));
  write_timing(json, entry);
  if (const StorageMethod* method = entry.storage()) {
    json.key("storage").object([&] {
      json.field("path", method->path);
      json.field("interface", method->interface);
      json.field_if_any("why_staged", method->why_staged);
      json.field_if_any("why_cached", method->why_cached);
    });
  }
  const double limit_gbps = verdict.expected.limit.channel.peak_gbps;
  json.field("limit", describe_limit(verdict.expected));
  json.field("limit_gbps", limit_gbps > 0 ? std::optional(limit_gbps) : std::nullopt);
  json.field("peak_gbps", verdict.expected.peak_gbps);
  if (!verdict.rating) return;
  json.field("share_of_peak", verdict.share);
  json.field("rating", name_of(*verdict.rating));
  json.field("cached", verdict.cached);
  json.field("verdict", describe(verdict));
}

void write_entry(JsonWriter& json, const PingPong& pingpong, const TestEntry& entry, const Run& run) {
  json.key("ping").object([&] { write_route(json, pingpong.ping, entry.test->with_rank); });
  json.key("pong").object([&] { write_route(json, pingpong.pong, entry.test->with_rank); });
  json.field("number", entry.number);
  json.field("laps", pingpong.laps);
  if (!entry.verdict().figure) return;
  json.field("round_trip_us", *entry.verdict().figure);
  const std::vector<double>& laps_us = entry.test->entries.at(entry.number).lap_percentiles_us;
  std::map<int, double> by_percent;  // a percentile may have been asked for twice
  for (size_t i = 0; i < std::min(laps_us.size(), run.percentiles.size()); ++i)
    by_percent[run.percentiles[i]] = laps_us[i];
  if (!by_percent.empty()) {
    json.key("lap_percentiles_us").object([&] {
      for (const auto& [percent, us] : by_percent) json.field(std::to_string(percent), us);
    });
  }
  write_timing(json, entry);
}

void write_entry(JsonWriter& json, const Probe& probe, const TestEntry& entry, const Run& run) {
  json.field("kind", kind_of(probe));
  write_locations(json.key("exe"), executors_of(probe), entry.test->with_rank);
  if (const auto buffer = buffer_of(probe)) {
    json.field("memory", to_text(buffer->memory, entry.test->with_rank));
    json.field("bytes", buffer->bytes);
  }
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) json.field("type", name_of(adds->type));
  if (const auto* collective = std::get_if<Collective>(&probe)) json.field("in_place", collective->in_place);
  for (const auto& [name, value] : probe_parameters(probe)) json.field(name, value);
  if (run.measured) json.field("validation", validation_word(*entry.test));
  for (const auto& [name, value] : entry.verdict().probe_figures) json.field(name, value);
  write_timing(json, entry);
}

template <class Kind>
void write_entries(JsonWriter& json, const JudgedTest& test, const Run& run) {
  json.begin_list();
  for (size_t number = 0; number < test.test.entries.size(); ++number) {
    const TestEntry entry{&test, number};
    if (const auto* spec = entry.as<Kind>()) json.object([&] { write_entry(json, *spec, entry, run); });
  }
  json.end_list();
}

void write_totals(JsonWriter& json, const JudgedTest& test) {
  json.key("executors").begin_list();
  for (size_t i = 0; i < test.executors.size(); ++i) {
    const ExecutorResult& executor = test.executors[i];
    if (executor.samples_ms.empty()) continue;
    json.object([&] {
      json.field("exe", to_text(executor.executor, test.with_rank));
      json.field("mean_ms", mean(executor.samples_ms));
      json.field_if_any("gbps", test.executor_gbps.at(i));
    });
  }
  json.end_list();
  json.field_if_any("aggregate_gbps", aggregate_gbps(test));
  json.field("wall_samples_ms", test.wall_samples_ms);
}

void write_test(JsonWriter& json, const JudgedTest& test, const Run& run) {
  json.field("number", test.number);
  json.field("label", test.label);
  json.field("status", status_word(test));
  write_settings(json.key("settings"), test.settings);
  json.field("warnings", test.warnings);
  json.key("failures").objects(test.failures, [&](const Failure& failure) {
    json.field("kind", kFailureKindNames.at(static_cast<size_t>(failure.kind)));
    json.field("message", failure.message);
    json.field_if_any("rank", failure.rank);
    json.field_if_any("transfer", failure.entry);
  });
  write_entries<Transfer>(json.key("transfers"), test, run);
  write_entries<PingPong>(json.key("pingpongs"), test, run);
  if (test.skipped()) json.field("skip_reason", test.skip_reason);
  if (count_of<Probe>(test.test) > 0) write_entries<Probe>(json.key("probes"), test, run);
  if (run.measured && test.passed()) write_totals(json, test);
}

void write_view(JsonWriter& json, const Run& run) {
  json.field("text", run.view_text);
  json.key("charts").objects(run.charts, [&](const ChartData& data) {
    const Chart& chart = data.chart;
    json.field("kind", chart.kind == ChartKind::Matrix ? "matrix" : "curves");
    json.field("title", chart.title);
    json.field("unit", chart.unit);
    json.field("lower_is_better", chart.lower_is_better);
    json.field("row_title", chart.row_title);
    json.field("column_title", chart.column_title);
    json.field("rows", data.rows);
    json.field("columns", data.columns);
    json.field("values", data.values);
  });
}

}  // namespace

std::string result_json_opening(const Run& run) {
  JsonWriter json;
  json.begin_object();
  json.field("schema", kResultSchema);
  json.field("measured", run.measured);
  json.field("command", run.command);
  json.field("started", run.started);
  json.field("seed", run.seed);
  write_settings(json.key("versions"), run.versions);
  write_settings(json.key("settings"), run.settings);
  json.field_if_any("name", run.name);
  json.field_if_any("note", run.note);
  json.field_if_any("rank_addresses", run.rank_addresses);
  write_topology(json, run.cluster);
  json.key("tests").begin_list();
  return std::string(json.text());
}

std::string result_json_test(const JudgedTest& test, const Run& run) {
  JsonWriter json;
  json.object([&] { write_test(json, test, run); });
  return std::string(test.number == 1 ? "\n" : ",\n").append(json.text());
}

std::string result_json_closing(const Run& run) {
  JsonWriter json;
  json.begin_object();
  json.key("view").object([&] { write_view(json, run); });
  if (!run.findings.empty())
    json.key("findings").objects(run.findings, [&](const Finding& finding) { write_finding(json, finding); });
  write_suspects_and_checks(json, run);
  write_counters(json, run.counters);
  json.field_if_any("error", run.error);
  json.field_if_any("untested", run.untested);
  if (run.could_not_test) json.field("could_not_test", true);
  json.field_if_any("duration_s", run.duration_s);
  json.field("interrupted", run.interrupted);
  if (run.cut_short) json.field("cut_short", true);
  json.field("status", run.passed && !run.cut_short ? "pass" : "fail");
  json.end_object();
  const std::string_view fields = json.text().substr(2);  // the opening has the first brace
  return fmt::format("\n ],\n{}{}\n", run.timeline ? timeline_members(*run.timeline) : "", fields);
}

}  // namespace xferbench

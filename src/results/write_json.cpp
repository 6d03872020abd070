#include <nlohmann/json.hpp>

#include "assess/figures.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "results/counters_json.hpp"
#include "results/result_json.hpp"
#include "results/suspects_json.hpp"
#include "results/timeline_json.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

using ResultJson = nlohmann::ordered_json;

ResultJson settings_json(const SettingValues& values) {
  ResultJson json = ResultJson::object();
  for (const auto& [name, value] : values) json[name] = value.empty() ? ResultJson() : ResultJson(value);
  return json;
}

template <class Value>
ResultJson value_or_null(const std::optional<Value>& value) {
  return value ? ResultJson(*value) : ResultJson();
}

ResultJson finding_json(const Finding& finding) {
  ResultJson json = {{"severity", name_of(finding.severity)},
                     {"topic", name_of(finding.topic)},
                     {"rank", finding.rank},
                     {"subject", finding.subject},
                     {"evidence", finding.evidence},
                     {"cure", finding.cure}};
  if (!finding.of_one_host) json["of_one_host"] = false;
  return json;
}

ResultJson route_json(const Route& route, bool with_rank) {
  ResultJson json = {{"src", ResultJson::array()},
                     {"exe", to_text(route.executor, with_rank)},
                     {"dst", ResultJson::array()}};
  for (const Memory& memory : route.sources) json["src"].push_back(to_text(memory, with_rank));
  for (const Memory& memory : route.destinations) json["dst"].push_back(to_text(memory, with_rank));
  return json;
}

void add_timing(ResultJson& json, const TestEntry& entry) {
  const std::span<const double> samples = entry.samples_ms();
  if (samples.empty()) return;
  json["mean_ms"] = mean(samples);
  json["median_ms"] = median(samples);
  json["stddev_ms"] = standard_deviation(samples);
  json["spread"] = spread_of(samples);
  json["noisy"] = entry.verdict().noisy;
  json["samples_ms"] = entry.test->entries[entry.number].samples_ms;
}

ResultJson transfer_json(const Transfer& transfer, const TestEntry& entry, const Run& run) {
  const Verdict& verdict = entry.verdict();
  ResultJson json = route_json(transfer.route, entry.test->with_rank);
  json["number"] = entry.number;
  json["bytes"] = transfer.bytes;
  json["sub_executors"] = transfer.sub_executors;
  if (transfer.piece_bytes != 0) json["piece_bytes"] = transfer.piece_bytes;
  if (run.measured) json["validation"] = validation_word(*entry.test);
  if (!entry.test->passed()) return json;
  if (verdict.figure) json["gbps"] = *verdict.figure;
  if (!entry.samples_ms().empty()) json["median_gbps"] = gbps(transfer.bytes, median(entry.samples_ms()));
  add_timing(json, entry);
  if (const StorageMethod* method = entry.storage()) {
    json["storage"] = {{"path", method->path}, {"interface", method->interface}};
    if (!method->why_staged.empty()) json["storage"]["why_staged"] = method->why_staged;
    if (!method->why_cached.empty()) json["storage"]["why_cached"] = method->why_cached;
  }
  const double limit_gbps = verdict.expected.limit.channel.peak_gbps;
  json["limit"] = describe_limit(verdict.expected);
  json["limit_gbps"] = limit_gbps > 0 ? ResultJson(limit_gbps) : ResultJson();
  json["peak_gbps"] = value_or_null(verdict.expected.peak_gbps);
  if (!verdict.rating) return json;
  json["share_of_peak"] = value_or_null(verdict.share);
  json["rating"] = name_of(*verdict.rating);
  json["cached"] = verdict.cached;
  json["verdict"] = describe(verdict);
  return json;
}

ResultJson pingpong_json(const PingPong& pingpong, const TestEntry& entry, const Run& run) {
  ResultJson json = {{"ping", route_json(pingpong.ping, entry.test->with_rank)},
                     {"pong", route_json(pingpong.pong, entry.test->with_rank)},
                     {"number", entry.number},
                     {"laps", pingpong.laps}};
  if (!entry.verdict().figure) return json;
  json["round_trip_us"] = *entry.verdict().figure;
  const std::vector<double>& laps_us = entry.test->entries.at(entry.number).lap_percentiles_us;
  for (size_t i = 0; i < std::min(laps_us.size(), run.percentiles.size()); ++i)
    json["lap_percentiles_us"][std::to_string(run.percentiles[i])] = laps_us[i];
  add_timing(json, entry);
  return json;
}

ResultJson probe_json(const Probe& probe, const TestEntry& entry, const Run& run) {
  ResultJson json = {{"kind", kind_of(probe)}};
  for (const Executor& executor : executors_of(probe))
    json["exe"].push_back(to_text(executor, entry.test->with_rank));
  if (const auto buffer = buffer_of(probe)) {
    json["memory"] = to_text(buffer->memory, entry.test->with_rank);
    json["bytes"] = buffer->bytes;
  }
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) json["type"] = name_of(adds->type);
  if (const auto* collective = std::get_if<Collective>(&probe)) json["in_place"] = collective->in_place;
  for (const auto& [name, value] : probe_parameters(probe)) json[name] = value;
  if (run.measured) json["validation"] = validation_word(*entry.test);
  for (const auto& [name, value] : entry.verdict().probe_figures) json[name] = value;
  add_timing(json, entry);
  return json;
}

void add_totals(ResultJson& json, const JudgedTest& test) {
  json["executors"] = ResultJson::array();
  for (size_t i = 0; i < test.executors.size(); ++i) {
    const ExecutorResult& executor = test.executors[i];
    if (executor.samples_ms.empty()) continue;
    ResultJson& row = json["executors"].emplace_back(ResultJson{
        {"exe", to_text(executor.executor, test.with_rank)}, {"mean_ms", mean(executor.samples_ms)}});
    if (test.executor_gbps.at(i)) row["gbps"] = *test.executor_gbps[i];
  }
  if (const auto rate = aggregate_gbps(test)) json["aggregate_gbps"] = *rate;
  json["wall_samples_ms"] = test.wall_samples_ms;
}

ResultJson test_json(const JudgedTest& test, const Run& run) {
  ResultJson json = {{"number", test.number},
                     {"label", test.label},
                     {"status", status_word(test)},
                     {"settings", settings_json(test.settings)},
                     {"warnings", test.warnings},
                     {"failures", ResultJson::array()},
                     {"transfers", ResultJson::array()},
                     {"pingpongs", ResultJson::array()}};
  if (test.skipped()) json["skip_reason"] = test.skip_reason;
  for (const Failure& failure : test.failures) {
    ResultJson& item = json["failures"].emplace_back(ResultJson{
        {"kind", kFailureKindNames.at(static_cast<size_t>(failure.kind))}, {"message", failure.message}});
    if (failure.rank) item["rank"] = *failure.rank;
    if (failure.entry) item["transfer"] = *failure.entry;
  }
  for (size_t number = 0; number < test.test.entries.size(); ++number) {
    const TestEntry entry{&test, number};
    if (const auto* transfer = entry.as<Transfer>())
      json["transfers"].push_back(transfer_json(*transfer, entry, run));
    if (const auto* pingpong = entry.as<PingPong>())
      json["pingpongs"].push_back(pingpong_json(*pingpong, entry, run));
    if (const auto* probe = entry.as<Probe>()) json["probes"].push_back(probe_json(*probe, entry, run));
  }
  if (run.measured && test.passed()) add_totals(json, test);
  return json;
}

ResultJson view_json(const Run& run) {
  ResultJson charts = ResultJson::array();
  for (const ChartData& data : run.charts) {
    ResultJson values = ResultJson::array();
    for (const auto& row : data.values) {
      ResultJson& cells = values.emplace_back(ResultJson::array());
      for (const auto& value : row) cells.push_back(value_or_null(value));
    }
    const Chart& chart = data.chart;
    charts.push_back({{"kind", chart.kind == ChartKind::Matrix ? "matrix" : "curves"},
                      {"title", chart.title},
                      {"unit", chart.unit},
                      {"lower_is_better", chart.lower_is_better},
                      {"row_title", chart.row_title},
                      {"column_title", chart.column_title},
                      {"rows", data.rows},
                      {"columns", data.columns},
                      {"values", std::move(values)}});
  }
  return {{"text", run.view_text}, {"charts", std::move(charts)}};
}

std::string json_text(const ResultJson& json) {
  return json.dump(1, ' ', false, ResultJson::error_handler_t::replace);
}

// The lines between the braces of an object that is not empty.
std::string members_text(const ResultJson& object) {
  const std::string text = json_text(object);
  return text.substr(2, text.size() - 4);
}

}  // namespace

std::string result_json_opening(const Run& run) {
  ResultJson json = {{"schema", kResultSchema},
                     {"measured", run.measured},
                     {"command", run.command},
                     {"started", run.started},
                     {"seed", run.seed},
                     {"versions", settings_json(run.versions)},
                     {"settings", settings_json(run.settings)}};
  if (!run.name.empty()) json["name"] = run.name;
  if (!run.note.empty()) json["note"] = run.note;
  if (!run.rank_addresses.empty()) json["rank_addresses"] = run.rank_addresses;
  return "{\n" + members_text(json) + ",\n" + topology_field_text(run.cluster) + ",\n \"tests\": [";
}

std::string result_json_test(const JudgedTest& test, const Run& run) {
  return (test.number == 1 ? "\n" : ",\n") + json_text(test_json(test, run));
}

std::string result_json_closing(const Run& run) {
  ResultJson json = {{"view", view_json(run)}};
  for (const Finding& finding : run.findings) json["findings"].push_back(finding_json(finding));
  write_suspects_and_checks(json, run);
  json["counters"] = counters_json(run.counters);
  if (!run.error.empty()) json["error"] = run.error;
  if (!run.untested.empty()) json["untested"] = run.untested;
  if (run.could_not_test) json["could_not_test"] = true;
  if (run.duration_s) json["duration_s"] = *run.duration_s;
  json["interrupted"] = run.interrupted;
  if (run.cut_short) json["cut_short"] = true;
  json["status"] = run.passed && !run.cut_short ? "pass" : "fail";
  return "\n ],\n" + (run.timeline ? timeline_members(*run.timeline) : "") + members_text(json) + "\n}\n";
}

}  // namespace xferbench

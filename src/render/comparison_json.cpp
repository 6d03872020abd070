#include "render/comparison_json.hpp"

#include <optional>

#include "base/json_writer.hpp"
#include "render/comparison_facts.hpp"
#include "render/run_text.hpp"

namespace xferbench {
namespace {

constexpr int kComparisonSchema = 1;

void write_compared_side(JsonWriter& json, const TestEntry& link) {
  if (!link) return json.null();
  json.object([&] {
    json.field("test", link.test->number);
    json.field("label", link.test->label);
    json.field("bytes", link.bytes());
    json.field("figure", link.verdict().figure);
    json.field("validation", validation_word(*link.test));
  });
}

void write_compared_link(JsonWriter& json, const ComparedLink& compared) {
  const auto& [run, pair, judgement] = compared;
  const TestEntry& link = pair.after ? pair.after : pair.before;
  json.field("run", run);
  json.field("link", link.name());
  json.field("unit", link.unit());
  write_compared_side(json.key("before"), pair.before);
  write_compared_side(json.key("after"), pair.after);
  json.field("gain", judgement.gain);
  json.field("margin", judgement.gain ? std::optional(judgement.margin) : std::nullopt);
  json.field("verdict", name_of(judgement.change));
  json.field("remarks", remarks_on(compared));
}

}  // namespace

std::string comparison_json(const Comparison& comparison, std::span<const Run> runs, double tolerance) {
  JsonWriter json;
  json.begin_object();
  json.field("schema", kComparisonSchema);
  json.field("status", comparison.passed() ? "pass" : comparison.failed() ? "fail" : "unclear");
  json.field("reason", comparison_complaint(comparison, runs));
  json.field("against", comparison.of_many ? "median" : "first");
  json.field("tolerance", tolerance);
  json.field("link_count", comparison.link_count);
  json.key("counts").object([&] {
    for (const auto& [change, count] : comparison.tally) json.field(name_of(change), count);
  });
  json.key("runs").objects(runs, [&](const Run& run) {
    const auto number = static_cast<size_t>(&run - runs.data());
    json.field("file", run.file);
    json.field("host", run.cluster.empty() ? std::nullopt : std::optional(run.cluster[0].hostname));
    json.field("started", run.started);
    json.field("note", run.note);
    json.field("outcome", outcome_text(run));
    json.field("behind", comparison.runs_behind.contains(number));
    json.field("ahead", comparison.runs_ahead.contains(number));
  });
  json.key("differences").objects(differing_conditions(runs), [&](const DifferingCondition& condition) {
    const auto& [name, usual, value, run] = condition;
    json.field("run", run);
    json.field("name", name);
    json.field("usual", usual);
    json.field("value", value);
  });
  json.key("links").objects(comparison.links,
                            [&](const ComparedLink& link) { write_compared_link(json, link); });
  json.end_object();
  return std::string(json.text()) + "\n";
}

}  // namespace xferbench

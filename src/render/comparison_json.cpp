#include "render/comparison_json.hpp"

#include <nlohmann/json.hpp>

#include "render/comparison_facts.hpp"
#include "render/run_text.hpp"

namespace xferbench {
namespace {

using ComparisonJson = nlohmann::ordered_json;

constexpr int kComparisonSchema = 1;

ComparisonJson compared_side_json(const TestEntry& link) {
  if (!link) return nullptr;
  const std::optional<double>& figure = link.verdict().figure;
  return {{"test", link.test->number},
          {"label", link.test->label},
          {"bytes", link.bytes()},
          {"figure", figure ? ComparisonJson(*figure) : ComparisonJson()},
          {"validation", validation_word(*link.test)}};
}

ComparisonJson compared_link_json(const ComparedLink& compared) {
  const auto& [run, pair, judgement] = compared;
  const TestEntry& link = pair.after ? pair.after : pair.before;
  return {{"run", run},
          {"link", link.name()},
          {"unit", link.unit()},
          {"before", compared_side_json(pair.before)},
          {"after", compared_side_json(pair.after)},
          {"gain", judgement.gain ? ComparisonJson(*judgement.gain) : ComparisonJson()},
          {"margin", judgement.gain ? ComparisonJson(judgement.margin) : ComparisonJson()},
          {"verdict", name_of(judgement.change)},
          {"remarks", remarks_on(compared)}};
}

}  // namespace

std::string comparison_json(const Comparison& comparison, std::span<const Run> runs, double tolerance) {
  ComparisonJson json = {{"schema", kComparisonSchema},
                         {"status", comparison.passed()   ? "pass"
                                    : comparison.failed() ? "fail"
                                                          : "unclear"},
                         {"reason", comparison_complaint(comparison, runs)},
                         {"against", comparison.of_many ? "median" : "first"},
                         {"tolerance", tolerance},
                         {"link_count", comparison.link_count},
                         {"counts", ComparisonJson::object()},
                         {"runs", ComparisonJson::array()},
                         {"differences", ComparisonJson::array()},
                         {"links", ComparisonJson::array()}};
  for (const auto& [change, count] : comparison.tally) json["counts"][std::string(name_of(change))] = count;
  for (size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    json["runs"].push_back(
        {{"file", run.file},
         {"host", run.cluster.empty() ? ComparisonJson() : ComparisonJson(run.cluster[0].hostname)},
         {"started", run.started},
         {"note", run.note},
         {"outcome", outcome_text(run)},
         {"behind", comparison.runs_behind.contains(i)},
         {"ahead", comparison.runs_ahead.contains(i)}});
  }
  for (const auto& [name, usual, value, run] : differing_conditions(runs))
    json["differences"].push_back({{"run", run}, {"name", name}, {"usual", usual}, {"value", value}});
  for (const ComparedLink& link : comparison.links) json["links"].push_back(compared_link_json(link));
  return json.dump(1, ' ', false, ComparisonJson::error_handler_t::replace) + "\n";
}

}  // namespace xferbench

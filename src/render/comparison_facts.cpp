#include "render/comparison_facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/units.hpp"
#include "render/run_text.hpp"

namespace xferbench {

std::string_view name_of(Change change) {
  constexpr std::array<std::string_view, 9> kNames = {
      "same", "faster", "slower", "too noisy to tell", "unclear", "other size", "failed", "vanished", "new"};
  return kNames.at(static_cast<size_t>(change));
}

std::string compared_run_title(const Run& run) {
  return run.file + (run.cluster.empty() ? "" : " (" + run.cluster[0].hostname + ")") +
         (run.passed && !run.is_partial() ? "" : ", " + outcome_text(run));
}

std::vector<std::string> remarks_on(const ComparedLink& link) {
  if (!link.judgement.gain) return {};
  const auto& [before, after] = link.pair;
  std::vector<std::string> remarks;
  if (link.judgement.by_medians) remarks.emplace_back("by the medians");
  if (link.judgement.stalls) remarks.emplace_back("it began to stall");
  if (link.judgement.with_others) remarks.emplace_back("as most links are");
  if (before.bytes() != after.bytes())
    remarks.push_back(
        fmt::format("size {}, was {}", format_size(after.bytes()), format_size(before.bytes())));
  if (before.sub_executors() != after.sub_executors())
    remarks.push_back(fmt::format("count {}, was {}", after.sub_executors(), before.sub_executors()));
  if (before.test->verdicts.size() != after.test->verdicts.size())
    remarks.emplace_back("beside other transfers than before");
  if (std::min(before.samples_ms().size(), after.samples_ms().size()) < 2)
    remarks.emplace_back("one sample, so the noise is unknown");
  return remarks;
}

std::string gain_text(const Judgement& judgement) {
  return judgement.gain ? fmt::format("{:+.1f}% ±{:.1f}", *judgement.gain * 100, judgement.margin * 100) : "";
}

std::string comparison_complaint(const Comparison& comparison, std::span<const Run> runs) {
  if (!comparison.runs_behind.empty() || !comparison.runs_ahead.empty())
    return "a link is slower, has failed or has vanished";
  if (!comparison.runs_failed.empty())
    return runs[*comparison.runs_failed.begin()].file + " is a run that did not pass";
  if (comparison.count(Change::Unclear) > 0) {
    return "a link lost over a quarter, but the run that it is held against stalled too. Measure both again "
           "on a "
           "quieter host";
  }
  if (comparison.count(Change::OtherSize) > 0) {
    return "a link was measured with another size, which may explain its change. The size of a check follows "
           "free "
           "memory and the time limit. Measure again on an idle host, or give each run the same SIZE";
  }
  return "";
}

std::vector<DifferingCondition> differing_conditions(std::span<const Run> runs) {
  std::map<std::string, std::vector<std::string>> by_name;
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const auto& [name, value] : conditions_of(runs[i])) {
      by_name.try_emplace(name, runs.size(), "none").first->second[i] = value;
    }
  }
  std::vector<DifferingCondition> differing;
  for (const auto& [name, values] : by_name) {
    std::map<std::string, size_t> votes;
    for (const std::string& value : values) ++votes[value];
    const std::string usual =
        std::ranges::max(values, {}, [&](const std::string& value) { return votes[value]; });
    for (size_t i = 0; i < runs.size(); ++i) {
      if (values[i] != usual) differing.push_back({name, usual, values[i], i});
    }
  }
  return differing;
}

}  // namespace xferbench

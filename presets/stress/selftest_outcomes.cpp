#include "presets/stress/selftest_outcomes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "presets/shapes/tables.hpp"
#include "settings/setting_names.hpp"

namespace xferbench {
namespace {

// Empty unless the machine could not give the trial's memory.
std::string why_not_tried(size_t trial, Results results) {
  if (2 * trial + 1 >= results.size() || !results[2 * trial].passed()) return "";
  return results[2 * trial + (results[2 * trial].skipped() ? 0 : 1)].skip_reason;
}

size_t count_planted(const SelftestTrials& trials, Results results) {
  size_t count = 0;
  for (size_t trial = 0; trial < trials.places.size(); ++trial)
    count += why_not_tried(trial, results).empty() ? 1 : 0;
  return count;
}

Cell outcome_of_trial(const SelftestTrials& trials, size_t trial, Results results) {
  if (2 * trial < results.size() && !results[2 * trial].passed())
    return toned(text_cell("CONTROL"), Tone::Bad);
  if (2 * trial + 1 >= results.size()) return text_cell("?");
  if (!why_not_tried(trial, results).empty()) return missing_cell();
  const std::vector<Failure>& failures = results[2 * trial + 1].failures;
  if (failures.empty()) return toned(text_cell("MISSED"), Tone::Bad);
  // A pattern that the user chose may not tell where foreign data came from.
  const FailureKind expected = kPlantedFaults[trials.places[trial].column].diagnosis;
  const bool named = std::ranges::any_of(failures, [&](const Failure& failure) {
    return failure.kind == expected ||
           (expected == FailureKind::ForeignData && failure.kind == FailureKind::WrongData);
  });
  return named ? toned(text_cell("caught"), Tone::Good) : toned(text_cell("MISNAMED"), Tone::Bad);
}

size_t count_caught(const SelftestTrials& trials, Results results) {
  size_t count = 0;
  for (size_t trial = 0; trial < trials.places.size(); ++trial)
    count += outcome_of_trial(trials, trial, results).tone == Tone::Good ? 1 : 0;
  return count;
}

}  // namespace

bool all_faults_were_caught(const SelftestTrials& trials, Results results) {
  return count_caught(trials, results) == count_planted(trials, results);
}

Document selftest_view(const SelftestTrials& trials, Results results) {
  std::vector<std::string> heads = {"Executor"};
  for (const PlantedFault& planted : kPlantedFaults) heads.emplace_back(name_of(planted.fault));
  Table table{.rows = {text_row(heads)}, .bars = {0, 1, heads.size()}};
  for (const std::string& name : trials.names) {
    table.rows.emplace_back(text_row({name})).cells.resize(heads.size(), toned(text_cell("."), Tone::Muted));
  }
  Document details;
  auto skipped = trials.skipped;
  for (size_t trial = 0; trial < trials.places.size(); ++trial) {
    const auto [row, column] = trials.places[trial];
    const Cell outcome = outcome_of_trial(trials, trial, results);
    table.rows[row + 1].cells[column + 1] = outcome;
    if (const std::string reason = why_not_tried(trial, results);
        !reason.empty() && std::ranges::count(skipped[reason], trials.names[row]) == 0)
      skipped[reason].push_back(trials.names[row]);
    if (outcome.tone != Tone::Bad) continue;
    const TestResult& blamed = results[2 * trial + (results[2 * trial].passed() ? 1 : 0)];
    if (blamed.passed()) continue;
    details.emplace_back(
        Text{fmt::format("{} {}: {}", trials.names[row], heads[column + 1], blamed.failures.front().message),
             Tone::Bad});
  }
  for (const auto& [reason, names] : skipped) {
    details.emplace_back(Text{fmt::format("Skipped {}: {}", fmt::join(names, ", "), reason), Tone::Muted});
  }
  Document document = {
      Text{"Faults planted in each executor's work, each after a clean control run (. = does not apply)"},
      framed(table)};
  append(document, std::move(details));
  const size_t caught = count_caught(trials, results);
  const size_t planted = count_planted(trials, results);
  document.emplace_back(
      Text{fmt::format("{} of {} faults caught, with their controls clean", caught, planted),
           caught == planted ? Tone::Good : Tone::Bad});
  return document;
}

}  // namespace xferbench

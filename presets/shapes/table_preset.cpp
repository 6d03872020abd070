#include "presets/shapes/table_preset.hpp"

#include <fmt/format.h>

#include <utility>

#include "assess/best_trials.hpp"
#include "base/error.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"

namespace xferbench {

Experiment TablePreset::build(const PresetInput& input) {
  input_.emplace(input);
  describe();
  if (left_out_ > 0) {
    warnings().insert(warnings().begin(),
                      fmt::format("{} measurement(s) are left out. The first: {}", left_out_, first_reason_));
  }
  experiment_.view = [this](Results results) { return view(results); };
  return std::move(experiment_);
}

std::string TablePreset::label_for(const Memory& device) const {
  return device_name(device, several_ranks());
}

Setting TablePreset::details_setting(const std::string& name) {
  return switch_setting({name, kCommonName}, experiment_.show_each_test, "Also show each test's own table");
}

void TablePreset::judge_only_best() {
  experiment_.assess = [](Assessment& run, const HostFindings& /*of_hosts*/) {
    judge_only_best_trials(run.tests);
  };
}

bool TablePreset::can_run(const TestSpec& work) {
  const std::optional<std::string> reason = why_skipped(work, cluster());
  if (reason) leave_out(*reason);
  return !reason;
}

void TablePreset::leave_out(const std::string& reason) {
  if (left_out_++ == 0) first_reason_ = reason;
}

void TablePreset::measure(CellMap& cell_map, Place place, PresetTest test) {
  begin_test(std::move(test.label), std::move(test.adjust));
  join(cell_map, place, test.spec);
}

CellMap TablePreset::measure(const Schedule& schedule, const PairWork& work, const RoundLabel& label) {
  CellMap cell_map;
  for (const Pairs& round : schedule) {
    if (round.empty()) continue;
    begin_test(label(round));
    for (const Place pair : round) join(cell_map, pair, work(pair));
  }
  return cell_map;
}

void TablePreset::measure(PairReadings& readings, PairSeries series) {
  require_few_tests(series.rounds);
  bool any_runs = false;
  for (const Group& sources : series.alike) {
    for (const Group& destinations : series.alike) {
      const size_t before = left_out_;
      const TestSpec part = series.work({sources.front(), destinations.front()});
      any_runs = (!part.entries.empty() && can_run(part)) || any_runs;
      if (left_out_ > before) left_out_ = before + sources.size() * destinations.size();
    }
  }
  if (!any_runs) return;
  const size_t rounds = series.rounds;
  experiment_.series = {rounds, [this, &readings, series = std::move(series)](size_t position) {
                          const Pairs round = series.round(position);
                          PresetTest test{.label = series.label(round)};
                          test.spec.entries.reserve(round.size());
                          Pairs measured;
                          for (const Place pair : round) {
                            TestSpec part = series.work(pair);
                            if (part.entries.empty() || !can_run(part)) continue;
                            test.spec.entries.push_back(std::move(part.entries.front()));
                            measured.push_back(pair);
                          }
                          test.take_result = [&readings,
                                              measured = std::move(measured)](const JudgedTest& result) {
                            for (size_t entry = 0; entry < measured.size(); ++entry)
                              readings.set(measured[entry], reading_of({&result, 1}, 0, own_gbps, entry));
                          };
                          return test;
                        }};
}

void TablePreset::begin_test(std::string label, Adjust adjust) {
  begun_ = PresetTest{.label = std::move(label), .adjust = std::move(adjust)};
}

void TablePreset::join(CellMap& cell_map, Place place, const TestSpec& part) {
  if (part.entries.empty() || !can_run(part)) return;
  std::vector<PresetTest>& tests = experiment_.tests;
  if (begun_) tests.push_back(*std::exchange(begun_, std::nullopt));
  std::vector<Entry>& entries = tests.back().spec.entries;
  cell_map.link(place, tests.size() - 1, entries.size());
  entries.insert(entries.end(), part.entries.begin(), part.entries.end());
  require_few_tests(tests.size());
  if (entries.size() > kMaxTransfersPerTest) {
    throw InputError(
        fmt::format("one test would hold more than {} transfers; use fewer devices or more groups",
                    kMaxTransfersPerTest));
  }
}

}  // namespace xferbench

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/units.hpp"
#include "cli/commands/checked_series.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/workload.hpp"
#include "cli/output/recorder.hpp"
#include "cli/output/warning_log.hpp"
#include "plan/budget.hpp"
#include "presets/registry.hpp"
#include "render/text/preamble.hpp"
#include "render/text/test_report.hpp"
#include "settings/setting_names.hpp"

namespace xferbench {
namespace {

constexpr size_t kSweepTestsListed = 100;

class DryRun {
 public:
  // Comes after the session has started.
  explicit DryRun(Session& session) : session_(session), warning_log_(session) {
    const std::vector<std::string> machine_files = session.arguments.take_all("--machine");
    for (const std::string& file : machine_files) session.protect(file);
    recorder_.emplace(session);
    session.discover(machine_files);
  }

  // Once all tests have been checked. A config shows its labels itself, as `##` lines.
  void begin(bool echoes_labels) {
    echoes_labels_ = echoes_labels;
    changed_in_session_ = changed_settings(session_.settings);
    recorder_->begin(false);
    session_.console.set_buffered(true);
    session_.console.show(banner(session_.platform.banner_note));
    session_.console.show({Text{"Transfers to be executed (dry-run):"}, Text{std::string(80, '=')}});
  }

  void list(const TestSpec& test, const Settings& settings, const std::string& label,
            const std::vector<std::string>& warnings) {
    ++count_;
    const bool is_echoed = label.empty() || echoes_labels_;
    session_.console.show({Text{"Test " + std::to_string(count_) + (is_echoed ? ":" : ": " + label)}});
    session_.console.show(test_listing(test, session_.with_rank()));
    warning_log_.advise(test, count_, warnings);
    if (recorder_->writes_files() || session_.console.is_brief()) {
      SettingValues changed =
          &settings == &session_.settings ? changed_in_session_ : changed_settings(settings);
      JudgedTest judged =
          judge_test({.test = test, .settings = std::move(changed), .warnings = warnings}, session_.cluster);
      judged.number = count_;
      judged.label = label;
      recorder_->add(test, judged);
    }
    for (const MemoryDemand& demand : memory_demands(test, settings, session_.cluster)) {
      if (!tightest_ || share_of_free(demand) > share_of_free(*tightest_)) tightest_ = demand;
    }
  }

  int finish(const std::string& remark) {
    std::string summary = fmt::format("\n{} test(s) checked; nothing was run.{}", count_, remark);
    if (tightest_) {
      summary +=
          fmt::format(" Memory is tightest on {}: {} of {} free.", name_of_pool(*tightest_, session_.cluster),
                      approximate_size(tightest_->bytes), approximate_size(tightest_->free_bytes));
    }
    session_.console.set_buffered(false);
    session_.console.show({Text{summary}});
    recorder_->save();
    return kStatusPassed;
  }

 private:
  static double share_of_free(const MemoryDemand& demand) {
    return demand.free_bytes > 0 ? static_cast<double>(demand.bytes) / static_cast<double>(demand.free_bytes)
                                 : 0;
  }

  Session& session_;
  WarningLog warning_log_;
  std::optional<Recorder> recorder_;
  SettingValues changed_in_session_;  // finding them would take a tenth of each test's time
  bool echoes_labels_ = false;
  size_t count_ = 0;
  std::optional<MemoryDemand> tightest_;
};

int dry_run_config(Session& session, ConfigWorkload workload) {
  DryRun run(session);
  const Plan plan(std::move(workload.config), workload.size, session.settings, session.cluster);
  run.begin(true);
  for_each_labelled_test(plan, session.console, [&](const PlannedTest& planned, const std::string& label) {
    run.list(planned.test, session.settings, label, planned.warnings);
  });
  return run.finish("");
}

int dry_run_preset(Session& session, const PresetInfo& info, CommandWords words) {
  PresetWorkload workload(session, info, words);
  DryRun run(session);
  Experiment experiment = workload.build();
  std::vector<PresetTest>& tests = experiment.tests;
  bool goes_on = false;
  while (experiment.stream && (tests.empty() || tests.size() != experiment.stream->test_limit)) {
    std::optional<PresetTest> next = experiment.stream->next();
    goes_on = next && tests.size() == kSweepTestsListed;
    if (!next || goes_on) break;
    tests.push_back(std::move(*next));
  }
  std::vector<std::vector<std::string>> warnings;
  warnings.reserve(tests.size());
  for (PresetTest& test : tests) warnings.push_back(workload.check(test));
  std::optional<CheckedSeries> series;
  if (experiment.series) series.emplace(*experiment.series, workload, session);

  run.begin(false);
  for (const std::string& warning : experiment.warnings) session.console.warn(warning);
  const auto list = [&](const PresetTest& test, size_t /*position*/,
                        const std::vector<std::string>& its_warnings) {
    run.list(test.spec, settings_for(test, session.settings), test.label, its_warnings);
  };
  for (size_t i = 0; i < tests.size(); ++i) list(tests[i], i, warnings[i]);
  if (series) series->for_each(list);
  return run.finish(goes_on ? " The sweep goes on after these." : "");
}

}  // namespace

int dryrun_command(Session& session, CommandWords words) {
  if (!words.empty() && words[0] == "cmdline")
    return dry_run_config(session, load_line(session, words.subspan(1)));
  const auto is_named = [&](const std::string& word) {
    return word == "-" || find_preset(word) != nullptr || find_config(session.platform, word);
  };
  // A size in front moves behind the name, where presets and files take it.
  std::vector<std::string> named(words.begin(), words.end());
  const bool is_short = named.size() <= 2 && std::ranges::none_of(named, looks_like_line);
  if (named.size() > 1 && begins_like_size(named[0]) && !is_named(named[0]) &&
      (is_short || is_named(named[1]))) {
    std::swap(named[0], named[1]);
  }
  const bool starts_with_name =
      !named.empty() && (is_named(named[0]) || (is_short && !begins_like_size(named[0])));
  if (!starts_with_name) return dry_run_config(session, load_line(session, words));
  if (const PresetInfo* info = find_preset(named[0]))
    return dry_run_preset(session, *info, CommandWords(named).subspan(1));
  return dry_run_config(session, load_file(session, named));
}

}  // namespace xferbench

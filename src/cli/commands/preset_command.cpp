#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "cli/commands/checked_series.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/follow_ups.hpp"
#include "cli/commands/preset_view.hpp"
#include "cli/commands/test_shares.hpp"
#include "cli/commands/workload.hpp"
#include "cli/driver.hpp"
#include "cli/host_inspection.hpp"
#include "cli/output/replay_file.hpp"
#include "plan/check.hpp"
#include "ranks/agreement.hpp"
#include "render/text/preamble.hpp"
#include "render/text/render_text.hpp"

namespace xferbench {
namespace {

class PresetRun {
 public:
  PresetRun(Session& session, const PresetInfo& info, CommandWords words)
      : session_(session), info_(info), workload_(session, info, words, true), recorder_(session) {}

  // The watchdog must not come while the files are discarded.
  ~PresetRun() { held_at_end_ = session_.watchdog.hold(); }
  PresetRun(const PresetRun&) = delete;
  PresetRun& operator=(const PresetRun&) = delete;

  int run() {
    const double began_s = session_.platform.now_s();
    session_.discover();
    build();
    require_agreement(*session_.communicator, {{"the preset's file", experiment_.file_input}});
    if (experiment_.ends_with_verdict) recorder_.end_with_verdict();
    if (experiment_.inspects_hosts) inspection_.emplace(session_);
    if (!experiment_.stream && !experiment_.series) recorder_.keep_tests(experiment_.assess != nullptr);
    std::vector<std::vector<std::string>> warnings = check_all(experiment_.tests);
    std::optional<CheckedSeries> series;
    if (experiment_.series) series.emplace(*experiment_.series, workload_, session_);
    if (experiment_.stream) open_replay_file();
    show_preamble();
    if (experiment_.burnin)
      return run_burnin(session_, recorder_, *experiment_.burnin, began_s, workload_.spares_busy_gpus());

    Driver driver(session_, recorder_);
    conclude_at_time_limit(driver);
    driver.run([&] {
      if (gets_shares()) return run_shares(driver);
      if (experiment_.stream) return run_stream(driver, *experiment_.stream);
      if (series) {
        run_series(driver, *series);
      } else {
        experiment_.picker ? run_picked(driver) : run_batches(driver, std::move(warnings));
      }
      if (shares_) shares_->end();
      inspect_hosts();
    });
    driver.run([&] { conclude(driver); });
    return finish(driver);
  }

 private:
  [[nodiscard]] bool gets_shares() const { return info_.pairs_ranks && !session_.is_rank_zero(); }

  // A rank that gets shares builds nothing but a series, which holds no tests, and which it helps to check.
  void build() {
    const bool in_shares = info_.pairs_ranks && session_.with_rank();
    if (in_shares && session_.is_rank_zero()) shares_.emplace(session_);
    if (gets_shares()) {
      check_settings(session_.settings, session_.cluster);
    } else {
      experiment_ = workload_.build();
    }
    if (in_shares && session_.on_any_rank(experiment_.series.has_value()) && gets_shares())
      experiment_ = workload_.build();
  }

  // Only rank 0 knows the verdict, and it can no longer tell the others.
  void conclude_at_time_limit(Driver& driver) {
    const auto held = session_.watchdog.hold();
    session_.conclude_now = [this, &driver] {
      if (!session_.is_rank_zero()) return known_status_.load();
      if (!concluded_) experiment_.picker->run_out_of_time(recorder_.run().tests);
      conclude(driver);
      return driver.finish(recorder_.run().passed, info_.name);
    };
  }

  void conclude(const Driver& driver) {
    const auto held = session_.watchdog.hold();
    if (!session_.is_rank_zero() || std::exchange(concluded_, true)) return;
    Run& run = recorder_.run();
    run.passed = experiment_.passed ? experiment_.passed(run.tests) : driver.all_passed();
    if (experiment_.assess) experiment_.assess(run, host_findings_);
    if (experiment_.picker && !run.is_partial())
      run.could_not_test = add_untested(run, experiment_.picker->untested(run.tests));
    show_view(run);
  }

  // Freeing the memory comes after this, and may hang.
  int finish(Driver& driver) {
    const auto held = session_.watchdog.hold();
    try {
      const int status = driver.finish(recorder_.run().passed, info_.name);
      session_.conclude_now = [own = session_.is_rank_zero() ? status : known_status_.load()] { return own; };
      return status;
    } catch (const std::exception&) {
      session_.conclude_now = [error = std::current_exception()]() -> int { std::rethrow_exception(error); };
      throw;
    }
  }

  std::vector<std::vector<std::string>> check_all(std::vector<PresetTest>& tests) const {
    std::vector<std::vector<std::string>> warnings;
    warnings.reserve(tests.size());
    for (PresetTest& test : tests) warnings.push_back(workload_.check(test));
    return warnings;
  }

  void open_replay_file() {
    if (session_.communicator->rank() != 0) return;
    const std::string& path = experiment_.stream->replay_file;
    replay_.emplace(path.empty() ? path : session_.claim_path("SWEEP_FILE", path));
  }

  void show_preamble() const {
    Console& console = session_.console;
    console.show(banner(session_.platform.banner_note));
    if (!session_.settings.display.hide_env) {
      if (info_.echo_general) console.show(general_echo(session_.settings, session_.cluster));
      console.show(preset_echo(info_.echo_title, session_.own_settings));
    }
    for (const std::string& warning : experiment_.warnings) console.warn(warning);
    console.show(experiment_.intro);
    if (replay_) console.show({Text{"Sweep configuration saved to: " + replay_->path()}});
  }

  void measure(Driver& driver, const PresetTest& test, const std::vector<std::string>& warnings) {
    const auto run_test = [&] {
      driver.measure({test.spec, settings_for(test, session_.settings), test.label, warnings,
                      experiment_.show_each_test, experiment_.failures_expected || test.judged_later});
    };
    inspection_ ? inspection_->around(test.spec, test.watched, run_test) : run_test();
  }

  void run_batches(Driver& driver, std::vector<std::vector<std::string>> warnings) {
    const std::vector<JudgedTest>& results = recorder_.run().tests;
    std::vector<PresetTest> follow_ups;
    for (const std::vector<PresetTest>* batch = &experiment_.tests; !batch->empty(); batch = &follow_ups) {
      driver.progress().total = results.size() + batch->size();
      for (size_t i = 0; i < batch->size(); ++i) {
        if (shares_) shares_->send((*batch)[i], i);
        measure(driver, (*batch)[i], warnings[i]);
        if (experiment_.ends_run &&
            session_.on_any_rank(session_.is_rank_zero() && experiment_.ends_run(results.back())))
          return;
      }
      if (!experiment_.follow_up) break;
      follow_ups = session_.is_rank_zero() ? experiment_.follow_up(results) : std::vector<PresetTest>();
      warnings = check_all(follow_ups);
      follow_ups = broadcast_follow_ups(std::move(follow_ups), session_);
      warnings.resize(follow_ups.size());
    }
  }

  // No more than one test, and none but on rank 0.
  std::vector<PresetTest> pick_test(double last_test_s) {
    if (!session_.is_rank_zero()) return {};
    const auto held = session_.watchdog.hold();
    std::optional<PresetTest> test =
        experiment_.picker->next(recorder_.run().tests, {workload_.seconds_left(), last_test_s});
    return test ? std::vector{*std::move(test)} : std::vector<PresetTest>();
  }

  void run_picked(Driver& driver) {
    const size_t planned = std::exchange(experiment_.tests, {}).size();  // the picker has its own
    for (double last_test_s = 0;;) {
      std::vector<PresetTest> next = pick_test(last_test_s);
      std::vector<std::vector<std::string>> warnings = check_all(next);
      next = broadcast_follow_ups(std::move(next), session_);
      if (workload_.seconds_left() && session_.on_any_rank(experiment_.picker->has_found_fault()))
        known_status_ = kStatusFailed;
      if (next.empty()) return;
      warnings.resize(1);
      driver.progress().total = std::max<size_t>(planned, driver.progress().done + 1);
      const double began_s = session_.platform.now_s();
      measure(driver, next.front(), warnings.front());
      last_test_s = session_.platform.now_s() - began_s;
      // The job that has come may need the memory.
      if (workload_.spares_busy_gpus() && session_.look_for_busy_gpus()) driver.release_memory();
    }
  }

  void inspect_hosts() {
    if (!inspection_) return;
    HostReport report = inspection_->report();
    const auto held = session_.watchdog.hold();
    host_findings_ = std::move(report.findings);
    recorder_.run().counters = std::move(report.counters);
  }

  void run_series(Driver& driver, const CheckedSeries& series) {
    driver.progress().total = series.count();
    series.for_each([&](const PresetTest& test, size_t position, const std::vector<std::string>& warnings) {
      if (shares_) shares_->send(test, position);
      const JudgedTest result = driver.measure({test.spec, settings_for(test, session_.settings), test.label,
                                                warnings, experiment_.show_each_test});
      if (!session_.is_rank_zero()) return;
      test.take_result(result);
      view_.note(result);
    });
  }

  void run_shares(Driver& driver) {
    const auto build_whole_test = [this](size_t position) {
      if (experiment_.series) return experiment_.series->make(position).spec;
      if (experiment_.tests.empty()) experiment_ = workload_.build();
      return experiment_.tests.at(position).spec;
    };
    while (const std::optional<PresetTest> test = receive_share(session_, build_whole_test))
      measure(driver, *test, {});
  }

  void run_stream(Driver& driver, const TestStream& stream) {
    Progress& progress = driver.progress();
    progress.total = stream.count;
    progress.time_limit_s = stream.time_limit_s;
    std::string ending;
    while (ending.empty()) {
      std::optional<PresetTest> test = stream.next();
      if (!test) break;
      const std::vector<std::string> warnings = workload_.check(*test);
      driver.throw_if_interrupted();
      if (replay_) replay_->add(test->spec, progress.done + 1, session_.with_rank());
      const JudgedTest result =
          driver.measure({test->spec, settings_for(*test, session_.settings), test->label, warnings});
      if (stream.time_limit_s > 0 && progress.elapsed_s >= stream.time_limit_s)
        ending = "Sweep Time limit exceeded";
      if (progress.done == stream.test_limit) ending = "Sweep Test limit reached";
      if (!result.passed() && !stream.continue_on_error)
        ending = "Sweep stopped; CONTINUE_ON_ERROR=1 would go on";
      ending = session_.communicator->broadcast(ending);
    }
    if (progress.done == 0) throw InputError(info_.name + " has nothing to run with these settings");
    session_.console.show({Text{ending.empty() ? "Sweep complete" : ending}});
  }

  void show_view(Run& run) {
    if (!experiment_.view) return;
    const Document view = view_.finish(experiment_, run);
    if (recorder_.writes_files()) {
      run.view_text = render_text(view);
      run.charts = charts_of(view);
    }
    session_.console.show(view);
  }

  Session& session_;
  const PresetInfo& info_;
  std::unique_lock<std::recursive_mutex> held_at_end_;
  PresetWorkload workload_;
  Recorder recorder_;
  Experiment experiment_;
  std::optional<HostInspection> inspection_;
  std::optional<ShareSender> shares_;
  std::optional<ReplayFile> replay_;
  HostFindings host_findings_;
  PresetView view_;
  bool concluded_ = false;
  std::atomic<int> known_status_ = kStatusBadInput;  // for a rank other than 0, should the time limit come
};

}  // namespace

int preset_command(Session& session, const PresetInfo& info, CommandWords words) {
  session.outlives_lost_ranks = info.outlives_lost_ranks;
  return PresetRun(session, info, words).run();
}

}  // namespace xferbench

#include <fmt/chrono.h>

#include <algorithm>
#include <cereal/types/array.hpp>
#include <cereal/types/utility.hpp>
#include <chrono>
#include <cmath>
#include <ctime>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "assess/burnin/burnin_judge.hpp"
#include "assess/counters/counter_findings.hpp"
#include "assess/links/busy_gpus.hpp"
#include "base/units.hpp"
#include "cli/commands/commands.hpp"
#include "cli/driver.hpp"
#include "cli/host_inspection.hpp"
#include "cli/sensor_sampler.hpp"
#include "ranks/wire.hpp"
#include "render/run_text.hpp"
#include "render/text/burnin_report.hpp"
#include "render/text/suspect_report.hpp"

namespace xferbench {

void serialize(auto& archive, TimelineSample& sample) {
  archive(sample.seconds, sample.figures, sample.throttle_reasons, sample.counter_rises);
}

void serialize(auto& archive, BurninEvent& event) {
  archive(event.kind, event.fails, event.from_s, event.to_s, event.part, event.what, event.cure);
}

void serialize(auto& archive, SensorReport& report) { archive(report.samples, report.events); }

void serialize(auto& archive, BurninStep& step) {
  auto& [purpose, pattern, links, iterations, waits] = step;
  archive(purpose, pattern, links, iterations, waits);
}

namespace {

// What rank 0 tells all ranks after a test. Every choice follows its clock, so that all make the same.
struct StepEnd {
  double now_s = 0;
  bool passed = false;
  bool lost_rank = false;
};

void serialize(auto& archive, StepEnd& end) { archive(end.now_s, end.passed, end.lost_rank); }

constexpr double kStallS = 10;  // all other parts are idle while one stalls
constexpr double kLogEveryS = 60;
constexpr double kSavedBytesPerS = 200'000;  // a large file is saved less often
constexpr double kSavingShare = 0.02;        // and so is one on a slow disk

std::set<int> loaded_nics(const BurninPlan& plan, int rank) {
  std::set<int> nics;
  for (const BurninLink& planned : plan.links) {
    for (const auto& [part, direction] : planned.link.parts) {
      if (part.kind == PartKind::Nic && part.rank == rank) nics.insert(part.index);
    }
  }
  return nics;
}

class BurninRun {
 public:
  BurninRun(Session& session, Recorder& recorder, const BurninPlan& plan, double began_s,
            bool spares_busy_gpus)
      : session_(session),
        recorder_(recorder),
        plan_(plan),
        began_s_(began_s),
        spares_busy_gpus_(spares_busy_gpus),
        driver_(session, recorder),
        judge_(plan, session.cluster),
        sampler_(session, [this] { return own_elapsed_s(); }),
        watch_(session.communicator->rank(), loaded_nics(plan, session.communicator->rank()),
               sampler_.read_now()) {}

  int run() {
    session_.communicator->outlive_lost_ranks();
    driver_.run([&] {
      now_s_ = agreed_end(true).now_s;
      while (const std::optional<BurninStep> step = agreed_step()) run_step(*step);
    });
    driver_.run([&] {
      add_sensors(sampler_.take());
      add_sensors({sampler_.read_now()});
      std::vector<CounterChange>& all = recorder_.run().counters;
      for (const auto& of_rank :
           gather(counters_to_keep(watch_.changes_since_start(), session_.cluster.size())))
        all.insert(all.end(), of_rank.begin(), of_rank.end());
    });
    bool passed = false;
    driver_.run([&] {
      if (!session_.is_rank_zero()) return;
      judge_.conclude();
      announce_events();
      session_.console.show(update_run());
      passed = recorder_.run().passed;
    });
    return driver_.finish(passed, "burnin");
  }

 private:
  [[nodiscard]] double own_elapsed_s() const { return session_.platform.now_s() - began_s_; }

  StepEnd agreed_end(bool passed) {
    Communicator& ranks = *session_.communicator;
    return unpack<StepEnd>(ranks.decide("", [&](const Messages&) {
      const double now_s = own_elapsed_s();
      for (int rank = 0; rank < ranks.size(); ++rank) {
        if (ranks.has_lost(rank)) judge_.add_loss(rank, now_s);
      }
      return pack(StepEnd{now_s, passed, judge_.has_lost_rank()});
    }));
  }

  // Empty at the end. Most steps are a whole pattern, whose links every rank knows, so those are left out.
  std::optional<BurninStep> agreed_step() {
    std::optional<BurninStep> step;
    if (session_.is_rank_zero() && !judge_.is_done() && !gave_way_) step = judge_.next_step(now_s_);
    const bool is_pattern = step && step->purpose == BurninStep::Purpose::Load &&
                            step->links == plan_.patterns.at(step->pattern).links;
    if (is_pattern) step->links.clear();
    auto [agreed, of_pattern] = unpack<std::pair<std::optional<BurninStep>, bool>>(
        session_.communicator->broadcast(pack(std::pair(step, is_pattern))));
    if (agreed && of_pattern) agreed->links = plan_.patterns.at(agreed->pattern).links;
    return agreed;
  }

  // On rank 0, that of every rank; but once the run has broken off, the others may be gone.
  template <class Value>
  [[nodiscard]] std::vector<Value> gather(const Value& own) const {
    if (!recorder_.run().error.empty()) return {own};
    std::vector<Value> all;
    const Messages by_rank = session_.communicator->gather(pack(own));
    for (int rank = 0; rank < std::ssize(by_rank); ++rank) {
      if (!session_.communicator->has_lost(rank)) all.push_back(unpack<Value>(by_rank[rank]));
    }
    return all;
  }

  void run_step(const BurninStep& step) {
    driver_.throw_if_interrupted();
    if (step.waits) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    Settings settings = session_.settings;
    settings.run.iterations = step.iterations;
    if (!settings.given.contains("XFERBENCH_TIMEOUT")) settings.run.timeout_s = kStallS;
    TestResult result = driver_.run_test(test_of(plan_, step, session_.cluster), settings);
    const StepEnd end = agreed_end(result.passed());
    const double from_s = std::exchange(now_s_, end.now_s);
    for (const std::string& warning : result.warnings) {
      if (warned_.insert(warning).second) session_.console.warn(warning);
    }
    if (end.lost_rank) return;
    // The newcomer may have slowed or failed this test, and it needs the memory that the burn-in holds.
    gave_way_ = spares_busy_gpus_ && session_.look_for_busy_gpus();
    if (gave_way_) return driver_.release_memory();
    if (session_.is_rank_zero())
      judge_.add_test(step, judge_test(std::move(result), session_.cluster), from_s, now_s_);
    if (end.passed && step.purpose == BurninStep::Purpose::Load) last_load_ = {from_s, now_s_};
    const bool new_second = std::floor(now_s_) > std::floor(from_s);
    if (new_second) {
      std::vector<SensorReading> readings = sampler_.take();
      if (readings.empty()) readings.push_back(sampler_.read_now());
      add_sensors(std::move(readings));
    }
    if (!session_.is_rank_zero()) return;
    if (new_second) judge_.close_second();
    const bool has_news = announce_events();
    if (new_second) show_status(std::floor(now_s_ / kLogEveryS) > std::floor(from_s / kLogEveryS));
    if (has_news || (new_second && now_s_ >= next_save_s_)) save();
  }

  void add_sensors(std::vector<SensorReading> readings) {
    SensorReport own;
    for (SensorReading& reading : readings) {
      if (reading.seconds < last_reading_s_) continue;
      last_reading_s_ = reading.seconds;
      // The first test also allocates, and a link is idle while another test hangs.
      const bool under_load = last_load_.to_s - last_load_.from_s < 1 && last_load_.to_s > 0 &&
                              now_s_ - last_load_.to_s < 1 && readings.size() <= 2;
      watch_.add(std::move(reading), under_load, own);
    }
    for (const SensorReport& report : gather(own)) judge_.add_sensors(report);
  }

  [[nodiscard]] static std::string time_of_day() {
    return fmt::format("{:%T}Z", fmt::gmtime(std::time(nullptr)));
  }

  // Returns whether there were any.
  bool announce_events() {
    const std::vector<size_t> numbers = judge_.take_new_events();
    for (const size_t number : numbers) {
      const BurninEvent& event = judge_.timeline().events[number];
      const std::string line = fmt::format("{}: {}", time_of_day(), describe(event));
      if (event.fails) {
        session_.console.show_failure("[ERROR] Test FAIL burnin at " + line);
        if (!event.detail.empty()) session_.console.error(event.detail);
      } else {
        session_.console.show({Text{line, Tone::Warning}});
      }
    }
    return !numbers.empty();
  }

  void show_status(bool new_minute) const {
    const std::string status = burnin_status(judge_.timeline());
    if (new_minute) {
      session_.console.show({Text{fmt::format("{}: {} of {}, {}", time_of_day(), elapsed_text(now_s_),
                                              elapsed_text(plan_.duration_s), status)}});
    }
    session_.console.show_progress(fmt::format("{} {} left, {}", progress_bar(now_s_ / plan_.duration_s, 10),
                                               elapsed_text(std::max(0.0, plan_.duration_s - now_s_)),
                                               status));
  }

  // Puts the verdict on what has run so far into the run, and returns its text.
  Document update_run() {
    Run& run = recorder_.run();
    run.timeline = judge_.timeline();
    run.suspects = suspects_of(*run.timeline, session_.cluster);
    run.passed = run.suspects.empty();
    std::vector<std::string> untested = busy_gpu_notes(session_.cluster);
    if (gave_way_) untested.emplace_back("the burn-in ended early, to give way");
    if (run.error.empty()) run.could_not_test = add_untested(run, std::move(untested));
    Document view = burnin_report(*run.timeline, !run.error.empty(), !run.untested.empty());
    append(view, untested_report(run));
    run.view_text = render_text(view);
    append(view, suspect_report(run.suspects));
    return view;
  }

  void save() {
    if (!recorder_.has_partial_json()) return;
    const Clock::time_point began = Clock::now();
    update_run();
    const auto bytes = static_cast<double>(recorder_.save_so_far());
    next_save_s_ =
        now_s_ + std::max(bytes / kSavedBytesPerS, ms_between(began, Clock::now()) / 1000 / kSavingShare);
  }

  Session& session_;
  Recorder& recorder_;
  const BurninPlan& plan_;
  double began_s_;
  bool spares_busy_gpus_;
  bool gave_way_ = false;  // to a process that came to one of its GPUs
  Driver driver_;
  BurninJudge judge_;
  SensorSampler sampler_;
  SensorWatch watch_;
  double now_s_ = 0;
  double next_save_s_ = 0;
  double last_reading_s_ = -1;
  StepTime last_load_;
  std::set<std::string> warned_;
};

}  // namespace

int run_burnin(Session& session, Recorder& recorder, const BurninPlan& plan, double began_s,
               bool spares_busy_gpus) {
  recorder.keep_tests(true);
  return BurninRun(session, recorder, plan, began_s, spares_busy_gpus).run();
}

}  // namespace xferbench

#include "cli/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "cli/signals.hpp"
#include "render/run_text.hpp"
#include "render/text/suspect_report.hpp"
#include "render/text/test_report.hpp"
#include "render/text/verdict_report.hpp"

namespace xferbench {
namespace {

EngineHooks hooks_to(Console& console, const std::atomic<bool>& interrupted) {
  return {.interrupted = &interrupted,
          .inform = [&console](const std::string& message) { console.inform(message); },
          .pause = [&console, &interrupted](
                       const std::string& prompt) { console.wait_for_enter(prompt, interrupted); }};
}

}  // namespace

Driver::Driver(Session& session, Recorder& recorder)
    : session_(session),
      recorder_(recorder),
      interrupted_(defer_interruptions()),
      engine_(session.cluster, *session.communicator, session.gpus.runtime.get(),
              hooks_to(session.console, interrupted_), &session.collectives),
      warning_log_(session) {
  const auto held = session.watchdog.hold();
  recorder.begin(true);
}

void Driver::run(const std::function<void()>& tests) {
  run_alone([&] {
    tests();
    if (!ending_) throw_if_interrupted();
  });
}

// As run(), but the other ranks need not call it.
void Driver::run_alone(const std::function<void()>& work) {
  try {
    work();
  } catch (const Interrupted&) {
    recorder_.run().interrupted = true;
    if (!ending_) ending_ = std::current_exception();
  } catch (const std::exception& error) {
    if (ending_) return;
    recorder_.run().error = error.what();
    recorder_.run().could_not_test = dynamic_cast<const InputError*>(&error) != nullptr;
    ending_ = std::current_exception();
  }
}

void Driver::throw_if_interrupted() const {
  if (session_.on_any_rank(interrupted_)) throw Interrupted();
}

TestResult Driver::run_test(const TestSpec& test, const Settings& settings) {
  const RunTest on_engine = [this](const TestSpec& spec, const Settings& adjusted) {
    return engine_.run(spec, adjusted);
  };
  const auto& around = session_.platform.around_test;
  return around ? around(test, settings, on_engine, session_.cluster, *session_.communicator)
                : on_engine(test, settings);
}

JudgedTest Driver::measure(TestOrder order) {
  throw_if_interrupted();
  if (progress_.total != 1U) session_.console.show_progress(progress_line(progress_) + "  " + order.label);
  TestResult result;
  std::exception_ptr breakdown;
  try {
    result = run_test(order.test, order.settings);
  } catch (const RunError& error) {
    result = {.test = order.test, .failures = {{.message = error.what()}}};
    order.failure_expected = false;
    breakdown = std::current_exception();
  }
  const auto held = session_.watchdog.hold();
  ++progress_.done;
  progress_.elapsed_s = ms_between(started_, Clock::now()) / 1000;
  if (!session_.is_rank_zero()) {
    if (breakdown) std::rethrow_exception(breakdown);
    return {std::move(result)};
  }
  result.warnings.insert(result.warnings.begin(), order.warnings.begin(), order.warnings.end());
  JudgedTest test = judge_test(std::move(result), session_.cluster);
  test.number = progress_.done;
  test.label = order.label;
  all_passed_ = all_passed_ && test.passed();
  recorder_.add(order.test, test, order.failure_expected);
  show(test, order);
  if (breakdown) std::rethrow_exception(breakdown);
  return test;
}

void Driver::show(const JudgedTest& test, const TestOrder& order) {
  Console& console = session_.console;
  if (order.show_table) {
    if (!std::exchange(table_shown_, true)) {
      console.show({Text{"Item,Bandwidth,Time,Amount,Detail,", Tone::Plain, Shown::CsvOnly}});
    }
    console.show(test_report(test, session_.cluster, order.settings));
    console.show(verdict_report(test));
  }
  if (session_.settings.display.output_to_csv) {
    if (const auto note = distrust_note(test))
      console.warn(fmt::format("Test {}{}: {}", test.number,
                               order.label.empty() ? "" : " (" + order.label + ")", *note));
  }
  warning_log_.advise(test.test, test.number, test.warnings);
  if (test.passed() || order.failure_expected) return;
  const auto is_known_loss = [&](const Failure& failure) {
    return failure.kind == FailureKind::LostRank && !losses_shown_.insert(failure.rank).second;
  };
  if (std::ranges::count_if(test.failures, is_known_loss) == std::ssize(test.failures)) return;
  failure_shown_ = true;
  console.show_failure(failure_line(test));
  for (const Failure& failure : test.failures)
    console.error(fmt::format("Test {}: {}{}", test.number, failure.message,
                              failure_place(test.test, failure, session_.cluster)));
}

int Driver::finish(bool passed, const std::string& judge) {
  const Run& run = recorder_.run();
  if (!passed && !run.could_not_test && !failure_shown_ && !ending_) {
    run_alone([&] { session_.console.show_failure(fmt::format("[ERROR] Test FAIL {}: see above", judge)); });
  }
  recorder_.run().passed = passed && !ending_;
  recorder_.save();
  if (ending_) std::rethrow_exception(ending_);
  if (run.could_not_test) session_.console.error("could not test: " + untested_text(run));
  return passed ? kStatusPassed : run.could_not_test ? kStatusBadInput : kStatusFailed;
}

}  // namespace xferbench

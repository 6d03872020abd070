#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/deadline.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/recorder.hpp"
#include "cli/output/warning_log.hpp"
#include "cli/session.hpp"
#include "run/engine.hpp"

namespace xferbench {

struct TestOrder {
  const TestSpec& test;  // legal
  const Settings& settings;
  std::string label;
  std::vector<std::string> warnings;  // the plan's
  bool show_table = true;
  bool failure_expected = false;
};

// Takes tests through the engine to the screen and the result files.
class Driver {
 public:
  Driver(Session& session, Recorder& recorder);

  // Runs `tests`, which calls measure(). Returns early if the run is interrupted or breaks off.
  void run(const std::function<void()>& tests);
  // On a rank other than 0, the result says only whether the test passed.
  JudgedTest measure(TestOrder order);
  TestResult run_test(const TestSpec& test, const Settings& settings);  // neither shown nor saved

  // Saves the results and returns the exit status, or throws what ended the run. `judge` names
  // who found the run wanting if no test failed. Only rank 0's `passed` counts.
  int finish(bool passed, const std::string& judge);

  void release_memory() { engine_.release_memory(); }

  Progress& progress() { return progress_; }
  [[nodiscard]] bool all_passed() const { return all_passed_; }
  void throw_if_interrupted() const;

 private:
  void run_alone(const std::function<void()>& work);
  void show(const JudgedTest& test, const TestOrder& order);

  Session& session_;
  Recorder& recorder_;
  const std::atomic<bool>& interrupted_;
  Engine engine_;
  WarningLog warning_log_;
  Clock::time_point started_ = Clock::now();
  Progress progress_;
  bool all_passed_ = true;
  bool failure_shown_ = false;
  std::set<std::optional<int>> losses_shown_;  // ranks
  bool table_shown_ = false;
  std::exception_ptr ending_;
};

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "assess/burnin/timeline.hpp"
#include "assess/judged_test.hpp"
#include "results/chart.hpp"
#include "settings/setting_table.hpp"
#include "topology/machine.hpp"

namespace xferbench {

enum class RunOutcome : std::uint8_t {
  Passed,
  Failed,
  Untested,  // it could not test, or its file has no end
  Interrupted,
  DryRun,
};

// A run with its judgements: what a live run builds, and what a result file gives back. Every output
// shows this, and judges nothing.
struct Run : Assessment {
  std::string file;  // from which it was read
  std::vector<std::string> command;
  std::string name;  // the preset, the config file's name or "cmdline"; empty in old files
  std::optional<double> duration_s;
  std::string started;   // ISO 8601, UTC
  std::string note;      // the banner's
  bool measured = true;  // false for a dry run
  bool interrupted = false;
  std::string error;            // what ended the run early
  bool could_not_test = false;  // for that error or for `untested`, which is no fault. The exit status is 2
  bool cut_short = false;       // its file has no end: the run was killed, ran out of disk, or is still going
  std::uint64_t seed = 0;
  SettingValues versions;        // of the program, its compiler and the GPU runtime
  SettingValues settings;        // general and the preset's; unset ones have an empty value
  std::vector<int> percentiles;  // those that each ping-pong's lap_percentiles_us are of
  Cluster cluster;
  std::vector<std::string> rank_addresses;  // empty unless the ranks joined by sockets
  std::string view_text;                    // a preset's tables, as printed
  std::vector<ChartData> charts;
  std::optional<Timeline> timeline;  // of a burn-in, which keeps no tests

  // Whether it stopped before its end. A run whose tests failed is not partial for that.
  [[nodiscard]] bool is_partial() const { return interrupted || cut_short || !error.empty(); }

  [[nodiscard]] RunOutcome outcome() const {
    if (interrupted) return RunOutcome::Interrupted;
    if (could_not_test || cut_short) return RunOutcome::Untested;
    return !passed ? RunOutcome::Failed : measured ? RunOutcome::Passed : RunOutcome::DryRun;
  }
  [[nodiscard]] bool has_verdict() const { return outcome() <= RunOutcome::Failed; }
};

// "pass", "fail" or "off".
inline const char* validation_word(const TestResult& result) {
  if (result.skipped()) return "skipped";
  return !result.passed() ? "fail" : result.validation == Validation::Off ? "off" : "pass";
}

inline const char* status_word(const TestResult& result) {
  return result.skipped() ? "skipped" : result.passed() ? "pass" : "fail";
}

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assess/burnin/burnin_plan.hpp"
#include "assess/finding.hpp"
#include "assess/judged_test.hpp"
#include "model/test_spec.hpp"
#include "render/document.hpp"
#include "settings/setting_table.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

// A preset describes tests and how to show their results. It never runs, prints or exits, and it
// is a pure function of its input, so every rank builds the same tests.

namespace xferbench {

struct PresetTest {
  std::string label;  // short, and unique within the run: "GPU 00 -> GPU 01"
  TestSpec spec;
  std::function<void(Settings&)> adjust;  // changes a copy of the settings for this test; may be empty
  bool watched = false;  // the links and GPUs that it loads are observed, for Experiment::assess
  std::function<void(const JudgedTest&)> take_result;  // in a TestSeries; called on rank 0
  bool judged_later = false;  // its failure gets no `[ERROR]` line, since Experiment::assess may excuse it
};

// Tests that are too many to hold. Each is made whenever it is needed, and its result is not kept.
struct TestSeries {
  size_t count = 0;
  std::function<PresetTest(size_t position)> make;  // one without entries is passed over
};

// In running order. After an interruption there are fewer results than tests, perhaps none.
using Results = std::span<const JudgedTest>;

// Tests that are made one at a time, perhaps without end. Each is shown as an ordinary table when
// it finishes, and the preset never sees its result.
struct TestStream {
  std::function<std::optional<PresetTest>()> next;  // empty: no more
  std::optional<std::uint64_t> count;               // the most that will run, limit included; empty: endless
  std::uint64_t test_limit = 0;                     // 0: none
  double time_limit_s = 0;                          // 0: none. Checked after each test, by rank 0's clock
  bool continue_on_error = false;
  // Gets each test as a config line before it runs. Empty: a new file with a name of its own.
  std::string replay_file;
};

struct TestClock {
  std::optional<double> seconds_left;  // for tests, under a time limit
  double last_test_s = 0;
};

// Picks each next test, out of Experiment::tests and their follow-ups, as GPUs become busy and time runs out.
struct TestPicker {
  std::function<std::optional<PresetTest>(Results, const TestClock&)> next;  // empty: no more
  std::function<void(Results)> run_out_of_time;               // the limit has come while a test was running
  std::function<bool()> has_found_fault;                      // so far. Only kept up under a time limit
  std::function<std::vector<std::string>(Results)> untested;  // what it left out, and why
};

struct Experiment {
  Document intro;  // shown before the first test
  std::vector<std::string> warnings;

  std::vector<PresetTest> tests;  // all are checked before the first runs; `dryrun` lists them
  // Optional. Called after `tests`, and again after each batch that it returns, until one is empty.
  // Like every function here that gets results, it is called on rank 0 only.
  std::function<std::vector<PresetTest>(Results)> follow_up;
  std::function<bool(const JudgedTest&)> ends_run;  // optional: whether no test should follow this result
  std::optional<TestPicker> picker;                 // a real run takes its tests from here
  std::optional<TestStream> stream;                 // in place of `tests`
  std::optional<TestSeries> series;                 // in place of `tests`; `view` then gets no results
  std::optional<BurninPlan> burnin;                 // runs in place of `tests`, which are its patterns

  // Optional. Called before `view`, to judge the tests against each other. It may revise their verdicts,
  // add findings, and pass or fail the run.
  std::function<void(Assessment&, const HostFindings& of_hosts)> assess;
  bool inspects_hosts = false;  // `assess` gets what was found on each rank's host, if every test has run
  std::string file_input;       // whatever `build` took from files, which must be the same on every rank

  bool show_peaks = true;                 // the view is followed by the shares of the peaks that were reached
  bool ends_with_verdict = false;         // its output ends with the line of --brief
  bool show_each_test = false;            // the ordinary table too, as each test finishes
  std::function<Document(Results)> view;  // may be empty
  // Optional: decides the exit status. Without it and `assess`, the run passes if every test does.
  std::function<bool(Results)> passed;
  bool failures_expected = false;  // a failed test gets no `[ERROR]` line; `passed` judges it
};

// These outlive the experiment.
struct PresetInput {
  const Cluster& cluster;
  Settings& settings;  // with the user's values. `build` may fill in those that are still unset
  std::optional<std::uint64_t> size;     // as typed
  std::filesystem::path configs_folder;  // the shipped data files
  std::uint64_t bytes = 0;               // set by `prepare`: the size, or else the preset's default
  std::optional<double> seconds_left;    // for tests, if the preset's terms have a time limit
  // False in a dry run and on ranks other than 0. The preset need then keep nothing for judging results.
  bool gets_results = true;
};

// What a preset asks of the run around it.
struct RunTerms {
  bool spares_busy_gpus = false;  // Gpu::busy is set before `build`, and after each test
  std::optional<double> time_limit_s;
};

// Holds the values of a preset's own settings, and outlives the experiment that it builds.
class Preset {
 public:
  virtual ~Preset() = default;

  // Bound to this object. After `build`, defaults that depend on the machine have their values.
  virtual SettingTable settings() { return {}; }

  // Its own defaults for general settings. Called before the user's values are stored.
  virtual void set_defaults(Settings& /*settings*/) const {}

  // Once its settings have the user's values.
  [[nodiscard]] virtual RunTerms terms() const { return {}; }

  // Throws InputError for settings that do not fit each other or the machine.
  virtual Experiment build(const PresetInput& input) = 0;
};

enum class RankNeed : std::uint8_t {
  One,
  Any,
};

// Of every rank.
struct Needs {
  int gpus = 0;
  bool nic = false;
  RankNeed ranks = RankNeed::One;
  bool storage = false;
};

enum class SizeUse : std::uint8_t {
  Bytes,
  BytesOrSweep,   // also takes 0
  Unused,         // a size is accepted with a warning, since scripts pass one to every preset
  NotAnArgument,  // the first argument already belongs to `arguments`
};

struct PresetInfo {
  std::string name;
  std::string description;  // at most 56 characters
  std::string echo_title;   // "P2P" gives the heading `[P2P Related]`
  Needs needs;
  SizeUse size_use = SizeUse::Bytes;
  std::uint64_t default_bytes = kDefaultBytes;  // 0: the preset has sizes of its own
  std::vector<std::string> arguments;  // the variables that the arguments after the size set, in order
  bool echo_general = true;            // the settings echo starts with the general block
  bool shows_figures = true;           // if not, it only checks data, and what bends a figure is no warning
  bool uses_collectives = false;       // each rank looks for NCCL or RCCL, and its machine tells of it
  // A rank that never joins gets an absent machine. The tests that need a lost rank fail, and the others run.
  bool outlives_lost_ranks = false;
  // It has entries for each pair of ranks, so only rank 0 holds its tests, and sends the others their shares.
  // The tests must fit a TestShare, and be all of `tests` or of a series, without follow-ups or `ends_run`.
  bool pairs_ranks = false;
  std::function<std::unique_ptr<Preset>()> make;
};

// For PresetInfo::make.
template <typename Kind, auto... kArguments>
std::unique_ptr<Preset> make_preset() {
  return std::make_unique<Kind>(kArguments...);
}

// Checks the needs and the size, builds the experiment and completes its counts. Throws InputError,
// also if there is nothing to run. The caller then checks each test with the plan.
Experiment prepare(const PresetInfo& info, Preset& preset, PresetInput input);

// The settings that `test` is checked and run with.
Settings settings_for(const PresetTest& test, Settings settings);

}  // namespace xferbench

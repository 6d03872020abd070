#pragma once

#include <functional>
#include <vector>

#include "base/deadline.hpp"
#include "cli/session.hpp"
#include "render/monitoring/verdict_line.hpp"
#include "render/sinks.hpp"
#include "results/run.hpp"

namespace xferbench {

// A run that begins now, with no more than its command and the program's version.
Run started_run(const std::vector<std::string>& command, const std::string& name);

// Writes the whole of a file that is made at once, and gives it its name.
void write_whole_file(OutputFile& file, const Sink& sink, const std::string& text);

// Builds the Run, and feeds the file of each sink and of TB_DUMP_CFG_FILE. Tests go out as they finish,
// and are kept only if something needs them at the end. Only a run that went to its end gives the files their
// names; any other leaves partial files, except of the formats that monitoring reads.
class Recorder {
 public:
  // Opens the files, so it comes before Session::discover.
  explicit Recorder(Session& session);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // Before begin(). With `revised`, their verdicts may still change until save().
  void keep_tests(bool revised);
  // Once the machine is known and the settings have their final values.
  void begin(bool measured);

  // These try every file, and then throw the first error.
  void add(const TestSpec& planned, const JudgedTest& test, bool failure_expected = false);
  void save();

  void end_with_verdict() { shows_verdict_ = true; }  // as the last line of the ordinary output

  // For a run that keeps no tests, and whose results change as it goes. The partial files that hold JSON get
  // the whole run so far. Returns its bytes.
  size_t save_so_far();
  [[nodiscard]] bool has_partial_json() const;

  Run& run() { return run_; }
  [[nodiscard]] bool writes_files() const { return !outputs_.empty(); }

 private:
  struct Output {
    const Sink* sink;  // null for TB_DUMP_CFG_FILE
    OutputFile* file;
    const Sink* streamed = nullptr;  // the format in which the file gets each test as it finishes, if any
  };

  void choose_streamed_formats();
  void finish(const Output& output) const;
  void tell_of_partial_files() const;
  void write_each(const std::function<void(const Output&)>& write) const;

  Session& session_;
  std::vector<Output> outputs_;
  bool keeps_tests_ = false;
  bool revised_ = false;
  bool saved_so_far_ = false;
  bool worth_keeping_ = false;  // something was measured, or the run was saved
  bool shows_verdict_ = false;
  Clock::time_point began_ = Clock::now();
  TestTally tally_;
  Run run_;
};

}  // namespace xferbench

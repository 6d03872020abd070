#include "cli/output/recorder.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <exception>
#include <utility>

#include "base/error.hpp"
#include "base/shell_text.hpp"
#include "results/result_json.hpp"

namespace xferbench {
namespace {

// Rank 0's, so that `compare` shows a change of them. Those of every rank are in its machine.
void note_collective_library(Run& run, const CollectiveLibraryInfo& library) {
  if (!library.present()) return;
  run.versions.emplace_back(library.name, library.version);
  for (const std::string& variable : library.variables) {
    const size_t equals = variable.find('=');
    run.settings.emplace_back(variable.substr(0, equals), variable.substr(equals + 1));
  }
}

}  // namespace

Run started_run(const std::vector<std::string>& command, const std::string& name) {
  Run run;
  run.command = command;
  run.name = name;
  run.started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  run.versions = {{"xferbench", XFERBENCH_VERSION}, {"compiler", __VERSION__}};
  return run;
}

void write_whole_file(OutputFile& file, const Sink& sink, const std::string& text) {
  if (sink.for_all_users) file.share_with_all_users();
  try {
    file.write_whole(text);
  } catch (const RunError&) {
    if (sink.holds_verdict())
      file.remove_earlier_file();  // on a full disk, no verdict is better than an old one
    throw;
  }
}

Recorder::Recorder(Session& session) : session_(session) {
  session.arguments.take("--brief");  // VerdictOutputs obeys it
  for (const Sink& sink : all_sinks()) {
    OutputFile* file = session.open_output(sink.flag);
    if (file == nullptr) continue;
    outputs_.push_back({&sink, file});
    keeps_tests_ = keeps_tests_ || sink.test == nullptr;
  }
  const std::string& dump = session.settings.system.dump_config_file;
  if (OutputFile* file = dump.empty() ? nullptr : session.open_output("TB_DUMP_CFG_FILE", dump))
    outputs_.push_back({nullptr, file});
}

void Recorder::keep_tests(bool revised) {
  keeps_tests_ = true;
  revised_ = revised;
}

Recorder::~Recorder() {
  if (worth_keeping_) return;
  for (const Output& output : outputs_) output.file->discard();
}

// A partial file can be rewritten at the end, and a stream cannot. So a file gets every test at once, even
// one whose verdicts will be revised. A format that is made only at the end, such as HTML, cannot be kept in
// part: its partial file holds JSON, unless another one does.
void Recorder::choose_streamed_formats() {
  const Sink* json = &json_sink();
  bool json_is_kept = std::ranges::any_of(
      outputs_, [&](const Output& output) { return output.sink == json && !output.file->is_stream(); });
  for (Output& output : outputs_) {
    if (output.sink == nullptr || output.sink->holds_verdict()) continue;
    if (output.sink->test != nullptr) {
      if (!revised_ || !output.file->is_stream()) output.streamed = output.sink;
    } else if (!output.file->is_stream() && !std::exchange(json_is_kept, true)) {
      output.streamed = json;
    }
  }
}

// One file that cannot be written must not cost the others.
void Recorder::write_each(const std::function<void(const Output&)>& write) const {
  std::exception_ptr first_error;
  for (const Output& output : outputs_) {
    try {
      write(output);
    } catch (const std::exception&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

void Recorder::begin(bool measured) {
  run_ = started_run(session_.arguments.all(), session_.arguments.run_name());
  run_.note = session_.platform.banner_note;
  run_.measured = measured;
  run_.seed = session_.settings.data.seed;
  run_.percentiles = session_.settings.display.percentiles;
  // A dry run that only lists its tests needs no copy of a large cluster.
  if (measured || writes_files() || session_.console.is_brief()) run_.cluster = session_.cluster;
  run_.rank_addresses = session_.communicator->addresses();
  for (const BackendStatus& backend : session_.cluster.at(0).backends) {
    if (backend.available) run_.versions.emplace_back(backend.name, backend.detail);
  }
  for (const SettingTable& table : {general_settings(session_.settings), session_.own_settings}) {
    for (const Setting& setting : table)
      run_.settings.emplace_back(setting.name, setting.text().value_or(""));
  }
  note_collective_library(run_, session_.cluster.at(0).collective_library);
  choose_streamed_formats();
  write_each([&](const Output& output) {
    if (!measured) output.file->defer_writes();
    if (output.streamed == nullptr) return;
    output.file->write(output.streamed->opening(run_));
    // A run that is killed cannot say where its tests are.
    if (const std::string path = output.file->partial_path();
        !path.empty() && !path.ends_with(kPartialSuffix))
      session_.console.inform(
          fmt::format("An earlier run has left a partial file, so this run writes {}", path));
  });
}

void Recorder::add(const TestSpec& planned, const JudgedTest& test, bool failure_expected) {
  tally_.add(test, failure_expected);
  worth_keeping_ = run_.measured;
  if (keeps_tests_) run_.tests.push_back(test);
  const bool can_be_spelled = count_of<Probe>(planned) < planned.entries.size() && !has_pieces(planned);
  write_each([&](const Output& output) {
    if (output.streamed != nullptr) output.file->write(output.streamed->test(test, run_));
    if (output.sink == nullptr && can_be_spelled) output.file->write(to_line(planned, true) + '\n');
  });
}

bool Recorder::has_partial_json() const {
  return std::ranges::count(outputs_, &json_sink(), &Output::streamed) > 0;
}

size_t Recorder::save_so_far() {
  worth_keeping_ = saved_so_far_ = run_.cut_short = true;
  const std::string text = whole_text(json_sink(), run_);
  run_.cut_short = false;
  write_each([&](const Output& output) {
    if (output.streamed == &json_sink()) output.file->rewrite(text);
  });
  return text.size();
}

void Recorder::finish(const Output& output) const {
  OutputFile& file = *output.file;
  if (output.sink != nullptr && output.sink->holds_verdict())
    return write_whole_file(file, *output.sink, whole_text(*output.sink, run_));
  if (saved_so_far_ && output.streamed == &json_sink()) {
    file.rewrite(whole_text(json_sink(), run_));
  } else if (output.streamed != nullptr) {
    file.write(output.streamed->closing(run_));
  }
  if (output.sink != nullptr) {
    const bool is_final = output.streamed == output.sink && !revised_;
    const bool awaits_report = output.sink->test == nullptr && !file.is_stream() && run_.is_partial();
    if (!is_final && !awaits_report) file.rewrite(whole_text(*output.sink, run_));
  }
  run_.is_partial() ? file.leave_partial() : file.commit();
}

void Recorder::tell_of_partial_files() const {
  const auto holds_json = [](const Output& output) { return output.streamed == &json_sink(); };
  std::string json_path;
  for (const Output& output : outputs_) {
    if (holds_json(output) && json_path.empty()) json_path = output.file->partial_path();
  }
  for (const Output& output : outputs_) {
    const std::string path = output.file->partial_path();
    std::string where = path.empty() ? "" : " The finished tests are in " + path;
    const bool is_made_at_end =
        output.sink != nullptr && output.sink->test == nullptr && !output.sink->holds_verdict();
    if (is_made_at_end && run_.is_partial() && !output.file->is_stream() && !json_path.empty()) {
      where =
          fmt::format(" To make it from the finished tests: xferbench report {} {} {}",
                      quoted_for_shell(json_path), output.sink->flag, quoted_for_shell(output.file->name()));
    }
    if (!where.empty()) session_.console.warn(output.file->name() + " was not written." + where);
  }
}

void Recorder::save() {
  worth_keeping_ = true;
  run_.duration_s = std::round(ms_between(began_, Clock::now())) / 1000;
  session_.verdict = {verdict_line(run_, tally_), run_.passed, shows_verdict_};
  try {
    write_each([&](const Output& output) { finish(output); });
  } catch (const std::exception&) {
    tell_of_partial_files();
    throw;
  }
  tell_of_partial_files();
}

}  // namespace xferbench

#include "cli/output/verdict_outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/error.hpp"
#include "cli/environment.hpp"
#include "cli/output/output_file.hpp"
#include "cli/output/recorder.hpp"
#include "render/monitoring/verdict_line.hpp"

namespace xferbench {
namespace {

// The value of `--flag VALUE` or `--flag=VALUE`. It is empty for a flag without one.
std::optional<std::string> raw_flag(const std::vector<std::string>& arguments, const std::string& flag) {
  for (size_t i = 1; i < arguments.size() && arguments[i] != "--"; ++i) {
    if (arguments[i].starts_with(flag + "=")) return arguments[i].substr(flag.size() + 1);
    if (arguments[i] == flag)
      return i + 1 < arguments.size() && !arguments[i + 1].starts_with("--") ? arguments[i + 1] : "";
  }
  return std::nullopt;
}

// Arguments that were refused may name an input by mistake, so only a file of the sink's own is replaced.
bool may_be_replaced(const std::string& path, const Sink& sink) {
  if (path.empty() || names_standard_output(path)) return false;
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return true;
  if (!std::filesystem::is_regular_file(path, error)) return false;
  std::string start(sink.verdict_file_start.size(), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == sink.verdict_file_start || std::filesystem::is_empty(path, error);
}

}  // namespace

VerdictOutputs::VerdictOutputs(std::vector<std::string> arguments, Console& console)
    : arguments_(std::move(arguments)), console_(console), ended_(is_later_rank()) {
  console.set_brief(raw_flag(arguments_, "--brief").has_value());
}

Run VerdictOutputs::run_without_results(const Cluster& cluster) const {
  Run run = started_run(arguments_, name_);
  run.passed = false;
  run.cluster.emplace_back().hostname = cluster.empty() ? with_host_name("%h") : cluster.front().hostname;
  return run;
}

std::vector<VerdictOutputs::MonitoredFile> VerdictOutputs::replaceable_files() const {
  std::vector<MonitoredFile> files;
  for (const Sink& sink : all_sinks()) {
    const std::string path = with_host_name(raw_flag(arguments_, sink.flag).value_or(""));
    if (sink.holds_verdict() && may_be_replaced(path, sink)) files.push_back({&sink, path});
  }
  return files;
}

void VerdictOutputs::begin(const std::string& name) {
  name_ = name;
  if (ended_) return;
  Run run = run_without_results({});
  run.interrupted = true;
  std::vector<ExitNotice::File> files;
  for (const auto& [sink, path] : replaceable_files()) {
    std::error_code error;
    const std::filesystem::path target = std::filesystem::canonical(path, error);
    if (!error) files.push_back({target, whole_text(*sink, run)});
  }
  notice_.emplace(console_.is_brief() ? verdict_line(run, {}) + "\n" : "", std::move(files));
}

void VerdictOutputs::leave_to_rank_0() {
  ended_ = true;
  notice_.reset();
}

void VerdictOutputs::end(const std::optional<SavedVerdict>& verdict) {
  notice_.reset();
  if (std::exchange(ended_, true) || !verdict) return;
  if (console_.is_brief()) {
    console_.show_brief(verdict->line);
  } else if (verdict->is_shown) {
    console_.show({Text{}, Text{verdict->line, verdict->passed ? Tone::Good : Tone::Bad}});
  }
}

void VerdictOutputs::end_with_error(const std::exception& error, const std::optional<SavedVerdict>& verdict,
                                    const Cluster& cluster) {
  if (ended_) return;
  std::optional<SavedVerdict> last = verdict;
  if (!verdict || verdict->passed) {
    Run run = run_without_results(cluster);
    run.interrupted = dynamic_cast<const Interrupted*>(&error) != nullptr;
    run.could_not_test = dynamic_cast<const InputError*>(&error) != nullptr;
    run.error = error.what();
    last = {.line = verdict_line(run, {}), .is_shown = verdict && verdict->is_shown};
    for (const auto& [sink, path] : replaceable_files()) {
      try {
        OutputFile file(path);
        write_whole_file(file, *sink, whole_text(*sink, run));
      } catch (const std::exception& failure) {
        if (failure.what() != run.error) console_.warn(failure.what());
      }
    }
  }
  try {
    end(last);
  } catch (const RunError& failure) {
    console_.error(failure.what());
  }
}

}  // namespace xferbench

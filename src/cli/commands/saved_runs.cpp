#include "cli/commands/saved_runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "base/deadline.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "results/result_json.hpp"
#include "topology/free_memory.hpp"

namespace xferbench {
namespace {

std::set<std::filesystem::path> json_files_in(const std::string& folder, Console& console) {
  std::set<std::filesystem::path> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = in_lower_case(entry.path().filename().string());
    if (name.starts_with('.') || entry.is_directory()) continue;
    if (name.ends_with(".json")) files.insert(entry.path());
    if (name.find(fmt::format(".json{}", kPartialSuffix)) != std::string::npos)
      console.warn(entry.path().string() +
                   " is of a run that did not reach its end. It is read only if you name it");
  }
  if (error) throw InputError(fmt::format("cannot read {}: {}", folder, error.message()));
  return files;
}

// Asking the system takes longer than reading a small file. Little can be read within a few milliseconds, so
// an answer of that age still holds.
class RecentFreeMemory {
 public:
  std::uint64_t bytes() {
    if (!asked_ || Clock::now() - *asked_ > std::chrono::milliseconds(10)) {
      bytes_ = available_memory(SystemFiles());
      asked_ = Clock::now();
    }
    return bytes_;
  }

 private:
  std::optional<Clock::time_point> asked_;
  std::uint64_t bytes_ = 0;
};

bool holds_a_run(const std::string& path) {
  try {
    return std::filesystem::is_regular_file(path) && load_run_if_it_is_one(path);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::vector<Run> load_runs(Session& session, CommandWords words) {
  std::vector<Run> runs;
  runs.reserve(words.size());
  RecentFreeMemory free_memory;
  std::error_code error;
  std::set<std::string> named;  // a folder adds only the files that nothing else names
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(path, error).string();
  };
  for (const std::string& word : words) {
    if (!std::filesystem::is_directory(word, error)) {
      runs.push_back(load_run(word, free_memory.bytes()));
      continue;
    }
    if (named.empty()) std::ranges::transform(words, std::inserter(named, named.end()), resolved);
    const std::filesystem::path folder = resolved(word);
    bool holds_any = false;
    for (const std::filesystem::path& file : json_files_in(word, session.console)) {
      const bool is_new =
          named
              .insert(std::filesystem::is_symlink(file, error) ? resolved(file)
                                                               : (folder / file.filename()).string())
              .second;
      std::optional<Run> run = is_new ? load_run_if_it_is_one(file, free_memory.bytes()) : std::nullopt;
      holds_any = holds_any || !is_new || run;
      if (is_new && !run) session.console.inform(file.string() + " holds no results, so it is skipped");
      if (run) runs.push_back(*std::move(run));
    }
    if (!holds_any) throw InputError(word + " holds no result file, as saved by --json FILE.json");
  }
  for (const Run& run : runs) session.protect(run.file);
  return runs;
}

double take_tolerance(Session& session, double usual_percent) {
  double percent = usual_percent;
  if (auto typed = session.arguments.take("--tolerance")) {
    if (typed->ends_with('%')) typed->pop_back();
    assign(number_setting("--tolerance", percent, 0, 100, "Change in percent that counts as none"), *typed);
  }
  return percent / 100;
}

OutputFile* open_output_beside_runs(Session& session, const std::string& flag) {
  OutputFile* file = session.open_output(flag);
  if (file != nullptr && !file->is_stream() && holds_a_run(file->name()))
    throw InputError(
        fmt::format("{} {} would replace the results of a run. Choose another name", flag, file->name()));
  return file;
}

}  // namespace xferbench

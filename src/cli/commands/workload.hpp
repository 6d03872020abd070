#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/session.hpp"
#include "cli/time_limit.hpp"
#include "language/config.hpp"
#include "plan/plan.hpp"
#include "presets/preset.hpp"

// From the words of a command to what it will run or list.

namespace xferbench {

struct SizedLine {
  std::optional<std::string> size;
  std::string line;
};

// The size may come first, last or not at all, and the line may be one word or many.
SizedLine split_size_from_line(CommandWords words);
bool looks_like_line(const std::string& word);
bool begins_like_size(const std::string& word);

struct ConfigWorkload {
  Config config;
  std::uint64_t size = 0;
};

// These start the session. Rank 0 reads the file for all. `words` is FILE [SIZE].
ConfigWorkload load_line(Session& session, CommandWords words);
ConfigWorkload load_file(Session& session, CommandWords words);

// A name that is no file may be one of the shipped configs. Empty if it is neither.
std::optional<std::string> find_config(const Platform& platform, const std::string& name);

std::string preset_usage(const PresetInfo& info);  // "a2a [SIZE] [NUM_SUB_EXEC]"

class PresetWorkload {
 public:
  // Starts the session. `words` are those after the preset's name.
  // Only if it `runs_tests`, unlike a dry run, does it keep a time limit and look for busy GPUs.
  PresetWorkload(Session& session, const PresetInfo& info, CommandWords words, bool runs_tests = false);

  [[nodiscard]] bool spares_busy_gpus() const { return terms_.spares_busy_gpus; }
  [[nodiscard]] std::optional<double> seconds_left() const;  // for tests, under a time limit

  // Needs the machine. The result refers to this object.
  Experiment build();

  // Completes the test's counts. Returns its warnings, or throws InputError with its label.
  std::vector<std::string> check(PresetTest& test) const;

 private:
  Session& session_;
  const PresetInfo& info_;
  bool runs_tests_;
  std::unique_ptr<Preset> preset_;
  std::optional<std::uint64_t> size_;
  RunTerms terms_;
  std::optional<TimeLimit> time_limit_;
};

// Shows the `##` lines. The last one above a line of tests is their label.
void for_each_labelled_test(const Plan& plan, Console& console,
                            const std::function<void(const PlannedTest&, const std::string& label)>& visit);

}  // namespace xferbench

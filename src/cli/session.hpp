#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/cli.hpp"
#include "cli/output/console.hpp"
#include "cli/output/output_file.hpp"
#include "cli/output/verdict_outputs.hpp"
#include "cli/watchdog.hpp"
#include "ranks/communicator.hpp"
#include "settings/setting_table.hpp"

namespace xferbench {

inline constexpr int kStatusPassed = 0;
inline constexpr int kStatusFailed = 1;
inline constexpr int kStatusBadInput = 2;

using CommandWords = std::span<const std::string>;

// The state that a command works with. Call its functions in the order of their declarations, so that bad
// input is refused before a GPU runtime starts.
class Session {
 public:
  Session(const Platform& run_on, Arguments& given, Console& screen);

  // Stores the general settings and `own`, joins the other ranks and draws the seed.
  void start(const SettingTable& own = {}, const std::function<void()>& before_joining = {});

  // No output may replace this file.
  void protect(const std::string& input_path);

  // Null without a path, and on ranks other than 0. The session owns the file.
  OutputFile* open_output(const std::string& flag);
  OutputFile* open_output(const std::string& given_as, const std::optional<std::string>& path);
  // For a file that is written otherwise. Returns its path, with the host's name in place of %h.
  std::string claim_path(const std::string& given_as, const std::string& typed);

  // Fills `cluster` from the hardware, or from `machine_files` if there are any. Refuses the flags
  // that have not been taken.
  void discover(const std::vector<std::string>& machine_files = {});

  // Every rank calls it, between tests. Returns whether another process has come to a GPU.
  bool look_for_busy_gpus();

  void close_outputs() { outputs_.clear(); }

  [[nodiscard]] bool on_any_rank(bool condition) const;
  // Rank 0 alone has the figures, judges them, and shows and saves the results.
  [[nodiscard]] bool is_rank_zero() const { return communicator->rank() == 0; }
  [[nodiscard]] bool with_rank() const { return cluster.size() > 1; }

  const Platform& platform;
  Arguments& arguments;
  Console& console;
  const Clock::time_point began = Clock::now();
  const double began_s = platform.now_s();
  bool outlives_lost_ranks = false;  // as in PresetInfo; set it before start()
  Settings settings;
  SettingTable own_settings;
  GpuBackends gpus;
  bool uses_collectives = false;  // discover() then looks for the library
  CollectiveLibrary collectives;
  Cluster cluster;
  std::optional<SavedVerdict> verdict;
  std::unique_ptr<Communicator> communicator = std::make_unique<SingleProcess>();
  Watchdog watchdog;
  // Called when the time limit comes. It saves what there is and returns the status, or throws, as a command
  // does.
  std::function<int()> conclude_now;

 private:
  void join_ranks();
  void agree_on_settings();
  void protect_storage(const Machine& own);

  std::vector<std::pair<std::string, std::string>> claimed_paths_;  // the flag or setting, and its path
  std::set<std::pair<dev_t, ino_t>> input_files_;
  std::deque<OutputFile> outputs_;
};

// Throws InputError if `extra` holds a word.
void refuse_extra_words(CommandWords extra, const std::string& usage);

}  // namespace xferbench

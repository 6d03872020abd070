#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "cli/output/console.hpp"
#include "cli/signals.hpp"
#include "render/sinks.hpp"

namespace xferbench {

// What a run that has saved its results leaves for the end of the program.
struct SavedVerdict {
  std::string line;
  bool passed = false;
  bool is_shown = false;  // also without --brief
};

// Sees to it that --brief prints its one line, and that no file for monitoring keeps an earlier verdict,
// however the program ends. It reads the raw arguments, since it is also needed when they are refused.
class VerdictOutputs {
 public:
  VerdictOutputs(std::vector<std::string> arguments, Console& console);

  // From now on, a signal that ends the process at once is reported too. `name` is the run's.
  void begin(const std::string& name);

  // Of these two, only the first call does anything. The run's own files must be closed before an error.
  void end(const std::optional<SavedVerdict>& verdict);
  void end_with_error(const std::exception& error, const std::optional<SavedVerdict>& verdict,
                      const Cluster& cluster);

  void leave_to_rank_0();

 private:
  struct MonitoredFile {
    const Sink* sink;
    std::string path;
  };

  [[nodiscard]] Run run_without_results(const Cluster& cluster) const;
  [[nodiscard]] std::vector<MonitoredFile> replaceable_files() const;

  std::vector<std::string> arguments_;
  Console& console_;
  std::string name_;
  bool ended_;
  std::optional<ExitNotice> notice_;
};

}  // namespace xferbench

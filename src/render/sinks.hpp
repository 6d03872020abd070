#pragma once

#include <span>
#include <string>
#include <string_view>

#include "results/run.hpp"

namespace xferbench {

// One format in which a run is saved. It turns the run into text, and decides nothing.
struct Sink {
  const char* flag;  // "--json"
  // A format that has these is written as the run goes. One without them gets run.tests at the end.
  std::string (*opening)(const Run& run) = nullptr;
  std::string (*test)(const JudgedTest& test, const Run& run) = nullptr;
  std::string (*closing)(const Run& run) = nullptr;
  // A format that can hold many runs has this in place of the three above, and `report` writes it too.
  std::string (*of_runs)(std::span<const Run> runs) = nullptr;
  // Set for a format that monitoring reads: how its files begin. Such a file is replaced however the run
  // ends, so that an earlier pass never stands for it.
  std::string_view verdict_file_start;
  bool for_all_users = false;  // a new file is readable by all, since another user's service reads it

  [[nodiscard]] bool holds_verdict() const { return !verdict_file_start.empty(); }
};

std::span<const Sink> all_sinks();
const Sink& json_sink();  // the format that can be read again

// The whole file, of a run that holds its tests.
std::string whole_text(const Sink& sink, const Run& run);

}  // namespace xferbench

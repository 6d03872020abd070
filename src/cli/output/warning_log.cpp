#include "cli/output/warning_log.hpp"

#include <fmt/format.h>

#include "plan/check.hpp"

namespace xferbench {

void WarningLog::advise(const TestSpec& test, size_t number, const std::vector<std::string>& warnings) {
  constexpr int kMostAlike = 3;
  for (const std::string& note : memory_notes(test, session_.cluster)) {
    if (is_new(note)) session_.console.inform(note);
  }
  for (const std::string& warning : warnings) {
    if (!is_new(warning)) continue;
    std::string wording = warning;
    std::erase_if(wording, [](char letter) { return letter >= '0' && letter <= '9'; });
    int& count = count_by_wording_[wording];
    if (count == kMostAlike) continue;
    session_.console.warn(
        fmt::format("Test {}: {}{}", number, warning,
                    ++count == kMostAlike ? ". Any more like this are only in --json" : ""));
  }
}

bool WarningLog::is_new(const std::string& message) {
  constexpr size_t kMostRemembered = 4096;  // a sweep may be endless
  if (said_.size() == kMostRemembered) {
    said_.clear();
    count_by_wording_.clear();
  }
  return said_.insert(message).second;
}

}  // namespace xferbench

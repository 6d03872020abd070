#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/session.hpp"
#include "model/test_spec.hpp"

namespace xferbench {

// Shows the warnings and notes of tests, but not one that an earlier test already had. Of warnings that
// differ only in their numbers, as for each pair of GPUs, it shows the first few.
class WarningLog {
 public:
  explicit WarningLog(Session& session) : session_(session) {}
  void advise(const TestSpec& test, size_t number, const std::vector<std::string>& warnings);

 private:
  bool is_new(const std::string& message);

  Session& session_;
  std::set<std::string> said_;
  std::map<std::string, int> count_by_wording_;
};

}  // namespace xferbench

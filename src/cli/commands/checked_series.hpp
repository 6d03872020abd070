#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/commands/workload.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// A series whose tests have all been checked. The ranks share that work, so each checks only its part.
class CheckedSeries {
 public:
  using Visit =
      std::function<void(const PresetTest& test, size_t position, const std::vector<std::string>& warnings)>;

  // All ranks call it together. Throws the InputError of the first illegal test, on every rank.
  CheckedSeries(TestSeries series, const PresetWorkload& workload, Session& session);

  [[nodiscard]] size_t count() const { return count_; }  // of the tests that have entries
  void for_each(const Visit& visit) const;

 private:
  TestSeries series_;
  const Cluster& cluster_;
  size_t count_ = 0;
  std::map<size_t, std::vector<std::string>> warnings_;  // by position, of the tests that have any
};

}  // namespace xferbench

#pragma once

#include <functional>
#include <set>
#include <vector>

#include "assess/counters/counter_judge.hpp"
#include "assess/finding.hpp"
#include "base/deadline.hpp"
#include "cli/session.hpp"
#include "model/test_spec.hpp"
#include "topology/counters/part_monitor.hpp"
#include "topology/load_watch.hpp"

namespace xferbench {

void serialize(auto& archive, CounterChange& counter) {
  archive(counter.part.kind, counter.part.rank, counter.part.index, counter.part.other, counter.name,
          counter.place, counter.before, counter.after, counter.rise, counter.verdict, counter.evidence,
          counter.cure);
}

// What was found on some hosts.
struct HostReport {
  std::vector<Finding> findings;
  std::vector<CounterChange> counters;
};

// Looks at this rank's host before, during and after the tests of `doctor` and `healthcheck`.
class HostInspection {
 public:
  explicit HostInspection(Session& session);

  // For every test. If it is `watched`, the devices that it loads are polled meanwhile.
  void around(const TestSpec& test, bool watched, const std::function<void()>& run);

  // Every rank must call it. Rank 0 gets that of all ranks, and the others an empty one.
  [[nodiscard]] HostReport report();

 private:
  [[nodiscard]] HostReport own_report();

  Session& session_;
  LoadWatch watch_;
  PartMonitor monitor_;
  CounterReadings first_counters_ = monitor_.counters();
  Clock::time_point started_ = Clock::now();
  std::set<int> used_nics_;
};

}  // namespace xferbench

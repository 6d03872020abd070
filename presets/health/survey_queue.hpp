#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "assess/links/link_judge.hpp"
#include "assess/links/time_plan.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// Hands out a survey's tests one at a time. It leaves out the links that need a busy GPU, and those for which
// no time is left. The survey holds only the measurements that were handed out, so its numbers are the run's.
class SurveyQueue {
 public:
  struct Planner {
    std::function<JudgedLinks(Results)> judge;
    // These two append to the tests and the survey. The first only measures unclear links again.
    std::function<void(Results)> plan_repeats;
    std::function<void(Results)> plan_follow_ups;
  };

  // The references outlive the queue. The first call of next() takes over `tests`, and each one that is
  // handed out is put back.
  SurveyQueue(std::vector<SurveyEntry>& survey, std::vector<PresetTest>& tests, const PresetInput& input,
              Planner planner);

  std::optional<PresetTest> next(Results results, const TestClock& clock);

  // Gives up all that has no result, the running test included.
  void run_out_of_time(Results results);

  [[nodiscard]] bool has_found_fault() const { return found_fault_; }
  [[nodiscard]] std::vector<std::string> untested(Results results) const;

 private:
  using Place = std::pair<size_t, size_t>;  // an entry of the test, and the link's position in the survey

  struct Waiting {
    PresetTest test;
    std::vector<Place> links;  // each with its first transfer
    std::vector<Place> pingpongs;
    bool repeats = false;
    TestWork work;  // only under a time limit
  };

  std::vector<Waiting> withdraw(size_t first_test);
  void plan(const std::function<void(Results)>& planner, Results results);
  void note_result(Results results, const TestClock& clock);
  void leave_out(size_t link, std::string reason);
  void leave_out_busy_links();
  void leave_out_disturbed_links(Results results);
  void leave_out_unreached(const Waiting& waiting);
  void drop_left_out_links(Waiting& waiting) const;
  [[nodiscard]] bool is_short_of_time(const TestClock& clock) const;
  PresetTest hand_out(Waiting waiting);

  std::vector<SurveyEntry>& survey_;
  std::vector<PresetTest>& tests_;
  const Cluster& cluster_;
  const Settings& settings_;
  bool has_time_limit_;
  Planner planner_;
  std::deque<Waiting> waiting_;
  std::optional<Waiting> running_;
  std::string unfinished_;  // the label of the test that the limit cut off
  TestTimes times_;
  bool gave_up_repeats_ = false;
  bool found_fault_ = false;
};

}  // namespace xferbench

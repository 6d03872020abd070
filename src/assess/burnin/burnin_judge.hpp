#pragma once

#include <map>
#include <vector>

#include "assess/burnin/burnin_plan.hpp"
#include "assess/burnin/burnin_schedule.hpp"
#include "assess/burnin/event_log.hpp"
#include "assess/burnin/link_speeds.hpp"
#include "assess/burnin/sensor_watch.hpp"
#include "assess/judged_test.hpp"

namespace xferbench {

// Says which test a burn-in runs next, and makes a timeline of the results. It keeps no test, and has no
// clock of its own.
class BurninJudge {
 public:
  BurninJudge(const BurninPlan& plan, const Cluster& cluster);  // which outlive it
  BurninJudge(const BurninJudge&) = delete;
  BurninJudge& operator=(const BurninJudge&) = delete;

  BurninStep next_step(double now_s);
  void add_test(const BurninStep& step, const JudgedTest& test, double from_s, double to_s);
  void add_sensors(const SensorReport& report);
  void add_loss(int rank, double at_s);  // it ends the run, since every pattern needs every rank
  [[nodiscard]] bool has_lost_rank() const { return has_lost_rank_; }

  // Call it about once a second, to add the bandwidths since the last call to the timeline.
  void close_second();
  void conclude();  // judges what is still open

  // Whether the time is up and every pattern has had its turn, or a rank is lost.
  [[nodiscard]] bool is_done() const;
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  std::vector<size_t> take_new_events() { return log_.take_new(); }

 private:
  struct TrafficSum {
    PartTraffic traffic;
    int loads = 0;
  };

  void blame(bool is_ending);

  const BurninPlan& plan_;
  PartFinder parts_;
  std::vector<LinkRecord> records_;  // beside the plan's links
  FailureSearch search_{records_};
  BurninSchedule schedule_{plan_, records_, search_};
  Timeline timeline_;
  EventLog log_{timeline_};
  std::map<Part, TrafficSum> second_;
  double second_start_s_ = 0;
  StepTime latest_;
  bool has_lost_rank_ = false;
};

}  // namespace xferbench

#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "run/executors/core_pool.hpp"
#include "run/executors/job.hpp"
#include "run/phases.hpp"

namespace xferbench {

// All of one rank's jobs for an assignment, taken through their steps together with the other ranks'.
class JobSet {
 public:
  explicit JobSet(CorePool cores) : cores_(std::move(cores)) {}

  [[nodiscard]] CorePool& cores() { return cores_; }

  void prepare(const Assignment& assignment, const JobContext& context, Phases& phases);
  void reset();
  void arm(double timeout_s);
  // Releases the jobs and waits for them. Returns the time between, by the host's clock.
  double run(double timeout_s, Outcomes& outcomes);

  void cancel() noexcept;
  // False if some work is still running: this object, and all that it uses, must then never be freed.
  [[nodiscard]] bool drain(Deadline deadline) noexcept;

 private:
  CorePool cores_;
  std::vector<std::unique_ptr<Job>> jobs_;
};

}  // namespace xferbench

#include "run/job_set.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "run/executors/job_factories.hpp"

namespace xferbench {

void JobSet::prepare(const Assignment& assignment, const JobContext& context, Phases& phases) {
  using ByFactory = std::map<size_t, std::string>;
  std::map<size_t, Job*> jobs_by_factory;
  auto received = phases.deliver([&] {
    std::map<int, ByFactory> by_receiver;
    for (size_t factory = 0; factory < kJobFactories.size(); ++factory) {
      std::unique_ptr<Job> made = kJobFactories[factory](assignment, context);
      if (!made) continue;
      Job* job = jobs_by_factory[factory] = jobs_.emplace_back(std::move(made)).get();
      for (auto& [receiver, info] : job->connection_infos()) by_receiver[receiver][factory] = std::move(info);
    }
    return by_receiver;
  });
  phases.step([&] {
    for (const auto& [factory, job] : jobs_by_factory) {
      ConnectionInfos by_sender;
      for (auto& [sender, infos] : received) {
        if (infos.contains(factory)) by_sender[sender] = std::move(infos[factory]);
      }
      job->connect(by_sender);
    }
  });
}

void JobSet::reset() {
  for (const std::unique_ptr<Job>& job : jobs_) job->reset();
}

void JobSet::arm(double timeout_s) {
  const Deadline deadline = deadline_after(timeout_s);
  for (const std::unique_ptr<Job>& job : jobs_) job->arm(deadline);
}

double JobSet::run(double timeout_s, Outcomes& outcomes) {
  const Deadline deadline = deadline_after(timeout_s);
  const Clock::time_point released = Clock::now();
  for (const std::unique_ptr<Job>& job : jobs_) job->start();
  Clock::time_point ended = released;
  for (const auto& job : std::views::reverse(jobs_)) ended = std::max(ended, job->wait(deadline));
  Clock::time_point began = ended;
  for (const std::unique_ptr<Job>& job : jobs_) {
    began = std::min(began, job->began(released));
    job->collect(outcomes);
  }
  return ms_between(began, ended);
}

void JobSet::cancel() noexcept {
  for (const std::unique_ptr<Job>& job : jobs_) job->cancel();
}

bool JobSet::drain(Deadline deadline) noexcept {
  return std::ranges::all_of(jobs_, [&](const std::unique_ptr<Job>& job) { return job->drain(deadline); });
}

}  // namespace xferbench

#include "assess/links/round_schedule.hpp"

#include <algorithm>

namespace xferbench {

RoundSchedule::Rounds& RoundSchedule::rounds_of(const HostResource& resource) {
  return by_host_[std::pmr::string(resource.host)][std::pmr::string(resource.name)];
}

size_t RoundSchedule::claim(const std::vector<HostResource>& resources) {
  std::vector<Rounds*> schedules;
  schedules.reserve(resources.size());
  for (const HostResource& resource : resources) schedules.push_back(&rounds_of(resource));
  size_t round = 0;
  const auto is_taken = [&](const Rounds* taken) { return round < taken->size() && (*taken)[round]; };
  while (std::ranges::any_of(schedules, is_taken)) ++round;
  for (Rounds* taken : schedules) {
    taken->resize(std::max(taken->size(), round + 1));
    (*taken)[round] = true;
  }
  return round;
}

}  // namespace xferbench

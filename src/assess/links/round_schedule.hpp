#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace xferbench {

// Gives each link the first round in which nothing that it occupies is in use.
template <class Resource>
class RoundSchedule {
 public:
  size_t claim(const std::vector<Resource>& resources) {
    std::vector<std::vector<bool>*> schedules;
    schedules.reserve(resources.size());
    for (const Resource& resource : resources) schedules.push_back(&taken_[resource]);
    size_t round = 0;
    const auto is_taken = [&](const std::vector<bool>* taken) {
      return round < taken->size() && (*taken)[round];
    };
    while (std::ranges::any_of(schedules, is_taken)) ++round;
    for (std::vector<bool>* taken : schedules) {
      taken->resize(std::max(taken->size(), round + 1));
      (*taken)[round] = true;
    }
    return round;
  }

 private:
  std::unordered_map<Resource, std::vector<bool>> taken_;  // by round
};

}  // namespace xferbench

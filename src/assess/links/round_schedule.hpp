#pragma once

#include <algorithm>
#include <memory_resource>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace xferbench {

// Gives each link the first round in which nothing that it occupies is in use.
template <class Resource>
class RoundSchedule {
 public:
  size_t claim(const std::vector<Resource>& resources) {
    std::vector<Rounds*> schedules;
    schedules.reserve(resources.size());
    for (const Resource& resource : resources) schedules.push_back(&taken_[Key(resource)]);
    size_t round = 0;
    const auto is_taken = [&](const Rounds* taken) { return round < taken->size() && (*taken)[round]; };
    while (std::ranges::any_of(schedules, is_taken)) ++round;
    for (Rounds* taken : schedules) {
      taken->resize(std::max(taken->size(), round + 1));
      (*taken)[round] = true;
    }
    return round;
  }

 private:
  using Key = std::conditional_t<std::is_same_v<Resource, std::string>, std::pmr::string, Resource>;
  using Rounds = std::pmr::vector<bool>;

  // On the heap, the items of a large cluster would leave holes between the entries of its tests. All that
  // is allocated later would be scattered over those holes, and miss the caches.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Key, Rounds> taken_{&arena_};
};

}  // namespace xferbench

#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <memory_resource>
#include <string>
#include <unordered_map>
#include <vector>

namespace xferbench {

// Something in a host that only one link may use at a time.
struct HostResource {
  std::string host;
  std::string name;  // empty for links that take turns on their host

  auto operator<=>(const HostResource&) const = default;
};

// Gives each link the first round in which nothing that it occupies is in use.
class RoundSchedule {
 public:
  size_t claim(const std::vector<HostResource>& resources);

 private:
  using Rounds = std::pmr::vector<bool>;  // whether each is taken

  Rounds& rounds_of(const HostResource& resource);

  // On the heap, the items of a large cluster would leave holes between the entries of its tests. All that
  // is allocated later would be scattered over those holes, and miss the caches.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::pmr::string, std::pmr::map<std::pmr::string, Rounds>> by_host_{&arena_};
};

}  // namespace xferbench

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/collective.hpp"
#include "model/test_spec.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// Transfers of our own that put a collective's traffic on the links, all at once. That traffic is what busbw
// assumes: a ring through all members, or for an all-to-all a share from each member to each other.
//
// An island is the members that can share memory: those of one host, or of one pod. Within it GPUs copy to
// each other. What leaves it goes to the next island, spread over the rails that the two have in common.
class LinkTraffic {
 public:
  // The cluster must outlive it.
  LinkTraffic(std::span<const Executor> members, const Cluster& cluster);

  // Set if no transfer can carry the traffic between two islands.
  [[nodiscard]] const std::optional<std::string>& why_impossible() const { return why_impossible_; }
  [[nodiscard]] bool uses_nics() const { return islands_.size() > 1; }
  [[nodiscard]] TestSpec test_for(const Collective& collective) const;

 private:
  // A route, and its part of the traffic that it serves.
  struct Hop {
    Route route;
    double part = 1;
    Memory receiver;
  };

  struct Island {
    std::vector<Memory> gpus;
    std::vector<Hop> ring;       // the parts of each sender add up to 1
    std::vector<Hop> all_pairs;  // the same
    std::vector<Hop> outward;    // the parts of all add up to 1
  };

  void join_within(Island& island) const;
  void add_copy(std::vector<Hop>& hops, const Memory& from, const Memory& to, double part) const;

  const Cluster& cluster_;
  std::vector<Island> islands_;  // the first holds the first member
  std::optional<std::string> why_impossible_;
};

}  // namespace xferbench

#pragma once

#include <compare>
#include <vector>

#include "assess/links/link.hpp"
#include "topology/machine.hpp"
#include "topology/part.hpp"

namespace xferbench {

// One direction of a part. It is the smallest thing that a test can clear or accuse.
struct PartUse {
  Part part;
  Direction direction = Direction::In;  // never Both
  bool by_peer = false;  // a host link that carries data between GPUs, which may be slow by itself

  auto operator<=>(const PartUse&) const = default;
};

inline Direction reversed(Direction direction) {
  return direction == Direction::In ? Direction::Out : Direction::In;
}

// A link crosses parts that the links of earlier stages test more directly.
inline constexpr int kLinkStages = 4;

// What a link's result says something about.
struct LinkUses {
  int stage = 0;
  std::vector<PartUse> tested;   // it fills these, so its figure is that of the slowest
  std::vector<PartUse> crossed;  // these have links of their own, in an earlier stage
  bool both_ways = false;        // it tests both directions of one part, and so clears neither
};

// Ranks of one host may see the same device. Such a part goes by its name on the first of them.
class PartFinder {
 public:
  explicit PartFinder(const Cluster& cluster);  // which outlives it

  [[nodiscard]] LinkUses uses_of(const SurveyLink& link) const;
  // The NIC at the sending (Out) or receiving (In) end of a link.
  [[nodiscard]] PartUse nic_use_of(const SurveyLink& link, Direction direction) const;
  [[nodiscard]] Part first_name_of(Part part) const;
  [[nodiscard]] int first_rank_on_host(int rank) const {
    return ranks_of_host_.at(host_of_.at(rank)).front();
  }
  [[nodiscard]] size_t host_count() const { return ranks_of_host_.size(); }
  [[nodiscard]] const Cluster& cluster() const { return *cluster_; }

 private:
  [[nodiscard]] std::vector<PartUse> path_of_uses(const SurveyLink& link) const;
  [[nodiscard]] std::vector<PartUse> flawed_uses(const SurveyLink& link) const;

  const Cluster* cluster_;
  std::vector<size_t> host_of_;  // by rank
  std::vector<std::vector<int>> ranks_of_host_;
};

// The ranks whose memory or executor a link uses: one, or the sender and the receiver.
std::vector<int> ranks_of(const SurveyLink& link);

}  // namespace xferbench

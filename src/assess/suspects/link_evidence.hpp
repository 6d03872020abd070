#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "assess/suspects/fault_map.hpp"

namespace xferbench {

// Whether two links over the same network both broke, or else the first is about as fast as the second or
// faster.
bool fares_no_worse(const LinkHealth& one, const LinkHealth& other);

// What the links' figures show of each part, and so which parts could explain a link that fails.
class LinkEvidence {
 public:
  // `uses` stands beside `links`. All three outlive it.
  LinkEvidence(std::span<const LinkHealth> links, std::span<const LinkUses> uses, FaultMap& map)
      : links_(links), uses_(uses), map_(map) {}

  // For each link between two ranks' NICs, before any is recorded. Where other faults break all of a NIC's
  // links with host memory, one with its partner's GPU may still show that it works.
  void note_working_nic(size_t link);
  // Enters the link's figures in the map's records of the parts that it tests.
  void record(size_t link);
  // Whether the link got about all that this crossed part can give.
  [[nodiscard]] bool is_held_back_by(size_t link, const PartUse& use) const;
  // For a link that fails, once all links of its stage are recorded.
  [[nodiscard]] Symptom symptom_of(size_t link);

 private:
  void add_untested_parts(Symptom& symptom) const;
  void record_crossed_nic(size_t link, const PartUse& nic);
  void record_peer_traffic(size_t link);
  [[nodiscard]] PartUse slowest_of(const std::vector<PartUse>& uses) const;
  [[nodiscard]] double with_other_node(const PartUse& use) const;
  [[nodiscard]] std::optional<PartUse> node_behind(size_t link) const;
  [[nodiscard]] std::vector<PartUse> candidates_for_slowness(size_t link) const;
  [[nodiscard]] std::vector<PartUse> parts_not_shown_better(size_t link) const;

  std::span<const LinkHealth> links_;
  std::span<const LinkUses> uses_;
  FaultMap& map_;
  // By test: the share of a slow memory's rate that it used.
  std::map<std::pair<size_t, Part>, double> memory_load_;
  std::set<Part> slow_loopbacks_;
  std::set<PartUse> working_nics_;
  std::set<PartUse> in_doubt_;          // of NICs, after a link between two of them has failed
  std::map<Part, int> broken_on_node_;  // host links
  std::map<PartUse, double> gbps_with_other_node_;
  std::map<PartUse, double> gbps_through_port_;  // of NICs, with GPU memory at either end
  std::set<PartUse> passed_through_port_;        // of GPUDirect
};

}  // namespace xferbench

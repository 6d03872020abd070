#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "assess/links/link_judge.hpp"
#include "assess/suspects/surveyed_nics.hpp"

namespace xferbench {

// The links between NICs that have run or are planned.
struct NicTrials {
  using Trial = std::tuple<LinkClass, PartUse, PartUse>;  // with its sender and its receiver

  static Trial trial_of(LinkClass type, const SurveyedNic& one, const SurveyedNic& other) {
    return one.use.direction == Direction::Out ? Trial{type, one.use, other.use}
                                               : Trial{type, other.use, one.use};
  }

  std::set<Trial> all;
  std::set<Trial> with_other_node;
  std::set<PartUse> with_sound_own_nic;  // those that had a sound partner on their own host
  std::set<PartUse> retried;             // senders
  std::set<PartUse> crossed;             // those that had a partner on another rail
  std::map<std::pair<LinkClass, PartUse>, int> gpu_follow_ups;  // by the NIC at the GPU's end
  bool rails_are_joined = false;
};

// Finds a NIC a partner that it has not had yet. Each search returns null if there is none.
class NicPartners {
 public:
  // Without `across_rails`, every partner is of the NIC's own rail.
  NicPartners(const JudgedLinks& judged, const PartFinder& parts, bool across_rails);

  [[nodiscard]] const std::map<PartUse, SurveyedNic>& ports() const { return ports_; }
  [[nodiscard]] bool is_cleared(const SurveyedNic& port) const { return faults_.record_of(port.use).passed; }
  [[nodiscard]] bool lacks_memory(const SurveyedNic& port) const;
  [[nodiscard]] bool is_new(LinkClass type, const SurveyedNic& port, const SurveyedNic& partner) const;
  bool all_fail_on_host_of(const SurveyedNic& port);

  const SurveyedNic* partner_at(const SurveyedNic& port, std::ptrdiff_t steps);
  const SurveyedNic* other_neighbour(const SurveyedNic& port, std::ptrdiff_t steps);
  const SurveyedNic* sound_partner(const SurveyedNic& port, LinkClass type);
  const SurveyedNic* partner_on_another_rail(const SurveyedNic& port, LinkClass type);
  const SurveyedNic* partner_on_own_host(const SurveyedNic& port);
  [[nodiscard]] const SurveyedNic* partner_that_passed(const SurveyedNic& port, LinkClass type) const;

  NicTrials trials;

 private:
  using PortList = std::vector<const SurveyedNic*>;

  void note_pass(const SurveyLink& link);
  const SurveyedNic* sound_partner_on(int host, const SurveyedNic& port, LinkClass type);
  const SurveyedNic* next_on_own_host(const SurveyedNic& port);

  const FaultMap& faults_;
  const PartFinder& parts_;
  std::map<PartUse, SurveyedNic> ports_;
  std::map<std::pair<int, Direction>, PortList> on_rail_;
  std::map<std::pair<int, Direction>, PortList> on_host_;
  std::map<std::pair<int, Direction>, std::map<PartUse, const SurveyedNic*>> free_;  // sound ones, by rail
  std::map<const SurveyedNic*, size_t> tests_of_;
  std::map<PartUse, const SurveyedNic*> passed_with_;  // its first such partner that has sound memory
  bool across_rails_ = false;
};

}  // namespace xferbench

#include "assess/suspects/nic_follow_ups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "assess/suspects/distant_links.hpp"
#include "assess/suspects/hidden_causes.hpp"
#include "assess/suspects/host_memory.hpp"
#include "assess/suspects/nic_partners.hpp"

namespace xferbench {
namespace {

class NicTestPlanner {
 public:
  NicTestPlanner(const JudgedLinks& judged, const PartFinder& parts, bool across_rails)
      : faults_(judged.faults), parts_(parts), partners_(judged, parts, across_rails) {}

  std::vector<SurveyLink> find() && {
    // Among many hosts, the first partner may lie across a bad uplink.
    const int enough = has_few_hosts() ? 1 : 2;
    for (const auto& [use, port] : partners_.ports()) {
      const UseRecord record = faults_.record_of(use);
      if (record.passed || (record.proven && record.defect == Defect::Flawed)) continue;
      if (record.isolations >= enough) {
        if (enough > 1 && !partners_.lacks_memory(port)) rule_out_uplink(port);
        if (!partners_.lacks_memory(port)) rule_out_uplink_of_its_host(port);
        continue;
      }
      if (port.with_host_memory->state == LinkHealth::State::Unjudged || partners_.lacks_memory(port))
        continue;
      // A NIC that fails its loopback is singled out already. One partner may show in which direction it is
      // slow.
      if (port.with_host_memory->link->loopback &&
          (!record.measured || partners_.trials.crossed.contains(use)))
        continue;
      const SurveyedNic* partner = partners_.other_neighbour(port, 1);
      if (partner == nullptr) partner = partners_.sound_partner(port, LinkClass::Nic);
      if (partner == nullptr) partner = partners_.other_neighbour(port, 2);
      add(port, *port.with_host_memory->link, partner);
      if (record.symptom && (record.proven ? partners_.all_fail_on_host_of(port) : partner == nullptr))
        add_loopback(port);
      // The faults of its partners may hide that it shares them, as on a dead rail.
      if (!record.symptom && !record.measured && partner == nullptr) add_loopback(port);
    }
    add_gpu_links();
    if (has_few_hosts()) retry_paths();
    if (!partners_.trials.rails_are_joined &&
        std::ranges::count(links_, LinkRole::CrossRail, &SurveyLink::role) > 0)
      try_rails_first();
    return std::move(links_);
  }

 private:
  [[nodiscard]] bool has_few_hosts() const { return parts_.host_count() < kLeastHostsForDistantLinks; }

  // All partners so far may have been across a bad uplink, if a neighbour has a fault of its own. So the NIC
  // runs with the nearest sound one on each side, and with a neighbour that only lacks sound memory. Its
  // loopback then shows whether the fault can lie outside it at all.
  void rule_out_uplink(const SurveyedNic& port) {
    constexpr int kMostSteps = 4;
    for (const int side : {-1, 1}) {
      for (int steps = 1; steps <= kMostSteps; ++steps) {
        const SurveyedNic* partner = partners_.partner_at(port, std::ptrdiff_t{side} * steps);
        if (partner == nullptr) return;
        if (partners_.lacks_memory(*partner)) {
          if (steps == 1) add_with_other_node(port, *partner);
        } else if (partners_.is_cleared(*partner)) {
          if (partners_.is_new(LinkClass::Nic, port, *partner))
            add(port, *port.with_host_memory->link, partner);
          break;
        }
        if (steps == 1) add_loopback(port);
      }
    }
  }

  // A host may be alone behind its uplink. If all of its NICs fail, each sends to itself, and then to another
  // of them, which crosses the cables too.
  void rule_out_uplink_of_its_host(const SurveyedNic& port) {
    if (!partners_.all_fail_on_host_of(port)) return;
    add_loopback(port);
    const UseRecord record = faults_.record_of(port.use);
    if (is_better_than_fault(record.loopback_gbps, record.gbps))
      add(port, *port.with_host_memory->link, partners_.partner_on_own_host(port));
  }

  // Among few hosts, no distant links follow that would show whether a path still fails.
  void retry_paths() {
    for (const auto& [use, port] : partners_.ports()) {
      const SurveyLink& surveyed = *port.with_host_memory->link;
      if (use.direction != Direction::Out || !port.with_host_memory->fails() || !surveyed.flaw.empty() ||
          surveyed.loopback || partners_.trials.retried.contains(use) || !partners_.is_cleared(port) ||
          !faults_.record_of(parts_.nic_use_of(surveyed, Direction::In)).passed)
        continue;
      links_.push_back(joined_link(surveyed, surveyed, surveyed, LinkRole::Retry, parts_.cluster()));
    }
  }

  void add_with_other_node(const SurveyedNic& port, const SurveyedNic& partner) {
    const auto memory_in = [&](auto& route) -> auto& {
      return partner.use.direction == Direction::Out ? route.sources.at(0) : route.destinations.at(0);
    };
    const Memory& faulty = memory_in(partner.with_host_memory->link->routes.front());
    const std::optional<int> node = other_node(parts_.cluster().at(faulty.rank), faulty.index);
    if (!node ||
        !partners_.trials.with_other_node.insert(NicTrials::trial_of(LinkClass::Nic, port, partner)).second)
      return;
    add(port, *port.with_host_memory->link, &partner);
    SurveyLink& link = links_.back();
    memory_in(link.routes.front()).index = *node;
    link.name += fmt::format(" with NUMA node {} of R{}", *node, faulty.rank);
    link.role = LinkRole::OtherNode;
  }

  // `own` is the link through `port` whose end there is kept.
  void add(const SurveyedNic& port, const SurveyLink& own, const SurveyedNic* partner) {
    if (partner == nullptr) return;
    partners_.trials.all.insert(NicTrials::trial_of(own.type, port, *partner));
    const SurveyLink& far = *partner->with_host_memory->link;
    const bool sends = port.use.direction == Direction::Out;
    const LinkRole role = partner->rail() == port.rail() ? LinkRole::FollowUp : LinkRole::CrossRail;
    SurveyLink& link =
        links_.emplace_back(joined_link(sends ? own : far, sends ? far : own, own, role, parts_.cluster()));
    if (far.kind != port.with_host_memory->link->kind || own.loopback) link.kind.clear();
  }

  // If it fails too, the fault is inside this NIC. If it passes, the port and the cable are still in doubt.
  void add_loopback(const SurveyedNic& port) {
    const PartUse out{port.use.part, Direction::Out};
    const PartUse in{port.use.part, Direction::In};
    if (!partners_.ports().contains(out) || !partners_.ports().contains(in) ||
        !partners_.trials.all.emplace(LinkClass::Nic, out, in).second)
      return;
    const SurveyLink& sending = *partners_.ports().at(out).with_host_memory->link;
    if (std::optional<SurveyLink> link = link_within_nic(
            sending, *partners_.ports().at(in).with_host_memory->link, sending, parts_.cluster()))
      links_.push_back(*std::move(link));
  }

  // A fault at the far end hides what the way between a GPU and its own NIC can do.
  void add_gpu_links() {
    constexpr double kHeldBackByOwnNic = 0.88;
    for (const auto& [use, port] : partners_.ports()) {
      const UseRecord nic = faults_.record_of(use);
      for (const LinkHealth* health : port.with_gpu_memory) {
        // Without a figure for host memory, nothing shows that the network between the two NICs is sound. So
        // the link runs with another partner, and again once the NIC has passed with one.
        if (health->fails() && !nic.passed && !nic.proven &&
            partners_.trials.gpu_follow_ups[{health->link->type, use}] == 0)
          add(port, *health->link, partners_.sound_partner(port, health->link->type));
        if (health->fails() && !port.with_host_memory->passes())
          add(port, *health->link, partners_.partner_that_passed(port, health->link->type));
        if (health->state != LinkHealth::State::Explained) continue;
        const LinkUses uses = parts_.uses_of(*health->link);
        const auto is_accused_gpu = [&](const PartUse& crossed) {
          const PartKind kind = crossed.part.kind;
          return (kind == PartKind::GpuMemory || kind == PartKind::HostLink) &&
                 faults_.record_of(crossed).symptom;
        };
        const UseRecord record = faults_.record_of(uses.tested.front());
        const bool is_hidden_by_nic = nic.symptom && record.gbps >= kHeldBackByOwnNic * nic.gbps;
        if (record.passed || record.symptom || is_hidden_by_nic ||
            std::ranges::any_of(uses.crossed, is_accused_gpu))
          continue;
        const SurveyedNic* partner = partners_.sound_partner(port, health->link->type);
        add(port, *health->link, partner);
        // A NIC that has not passed may be cut off from this partner, which host memory then shows.
        if (partner != nullptr && !nic.passed && !partners_.lacks_memory(port) &&
            partners_.is_new(LinkClass::Nic, port, *partner))
          add(port, *port.with_host_memory->link, partner);
      }
    }
  }

  // A link that fails between rails accuses a NIC only if such a link can pass at all, and it fails only
  // after half a minute of retries. So a link between two sound NICs goes first, by itself.
  void try_rails_first() {
    for (const auto& [use, port] : partners_.ports()) {
      const SurveyedNic* partner =
          partners_.is_cleared(port) ? partners_.partner_on_another_rail(port, LinkClass::Nic) : nullptr;
      if (partner == nullptr || !partners_.is_cleared(*partner)) continue;
      std::erase_if(links_, [](const SurveyLink& link) { return link.role == LinkRole::CrossRail; });
      return add(port, *port.with_host_memory->link, partner);
    }
  }

  const FaultMap& faults_;
  const PartFinder& parts_;
  NicPartners partners_;
  std::vector<SurveyLink> links_;
};

}  // namespace

std::vector<SurveyLink> links_to_other_nics(const JudgedLinks& judged, const PartFinder& parts,
                                            bool across_rails) {
  return judged.faults.uses.empty() ? std::vector<SurveyLink>()
                                    : NicTestPlanner(judged, parts, across_rails).find();
}

}  // namespace xferbench

#include "assess/suspects/nic_follow_ups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "assess/suspects/distant_links.hpp"
#include "assess/suspects/host_memory.hpp"
#include "assess/suspects/surveyed_nics.hpp"

namespace xferbench {
namespace {

constexpr size_t kMostTestsOfOnePartner = 4;  // in one batch, since they run one after another

using PortList = std::vector<const SurveyedNic*>;

class PartnerFinder {
 public:
  PartnerFinder(const JudgedLinks& judged, const PartFinder& parts, bool across_rails)
      : faults_(judged.faults), parts_(parts), ports_(surveyed_nics(judged.links, judged.lost_ranks, parts)) {
    for (const auto& [use, port] : ports_) {
      on_rail_[{port.rail(), use.direction}].push_back(&port);
      on_host_[{parts.first_rank_on_host(use.part.rank), use.direction}].push_back(&port);
      if (is_cleared(port) && !lacks_memory(port)) free_[{port.rail(), use.direction}].emplace(use, &port);
    }

    for (const LinkHealth& health : judged.links) {
      const SurveyLink& link = *health.link;
      if (!is_nic_link(link.type) || link.routes.front().destinations.empty()) continue;
      tried_.emplace(link.type, parts.nic_use_of(link, Direction::Out),
                     parts.nic_use_of(link, Direction::In));
      if (link.role == LinkRole::OtherNode)
        with_other_node_.emplace(link.type, parts.nic_use_of(link, Direction::Out),
                                 parts.nic_use_of(link, Direction::In));
      if (link.type != LinkClass::Nic && link.role != LinkRole::Survey)
        ++gpu_follow_ups_[{
            link.type,
            parts.nic_use_of(link, link.type == LinkClass::NicFromGpu ? Direction::Out : Direction::In)}];
      if (link.role != LinkRole::CrossRail || !link.unusable.empty()) continue;
      crossed_.insert({parts.nic_use_of(link, Direction::Out), parts.nic_use_of(link, Direction::In)});
      rails_are_joined_ = rails_are_joined_ || health.passes();
    }
    across_rails_ = across_rails && (rails_are_joined_ || crossed_.empty());
  }

  std::vector<SurveyLink> find() && {
    // Among many hosts, the first partner may lie across a bad uplink.
    const int enough = parts_.cluster().size() < kLeastHostsForDistantLinks ? 1 : 2;
    for (const auto& [use, port] : ports_) {
      const UseRecord record = faults_.record_of(use);
      if (record.passed || (record.proven && record.defect == Defect::Flawed)) continue;
      if (record.isolations >= enough) {
        if (enough > 1 && !lacks_memory(port)) rule_out_uplink(port);
        continue;
      }
      if (port.with_host_memory->state == LinkHealth::State::Unjudged || lacks_memory(port)) continue;
      // A NIC that fails its loopback is singled out already. One partner may show in which direction it is
      // slow.
      if (port.with_host_memory->link->loopback && (!record.measured || crossed_.contains(use))) continue;
      const SurveyedNic* partner = other_neighbour(port, 1);
      if (partner == nullptr) partner = sound_partner(port, LinkClass::Nic);
      if (partner == nullptr) partner = other_neighbour(port, 2);
      add(port, *port.with_host_memory->link, partner);
      if (partner == nullptr && record.symptom && !record.proven) add_loopback(port);
    }
    add_gpu_links();
    if (!rails_are_joined_ && std::ranges::count(links_, LinkRole::CrossRail, &SurveyLink::role) > 0)
      try_rails_first();
    return std::move(links_);
  }

 private:
  using Trial = std::tuple<LinkClass, PartUse, PartUse>;

  [[nodiscard]] bool is_cleared(const SurveyedNic& port) const { return faults_.record_of(port.use).passed; }

  [[nodiscard]] bool lacks_memory(const SurveyedNic& port) const {
    return has_faulty_memory(port, faults_, parts_);
  }

  static Trial trial_of(LinkClass type, const SurveyedNic& one, const SurveyedNic& other) {
    return one.use.direction == Direction::Out ? Trial{type, one.use, other.use}
                                               : Trial{type, other.use, one.use};
  }

  [[nodiscard]] bool is_new(LinkClass type, const SurveyedNic& port, const SurveyedNic& partner) const {
    return port.use.part != partner.use.part && !tried_.contains(trial_of(type, port, partner));
  }

  // The NIC of its rail that is `steps` ranks further on, or back if that is negative, and can be its
  // partner.
  const SurveyedNic* partner_at(const SurveyedNic& port, std::ptrdiff_t steps) {
    const PortList& ring = on_rail_[{port.rail(), reversed(port.use.direction)}];
    if (ring.empty()) return nullptr;
    const auto part_of = [](const SurveyedNic* other) { return other->use.part; };
    const auto place =
        steps > 0 ? std::ranges::upper_bound(ring, port.use.part, {}, part_of) - ring.begin() + steps - 1
                  : std::ranges::lower_bound(ring, port.use.part, {}, part_of) - ring.begin() -
                        steps * (std::ssize(ring) - 1);
    return ring[place % std::ssize(ring)];
  }

  // All partners so far may have been across a bad uplink, if a neighbour has a fault of its own. So the NIC
  // runs with the nearest sound one on each side, and with a neighbour that only lacks sound memory. Its
  // loopback then shows whether the fault can lie outside it at all.
  void rule_out_uplink(const SurveyedNic& port) {
    constexpr int kMostSteps = 4;
    for (const int side : {-1, 1}) {
      for (int steps = 1; steps <= kMostSteps; ++steps) {
        const SurveyedNic* partner = partner_at(port, std::ptrdiff_t{side} * steps);
        if (partner == nullptr) return;
        if (lacks_memory(*partner)) {
          if (steps == 1) add_with_other_node(port, *partner);
        } else if (is_cleared(*partner)) {
          if (is_new(LinkClass::Nic, port, *partner)) add(port, *port.with_host_memory->link, partner);
          break;
        }
        if (steps == 1 && fails_on_several_rails(port)) add_loopback(port);
      }
    }
  }

  bool fails_on_several_rails(const SurveyedNic& port) {
    return std::ranges::count_if(
               on_host_[{parts_.first_rank_on_host(port.use.part.rank), port.use.direction}],
               [](const SurveyedNic* own) { return !own->with_host_memory->passes(); }) > 1;
  }

  void add_with_other_node(const SurveyedNic& port, const SurveyedNic& partner) {
    const auto memory_in = [&](auto& route) -> auto& {
      return partner.use.direction == Direction::Out ? route.sources.at(0) : route.destinations.at(0);
    };
    const Memory& faulty = memory_in(partner.with_host_memory->link->routes.front());
    const std::optional<int> node = other_node(parts_.cluster().at(faulty.rank), faulty.index);
    if (!node || !with_other_node_.insert(trial_of(LinkClass::Nic, port, partner)).second) return;
    add(port, *port.with_host_memory->link, &partner);
    SurveyLink& link = links_.back();
    memory_in(link.routes.front()).index = *node;
    link.name += fmt::format(" with NUMA node {} of R{}", *node, faulty.rank);
    link.role = LinkRole::OtherNode;
  }

  // The survey has each NIC send to the next rank, so this is the ring the other way round. At the edge of a
  // switch, it keeps a NIC on its own side.
  const SurveyedNic* other_neighbour(const SurveyedNic& port, std::ptrdiff_t steps) {
    const SurveyedNic* neighbour = partner_at(port, port.use.direction == Direction::In ? steps : -steps);
    if (neighbour == nullptr) return nullptr;
    const bool is_faulty = faults_.record_of(neighbour->use).proven || lacks_memory(*neighbour);
    return is_new(LinkClass::Nic, port, *neighbour) && !is_faulty ? neighbour : nullptr;
  }

  const SurveyedNic* sound_partner(const SurveyedNic& port, LinkClass type) {
    std::map<PartUse, const SurveyedNic*>& free = free_[{port.rail(), reversed(port.use.direction)}];
    auto next = free.lower_bound(port.use);
    // Away from its partner in the survey. If it has failed with a sound one, a bad uplink may lie on that
    // side.
    const bool turns = type == LinkClass::Nic && faults_.record_of(port.use).isolations > 0;
    const bool backward = (port.use.direction == Direction::Out) != turns;
    for (size_t looked_at = 0; looked_at < free.size(); ++looked_at) {
      if (backward) next = std::prev(next == free.begin() ? free.end() : next);
      if (!backward && looked_at > 0) ++next;
      if (next == free.end()) next = free.begin();
      const SurveyedNic* partner = next->second;
      if (!is_new(type, port, *partner)) continue;
      if (++tests_of_[partner] == kMostTestsOfOnePartner) free.erase(next);
      return partner;
    }
    return across_rails_ ? partner_on_another_rail(port, type) : nullptr;
  }

  // On the next host or its own. Without a sound one, two NICs of its own host may still clear each other.
  const SurveyedNic* partner_on_another_rail(const SurveyedNic& port, LinkClass type) {
    const Direction wanted = reversed(port.use.direction);
    const int host = parts_.first_rank_on_host(port.use.part.rank);
    const PortList& own = on_host_[{host, wanted}];
    auto next = on_host_.lower_bound({host + 1, Direction::In});
    const int next_host = (next != on_host_.end() ? next : on_host_.begin())->first.first;
    for (const PortList* ports : std::array<const PortList*, 2>{&on_host_[{next_host, wanted}], &own}) {
      for (const SurveyedNic* partner : *ports) {
        if (partner->rail() != port.rail() && is_cleared(*partner) && is_new(type, port, *partner))
          return partner;
      }
    }
    const auto same = std::ranges::find(own, port.rail(), &SurveyedNic::rail);
    if (type != LinkClass::Nic || same == own.end()) return nullptr;
    const auto step = wanted == Direction::In ? 1 : std::ssize(own) - 1;
    const SurveyedNic* partner = own[(same - own.begin() + step) % std::ssize(own)];
    return is_new(type, port, *partner) ? partner : nullptr;
  }

  // `own` is the link through `port` whose end there is kept.
  void add(const SurveyedNic& port, const SurveyLink& own, const SurveyedNic* partner) {
    if (partner == nullptr) return;
    tried_.insert(trial_of(own.type, port, *partner));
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
    if (!ports_.contains(out) || !ports_.contains(in) || !tried_.emplace(LinkClass::Nic, out, in).second)
      return;
    const SurveyLink& sending = *ports_.at(out).with_host_memory->link;
    if (std::optional<SurveyLink> link =
            link_within_nic(sending, *ports_.at(in).with_host_memory->link, sending, parts_.cluster()))
      links_.push_back(*std::move(link));
  }

  // A fault at the far end hides what the way between a GPU and its own NIC can do.
  void add_gpu_links() {
    constexpr double kHeldBackByOwnNic = 0.88;
    for (const auto& [use, port] : ports_) {
      const UseRecord nic = faults_.record_of(use);
      for (const LinkHealth* health : port.with_gpu_memory) {
        // Without a figure for host memory, nothing shows that the network between the two NICs is sound.
        if (health->fails() && !nic.passed && !nic.proven && gpu_follow_ups_[{health->link->type, use}] == 0)
          add(port, *health->link, sound_partner(port, health->link->type));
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
        const SurveyedNic* partner = sound_partner(port, health->link->type);
        add(port, *health->link, partner);
        // A NIC that has not passed may be cut off from this partner, which host memory then shows.
        if (partner != nullptr && !nic.passed && !lacks_memory(port) &&
            is_new(LinkClass::Nic, port, *partner))
          add(port, *port.with_host_memory->link, partner);
      }
    }
  }

  // A link that fails between rails accuses a NIC only if such a link can pass at all, and it fails only
  // after half a minute of retries. So a link between two sound NICs goes first, by itself.
  void try_rails_first() {
    for (const auto& [use, port] : ports_) {
      const SurveyedNic* partner = is_cleared(port) ? partner_on_another_rail(port, LinkClass::Nic) : nullptr;
      if (partner == nullptr || !is_cleared(*partner)) continue;
      std::erase_if(links_, [](const SurveyLink& link) { return link.role == LinkRole::CrossRail; });
      return add(port, *port.with_host_memory->link, partner);
    }
  }

  const FaultMap& faults_;
  const PartFinder& parts_;
  std::map<PartUse, SurveyedNic> ports_;
  std::map<std::pair<int, Direction>, PortList> on_rail_;
  std::map<std::pair<int, Direction>, PortList> on_host_;
  std::map<std::pair<int, Direction>, std::map<PartUse, const SurveyedNic*>> free_;  // sound ones, by rail
  std::map<const SurveyedNic*, size_t> tests_of_;
  std::set<Trial> tried_;
  std::set<Trial> with_other_node_;
  std::set<PartUse> crossed_;                                    // those that had a partner on another rail
  std::map<std::pair<LinkClass, PartUse>, int> gpu_follow_ups_;  // so far, by the NIC at the GPU's end
  bool rails_are_joined_ = false;
  bool across_rails_ = false;
  std::vector<SurveyLink> links_;
};

}  // namespace

std::vector<SurveyLink> links_to_other_nics(const JudgedLinks& judged, const PartFinder& parts,
                                            bool across_rails) {
  return judged.faults.uses.empty() ? std::vector<SurveyLink>()
                                    : PartnerFinder(judged, parts, across_rails).find();
}

}  // namespace xferbench

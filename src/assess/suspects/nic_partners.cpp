#include "assess/suspects/nic_partners.hpp"

#include <algorithm>
#include <iterator>

#include "assess/suspects/host_memory.hpp"

namespace xferbench {
namespace {

constexpr size_t kMostTestsOfOnePartner = 4;  // in one batch, since they run one after another

}  // namespace

NicPartners::NicPartners(const JudgedLinks& judged, const PartFinder& parts, bool across_rails)
    : faults_(judged.faults), parts_(parts), ports_(surveyed_nics(judged.links, judged.lost_ranks, parts)) {
  for (const auto& [use, port] : ports_) {
    on_rail_[{port.rail(), use.direction}].push_back(&port);
    on_host_[{parts.first_rank_on_host(use.part.rank), use.direction}].push_back(&port);
    if (is_cleared(port) && !lacks_memory(port)) free_[{port.rail(), use.direction}].emplace(use, &port);
  }

  for (const LinkHealth& health : judged.links) {
    const SurveyLink& link = *health.link;
    if (!is_nic_link(link.type) || link.routes.front().destinations.empty()) continue;
    trials.all.emplace(link.type, parts.nic_use_of(link, Direction::Out),
                       parts.nic_use_of(link, Direction::In));
    if (link.type == LinkClass::Nic && health.passes() && !link.shares_fabric()) note_pass(link);
    if (link.role == LinkRole::Retry) trials.retried.insert(parts.nic_use_of(link, Direction::Out));
    if (link.role == LinkRole::OtherNode)
      trials.with_other_node.emplace(link.type, parts.nic_use_of(link, Direction::Out),
                                     parts.nic_use_of(link, Direction::In));
    if (link.type != LinkClass::Nic && link.role != LinkRole::Survey)
      ++trials.gpu_follow_ups[{
          link.type,
          parts.nic_use_of(link, link.type == LinkClass::NicFromGpu ? Direction::Out : Direction::In)}];
    if (link.role != LinkRole::CrossRail || !link.unusable.empty()) continue;
    for (const Direction direction : {Direction::Out, Direction::In}) {
      if (ranks_of(link).size() == 1 && faults_.record_of(parts.nic_use_of(link, reversed(direction))).passed)
        trials.with_sound_own_nic.insert(parts.nic_use_of(link, direction));
    }
    trials.crossed.insert({parts.nic_use_of(link, Direction::Out), parts.nic_use_of(link, Direction::In)});
    trials.rails_are_joined = trials.rails_are_joined || health.passes();
  }
  across_rails_ = across_rails && (trials.rails_are_joined || trials.crossed.empty());
}

void NicPartners::note_pass(const SurveyLink& link) {
  for (const Direction direction : {Direction::Out, Direction::In}) {
    const PartUse use = parts_.nic_use_of(link, direction);
    const auto partner = ports_.find(parts_.nic_use_of(link, reversed(direction)));
    if (partner != ports_.end() && partner->first.part != use.part && !lacks_memory(partner->second))
      passed_with_.emplace(use, &partner->second);
  }
}

bool NicPartners::lacks_memory(const SurveyedNic& port) const {
  return has_faulty_memory(port, faults_, parts_);
}

bool NicPartners::is_new(LinkClass type, const SurveyedNic& port, const SurveyedNic& partner) const {
  return port.use.part != partner.use.part && !trials.all.contains(NicTrials::trial_of(type, port, partner));
}

// The NIC of its rail that is `steps` ranks further on, or back if that is negative, and can be its
// partner.
const SurveyedNic* NicPartners::partner_at(const SurveyedNic& port, std::ptrdiff_t steps) {
  const PortList& ring = on_rail_[{port.rail(), reversed(port.use.direction)}];
  if (ring.empty()) return nullptr;
  const auto part_of = [](const SurveyedNic* other) { return other->use.part; };
  const auto place =
      steps > 0 ? std::ranges::upper_bound(ring, port.use.part, {}, part_of) - ring.begin() + steps - 1
                : std::ranges::lower_bound(ring, port.use.part, {}, part_of) - ring.begin() -
                      steps * (std::ssize(ring) - 1);
  return ring[place % std::ssize(ring)];
}

// With other hosts, in this direction.
bool NicPartners::all_fail_on_host_of(const SurveyedNic& port) {
  return !port.with_host_memory->link->loopback &&
         std::ranges::none_of(on_host_[{parts_.first_rank_on_host(port.use.part.rank), port.use.direction}],
                              [](const SurveyedNic* nic) { return nic->with_host_memory->passes(); });
}

// The survey has each NIC send to the next rank, so this is the ring the other way round. At the edge of a
// switch, it keeps a NIC on its own side.
const SurveyedNic* NicPartners::other_neighbour(const SurveyedNic& port, std::ptrdiff_t steps) {
  const SurveyedNic* neighbour = partner_at(port, port.use.direction == Direction::In ? steps : -steps);
  if (neighbour == nullptr) return nullptr;
  const bool is_faulty = faults_.record_of(neighbour->use).proven || lacks_memory(*neighbour);
  return is_new(LinkClass::Nic, port, *neighbour) && !is_faulty ? neighbour : nullptr;
}

const SurveyedNic* NicPartners::sound_partner(const SurveyedNic& port, LinkClass type) {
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

// On its own host, where no uplink is in the way, or else on the next. Without a sound one, two NICs of its
// own host may still clear each other.
const SurveyedNic* NicPartners::partner_on_another_rail(const SurveyedNic& port, LinkClass type) {
  const int host = parts_.first_rank_on_host(port.use.part.rank);
  auto next = on_host_.lower_bound({host + 1, Direction::In});
  for (const int other : {host, (next != on_host_.end() ? next : on_host_.begin())->first.first}) {
    if (const SurveyedNic* partner = sound_partner_on(other, port, type)) return partner;
  }
  return type == LinkClass::Nic ? next_on_own_host(port) : nullptr;
}

// Of another rail.
const SurveyedNic* NicPartners::sound_partner_on(int host, const SurveyedNic& port, LinkClass type) {
  for (const SurveyedNic* partner : on_host_[{host, reversed(port.use.direction)}]) {
    if (partner->rail() != port.rail() && is_cleared(*partner) && is_new(type, port, *partner))
      return partner;
  }
  return nullptr;
}

// Each NIC sends to the next, so a pair is the same from either end. Null if it has been tried.
const SurveyedNic* NicPartners::next_on_own_host(const SurveyedNic& port) {
  const Direction wanted = reversed(port.use.direction);
  const PortList& own = on_host_[{parts_.first_rank_on_host(port.use.part.rank), wanted}];
  const auto same = std::ranges::find(own, port.rail(), &SurveyedNic::rail);
  if (same == own.end()) return nullptr;
  const auto step = wanted == Direction::In ? 1 : std::ssize(own) - 1;
  const SurveyedNic* partner = own[(same - own.begin() + step) % std::ssize(own)];
  return is_new(LinkClass::Nic, port, *partner) ? partner : nullptr;
}

// With host memory, so the network between the two is known to be sound.
const SurveyedNic* NicPartners::partner_that_passed(const SurveyedNic& port, LinkClass type) const {
  const auto found = passed_with_.find(port.use);
  return found != passed_with_.end() && is_new(type, port, *found->second) ? found->second : nullptr;
}

// The next one, and if that has a fault of its own, a sound one.
const SurveyedNic* NicPartners::partner_on_own_host(const SurveyedNic& port) {
  if (!across_rails_) return nullptr;
  const SurveyedNic* next = next_on_own_host(port);
  if (next != nullptr || trials.with_sound_own_nic.contains(port.use)) return next;
  return sound_partner_on(parts_.first_rank_on_host(port.use.part.rank), port, LinkClass::Nic);
}

}  // namespace xferbench

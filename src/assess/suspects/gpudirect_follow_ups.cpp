#include "assess/suspects/gpudirect_follow_ups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "assess/finding.hpp"
#include "assess/suspects/host_memory.hpp"
#include "assess/suspects/surveyed_nics.hpp"
#include "assess/suspects/switch_faults.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

enum class Detour : std::uint8_t { WithinNic, WithinGpu, OtherGpu };

template <class Link>
auto& gpu_memory_of(Link& link) {
  return link.type == LinkClass::NicFromGpu ? link.routes.front().sources.at(0)
                                            : link.routes.front().destinations.at(0);
}

// Greater for a GPU that is nearer to the NIC.
std::pair<bool, bool> nearness_of(const PciPlace& gpu, const PciPlace& nic) {
  return {shared_hops(gpu, nic) >= 2, gpu.node == nic.node};
}

class DetourFinder {
 public:
  DetourFinder(const JudgedLinks& judged, const PartFinder& parts)
      : faults_(judged.faults), parts_(parts), ports_(surveyed_nics(judged.links, judged.lost_ranks, parts)) {
    for (const LinkHealth& health : judged.links) {
      if (is_nic_link(health.link->type) && health.link->stays_in_nic())
        tried_.emplace(health.link->type, health.link->name);
    }
  }

  std::vector<SurveyLink> find() && {
    for (const auto& [use, port] : ports_) {
      for (const LinkHealth* health : port.with_gpu_memory) {
        if (use.direction == Direction::Out && may_share_faulty_switch(port, *health->link))
          add(Detour::WithinGpu, port, *health->link);
        if (loopback_may_clear_switch(port, *health->link)) add_loopback(port);
        if (const std::optional<Detour> detour = detour_for(port, *health)) add(*detour, port, *health->link);
      }
    }
    return std::move(links_);
  }

 private:
  // If the NIC is in doubt itself, its loopback with host memory is what the detour is held against.
  void add(Detour detour, const SurveyedNic& port, const SurveyLink& surveyed) {
    std::optional<SurveyLink> link = link_by(detour, port, surveyed);
    if (!link || !tried_.emplace(link->type, link->name).second) return;
    add_sibling(detour, *link, port.use);
    links_.push_back(*std::move(link));
    if (detour == Detour::WithinGpu || defect_of_part(port.use.part)) add_loopback(port);
  }

  void add_loopback(const SurveyedNic& port) {
    std::optional<SurveyLink> link = link_by(Detour::WithinNic, port, *port.with_host_memory->link);
    if (link && tried_.emplace(link->type, link->name).second) links_.push_back(*std::move(link));
  }

  // The worse of its two directions.
  [[nodiscard]] std::optional<Defect> defect_of_part(const Part& part) const {
    std::optional<Defect> worst;
    for (const Direction direction : {Direction::In, Direction::Out}) {
      const UseRecord record = faults_.record_of({parts_.first_name_of(part), direction});
      if (record.symptom) worst = std::min(worst.value_or(record.defect), record.defect);
    }
    return worst;
  }

  [[nodiscard]] bool is_sound_gpu(int rank, int gpu) const {
    return !defect_of_part({PartKind::GpuMemory, rank, gpu}) &&
           !defect_of_part({PartKind::HostLink, rank, gpu});
  }

  [[nodiscard]] const PciPlace& place_of_nic(const SurveyLink& link) const {
    const Executor& executor = link.routes.front().executor;
    const int nic = link.type == LinkClass::NicFromGpu ? executor.index : executor.sub_index.value_or(0);
    return parts_.cluster().at(gpu_memory_of(link).rank).nics.at(nic).place;
  }

  [[nodiscard]] bool stays_in_one_switch(const SurveyLink& link) const {
    const Memory& gpu = gpu_memory_of(link);
    return shared_hops(parts_.cluster().at(gpu.rank).gpus.at(gpu.index).place, place_of_nic(link)) >= 2;
  }

  [[nodiscard]] bool may_share_faulty_switch(const SurveyedNic& port, const SurveyLink& link) const {
    const Memory& gpu = gpu_memory_of(link);
    const auto is_in_doubt = [&](Direction direction) {
      const UseRecord host_link =
          faults_.record_of({parts_.first_name_of({PartKind::HostLink, gpu.rank, gpu.index}), direction});
      const UseRecord nic = faults_.record_of({port.use.part, reversed(direction)});
      return host_link.symptom && host_link.defect != Defect::Dead &&
             (nic.symptom || !rules_out_uplink(nic, host_link.defect == Defect::Slow ? host_link.gbps : 0));
    };
    return (is_in_doubt(Direction::In) || is_in_doubt(Direction::Out)) &&
           defect_of_part({PartKind::GpuMemory, gpu.rank, gpu.index}).value_or(Defect::Slow) >
               Defect::Corrupt &&
           stays_in_one_switch(link);
  }

  // A NIC that no partner has measured can still show, with host memory, that the switch is not to blame for
  // its GPU's host link.
  [[nodiscard]] bool loopback_may_clear_switch(const SurveyedNic& port, const SurveyLink& link) const {
    const Memory& gpu = gpu_memory_of(link);
    const UseRecord nic = faults_.record_of(port.use);
    return !nic.measured && !nic.proven && defect_of_part({PartKind::HostLink, gpu.rank, gpu.index}) &&
           stays_in_one_switch(link);
  }

  // For a GPU whose way to its NIC is hidden or in doubt.
  [[nodiscard]] std::optional<Detour> detour_for(const SurveyedNic& port, const LinkHealth& health) const {
    const SurveyLink& link = *health.link;
    const UseRecord way = faults_.record_of(
        {{PartKind::GpuDirect, port.use.part.rank, port.use.part.index}, port.use.direction});
    const Memory& gpu = gpu_memory_of(link);
    // Where the survey's link with host memory has not passed, the network may be to blame for this way.
    if (way.symptom && !port.with_host_memory->passes() && !link.loopback &&
        is_sound_gpu(gpu.rank, gpu.index))
      return Detour::WithinNic;
    if (health.state != LinkHealth::State::Explained || way.passed || way.symptom) return std::nullopt;
    if (!is_sound_gpu(gpu.rank, gpu.index))
      return defect_of_part(port.use.part) ? std::nullopt : std::optional(Detour::OtherGpu);
    const UseRecord nic = faults_.record_of(port.use);
    return nic.proven && nic.defect != Defect::Slow ? std::nullopt : std::optional(Detour::WithinNic);
  }

  // The nearest sound GPU other than the link's own.
  [[nodiscard]] std::optional<int> other_gpu_for(const SurveyLink& link) const {
    const Memory& own = gpu_memory_of(link);
    const std::vector<Gpu>& gpus = parts_.cluster().at(own.rank).gpus;
    const auto nearness = [&](int gpu) { return nearness_of(gpus[gpu].place, place_of_nic(link)); };
    std::optional<int> best;
    for (int gpu = 0; gpu < std::ssize(gpus); ++gpu) {
      const bool is_other = !on_one_card(gpus[gpu].place, gpus[own.index].place) && gpu != own.index;
      if (is_other && !gpus[gpu].busy && gpus[gpu].name == gpus[own.index].name &&
          is_sound_gpu(own.rank, gpu) && (!best || nearness(gpu) > nearness(*best)))
        best = gpu;
    }
    return best;
  }

  [[nodiscard]] std::optional<SurveyLink> link_by(Detour detour, const SurveyedNic& port,
                                                  const SurveyLink& surveyed) const {
    const auto back = ports_.find({port.use.part, reversed(port.use.direction)});
    if (back == ports_.end()) return std::nullopt;
    const SurveyLink& far = *back->second.with_host_memory->link;
    const bool sends = port.use.direction == Direction::Out;
    std::optional<SurveyLink> link =
        link_within_nic(sends ? surveyed : far, sends ? far : surveyed, surveyed, parts_.cluster());
    if (!link || detour == Detour::WithinNic) return link;
    Memory& memory = gpu_memory_of(*link);
    if (detour == Detour::WithinGpu) {
      link->routes.front().destinations = {memory};
      link->name += " and back into that GPU";
      link->kind += " and one GPU";
      return link;
    }
    const std::optional<int> gpu = other_gpu_for(surveyed);
    if (!gpu) return std::nullopt;
    const std::string own = gpu_subject(memory.index);
    link->name.replace(link->name.find(own), own.size(), gpu_subject(*gpu));
    memory.index = *gpu;
    const auto [one_switch, one_node] =
        nearness_of(parts_.cluster().at(memory.rank).gpus.at(*gpu).place, place_of_nic(surveyed));
    link->kind += fmt::format(" with another GPU {} {}", one_switch, one_node);
    link->role = LinkRole::OtherGpu;
    return link;
  }

  // Whether the host memory at the other end of its loopback is faulty.
  [[nodiscard]] bool lacks_memory(const SurveyedNic& port) const {
    const auto back = ports_.find({port.use.part, reversed(port.use.direction)});
    return back != ports_.end() && has_faulty_memory(back->second, faults_, parts_);
  }

  // The same detour on the next NIC whose way to its GPU has passed, and that has sound memory for it. Each
  // host with a fault gets one if it can.
  void add_sibling(Detour detour, const SurveyLink& link, const PartUse& use) {
    const std::string kind = fmt::format("{} {}", title_of(link), link.kind);
    if (!has_sibling_.emplace(kind, use.part.rank).second) return;
    const bool only_own_host = !has_sibling_.emplace(kind, -1).second;
    auto next = ports_.lower_bound({{PartKind::Nic, use.part.rank}});
    for (size_t looked_at = 0; looked_at < ports_.size(); ++looked_at, ++next) {
      if (next == ports_.end()) next = ports_.begin();
      const SurveyedNic& port = next->second;
      if (only_own_host && port.use.part.rank != use.part.rank) return;
      if (port.use.direction != use.direction || port.use.part == use.part || defect_of_part(port.use.part))
        continue;
      if (detour != Detour::WithinGpu && lacks_memory(port)) continue;
      for (const LinkHealth* health : port.with_gpu_memory) {
        std::optional<SurveyLink> sibling =
            health->passes() ? link_by(detour, port, *health->link) : std::nullopt;
        if (!sibling || sibling->kind != link.kind) continue;
        if (tried_.emplace(sibling->type, sibling->name).second) links_.push_back(*std::move(sibling));
        return;
      }
    }
  }

  const FaultMap& faults_;
  const PartFinder& parts_;
  std::map<PartUse, SurveyedNic> ports_;
  std::set<std::pair<LinkClass, std::string>> tried_;
  std::set<std::pair<std::string, int>> has_sibling_;  // by kind and rank; -1 stands for any rank
  std::vector<SurveyLink> links_;
};

}  // namespace

std::vector<SurveyLink> links_around_gpudirect(const JudgedLinks& judged, const PartFinder& parts) {
  return DetourFinder(judged, parts).find();
}

}  // namespace xferbench

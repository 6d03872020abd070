#include "assess/suspects/distant_links.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "assess/suspects/host_memory.hpp"
#include "assess/suspects/surveyed_nics.hpp"

namespace xferbench {
namespace {

// A GPU's memory where that has passed, since a host's cannot feed all of its NICs both ways.
const SurveyLink* sound_end(const SurveyedNic& port, const FaultMap& faults, const PartFinder& parts) {
  // Software RDMA and bonds vary too much by themselves.
  const bool varies = port.with_host_memory->link->sibling_share <= kLooseSiblingShare;
  if (varies) return nullptr;
  const UseRecord record = faults.record_of(port.use);
  const auto gpu = std::ranges::find_if(port.with_gpu_memory, &LinkHealth::passes);
  const auto fails_only_on_its_path = [&](const LinkHealth* health) {
    const UseRecord way = faults.record_of(parts.uses_of(*health->link).tested.front());
    return health->fails() && way.passed && !way.symptom;
  };
  // With faulty host memory, only a link with a GPU's memory shows that the NIC is sound.
  if (has_faulty_memory(port, faults, parts)) {
    const auto sound = gpu != port.with_gpu_memory.end()
                           ? gpu
                           : std::ranges::find_if(port.with_gpu_memory, fails_only_on_its_path);
    return sound != port.with_gpu_memory.end() && !record.symptom ? (*sound)->link : nullptr;
  }
  if (!faults.uses.empty() && !record.passed) return nullptr;
  return gpu != port.with_gpu_memory.end() ? (*gpu)->link : port.with_host_memory->link;
}

// With half of the hosts behind an uplink, all flows over the greatest distance cross it, wherever its edge
// is. Over one host fewer, a flow on each side does not. Few hosts also need neighbours, to show what a flow
// gives under this load if it crosses no uplink.
std::vector<size_t> distances_among(size_t hosts) {
  if (hosts < kLeastHostsForDistantLinks) return {};
  std::vector<size_t> distances = {hosts / 2, hosts / 2 - 1};
  for (size_t distance = hosts / 4; distance >= std::min<size_t>(2, hosts / 4); distance /= 2) {
    if (distance < distances.back()) distances.push_back(distance);
  }
  return distances;
}

}  // namespace

std::map<int, std::vector<RailEnd>> sound_rail_ends(const JudgedLinks& judged, const PartFinder& parts) {
  const std::map<PartUse, SurveyedNic> ports = surveyed_nics(judged.links, judged.lost_ranks, parts);
  std::map<int, std::vector<RailEnd>> by_rail;
  for (const auto& [use, port] : ports) {
    const auto inward = ports.find({use.part, Direction::In});
    if (use.direction != Direction::Out || inward == ports.end()) continue;
    // A NIC that has to do with host memory keeps its siblings.
    const LinkHealth* usual =
        port.with_gpu_memory.empty() ? port.with_host_memory : port.with_gpu_memory.front();
    const RailEnd end{port.with_host_memory->link->rank(), sound_end(port, judged.faults, parts),
                      sound_end(inward->second, judged.faults, parts), usual->link->kind};
    if (end.sending != nullptr && end.receiving != nullptr) by_rail[port.rail()].push_back(end);
  }
  return by_rail;
}

SurveyLink flow_between(const RailEnd& from, const RailEnd& to, LinkRole role, int round,
                        const Cluster& cluster) {
  SurveyLink link = joined_link(*from.sending, *to.receiving, *from.sending, role, cluster);
  link.type = LinkClass::Nic;
  link.kind = from.kind + to.kind;
  link.occupies.clear();
  link.round = round;
  return link;
}

std::vector<std::vector<SurveyLink>> distant_links(const JudgedLinks& judged, const PartFinder& parts) {
  if (parts.host_count() < kLeastHostsForDistantLinks) return {};
  std::vector<std::vector<SurveyLink>> rounds;
  for (const auto& [rail, ends] : sound_rail_ends(judged, parts)) {
    const std::vector<size_t> distances = distances_among(ends.size());
    rounds.resize(std::max(rounds.size(), distances.size()));
    for (int round = 0; round < std::ssize(distances); ++round) {
      for (size_t i = 0; i < ends.size(); ++i) {
        const RailEnd& far = ends[(i + distances[round]) % ends.size()];
        rounds[round].push_back(flow_between(ends[i], far, LinkRole::Distant, round, parts.cluster()));
        rounds[round].back().distance = static_cast<int>(distances[round]);
      }
    }
  }
  return rounds;
}

}  // namespace xferbench

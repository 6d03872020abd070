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
  // With faulty host memory, only a link with a GPU's memory shows that the NIC is sound.
  if (has_faulty_memory(port, faults, parts))
    return gpu != port.with_gpu_memory.end() && !record.symptom ? (*gpu)->link : nullptr;
  if (!faults.uses.empty() && !record.passed) return nullptr;
  return gpu != port.with_gpu_memory.end() ? (*gpu)->link : port.with_host_memory->link;
}

}  // namespace

std::vector<std::vector<SurveyLink>> distant_links(const JudgedLinks& judged, const PartFinder& parts) {
  if (parts.cluster().size() < kLeastHostsForDistantLinks) return {};
  const std::map<PartUse, SurveyedNic> ports = surveyed_nics(judged.links, judged.lost_ranks, parts);
  struct Ends {
    const SurveyLink* sending;
    const SurveyLink* receiving;
    std::string kind;
  };
  std::map<int, std::vector<Ends>> by_rail;
  for (const auto& [use, port] : ports) {
    const auto inward = ports.find({use.part, Direction::In});
    if (use.direction != Direction::Out || inward == ports.end()) continue;
    // A NIC that has to do with host memory keeps its siblings.
    const LinkHealth* usual =
        port.with_gpu_memory.empty() ? port.with_host_memory : port.with_gpu_memory.front();
    const Ends ends{sound_end(port, judged.faults, parts), sound_end(inward->second, judged.faults, parts),
                    usual->link->kind};
    if (ends.sending != nullptr && ends.receiving != nullptr) by_rail[port.rail()].push_back(ends);
  }
  std::vector<std::vector<SurveyLink>> rounds;
  for (const auto& [rail, ends] : by_rail) {
    for (size_t round = 0; ends.size() >= kLeastHostsForDistantLinks && ends.size() >> round >= 4; ++round) {
      const size_t distance = ends.size() >> (round + 1);
      rounds.resize(std::max(rounds.size(), round + 1));
      for (size_t i = 0; i < ends.size(); ++i) {
        const SurveyLink& sending = *ends[i].sending;
        const Ends& far = ends[(i + distance) % ends.size()];
        SurveyLink& link = rounds[round].emplace_back(
            joined_link(sending, *far.receiving, sending, LinkRole::Distant, parts.cluster()));
        link.type = LinkClass::Nic;
        link.kind = ends[i].kind + far.kind;
        link.occupies.clear();
        link.round = static_cast<int>(round);
        link.distance = static_cast<int>(distance);
      }
    }
  }
  return rounds;
}

}  // namespace xferbench

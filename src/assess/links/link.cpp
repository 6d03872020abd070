#include "assess/links/link.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "topology/path.hpp"

namespace xferbench {

bool SurveyLink::stays_in_nic() const {
  const Route& route = routes.front();
  return is_nic_link(type) && !route.destinations.empty() && route.destinations[0].rank == rank() &&
         route.executor.sub_index == route.executor.index;
}

std::vector<std::string> links_by_reason(const LinkReasons& reasons) {
  std::map<std::string, std::vector<const SurveyLink*>> groups;
  for (const auto& [link, reason] : reasons) {
    if (!reason.empty()) groups[reason].push_back(link);
  }
  std::vector<std::string> lines;
  lines.reserve(groups.size());
  for (const auto& [text, group] : groups) {
    const std::string others = group.size() > 1 ? fmt::format(" and {} more", group.size() - 1) : "";
    lines.push_back(fmt::format("{}{}: {}", group.front()->name, others, text));
  }
  return lines;
}

std::string_view title_of(LinkClass type) {
  constexpr auto kTitles = std::to_array<std::string_view>(
      {"GPU memory read", "GPU memory write", "GPU memory copy", "GPU memory add", "Host to GPU",
       "GPU to host", "Host and GPU, both ways", "GPU to GPU", "NIC to NIC", "Host memory copy", "Peer read",
       "RDMA from GPU", "RDMA into GPU"});
  return kTitles.at(static_cast<size_t>(type));
}

std::string_view title_of(const SurveyLink& link) {
  return link.shares_fabric() ? "NIC to distant NIC" : title_of(link.type);
}

std::string name_without_ranks(std::string_view link_name) {
  std::string name;
  while (!link_name.empty()) {
    const std::string_view word =
        link_name.substr(0, std::min(link_name.find(' '), link_name.size() - 1) + 1);
    const bool is_rank = word.size() > 2 && word[0] == 'R' &&
                         word.find_first_not_of("0123456789 ", 1) == std::string_view::npos;
    if (!is_rank) name += word;
    link_name.remove_prefix(word.size());
  }
  return name;
}

Part tested_part(const SurveyLink& link) {
  const Route& route = link.routes.front();
  const Executor& executor = route.executor;
  if (is_gpu_memory_link(link.type)) return {PartKind::GpuMemory, executor.rank, executor.index};
  if (is_host_link(link.type)) return {PartKind::HostLink, executor.rank, executor.index};
  if (link.type == LinkClass::HostMemory) return {PartKind::NumaNode, executor.rank, executor.index};
  const auto crossed = [&](PartKind kind, int rank) {
    return std::ranges::find_if(
        link.parts, [&](const PartCrossed& one) { return one.part.kind == kind && one.part.rank == rank; });
  };
  if (is_nic_link(link.type)) {
    const auto nic = crossed(
        PartKind::Nic, link.type == LinkClass::NicToGpu ? route.destinations.front().rank : executor.rank);
    return nic != link.parts.end() ? nic->part : Part{PartKind::Nic, executor.rank, executor.index};
  }
  const auto direct = crossed(PartKind::DirectLink, executor.rank);
  if (direct != link.parts.end() && !link.indirect) return direct->part;
  const bool has_port = crossed(PartKind::FabricPort, executor.rank) != link.parts.end();
  return {has_port ? PartKind::FabricPort : PartKind::Gpu, executor.rank, route.sources.front().index};
}

std::vector<PartCrossed> parts_crossed(const std::vector<Route>& routes, const Cluster& cluster) {
  std::set<PartCrossed> parts;
  for (const Route& route : routes) {
    for (const Crossing& crossing : path_of(route, cluster))
      parts.insert({crossing.channel.part, crossing.channel.direction});
  }
  return {parts.begin(), parts.end()};
}

}  // namespace xferbench

#include "presets/burnin/load_patterns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>
#include <utility>

#include "assess/expected.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

struct PatternRow {
  const char* label;
  std::array<LinkClass, 5> classes;
  bool reverses_nics = false;
};

// The first needs the most buffers of each size, so that no later one has to allocate.
constexpr std::array<PatternRow, kPatternsPerTurn> kPatternRows = [] {
  using enum LinkClass;
  return std::array<PatternRow, kPatternsPerTurn>{{
      {"sums, host links both ways, peer writes, NICs forwards",
       {MemoryAdd, HostMemory, BothWays, GpuToGpu, Nic}},
      {"reads, from the host, peer reads, NICs from GPUs",
       {MemoryRead, HostMemory, HostToGpu, PeerRead, NicFromGpu}},
      {"copies, to the host, peer writes, NICs backwards",
       {MemoryCopy, HostMemory, GpuToHost, GpuToGpu, Nic},
       true},
      {"writes, host links both ways, peer reads, NICs to GPUs",
       {MemoryWrite, HostMemory, BothWays, PeerRead, NicToGpu}},
  }};
}();

// The class whose size a link takes. Links that take turns must fit into the same buffers.
LinkClass sizing_class(LinkClass type) {
  if (is_gpu_memory_link(type)) return LinkClass::MemoryCopy;
  if (is_host_link(type)) return LinkClass::HostToGpu;
  if (is_peer_link(type)) return LinkClass::GpuToGpu;
  return is_nic_link(type) ? LinkClass::Nic : type;
}

// One size must fit every rank. Together the buffers take at most five eighths of a GPU's free memory, and
// a quarter of a node's.
std::uint64_t most_bytes_for(LinkClass type, const Cluster& cluster) {
  std::map<std::string, std::uint64_t> ranks_on;
  for (const Machine& machine : cluster) ++ranks_on[machine.host_id];
  std::uint64_t bytes = is_gpu_memory_link(type) ? 8 * kGiB : kDefaultBytes;
  for (const Machine& machine : cluster) {
    const std::uint64_t ranks = machine.host_id.empty() ? 1 : ranks_on[machine.host_id];
    const std::uint64_t gpu_shares =
        is_gpu_memory_link(type) ? 8 : 8 * (machine.gpus.size() + machine.nics.size() + 1);
    for (const Gpu& gpu : machine.gpus) {
      if (!gpu.busy) bytes = std::min(bytes, gpu.free_bytes / gpu_shares / ranks);
    }
    if (is_gpu_memory_link(type) || is_peer_link(type)) continue;
    const std::uint64_t host_shares = 8 * (std::max<size_t>(machine.gpus.size(), 2) + machine.nics.size());
    bytes = std::min(bytes, machine.free_host_bytes / host_shares / ranks);
    for (const NumaNode& node : machine.nodes) {
      if (node.memory_allowed) bytes = std::min(bytes, node.free_bytes / host_shares / ranks);
    }
  }
  return bytes;
}

// All links should be busy for about as long, so that none waits for the others. Those that end in host
// memory get less, since the GPUs would otherwise cool down while the CPUs check it.
std::uint64_t bytes_for(LinkClass type, const std::vector<SurveyLink>& links, const Cluster& cluster) {
  constexpr double kUnknownGbps = 25;
  constexpr double kSoftwareNicGbps = 0.25;
  const double seconds = is_gpu_memory_link(type) ? 0.008 : is_peer_link(type) ? 0.004 : 0.002;
  TestSpec together;
  double slowest_gbps = 1e6;
  for (const SurveyLink& link : links) {
    if (!link.unusable.empty()) continue;
    together.entries.emplace_back(Transfer{link.routes.front(), kDefaultBytes, 1});
    const Executor& executor = link.routes.front().executor;
    if (is_nic_link(type) && cluster.at(executor.rank).nics.at(executor.index).place.path.empty())
      slowest_gbps = kSoftwareNicGbps;
  }
  for (const ExpectedRate& rate : expectations_of(together, cluster))
    slowest_gbps = std::min(
        slowest_gbps, rate.peak_gbps.value_or(is_gpu_memory_link(type) ? 10 * kUnknownGbps : kUnknownGbps));
  const auto nearest = static_cast<std::uint64_t>(slowest_gbps * 1e9 * seconds * std::numbers::sqrt2);
  const std::uint64_t wanted = type == LinkClass::HostMemory ? kDefaultBytes : nearest;
  return std::bit_floor(std::max(std::min(wanted, most_bytes_for(type, cluster)), 64 * kKiB));
}

// A ring in one direction cannot tell a sender from its receiver.
SurveyLink reversed_nic_link(SurveyLink link, const Cluster& cluster) {
  Route& route = link.routes.front();
  const Executor sender = route.executor;
  std::swap(route.sources, route.destinations);
  route.executor = {.rank = route.sources.front().rank,
                    .kind = sender.kind,
                    .index = sender.sub_index.value(),
                    .sub_index = sender.index};
  link.name += ", backwards";
  link.flaw.clear();
  link.parts = parts_crossed(link.routes, cluster);
  return link;
}

// The kernels of one GPU run at once, so its memory gets half of its compute units and its peers share the
// rest.
void share_compute_units(BurninPlan& plan, const Cluster& cluster) {
  std::map<Executor, int> peers;
  for (const BurninLink& planned : plan.links) {
    if (planned.link.type == LinkClass::GpuToGpu && planned.link.unusable.empty())
      ++peers[planned.link.routes.front().executor];
  }
  for (auto& [link, bytes, count] : plan.links) {
    const Executor& executor = link.routes.front().executor;
    count = link.sub_executors;
    if (!runs_as_kernel(executor.kind) || !peers.contains(executor)) continue;
    const int half = cluster.at(executor.rank).gpus.at(executor.index).compute_units / 2;
    count = std::max(1, is_peer_link(link.type) ? half / peers[executor] : half);
  }
}

}  // namespace

BurninPlan plan_load(const std::map<LinkClass, std::vector<SurveyLink>>& links, const PresetInput& input) {
  BurninPlan plan;
  std::map<std::pair<LinkClass, bool>, std::vector<size_t>> usable;  // by class, and whether it is reversed
  for (const auto& [type, of_class] : links) {
    const LinkClass sizing = sizing_class(type);
    const std::uint64_t bytes = input.size ? *input.size : bytes_for(sizing, links.at(sizing), input.cluster);
    for (SurveyLink link : of_class) {
      if (link.indirect) link.unusable = "each link on its way is loaded by itself";
      if (!link.unusable.empty() && link.flaw.empty()) continue;
      plan.links.push_back({link, bytes});
      if (!link.unusable.empty()) continue;
      usable[{type, false}].push_back(plan.links.size() - 1);
      if (type != LinkClass::Nic) continue;
      usable[{type, true}].push_back(plan.links.size());
      plan.links.push_back({reversed_nic_link(link, input.cluster), bytes});
    }
  }
  share_compute_units(plan, input.cluster);

  for (const std::uint64_t divisor : {1, 4}) {
    for (const PatternRow& row : kPatternRows) {
      LoadPattern& pattern = plan.patterns.emplace_back(
          LoadPattern{fmt::format("{}{}", row.label, divisor > 1 ? ", quarter size" : ""), {}, divisor});
      for (LinkClass type : row.classes) {
        if (is_nic_link(type) && usable[{type, false}].empty())
          type = LinkClass::Nic;  // there is no GPUDirect
        const std::vector<size_t>& more = usable[{type, type == LinkClass::Nic && row.reverses_nics}];
        pattern.links.insert(pattern.links.end(), more.begin(), more.end());
      }
      std::ranges::sort(pattern.links);
    }
  }
  return plan;
}

}  // namespace xferbench

#include "presets/health/link_pingpong.hpp"

#include <algorithm>

#include "presets/shapes/devices.hpp"

namespace xferbench {
namespace {

constexpr int kLinkLaps = 200;

// On AMD only these kinds promise that a running kernel sees what others write.
Memory for_flags(Memory memory, const Cluster& cluster) {
  if (cluster.at(memory.rank).vendor != GpuVendor::Amd) return memory;
  memory.kind = is_gpu_memory(memory.kind) ? MemoryKind::FineGrained : MemoryKind::Coherent;
  return memory;
}

PingPong pingpong_over_nics(const Route& route) {
  const Memory& here = route.sources.front();
  const Memory& there = route.destinations.front();
  Executor way_back = executor_of(ExecutorKind::Nic, route.executor.sub_index.value_or(0), there.rank);
  way_back.sub_index = route.executor.index;
  return {{{}, route.executor, {there}}, {{}, way_back, {here}}, kLinkLaps};
}

std::optional<PingPong> wanted_pingpong(const SurveyLink& link, const Cluster& cluster) {
  const Route& route = link.routes.front();
  if (is_nic_link(link.type)) {
    if (link.type != LinkClass::Nic || link.loopback) return std::nullopt;
    return pingpong_over_nics(route);
  }
  const auto between = [&](const Memory& ping, const Memory& pong) {
    return pingpong_between(for_flags(ping, cluster), for_flags(pong, cluster), kLinkLaps, false, cluster);
  };
  // A read or a write within a GPU has only one end.
  const Memory& from = (route.sources.empty() ? route.destinations : route.sources).front();
  const Memory& to = (route.destinations.empty() ? route.sources : route.destinations).front();
  const Machine& machine = cluster.at(link.rank());
  if (is_host_link(link.type)) {
    // Under confidential computing, no memory is shared with a running kernel.
    if (machine.gpus.at(route.executor.index).confidential) return std::nullopt;
    return is_gpu_memory(from.kind) ? between(from, to) : between(to, from);
  }
  if (link.type == LinkClass::HostMemory && from == to && machine.nodes.at(from.index).cpus.size() < 2)
    return std::nullopt;
  return between(std::min(from, to), std::max(from, to));
}

}  // namespace

std::optional<PingPong> pingpong_over(const SurveyLink& link, const Cluster& cluster) {
  if (!link.unusable.empty()) return std::nullopt;
  std::optional<PingPong> pingpong = wanted_pingpong(link, cluster);
  if (pingpong && why_skipped(TestSpec{{*pingpong}}, cluster)) return std::nullopt;
  return pingpong;
}

}  // namespace xferbench

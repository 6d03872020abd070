#include "plan/reach.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace xferbench {
namespace {

using Reason = std::optional<std::string>;

Reason why_no_peer_access(const Machine& machine, int gpu, int owner) {
  const std::vector<GpuLink>& links = machine.gpus.at(gpu).links;
  if (gpu == owner || (owner < static_cast<int>(links.size()) && links[owner].peer_access))
    return std::nullopt;
  return fmt::format("GPU {} has no peer access to GPU {}; go through host memory (C)", gpu, owner);
}

// The executor's own number for the GPU that holds the memory. None if its rank does not see that GPU.
std::optional<int> owner_as_seen_by(const Executor& executor, const Memory& memory, const Cluster& cluster) {
  if (executor.rank == memory.rank) return memory.index;
  if (!same_host(cluster, executor.rank, memory.rank)) return std::nullopt;
  const std::vector<Gpu>& gpus = cluster.at(executor.rank).gpus;
  const auto owner =
      std::ranges::find(gpus, cluster.at(memory.rank).gpus.at(memory.index).pci_address, &Gpu::pci_address);
  if (owner == gpus.end()) return std::nullopt;
  return static_cast<int>(owner - gpus.begin());
}

bool is_in_a_hive(const Gpu& gpu) {
  return gpu.fabric_links > 0 || std::ranges::count(gpu.links, LinkType::Xgmi, &GpuLink::type) > 0;
}

Reason why_other_rank_is_unreachable(const Executor& executor, const Memory& memory, const Cluster& cluster) {
  if (!runs_on_gpu(executor.kind))
    return "a CPU cannot reach another rank's memory; use a NIC executor (I or N)";
  const Machine& here = cluster.at(executor.rank);
  const Machine& there = cluster.at(memory.rank);
  const bool one_host = same_host(cluster, executor.rank, memory.rank);
  if (here.vendor != there.vendor || (!one_host && (here.pod.empty() || here.pod != there.pod))) {
    return fmt::format(
        "the GPUs of ranks {} and {} share neither a host nor a pod; use a NIC executor (I or N)",
        executor.rank, memory.rank);
  }
  if (!is_gpu_memory(memory.kind) || traits_of(memory.kind).migrates) {
    return "of another rank's memory a GPU can map only G, F and U; use one of those or a NIC executor (I or "
           "N)";
  }
  if (!one_host) {
    if (memory.kind != MemoryKind::FineGrained || here.vendor != GpuVendor::Amd) return std::nullopt;
    return "F memory cannot be shared between the hosts of a pod; use G or U";
  }
  // A GPU that is hidden from this rank has no known link; mapping its memory will tell.
  const std::optional<int> owner = owner_as_seen_by(executor, memory, cluster);
  return owner ? why_no_peer_access(here, executor.index, *owner) : std::nullopt;
}

}  // namespace

Reason why_unreachable(const Executor& executor, const Memory& memory, const Cluster& cluster) {
  if (is_storage(memory.kind)) return "storage has no address, so it can only be copied to or from memory";
  if (executor.rank != memory.rank) return why_other_rank_is_unreachable(executor, memory, cluster);
  const Machine& machine = cluster.at(executor.rank);
  const MemoryTraits& traits = traits_of(memory.kind);
  if (runs_on_cpu(executor.kind)) {
    if (!is_gpu_memory(memory.kind) || traits.migrates || machine.gpus.at(memory.index).large_bar)
      return std::nullopt;
    return fmt::format(
        "a CPU cannot map the memory of GPU {} ({}); use executor D or G, or managed memory (M)",
        memory.index, machine.vendor == GpuVendor::Nvidia ? "NVIDIA allows none" : "no large BAR");
  }
  if (is_gpu_memory(memory.kind)) return why_no_peer_access(machine, executor.index, memory.index);
  if (runs_as_kernel(executor.kind) && !traits.pinned && !traits.migrates &&
      !machine.gpus.at(executor.index).pageable_access) {
    return fmt::format("kernels on GPU {} cannot touch unpinned memory (H); use C, or executor D",
                       executor.index);
  }
  return std::nullopt;
}

CpuGroup cpu_group_of(const Executor& executor, const Cluster& cluster) {
  const Machine& machine = cluster.at(executor.rank);
  const std::vector<int>& cpus = machine.nodes.at(executor.index).cpus;
  return {machine.host_id, machine.host_id.empty() ? executor.rank : 0, executor.index, cpus.at(0),
          cpus.size()};
}

bool draws_pages_away(const Executor& executor, const Memory& memory) {
  return traits_of(memory.kind).migrates && is_gpu_memory(memory.kind) &&
         (runs_on_cpu(executor.kind) || (runs_as_kernel(executor.kind) && executor.index != memory.index));
}

// HSA offers fine-grained memory only to GPUs of the owner's hive, or among GPUs that are in none. HIP maps
// it for the others too, without a word.
Reason why_not_coherent(const Executor& executor, const Memory& memory, const Cluster& cluster) {
  const Machine& machine = cluster.at(executor.rank);
  if (machine.vendor != GpuVendor::Amd || memory.kind != MemoryKind::FineGrained ||
      !runs_on_gpu(executor.kind))
    return std::nullopt;
  const std::optional<int> owner = owner_as_seen_by(executor, memory, cluster);
  if (!owner || *owner == executor.index) return std::nullopt;
  const Gpu& gpu = machine.gpus.at(executor.index);
  if (gpu.links.at(*owner).type == LinkType::Xgmi ||
      !(is_in_a_hive(gpu) || is_in_a_hive(machine.gpus.at(*owner))))
    return std::nullopt;
  return "ROCm does not keep F memory coherent across the edge of an xGMI hive; put the flags in host memory "
         "(B)";
}

bool has_native_atomics(const Executor& executor, const Memory& memory, const Cluster& cluster) {
  const Machine& machine = cluster.at(executor.rank);
  if (runs_on_cpu(executor.kind)) return !is_gpu_memory(memory.kind) || traits_of(memory.kind).migrates;
  const Gpu& gpu = machine.gpus.at(executor.index);
  if (!is_gpu_memory(memory.kind)) return gpu.host_native_atomics;
  return memory.index == executor.index ||
         (gpu.links.at(memory.index).native_atomics && !why_not_coherent(executor, memory, cluster));
}

std::optional<std::string> why_not_atomic(const AtomicAdds& adds, const Cluster& cluster) {
  const Executor& first = adds.executors.front();
  const bool amd = cluster.at(first.rank).vendor == GpuVendor::Amd;
  const auto all_are = [&](const auto& test) { return std::ranges::all_of(adds.executors, test); };
  const bool one_gpu =
      all_are([&](const Executor& other) { return other == first && runs_on_gpu(other.kind); });
  // An NVIDIA GPU keeps its own adds into host memory in order, whatever the link.
  if (one_gpu && !amd && !is_gpu_memory(adds.memory.kind)) return std::nullopt;

  const bool with_rank = cluster.size() > 1;
  for (const Executor& executor : adds.executors) {
    if (has_native_atomics(executor, adds.memory, cluster)) continue;
    return fmt::format("the link from {} to {} has no native atomics", to_text(executor, with_rank),
                       to_text(adds.memory, with_rank));
  }
  if (one_gpu || all_are([](const Executor& other) { return runs_on_cpu(other.kind); })) return std::nullopt;
  if (amd && traits_of(adds.memory.kind).coarse_grained) {
    return fmt::format(
        "{} is coarse-grained, so its atomics hold within one GPU only; use fine-grained or coherent memory",
        to_text(adds.memory, with_rank));
  }
  return std::nullopt;
}

}  // namespace xferbench

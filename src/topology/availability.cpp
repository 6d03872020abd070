#include "topology/availability.hpp"

#include <fmt/format.h>

#include <string_view>

#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

using Reason = std::optional<std::string>;

template <class Location>
Reason why_no_device(const Location& location, const Cluster& cluster) {
  if (location.rank < 0 || location.rank >= std::ssize(cluster)) {
    return fmt::format("there is no rank {}: this run has {}; start more with mpirun -np", location.rank,
                       cluster.size());
  }
  const int count = index_count(location.kind, cluster[location.rank]);
  if (location.index >= 0 && location.index < count) return std::nullopt;
  const std::string_view device = name_of(traits_of(location.kind).indexed_by);
  const std::string present = count == 0   ? fmt::format("no {}", device)
                              : count == 1 ? fmt::format("only {} 0", device)
                                           : fmt::format("{}s 0 to {}", device, count - 1);
  const char* cure = traits_of(location.kind).indexed_by == DeviceKind::Drive
                         ? "list folders, files or block devices in TB_STORAGE_PATHS"
                         : "`xferbench topology` shows what was found";
  return fmt::format("there is no {} {}: {} has {}; {}", device, location.index,
                     cluster.size() > 1 ? fmt::format("rank {}", location.rank) : "this machine", present,
                     cure);
}

Reason why_no_feature(GpuFeature feature, const Machine& machine, int index) {
  if (feature == GpuFeature::HostUncachedMemory && !machine.gpus.front().host_uncached_memory)
    return "uncached host memory (K) needs ROCm 7 or later; use B";
  if (feature == GpuFeature::FineGrainedMemory && machine.gpus.at(index).lacks_fine_grained)
    return fmt::format("GPU {} has fine-grained memory (F) only with HSA_FORCE_FINE_GRAIN_PCIE=1; set that",
                       index);
  if (feature == GpuFeature::ManagedMemory && !machine.gpus.at(index).managed_memory)
    return fmt::format("GPU {} has no managed memory (M); use G", index);
  if (feature == GpuFeature::BatchCopy && !machine.gpus.at(index).batch_copy)
    return "executor B needs batched copies, which came with HIP 7.1 and CUDA 12.8; use D";
  if (feature == GpuFeature::BulkCopy && !machine.gpus.at(index).bulk_copy) {
    return fmt::format(
        "executor T needs bulk copies (sm_90 or later, or gfx1250), and this build has none for GPU {} ({}); "
        "use G",
        index, machine.gpus[index].architecture);
  }
  return std::nullopt;
}

// For an executor that runs on a GPU.
Reason why_no_sub_index(const Executor& executor, const Machine& machine) {
  if (!executor.sub_index) return std::nullopt;
  const ExecutorTraits& traits = traits_of(executor.kind);
  if (traits.sub_index == SubIndex::Refused)
    return fmt::format("executor {} takes no sub-index; remove it", traits.letter);
  const bool xcc = traits.sub_index == SubIndex::Xcc;
  const std::string_view part = xcc ? "XCC" : "DMA engine";
  if (machine.vendor != GpuVendor::Amd)
    return fmt::format("a sub-index picks an AMD GPU's {}, which NVIDIA does not offer; remove it", part);
  const Gpu& gpu = machine.gpus.at(executor.index);
  const int count = xcc ? gpu.xccs : gpu.dma_engines;
  if (*executor.sub_index >= 0 && *executor.sub_index < count) return std::nullopt;
  return fmt::format("GPU {} has no {} {}: it has {}, numbered from 0", executor.index, part,
                     *executor.sub_index, count);
}

std::string node_lacks(int node, std::string_view what) {
  return fmt::format(
      "NUMA node {} has no {} that this process may use; pick another node or widen the cpuset", node, what);
}

}  // namespace

Reason why_unavailable(const Memory& memory, const Cluster& cluster) {
  if (Reason why = why_no_device(memory, cluster)) return why;
  const Machine& machine = cluster[memory.rank];
  const MemoryTraits& traits = traits_of(memory.kind);
  if (traits.needs_gpu && machine.gpus.empty())
    return fmt::format("memory {} needs a GPU, and there is none; use C or H", letter_of(memory.kind));
  if (machine.vendor == GpuVendor::Nvidia && traits.on_nvidia == OnNvidia::Absent)
    return fmt::format("NVIDIA has no {} host memory ({}); use C", traits.label, letter_of(memory.kind));
  if (Reason why = why_no_feature(traits.needs, machine, memory.index)) return why;
  if (traits.lies_on == DeviceKind::Node && !machine.nodes.at(node_of(machine, memory)).memory_allowed)
    return node_lacks(node_of(machine, memory), "memory");
  if (is_storage(memory.kind) && machine.drives[memory.index].kind == StorageKind::Unusable)
    return fmt::format("{} {}", storage_name(memory, cluster), machine.drives[memory.index].problem);
  return std::nullopt;
}

Reason why_unavailable(const Executor& executor, const Cluster& cluster) {
  if (Reason why = why_no_device(executor, cluster)) return why;
  const Machine& machine = cluster[executor.rank];
  const ExecutorTraits& traits = traits_of(executor.kind);
  if (!traits.has_slots && (executor.slot != 0 || executor.sub_slot != 0))
    return "only executor N takes slot letters; remove them";
  if (Reason why = why_no_feature(traits.needs, machine, executor.index)) return why;
  if (runs_on_cpu(executor.kind) && machine.nodes[executor.index].cpus.empty())
    return node_lacks(executor.index, "CPU");
  return runs_on_gpu(executor.kind) ? why_no_sub_index(executor, machine) : std::nullopt;
}

}  // namespace xferbench

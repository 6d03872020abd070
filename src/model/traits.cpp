#include "model/traits.hpp"

#include <algorithm>
#include <array>

namespace xferbench {
namespace {

using enum DeviceKind;

// clang-format off
constexpr auto kMemoryRows = std::to_array<MemoryTraits>({
    {.kind = MemoryKind::Pinned, .label = "default", .lies_on = Node, .needs_gpu = false, .help = "pinned"},
    {.kind = MemoryKind::PinnedNearGpu, .label = "nearest", .lies_on = Node, .indexed_by = Gpu,
     .help = "pinned, on the node nearest that GPU"},
    {.kind = MemoryKind::Coherent, .label = "coherent", .lies_on = Node,
     .on_nvidia = OnNvidia::SameAsDefault},
    {.kind = MemoryKind::NonCoherent, .label = "non-coherent", .lies_on = Node, .coarse_grained = true,
     .on_nvidia = OnNvidia::Absent},
    {.kind = MemoryKind::HostUncached, .label = "uncached", .lies_on = Node,
     .needs = GpuFeature::HostUncachedMemory, .on_nvidia = OnNvidia::Absent},
    {.kind = MemoryKind::Unpinned, .label = "unpinned", .lies_on = Node, .pinned = false, .needs_gpu = false},
    {.kind = MemoryKind::Gpu, .label = "default", .lies_on = Gpu, .coarse_grained = true, .help = "device"},
    {.kind = MemoryKind::FineGrained, .label = "fine-grained", .lies_on = Gpu,
     .needs = GpuFeature::FineGrainedMemory, .on_nvidia = OnNvidia::SameAsDefault},
    {.kind = MemoryKind::GpuUncached, .label = "uncached", .lies_on = Gpu,
     .on_nvidia = OnNvidia::SameAsDefault},
    {.kind = MemoryKind::Managed, .label = "managed", .lies_on = Gpu, .pinned = false, .migrates = true,
     .needs = GpuFeature::ManagedMemory},
    {.kind = MemoryKind::Storage, .label = "storage", .lies_on = Drive, .pinned = false, .needs_gpu = false,
     .help = "that entry of TB_STORAGE_PATHS, for executor C or F"},
    {.kind = MemoryKind::Pageable, .label = "pageable", .lies_on = Node, .pinned = false,
     .paging = HostPaging::Small, .in_language = false},
    {.kind = MemoryKind::Registered, .label = "registered", .lies_on = Node, .paging = HostPaging::Small,
     .in_language = false},
    {.kind = MemoryKind::HugePages, .label = "huge-page", .lies_on = Node, .paging = HostPaging::Huge,
     .in_language = false},
    {.kind = MemoryKind::ManagedOnHost, .label = "managed", .lies_on = Node, .pinned = false, .migrates = true,
     .in_language = false},
});

constexpr auto kExecutorRows = std::to_array<ExecutorTraits>({
    {.kind = ExecutorKind::Cpu, .letter = 'C', .label = "CPU", .family = JobFamily::Cpu, .runs_on = Node,
     .sub_index = SubIndex::Ignored, .operands = Operands::Any, .most_count = 4096, .plays_pingpong = true,
     .runs_probes = true, .help = "a CPU thread; with storage, a request in flight"},
    {.kind = ExecutorKind::Gfx, .letter = 'G', .label = "GPU", .family = JobFamily::Kernel, .runs_on = Gpu,
     .sub_index = SubIndex::Xcc, .operands = Operands::Any, .may_count_waves = true, .plays_pingpong = true,
     .runs_probes = true, .help = "a block of a kernel; G0.1 picks XCC 1"},
    {.kind = ExecutorKind::Dma, .letter = 'D', .label = "DMA", .family = JobFamily::Dma, .runs_on = Gpu,
     .sub_index = SubIndex::DmaEngine, .operands = Operands::OneToMany, .default_count = 1,
     .count_has_effect = false, .help = "(unused) a DMA copy; D0.1 picks engine 1"},
    // One queue pair rarely fills a fast port.
    {.kind = ExecutorKind::Nic, .letter = 'I', .label = "NIC", .family = JobFamily::Nic, .runs_on = Nic,
     .sub_index = SubIndex::FarDevice, .default_count = 4, .most_count = 4096, .plays_pingpong = true,
     .help = "an RDMA queue pair; I0.1 goes from NIC 0 to NIC 1"},
    {.kind = ExecutorKind::NearestNic, .letter = 'N', .label = "NIC", .family = JobFamily::Nic,
     .runs_on = Nic, .indexed_by = Gpu, .sub_index = SubIndex::FarDevice, .has_slots = true,
     .default_count = 4, .most_count = 4096, .plays_pingpong = true,
     .help = "the same, between the NICs nearest two GPUs: N0.1"},
    {.kind = ExecutorKind::BatchDma, .letter = 'B', .label = "BMA", .family = JobFamily::Dma, .runs_on = Gpu,
     .operands = Operands::OneToMany, .default_count = 1, .needs = GpuFeature::BatchCopy,
     .help = "a slice of a batched DMA copy"},
    {.kind = ExecutorKind::BulkCopy, .letter = 'T', .label = "TDM", .family = JobFamily::Kernel,
     .runs_on = Gpu, .needs = GpuFeature::BulkCopy,
     .help = "a block that copies through shared memory (TMA, TDM)"},
    {.kind = ExecutorKind::File, .letter = 'F', .label = "FIL", .family = JobFamily::Storage, .runs_on = Gpu,
     .most_count = 4096, .help = "a request in flight between storage and that GPU's memory"},
});
// clang-format on

}  // namespace

std::span<const MemoryTraits> all_memory_traits() { return kMemoryRows; }

std::span<const ExecutorTraits> all_executor_traits() { return kExecutorRows; }

const MemoryTraits& traits_of(MemoryKind kind) {
  return kMemoryRows.at(std::ranges::find(kMemoryRows, kind, &MemoryTraits::kind) - kMemoryRows.begin());
}

const ExecutorTraits& traits_of(ExecutorKind kind) { return kExecutorRows.at(static_cast<size_t>(kind)); }

std::string_view name_of(DeviceKind device) {
  constexpr std::array<std::string_view, 4> kNames = {"NUMA node", "GPU", "NIC", "storage path"};
  return kNames.at(static_cast<size_t>(device));
}

std::string_view name_of(JobFamily family) {
  constexpr std::array<std::string_view, 5> kNames = {"CPU", "kernel", "DMA", "NIC", "storage"};
  return kNames.at(static_cast<size_t>(family));
}

}  // namespace xferbench

#include "assess/excuse.hpp"

#include "base/units.hpp"

namespace xferbench {

Excuse pieces_excuse(const Transfer& transfer, const ExpectedRate& expected,
                     const std::optional<Excuse>& of_executor, const Cluster& cluster) {
  constexpr double kSlowestCallMs = 0.05;
  constexpr double kSlowestKernelPieceMs = 0.001;  // with a miss in the IOMMU for each of its ends
  constexpr double kUntunedShare = 0.7;
  const Route& route = transfer.route;
  const Machine& machine = cluster.at(route.executor.rank);
  const auto has_memory = [&](const auto& holds) {
    return any_memory(route, [&](const Memory& memory) {
      return !is_gpu_memory(memory.kind) && holds(memory, traits_of(memory.kind));
    });
  };
  if (has_memory([](const Memory&, const MemoryTraits& traits) { return traits.migrates; }))
    return {"the driver moves managed memory page by page", 0};
  if (of_executor && of_executor->gbps == 0) return *of_executor;

  const bool by_kernel = runs_as_kernel(route.executor.kind);
  Excuse excuse{is_scattered(transfer) ? "each piece has a cost of its own" : "its time includes the call",
                *expected.peak_gbps * expected.least.own, kUntunedShare};
  const int gpus_node = machine.gpus.at(route.executor.index).place.node;
  if (of_executor && !by_kernel) {  // this kernel fills the GPU, whatever its count
    excuse = *of_executor;
  } else if (has_memory([&](const Memory& memory, auto&) { return node_of(machine, memory) != gpus_node; })) {
    excuse = {"the memory is on another NUMA node than the GPU", *expected.peak_gbps};
  } else if (has_memory(
                 [](auto&, const MemoryTraits& traits) { return traits.paging == HostPaging::Small; })) {
    excuse = {"small pages may miss in the IOMMU", *expected.peak_gbps};
  } else if (expected.limit.channel.kind == ChannelKind::GpuMemory) {
    excuse.margin = kExcuseMargin;
  }
  const double moving_ms = gbps(transfer.piece_bytes, 1) / (excuse.gbps * excuse.margin);
  return {excuse.reason,
          gbps(transfer.piece_bytes, moving_ms + (by_kernel ? kSlowestKernelPieceMs : kSlowestCallMs)), 1};
}

}  // namespace xferbench

#include "run/executors/dma/dma_lead_in.hpp"

#include <cstddef>
#include <cstdint>

#include "gpu/tuning.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/memory/gpu_workspace.hpp"

namespace xferbench {

std::optional<CopyRange> lead_in_for(const Assignment& assignment, const JobContext& context) {
  const std::uint64_t bytes = tuning_of(context.machine().vendor).dma_lead_in_bytes;
  // Beside other work the lead-in could queue behind it, and that wait belongs in the figure.
  if (!assignment.is_whole_test || assignment.items.size() != 1 || bytes == 0) return std::nullopt;

  const auto& work = std::get<Work>(assignment.items.front());
  // Several destinations may each need another engine.
  if (work.destinations.size() != 1) return std::nullopt;
  const Memory& from = context.buffers.at(work.sources.at(0).buffer).memory;
  const Memory& to = context.buffers.at(work.destinations.front().buffer).memory;
  if (from.rank != context.rank || to.rank != context.rank) return std::nullopt;

  const auto scratch_beside = [&](const Memory& memory) {
    return is_gpu_memory(memory.kind)
               ? context.workspaces.at(memory.index).device_array<std::byte>(bytes)
               : context.workspaces.at(work.executor.index).host_array<std::byte>(bytes);
  };
  return CopyRange{scratch_beside(to), scratch_beside(from), bytes};
}

}  // namespace xferbench

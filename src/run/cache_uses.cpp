#include "run/cache_uses.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "run/executors/dma/copy_by_caller.hpp"

namespace xferbench {
namespace {

// Whether a GPU or a NIC reaches this rank's memory without the help of a CPU.
bool needs_no_cpu(const Work& work, const BufferSet& buffers) {
  const Executor& executor = work.executor;
  if (runs_on_nic(executor.kind)) {
    const auto is_software = [](const Nic& nic) { return nic.place.path.empty(); };
    return std::ranges::none_of(buffers.machine.nics, is_software);
  }
  if (!runs_on_gpu(executor.kind) || executor.rank != buffers.rank || work.with_storage) return false;
  if (runs_as_kernel(executor.kind)) return true;
  // A runtime may also let the CPU make a small copy.
  return work.bytes / std::max(work.sub_executors, 1) >= kMiB && !needs_the_caller(work, buffers);
}

}  // namespace

CacheUses cache_uses_of(const Assignment& assignment, const BufferSet& buffers) {
  CacheUses uses;
  for (const Work& work : assignment.all<Work>()) {
    const Executor& executor = work.executor;
    const bool on_own_gpu = runs_on_gpu(executor.kind) && executor.rank == buffers.rank;
    const bool without_cpu = needs_no_cpu(work, buffers);
    const auto note_use = [&](const BufferRef& ref, bool written) {
      if (!buffers.is_local(ref.buffer)) return;
      const Buffer& buffer = buffers.at(ref.buffer);
      BufferUse& use = uses[buffer.home].emplace_back(BufferUse{ref.buffer, written});
      if (on_own_gpu) use.gpu = executor.index;
      // A NIC pins whatever memory it uses.
      use.by_device_alone = (traits_of(buffer.memory.kind).pinned || !on_own_gpu) && without_cpu;
    };
    for (const BufferRef& ref : work.sources) note_use(ref, false);
    for (const BufferRef& ref : work.destinations) note_use(ref, true);
    if (on_own_gpu && runs_as_kernel(executor.kind)) uses.try_emplace({DeviceKind::Gpu, executor.index});
  }
  return uses;
}

}  // namespace xferbench

#include "run/cache_uses.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace xferbench {
namespace {

// A runtime may let the CPU make a small copy, and the CPU encrypts the copies of a confidential GPU.
bool needs_no_cpu(const Work& work, const GpuInfo& gpu) {
  return !gpu.confidential &&
         (runs_as_kernel(work.executor.kind) || work.bytes / std::max(work.sub_executors, 1) >= kMiB);
}

}  // namespace

CacheUses cache_uses_of(const Assignment& assignment, const BufferSet& buffers) {
  CacheUses uses;
  for (const Work& work : assignment.all<Work>()) {
    const Executor& executor = work.executor;
    const bool on_own_gpu = runs_on_gpu(executor.kind) && executor.rank == buffers.rank;
    const auto note_use = [&](const BufferRef& ref, bool written) {
      if (!buffers.is_local(ref.buffer)) return;
      const Buffer& buffer = buffers.at(ref.buffer);
      BufferUse& use = uses[buffer.home].emplace_back(BufferUse{ref.buffer, written});
      use.by_device_alone = runs_on_nic(executor.kind);
      if (!on_own_gpu) return;
      use.gpu = executor.index;
      use.by_device_alone =
          traits_of(buffer.memory.kind).pinned && needs_no_cpu(work, buffers.machine.gpus.at(executor.index));
    };
    for (const BufferRef& ref : work.sources) note_use(ref, false);
    for (const BufferRef& ref : work.destinations) note_use(ref, true);
    if (on_own_gpu && runs_as_kernel(executor.kind)) uses.try_emplace({DeviceKind::Gpu, executor.index});
  }
  return uses;
}

}  // namespace xferbench

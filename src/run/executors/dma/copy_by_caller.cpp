#include "run/executors/dma/copy_by_caller.hpp"

#include <algorithm>

namespace xferbench {

bool needs_the_caller(const Work& work, const BufferSet& buffers) {
  const auto is_paged = [&](const BufferRef& ref) {
    return !traits_of(buffers.at(ref.buffer).memory.kind).pinned;
  };
  const auto is_on_host = [&](const BufferRef& ref) {
    return !is_gpu_memory(buffers.at(ref.buffer).memory.kind);
  };
  const bool from_host = is_on_host(work.sources.at(0));
  const bool to_host = std::ranges::any_of(work.destinations, is_on_host);
  const bool encrypts = buffers.machine.gpus.at(work.executor.index).confidential;
  return is_paged(work.sources[0]) || std::ranges::any_of(work.destinations, is_paged) ||
         (encrypts ? from_host || to_host : from_host && to_host);
}

}  // namespace xferbench

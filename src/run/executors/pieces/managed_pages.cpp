#include "run/executors/pieces/managed_pages.hpp"

#include <unistd.h>

#include <cstdint>

#include "base/error.hpp"
#include "base/units.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/memory/gpu_workspace.hpp"
#include "run/memory/host_pages.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kLeadInPrefetchBytes = 2 * kMiB;

}  // namespace

std::optional<ManagedPages> ManagedPages::of(const Work& work, const JobContext& context) {
  const auto is_managed = [&](const BufferRef& ref) {
    const MemoryKind kind = context.buffers.at(ref.buffer).memory.kind;
    return traits_of(kind).migrates && !is_gpu_memory(kind);
  };
  const bool from_managed = is_managed(work.sources.at(0));
  if (!from_managed && !is_managed(work.destinations.at(0))) return std::nullopt;
  return ManagedPages(work, from_managed, context);
}

ManagedPages::ManagedPages(const Work& work, bool go_to_gpu, const JobContext& context)
    : context_(&context),
      gpu_(work.executor.index),
      go_to_gpu_(go_to_gpu),
      prefetches_(runs_as_dma(work.executor.kind)) {
  const Buffer& buffer = context.buffers.at((go_to_gpu ? work.sources : work.destinations).at(0).buffer);
  os_node_ = context.machine().nodes.at(buffer.memory.index).os_index;
  memory_ = {buffer.data(), buffer.bytes};
  if (prefetches_) lead_in_pages_ = context.runtime->allocate_migrating(gpu_, kLeadInPrefetchBytes);
}

PageMove ManagedPages::move(std::span<std::byte> memory, bool to_gpu) const {
  const Machine& machine = context_->machine();
  const bool has_choice = machine.nodes.size() + machine.hidden_nodes > 1;
  return {memory, to_gpu, has_choice ? std::optional(os_node_) : std::nullopt};
}

void ManagedPages::prefetch(GpuStream& stream) const {
  if (prefetches_) stream.prefetch(move(memory_, go_to_gpu_));
}

void ManagedPages::lead_in(GpuStream& stream) const {
  if (!lead_in_pages_) return;
  for (const bool to_gpu : {!go_to_gpu_, go_to_gpu_})
    stream.prefetch(move({lead_in_pages_->data(), kLeadInPrefetchBytes}, to_gpu));
}

void ManagedPages::touch() const {
  const auto page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const volatile auto* bytes = reinterpret_cast<const unsigned char*>(memory_.data());
  const size_t size = memory_.size();
  for (size_t offset = 0; offset < size; offset += page_bytes) static_cast<void>(+bytes[offset]);
  static_cast<void>(+bytes[size - 1]);
}

void ManagedPages::place_at_start() const {
  GpuWorkspace& workspace = context_->workspaces.at(gpu_);
  workspace.stream().prefetch(move(memory_, !go_to_gpu_));
  workspace.finish();
  if (go_to_gpu_) touch();
  check_place(!go_to_gpu_, false);
}

void ManagedPages::check_place(bool on_gpu, bool at_end) const {
  constexpr std::uint64_t kStraysAllowed = 100;  // one in so many pages, and the two that guards may share
  const PagePlacement found = locate_pages(memory_, os_node_, false);
  const std::uint64_t strays = on_gpu ? found.pages - found.unknown - found.elsewhere : found.elsewhere;
  if (strays <= found.pages / kStraysAllowed + 2) return;
  if (!on_gpu)
    throw UnavailableError("the driver puts managed pages on another NUMA node than was asked for");
  if (!at_end)
    throw UnavailableError("the driver leaves managed pages in host memory, even when they are prefetched");
  throw UnavailableError(
      context_->machine().vendor == GpuVendor::Amd
          ? "managed pages stayed in host memory. A kernel moves them only with HSA_XNACK=1"
          : "managed pages stayed in host memory, where the kernel read them in place");
}

}  // namespace xferbench

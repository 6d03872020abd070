#include "run/executors/pieces/piece_calls.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/memory/gpu_workspace.hpp"

namespace xferbench {
namespace {

// All but the list of pieces.
PieceKernel kernel_for(const Work& work, BufferSet& buffers) {
  buffers.allow_peer_copy(work.sources.at(0), work.destinations.at(0));
  return {.source = buffers.address_for_gpu(work.sources[0], work.executor.index),
          .destination = buffers.address_for_gpu(work.destinations[0], work.executor.index),
          .count = work.pieces.size(),
          .piece_words = work.bytes / 4,
          .slot_words = work.slot_words,
          .slots = work.slots};
}

CopyRange scratch_range(const Work& work, const JobContext& context) {
  GpuWorkspace& workspace = context.workspaces.at(work.executor.index);
  const std::uint64_t bytes = std::min(work.bytes, 64 * kKiB);
  const auto scratch_like = [&](const BufferRef& ref) {
    return is_gpu_memory(context.buffers.at(ref.buffer).memory.kind)
               ? workspace.device_array<std::byte>(bytes)
               : workspace.host_array<std::byte>(bytes);
  };
  return {scratch_like(work.destinations[0]), scratch_like(work.sources[0]), bytes};
}

PieceKernel scratch_kernel(const Work& work, const JobContext& context) {
  const CopyRange range = scratch_range(work, context);
  return {.source = static_cast<const std::uint32_t*>(range.source),
          .destination = static_cast<std::uint32_t*>(range.destination),
          .pieces = context.workspaces.at(work.executor.index).device_copy_of(std::vector<PieceSlots>(1)),
          .count = 1,
          .piece_words = range.bytes / 4,
          .slot_words = range.bytes / 4};
}

}  // namespace

PieceCalls calls_by_engine(const Work& work, const JobContext& context) {
  constexpr size_t kCallsPerStep = 4096;
  constexpr size_t kLeadInCopies = 512;
  constexpr size_t kScratchRanges = 4;
  const PieceKernel ends = kernel_for(work, context.buffers);
  std::vector<CopyRange> ranges(work.pieces.size());
  std::ranges::transform(work.pieces, ranges.begin(), [&](const PieceSlots& piece) {
    return CopyRange{ends.destination + piece.destination * ends.slot_words,
                     ends.source + piece.source * ends.slot_words, work.bytes};
  });
  std::vector<CopyRange> scratch(std::min(ranges.size(), kScratchRanges));
  std::ranges::generate(scratch, [&] { return scratch_range(work, context); });
  // The runtime reaches its full rate only after some hundreds of copies in a row.
  const auto repeated = [times = std::min(ranges.size(), kLeadInCopies) / scratch.size()](const auto& call) {
    return [times, call](GpuStream& stream) {
      for (size_t i = 0; i < times; ++i) call(stream);
    };
  };
  if (work.executor.kind == ExecutorKind::BatchDma) {
    return {1,
            [all = CopyBatch(ranges)](GpuStream& stream, std::uint64_t /*step*/) { stream.copy_batch(all); },
            repeated([few = CopyBatch(scratch)](GpuStream& stream) { stream.copy_batch(few); })};
  }
  return {(work.pieces.size() + kCallsPerStep - 1) / kCallsPerStep,
          [all = std::move(ranges)](GpuStream& stream, std::uint64_t step) {
            const std::span rest = std::span(all).subspan(step * kCallsPerStep);
            stream.copy_each(rest.first(std::min(rest.size(), size_t{kCallsPerStep})));
          },
          repeated([scratch](GpuStream& stream) { stream.copy_each(scratch); })};
}

// A program's list differs from one launch to the next, so its upload is a part of the time. A single piece
// would be an argument of the kernel.
PieceCalls calls_by_kernel(const Work& work, const JobContext& context) {
  GpuWorkspace& workspace = context.workspaces.at(work.executor.index);
  const size_t count = work.pieces.size();
  auto* on_host = workspace.host_array<PieceSlots>(count);
  std::ranges::copy(work.pieces, on_host);
  PieceSlots* on_gpu = workspace.device_copy_of(work.pieces);
  PieceKernel kernel = kernel_for(work, context.buffers);
  kernel.pieces = on_gpu;
  const PieceKernel on_scratch = scratch_kernel(work, context);
  workspace.stream().preload(kernel);
  workspace.stream().preload(on_scratch);
  const std::vector<CopyRange> upload(count > 1 ? 1 : 0, {on_gpu, on_host, count * sizeof(PieceSlots)});
  const auto upload_and_launch = [upload](GpuStream& stream, const KernelCall& call) {
    stream.copy_each(upload);
    stream.launch(call);
  };
  const auto list_is_intact = [&workspace, on_gpu, sent = work.pieces] {
    std::vector<PieceSlots> arrived(sent.size());
    workspace.download(arrived.data(), on_gpu, arrived.size() * sizeof(PieceSlots));
    return arrived == sent;
  };
  return {1, [=](GpuStream& stream, std::uint64_t /*step*/) { upload_and_launch(stream, kernel); },
          [=](GpuStream& stream) { upload_and_launch(stream, on_scratch); }, list_is_intact};
}

}  // namespace xferbench

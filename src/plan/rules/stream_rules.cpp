// What a GPU runtime does with a test's streams and copies, where that differs from what the test asks.

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "base/units.hpp"
#include "gpu/runtime_variables.hpp"
#include "plan/gpu_prefetch.hpp"
#include "plan/rules/by_executor.hpp"
#include "plan/rules/rules.hpp"

namespace xferbench {
namespace {

// Within one GPU. HSA gives a smaller copy to a DMA engine.
constexpr std::uint64_t kSmallestHsaKernelCopy = kMiB;

struct GpuStreams {
  std::int64_t of_transfers = 0;
  std::int64_t bypassed = 0;  // those of them that stay empty, as their copies go through HSA
  bool pingpong = false;      // all halves on a GPU share one stream
};

bool copies_through_hsa(const Executor& executor, const Settings& settings) {
  return executor.kind == ExecutorKind::Dma && (executor.sub_index || settings.dma.use_hsa);
}

// By the GPU's executor G.
void count_streams(ByExecutor<GpuStreams>& streams, const TestSpec& test, const Settings& settings) {
  const auto streams_of = [&](const Executor& executor) -> GpuStreams& {
    return streams[executor_of(ExecutorKind::Gfx, executor.index, executor.rank)];
  };
  ByExecutor<bool> launched;
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
    const Executor& executor = transfer.route.executor;
    if (!runs_on_gpu(executor.kind)) continue;
    const bool joins_launch = runs_as_kernel(executor.kind) && settings.gfx.single_stream &&
                              std::exchange(launched[row_of(executor)], true);
    if (!joins_launch) ++streams_of(executor).of_transfers;
    if (copies_through_hsa(executor, settings)) ++streams_of(executor).bypassed;
  }
  for (const auto& [number, pingpong] : entries_of<PingPong>(test)) {
    for (const Executor& executor : {pingpong.ping.executor, pingpong.pong.executor}) {
      if (runs_on_gpu(executor.kind)) streams_of(executor).pingpong = true;
    }
  }
}

// Streams that share a hardware queue run in turn, and each then shows the speed that it has alone.
void check_queues(const Executor& executor, const GpuStreams& streams, const RuleContext& context) {
  const Machine& machine = context.cluster.at(executor.rank);
  const bool on_amd = machine.vendor == GpuVendor::Amd;
  const int found = machine.gpus.at(executor.index).hardware_queues;
  const int queues = found > 0 ? found : on_amd ? context.settings.dma.max_hw_queues : kDefaultCudaQueues;
  const bool lowered = found > 0 && found < (on_amd ? kDefaultHipQueues : kDefaultCudaQueues);
  // HIP has separate queues for the ping-pong's priority, and gives one also to a stream that stays empty.
  const std::int64_t timed = streams.of_transfers + (!on_amd && streams.pingpong ? 1 : 0);
  const std::int64_t needed = timed + (on_amd ? kHipQueuesForPreparing : 0);
  if (timed - streams.bypassed <= 1 || needed <= queues || !context.shows_figures) return;

  const std::string name = to_text(executor, context.with_rank());
  const char* variable = on_amd ? "GPU_MAX_HW_QUEUES" : "CUDA_DEVICE_MAX_CONNECTIONS";
  refuse_if(lowered,
            "{} needs {} hardware queues, but {} allows {}, so its streams would run in turn; unset it{}",
            name, needed, variable, queues, on_amd ? "" : " and CUDA_DEVICE_MAX_COPY_CONNECTIONS");
  context.warnings.add(
      fmt::format("{} has {} streams{} but {}={}, so some may wait for others; raise it to {}", name, timed,
                  on_amd ? " and one that prepares buffers," : "", variable, queues, needed));
}

void refuse_blocked_launches(const ByExecutor<GpuStreams>& streams, const Cluster& cluster) {
  std::map<int, std::int64_t> streams_by_rank;
  for (const auto& [executor, of_gpu] : streams) {
    const Machine& machine = cluster.at(executor.rank);
    prefetch_on_next_rank(cluster, executor.rank, executor.index, &Gpu::blocking_launches);
    if (!machine.gpus.at(executor.index).blocking_launches) continue;
    refuse_if(of_gpu.pingpong || (streams_by_rank[executor.rank] += of_gpu.of_transfers) > 1,
              "GPU launches block in this process, so it can run one GPU stream at a time and no GPU "
              "ping-pong; start it without {}",
              machine.vendor == GpuVendor::Amd
                  ? "HIP_LAUNCH_BLOCKING, AMD_SERIALIZE_KERNEL and AMD_SERIALIZE_COPY"
                  : "CUDA_LAUNCH_BLOCKING");
  }
}

void warn_of_kernel_copies(const Transfer& transfer, const RuleContext& context) {
  const Executor& executor = transfer.route.executor;
  if (executor.kind != ExecutorKind::Dma) return;
  const Gpu& gpu = context.cluster.at(executor.rank).gpus.at(executor.index);
  const KernelCopies& largest = gpu.kernel_copies;
  const bool no_peer_engines = largest.with_peer > 0 && largest.with_peer >= gpu.total_bytes;
  const Memory& from = transfer.route.sources.at(0);
  for (const Memory& to : transfer.route.destinations) {
    const bool with_host = !is_gpu_memory(from.kind) || !is_gpu_memory(to.kind);
    const bool within_gpu = !with_host && from.index == to.index && from.rank == to.rank;
    if (no_peer_engines && !with_host && !within_gpu) {
      context.warnings.add(
          "HSA_ENABLE_PEER_SDMA=0, so copies between GPUs run as kernels, even on a named engine");
      continue;
    }
    if (copies_through_hsa(executor, context.settings)) {
      if (within_gpu && !executor.sub_index && transfer.bytes >= kSmallestHsaKernelCopy)
        context.warnings.add("HSA copies within one GPU with a kernel, not with a DMA engine");
      continue;
    }
    const std::uint64_t bytes = with_host    ? largest.with_host
                                : within_gpu ? largest.within_gpu
                                             : largest.with_peer;
    if (transfer.bytes > bytes) continue;
    context.warnings.add(fmt::format(
        "HIP makes a copy of this size {} with a kernel, not with a DMA engine; {}",
        with_host    ? "to or from the host"
        : within_gpu ? "within a GPU"
                     : "between GPUs",
        "start with GPU_FORCE_BLIT_COPY_SIZE=0 and ROC_P2P_SDMA_SIZE=0, or name an engine, as in D0.1"));
  }
}

}  // namespace

void check_gpu_streams(const TestSpec& test, const RuleContext& context) {
  ByExecutor<GpuStreams> streams;
  count_streams(streams, test, context.settings);
  refuse_blocked_launches(streams, context.cluster);
  for (const auto& [executor, of_gpu] : streams) check_queues(executor, of_gpu, context);
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) warn_of_kernel_copies(transfer, context);
}

}  // namespace xferbench

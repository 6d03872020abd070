#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/gpu_info.hpp"
#include "gpu/kernel_calls.hpp"
#include "settings/settings.hpp"

// The choices that make a vendor's GPUs reach their limits. They need no GPU toolchain.

namespace xferbench {

// Where a source or destination lies, seen from the GPU that runs the task.
enum class OperandPlace : std::uint8_t { OwnMemory, PinnedHost, PciePeer, Other };

struct TaskPlaces {
  std::vector<OperandPlace> sources;
  std::vector<OperandPlace> destinations;
};

// The tasks that one transfer kernel runs together.
struct LaunchTasks {
  std::span<TransferTask> tasks;
  std::span<const TaskPlaces> places;  // by task
  bool bulk = false;                   // executor T
  double host_link_gbps = 0;           // the peak of one direction; 0 if unknown
};

struct VendorTuning {
  // A setting that the user has set always holds. This may also set the tasks' `reads_back`, `leader` and
  // `bursts`.
  KernelShape (*shape_launch)(const LaunchTasks& launch, const Settings& settings, const GpuInfo& gpu);
  // The size of the untimed copy before a lone DMA transfer, or 0 for none.
  std::uint64_t dma_lead_in_bytes;
};

extern const VendorTuning kNvidiaTuning;
extern const VendorTuning kAmdTuning;
const VendorTuning& tuning_of(GpuVendor vendor);

// Every task's sub-executors in launch order: 0 task by task, 1 round-robin, 2 shuffled by the seed.
std::vector<SubExecutor> sub_executor_order(std::span<const TransferTask> tasks, int block_order,
                                            std::uint64_t seed);

// What both vendors start from.
std::uint64_t total_sub_executors(std::span<const TransferTask> tasks);
bool only_copies(std::span<const TransferTask> tasks);
// Whether every task only reads or only writes.
bool one_way(std::span<const TransferTask> tasks);
// Whether there are enough blocks for the memory to be the limit, rather than the compute units.
bool fills_gpu(std::span<const TransferTask> tasks, const GpuInfo& gpu);
// What one block of a kernel that loads and stores moves in a round.
std::uint64_t tile_bytes(const KernelShape& shape);
// The settings, and TransferBench's defaults for those that are not set.
KernelShape untuned_shape(std::span<const TransferTask> tasks, const Settings& settings,
                          std::uint32_t default_unroll);
// Unless the settings give the staging size, a block's ring takes at most `most_ring_bytes`.
KernelShape bulk_shape(std::span<const TransferTask> tasks, const Settings& settings, const GpuInfo& gpu,
                       std::uint64_t most_ring_bytes = ~std::uint64_t{0});

}  // namespace xferbench

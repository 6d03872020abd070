#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "model/pattern_host.hpp"
#include "tests/doubles/emulated_kernels.hpp"

namespace xferbench {
namespace {

bool is_amd(const EmulatedLaunch& launch) { return launch.driver.machine().vendor == GpuVendor::Amd; }

int xcc_count(const EmulatedLaunch& launch) { return std::max(launch.gpu().xccs, 1); }

// The logical units, of each XCC, that the stream's mask and the kernel's own leave.
std::vector<int> usable_units(const EmulatedLaunch& launch, const std::uint32_t* kernel_mask) {
  std::vector<int> units;
  for (int unit = 0; unit < launch.gpu().compute_units / xcc_count(launch); ++unit) {
    const bool on_stream = launch.cu_mask.empty() || std::ranges::count(launch.cu_mask, unit) > 0;
    const bool in_kernel = kernel_mask == nullptr ||
                           (unit < 32 * kUnitMaskWords && (kernel_mask[unit / 32] >> unit % 32 & 1) != 0);
    if (on_stream && in_kernel) units.push_back(unit);
  }
  launch.require(!units.empty(), "the mask leaves no compute unit");
  return units;
}

std::vector<int> units_for(const TransferKernel& call, const EmulatedLaunch& launch) {
  return usable_units(launch, call.masked_units != 0 ? call.unit_mask : nullptr);
}

// Blocks go to the XCCs in turn, unless one is named. AMD's hardware numbers its units with gaps.
std::uint32_t place_of_block(const EmulatedLaunch& launch, const std::vector<int>& units, std::uint32_t block,
                             int named_xcc) {
  const std::uint32_t xccs = named_xcc < 0 ? xcc_count(launch) : 1;
  const int unit = units[block / xccs % units.size()];
  const std::uint32_t xcc = named_xcc < 0 ? block % xccs : named_xcc;
  return (xcc << 16) + (is_amd(launch) ? unit / 10 * 16 + unit % 10 : unit);
}

void check_shape(const TransferKernel& call, const EmulatedLaunch& launch) {
  const KernelShape& shape = call.shape;
  launch.require(call.task_count > 0 && call.sub_executor_count > 0, "the grid is empty");
  launch.require(shape.block_size > 0 && shape.block_size <= 1024, "the block size is not valid");
  launch.require(call.masked_units == 0 || !is_amd(launch), "a kernel's unit mask is for NVIDIA only");
  launch.require(shape.distribution != Distribution::Slices || shape.block_words > 0,
                 "slices need a block length");
  if (shape.staging_bytes != 0) {
    launch.require(launch.gpu().bulk_copy, "bulk copy is not supported");
    launch.require(shape.staging_bytes <= launch.gpu().shared_bytes_per_block, "too much shared memory");
    return;
  }
  launch.require(shape.block_size % launch.gpu().wave_size == 0, "a block must be whole waves");
  launch.require((shape.unroll >= 1 && shape.unroll <= 8) || shape.unroll == 16 || shape.unroll == 32,
                 "no kernel has this unroll");
  launch.require(shape.word_size == 1 || shape.word_size == 2 || shape.word_size == 4,
                 "no kernel has this word size");
  launch.require(shape.wave_order < 6, "no kernel has this wave order");
}

void check_task(const TransferTask& task, const TransferKernel& call, const EmulatedLaunch& launch) {
  const std::uint32_t most = call.shape.copy_only ? 1 : kMaxOperands;
  launch.require(task.source_count <= most && task.destination_count <= most, "a task has too many operands");
  launch.require(call.shape.staging_bytes == 0 || (task.source_count == 1 && task.destination_count == 1),
                 "a bulk copy has one source and one destination");
  launch.require(!task.reads_back || task.destination_count > 0, "a task has no destination to read back");
  launch.require(task.xcc < launch.gpu().xccs, "there is no such XCC");
  launch.require(task.xcc < 0 || call.xcc_spread == static_cast<std::uint32_t>(launch.gpu().xccs),
                 "a task names its XCC, but the grid does not spread over them all");
  for (std::uint32_t i = 0; i < task.destination_count; ++i) {
    launch.require(
        task.leaves_gpu || task.words == 0 || launch.end_of(task.destinations[i]) == launch.gpu_index,
        "a destination is off this GPU, but the clock would stop before the data is there");
  }
}

// On a real GPU an empty sub-executor leaves its share of the words unwritten.
void check_sub_executors(std::span<const TransferTask> tasks, std::span<const SubExecutor> sub_executors,
                         const EmulatedLaunch& launch) {
  std::vector<std::set<std::uint32_t>> members(tasks.size());
  for (const SubExecutor& sub_executor : sub_executors) {
    launch.require(sub_executor.task < tasks.size() &&
                       sub_executor.member < tasks[sub_executor.task].sub_executors &&
                       members[sub_executor.task].insert(sub_executor.member).second,
                   "a sub-executor is out of range, or taken twice");
  }
  for (size_t i = 0; i < tasks.size(); ++i) {
    launch.require(!members[i].empty() && members[i].size() == tasks[i].sub_executors,
                   "a sub-executor is empty");
  }
}

void add_as_floats(std::uint32_t* sums, const std::uint32_t* addends, size_t count) {
  for (size_t i = 0; i < count; ++i) sums[i] = as_bits(as_float(sums[i]) + as_float(addends[i]));
}

// Returns what it adds to the checksum.
std::uint64_t run_pass(const TransferTask& task, const EmulatedLaunch& launch) {
  std::vector<std::span<const std::uint32_t>> sources(task.source_count);
  std::vector<std::span<std::uint32_t>> destinations(task.destination_count);
  for (size_t i = 0; i < sources.size(); ++i) sources[i] = launch.reach(task.sources[i], task.words);
  for (size_t i = 0; i < destinations.size(); ++i)
    destinations[i] = launch.reach(task.destinations[i], task.words);

  std::uint64_t checksum = 0;
  if (destinations.empty()) {
    for (const auto& source : sources) checksum += checksum_of(source);
    return checksum;
  }
  std::array<std::uint32_t, 8192> piece;
  for (std::uint64_t first = 0; first < task.words; first += piece.size()) {
    const size_t count = std::min<std::uint64_t>(piece.size(), task.words - first);
    if (sources.empty()) {
      generate_words({.kind = PatternKind::Ramp, .key = task.fill_first}, first, {piece.data(), count});
    } else {
      std::memcpy(piece.data(), &sources[0][first], 4 * count);
    }
    for (size_t i = 1; i < sources.size(); ++i) add_as_floats(piece.data(), &sources[i][first], count);
    for (const auto& destination : destinations) std::memcpy(&destination[first], piece.data(), 4 * count);
  }
  return checksum;
}

void corrupt_as_planted(const TransferTask& task, const Flow& flow, TaskOutcome& outcome,
                        const EmulatedLaunch& launch) {
  const std::vector<bool> corrupted = launch.corrupted_destinations(flow);
  if (flow.destinations.empty() && corrupted.front()) outcome.checksum_parts[0].sum ^= 1;
  for (size_t i = 0; i < flow.destinations.size(); ++i) {
    if (corrupted[i]) flip_one_bit(std::as_writable_bytes(launch.reach(task.destinations[i], task.words)));
  }
}

// Half of a GPU's units are enough to saturate its memory.
double sub_executor_limit_gbps(const TransferTask& task, const TransferKernel& call,
                               const EmulatedLaunch& launch) {
  const double blocks = call.shape.by_wave ? task.sub_executors / 4.0 : task.sub_executors;
  const double units =
      static_cast<double>(units_for(call, launch).size()) * (task.xcc < 0 ? xcc_count(launch) : 1);
  return std::min(blocks, units) * 2 * launch.gpu().memory_peak_gbps / launch.gpu().compute_units;
}

}  // namespace

std::vector<Flow> flows_of(const TransferKernel& call, const EmulatedLaunch& launch) {
  std::vector<Flow> flows;
  for (const TransferTask& task : launch.reach(call.tasks, call.task_count)) {
    check_task(task, call, launch);
    Flow& flow = flows.emplace_back(Flow{.gpu = launch.gpu_index,
                                         .bytes = 4.0 * static_cast<double>(task.words) * call.passes,
                                         .limit_gbps = sub_executor_limit_gbps(task, call, launch)});
    if (task.words == 0) continue;
    for (std::uint32_t i = 0; i < task.source_count; ++i)
      flow.sources.push_back(launch.end_of(task.sources[i]));
    for (std::uint32_t i = 0; i < task.destination_count; ++i) {
      flow.destinations.push_back(launch.end_of(task.destinations[i]));
    }
  }
  return flows;
}

void emulate(const TransferKernel& call, EmulatedLaunch& launch) {
  check_shape(call, launch);
  const std::span<const TransferTask> tasks = launch.reach(call.tasks, call.task_count);
  const std::span<TaskOutcome> outcomes = launch.reach(call.outcomes, call.task_count);
  const std::span<const SubExecutor> sub_executors =
      launch.reach(call.sub_executors, call.sub_executor_count);
  check_sub_executors(tasks, sub_executors, launch);
  const std::vector<Flow> flows = flows_of(call, launch);
  for (const Flow& flow : flows) launch.require_live_parts(flow);
  const std::vector<double> seconds = launch.seconds_for(flows);

  launch.run_blocks(1, [&](std::uint32_t) {
    const Deadline deadline = launch.deadline_after_ticks(call.patience_ticks);
    for (size_t i = 0; i < tasks.size(); ++i) {
      TaskOutcome& outcome = outcomes[i];
      launch.require(outcome.first_start == TaskOutcome{}.first_start &&
                         (outcome.last_stop | outcome.checksum() | outcome.tiles_taken |
                          outcome.sub_executors_claimed | outcome.gave_up) == 0,
                     "an outcome was not reset before the launch");
      for (std::uint32_t pass = 0; pass < call.passes && outcome.gave_up == 0; ++pass) {
        outcome.checksum_parts[pass % kChecksumParts].sum += run_pass(tasks[i], launch);
        if (pass + 1 < call.passes && Clock::now() > deadline) outcome.gave_up = 1;
      }
      corrupt_as_planted(tasks[i], flows[i], outcome, launch);
      outcome.first_start = launch.ticks_in(launch.now_s);
      outcome.last_stop = outcome.first_start + launch.ticks_in(seconds[i]) + 1;
    }
  });

  if (call.units != nullptr) {
    const std::vector<int> units = units_for(call, launch);
    const std::span<std::uint32_t> places = launch.reach(call.units, call.sub_executor_count);
    for (std::uint32_t i = 0; i < call.sub_executor_count; ++i) {
      places[i] = place_of_block(launch, units, i, tasks[sub_executors[i].task].xcc);
    }
  }
  launch.now_s += std::ranges::max(seconds);
}

void emulate(const CensusKernel& call, EmulatedLaunch& launch) {
  launch.require(call.blocks > 0, "the grid is empty");
  const std::vector<int> units = usable_units(launch, nullptr);
  const std::span<std::uint32_t> places = launch.reach(call.units, call.blocks);
  for (std::uint32_t block = 0; block < call.blocks; ++block)
    places[block] = place_of_block(launch, units, block, -1);
  launch.spend_time_on({.gpu = launch.gpu_index});
}

}  // namespace xferbench

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "gpu/tuning.hpp"
#include "run/executors/job_factories.hpp"
#include "run/executors/kernel/unit_numbers.hpp"
#include "run/executors/stream_job.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/memory/gpu_workspace.hpp"
#include "topology/host_link.hpp"

namespace xferbench {
namespace {

// Kernels time themselves with the GPU's clock, each transfer apart.
class KernelJob final : public StreamJob {
 public:
  KernelJob(const Assignment& assignment, const JobContext& context) : StreamJob("a kernel", context) {
    std::map<Executor, std::vector<const Work*>> by_row;
    for (const Work& work : assignment.of<Work>(JobFamily::Kernel, context.rank))
      by_row[row_of(work.executor)].push_back(&work);
    for (const auto& [row, works] : by_row) {
      if (context.settings.gfx.single_stream) {
        add_launch(row, works);
      } else {
        for (const Work* const& work : works) add_launch(row, {&work, 1});
      }
    }
  }

  void reset() override {
    for (const auto& [row, launches] : launches_) {
      for (const Launch& launch : launches) {
        const std::vector<TaskOutcome> fresh(launch.kernel.task_count);
        context().workspaces.at(row.index).upload(launch.kernel.outcomes, fresh.data(),
                                                  fresh.size() * sizeof(TaskOutcome));
      }
    }
  }

  void collect(Outcomes& outcomes) override {
    for (const auto& [row, launches] : launches_) {
      GpuWorkspace& workspace = context().workspaces.at(row.index);
      TaskOutcome whole;
      TimeSpan by_host;
      for (const Launch& launch : launches) {
        collect_launch(row, launch, whole, outcomes);
        if (launch.lane->plan.host_timed) by_host.cover(host_span(*launch.lane));
      }
      const bool by_gpu = context().settings.run.use_events;
      outcomes.executors.push_back(
          {row, by_gpu ? workspace.ms(whole.last_stop - whole.first_start) : by_host.ms()});
    }
  }

 private:
  struct Launch {
    TransferKernel kernel;
    std::vector<size_t> entries;  // by task
    std::vector<SubExecutor> sub_executors;
    const Lane* lane = nullptr;
  };

  void collect_launch(const Executor& row, const Launch& launch, TaskOutcome& whole, Outcomes& outcomes) {
    GpuWorkspace& workspace = context().workspaces.at(row.index);
    std::vector<TaskOutcome> tasks(launch.kernel.task_count);
    workspace.download(tasks.data(), launch.kernel.outcomes, tasks.size() * sizeof(TaskOutcome));
    const std::vector<std::set<ComputeUnit>> units = units_by_task(row.index, launch);
    const bool by_host = launch.lane->plan.host_timed && !context().settings.gfx.single_stream;
    for (size_t i = 0; i < tasks.size(); ++i) {
      const TaskOutcome& task = tasks[i];
      if (task.gave_up != 0)
        throw StallError(fmt::format("a kernel on GPU {} did not end in time", row.index));
      if (task.last_stop < task.first_start) {
        throw RunError(
            fmt::format("no block of a kernel on GPU {} ran where the transfer was meant to", row.index));
      }
      whole.first_start = std::min(whole.first_start, task.first_start);
      whole.last_stop = std::max(whole.last_stop, task.last_stop);
      const double ms =
          by_host ? host_span(*launch.lane).ms() : workspace.ms(task.last_stop - task.first_start);
      outcomes.items.push_back(
          {launch.entries[i], row, ms, task.checksum(), {units[i].begin(), units[i].end()}});
    }
  }

  std::vector<std::set<ComputeUnit>> units_by_task(int gpu, const Launch& launch) {
    std::vector<std::set<ComputeUnit>> units(launch.kernel.task_count);
    if (launch.kernel.units == nullptr) return units;
    std::vector<std::uint32_t> seen(launch.sub_executors.size());
    context().workspaces.at(gpu).download(seen.data(), launch.kernel.units,
                                          seen.size() * sizeof(std::uint32_t));
    for (size_t i = 0; i < seen.size(); ++i)
      units[launch.sub_executors[i].task].insert(unit_numbers_.at(gpu).logical(seen[i]));
    return units;
  }

  [[nodiscard]] OperandPlace place_of(const BufferRef& ref, int gpu) const {
    const Memory& memory = context().buffers.at(ref.buffer).memory;
    const bool may_migrate = traits_of(memory.kind).migrates || !traits_of(memory.kind).pinned;
    if (memory.rank != context().rank || may_migrate) return OperandPlace::Other;
    if (!is_gpu_memory(memory.kind)) return OperandPlace::PinnedHost;
    if (memory.index == gpu) return OperandPlace::OwnMemory;
    const LinkType link = context().machine().gpus.at(gpu).links.at(memory.index).type;
    return link == LinkType::Pcie ? OperandPlace::PciePeer : OperandPlace::Other;
  }

  TransferTask gpu_task(const Work& work) {
    const int gpu = work.executor.index;
    BufferSet& buffers = context().buffers;
    TransferTask task =
        task_for(work, [&](const BufferRef& ref) { return buffers.address_for_gpu(ref, gpu); });
    task.xcc = work.executor.sub_index.value_or(-1);
    for (const BufferRef& ref : work.destinations) {
      const Memory& memory = buffers.at(ref.buffer).memory;
      const bool on_a_local_gpu = is_gpu_memory(memory.kind) && buffers.is_local(ref.buffer);
      task.leaves_gpu |= place_of(ref, gpu) != OperandPlace::OwnMemory;
      const std::vector<int>& preferred = context().settings.gfx.xcc_pref_table;
      if (task.xcc < 0 && !preferred.empty() && on_a_local_gpu && work.destinations.size() == 1 &&
          work.executor.kind == ExecutorKind::Gfx) {
        task.xcc = preferred.at(gpu * context().machine().gpus.size() + memory.index);
      }
    }
    return task;
  }

  // AMD masks the stream; on NVIDIA the kernel's blocks select themselves.
  StreamOptions apply_unit_mask(TransferKernel& kernel) const {
    const std::vector<int>& mask = context().settings.gfx.cu_mask;
    if (context().machine().vendor == GpuVendor::Amd) return {.cu_mask = mask};
    for (const int unit : std::set(mask.begin(), mask.end())) {
      if (unit >= 32 * kUnitMaskWords) throw RunError(fmt::format("CU_MASK cannot select unit {}", unit));
      kernel.unit_mask[unit / 32] |= 1U << (unit % 32);
      ++kernel.masked_units;
    }
    return {};
  }

  [[nodiscard]] std::vector<OperandPlace> places_of(std::span<const BufferRef> refs, int gpu) const {
    std::vector<OperandPlace> places;
    for (const BufferRef& ref : refs) places.push_back(place_of(ref, gpu));
    return places;
  }

  void add_launch(const Executor& row, std::span<const Work* const> works) {
    const Settings& settings = context().settings;
    const GpuInfo& gpu = context().machine().gpus.at(row.index);
    GpuWorkspace& workspace = context().workspaces.at(row.index);
    const bool bulk = row.kind == ExecutorKind::BulkCopy;

    Launch launch;
    std::vector<TransferTask> tasks;
    std::vector<TaskPlaces> places;
    for (const Work* work : works) {
      tasks.push_back(gpu_task(*work));
      places.push_back({places_of(work->sources, row.index), places_of(work->destinations, row.index)});
      launch.entries.push_back(work->entry);
    }
    const Machine& machine = context().machine();
    const double host_link_gbps = host_link_of(machine, machine.gpus.at(row.index)).peak_gbps;
    const KernelShape shape =
        tuning_of(machine.vendor).shape_launch({tasks, places, bulk, host_link_gbps}, settings, gpu);
    launch.sub_executors = sub_executor_order(
        tasks, bulk ? settings.bulk.block_order : settings.gfx.block_order, settings.data.seed);
    const bool names_xccs = std::ranges::any_of(tasks, [](const auto& task) { return task.xcc >= 0; });
    launch.kernel = {.tasks = workspace.device_copy_of(tasks),
                     .outcomes = workspace.device_array<TaskOutcome>(tasks.size()),
                     .sub_executors = workspace.device_copy_of(launch.sub_executors),
                     .task_count = static_cast<std::uint32_t>(tasks.size()),
                     .sub_executor_count = static_cast<std::uint32_t>(launch.sub_executors.size()),
                     .passes = static_cast<std::uint32_t>(settings.run.subiterations),
                     .xcc_spread = static_cast<std::uint32_t>(names_xccs ? std::max(gpu.xccs, 1) : 1),
                     .patience_ticks = workspace.ticks(settings.run.timeout_s),
                     .shape = shape};
    if (settings.display.show_iterations) {
      launch.kernel.units = workspace.device_array<std::uint32_t>(launch.sub_executors.size());
      unit_numbers_.try_emplace(row.index, context(), row.index);
    }
    const StreamOptions options = apply_unit_mask(launch.kernel);
    const KernelCall call = launch.kernel;
    launch.lane =
        &add_lane({.gpu = row.index,
                   .options = options,
                   .enqueue = [call](GpuStream& stream, std::uint64_t /*step*/) { stream.launch(call); },
                   .host_timed = !settings.run.use_events});
    launch.lane->stream->preload(call);
    launches_[row].push_back(std::move(launch));
  }

  std::map<Executor, std::vector<Launch>> launches_;
  std::map<int, UnitNumbers> unit_numbers_;
};

}  // namespace

std::unique_ptr<Job> make_kernel_job(const Assignment& assignment, const JobContext& context) {
  if (assignment.of<Work>(JobFamily::Kernel).empty()) return nullptr;
  return std::make_unique<KernelJob>(assignment, context);
}

}  // namespace xferbench

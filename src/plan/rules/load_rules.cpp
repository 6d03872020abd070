#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "plan/gpu_prefetch.hpp"
#include "plan/reach.hpp"
#include "plan/rules/by_executor.hpp"
#include "plan/rules/rules.hpp"
#include "topology/nic_route.hpp"

namespace xferbench {
namespace {

struct ExecutorLoad {
  std::int64_t transfers = 0;
  std::int64_t with_sub_index = 0;
  std::int64_t sub_executors = 0;
  std::int64_t halves = 0;
};

void check_cpu_halves(const std::string& name, const NumaNode& node, const ExecutorLoad& load) {
  const auto cpus = static_cast<std::int64_t>(node.cpus.size());
  refuse_if(load.halves > cpus,
            "{} has {} ping-pong halves, which need a CPU each, but this process may use {} there; "
            "use fewer or another node",
            name, load.halves, cpus);
}

void check_cpu_threads(const ByExecutor<ExecutorLoad>& loads, const RuleContext& context) {
  struct Threads {
    Executor first;
    std::int64_t count = 0;
    int ranks = 0;
  };
  std::map<CpuGroup, Threads> groups;
  for (const auto& [executor, load] : loads) {
    if (!runs_on_cpu(executor.kind)) continue;
    Threads& threads =
        groups.try_emplace(cpu_group_of(executor, context.cluster), Threads{executor}).first->second;
    threads.count += load.sub_executors + load.halves;
    ++threads.ranks;
  }
  for (const auto& [group, threads] : groups) {
    if (std::cmp_less_equal(threads.count, group.cpus)) continue;
    context.warnings.add(fmt::format("executor {}{} runs {} threads on {} CPUs, so they take turns",
                                     to_text(threads.first, context.with_rank()),
                                     threads.ranks > 1 ? ", with those of its host's other ranks," : "",
                                     threads.count, group.cpus));
  }
}

void check_kernel_load(const std::string& name, const Executor& executor, const ExecutorLoad& load,
                       const RuleContext& context) {
  const Gpu& gpu = context.cluster.at(executor.rank).gpus.at(executor.index);
  const GfxSettings& gfx = context.settings.gfx;
  refuse_if(load.halves > gpu.compute_units * kResidentBlocksPerUnit,
            "{} has {} ping-pong halves, but only {} are sure to be resident at once; use fewer", name,
            load.halves, gpu.compute_units * kResidentBlocksPerUnit);
  const bool waves = traits_of(executor.kind).may_count_waves && gfx.sub_executor_type == 1;
  const int per_block = waves ? std::max(1, gfx.block_size.value_or(256) / std::max(1, gpu.wave_size)) : 1;
  const std::int64_t blocks = (load.sub_executors + per_block - 1) / per_block + load.halves;
  const std::int64_t units =
      gfx.cu_mask.empty() ? gpu.compute_units : std::ssize(gfx.cu_mask) * std::max(1, gpu.xccs);
  if (blocks > units) {
    context.warnings.add(fmt::format("{} runs {} blocks on {} compute units, so some share a unit or wait",
                                     name, blocks, units));
  }
}

void check_gpu_load(const std::string& name, const Executor& executor, const ExecutorLoad& load,
                    const RuleContext& context) {
  refuse_if(load.with_sub_index != 0 && load.with_sub_index != load.transfers,
            "only some transfers of {} have a sub-index; give one to all or to none", name);
  if (runs_as_kernel(executor.kind)) check_kernel_load(name, executor, load, context);

  const bool on_amd = context.cluster.at(executor.rank).vendor == GpuVendor::Amd;
  if (on_amd && executor.kind == ExecutorKind::Dma && !context.settings.dma.enable_sdma) {
    context.warnings.add("HSA_ENABLE_SDMA=0, so executor D copies with kernels and not with DMA engines");
  }
}

// A NIC's work is posted and polled by a thread of its own, on the NIC's node.
void check_posting_threads(const TestSpec& test, const RuleContext& context) {
  std::map<std::pair<int, int>, std::set<int>> nics_by_node;
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
    if (!runs_on_nic(transfer.route.executor.kind)) continue;
    const NicEnd posting = nic_route(transfer.route, context.cluster).posting;
    nics_by_node[{posting.rank, context.cluster.at(posting.rank).nics.at(posting.nic).place.node}].insert(
        posting.nic);
  }
  for (const auto& [site, nics] : nics_by_node) {
    const size_t cpus = context.cluster.at(site.first).nodes.at(site.second).cpus.size();
    if (cpus == 0 || nics.size() <= cpus) continue;
    context.warnings.add(fmt::format(
        "rank {} drives {} NICs from {} CPUs of node {}, so their threads take turns; give it more CPUs",
        site.first, nics.size(), cpus, site.second));
  }
}

// A ping-pong half on a NIC needs a polling thread, which may run on any node of its rank.
void check_polling_threads(const std::map<int, std::int64_t>& threads_by_rank, const Cluster& cluster) {
  for (const auto& [rank, threads] : threads_by_rank) {
    std::int64_t cpus = 0;
    for (const NumaNode& node : cluster.at(rank).nodes) cpus += std::ssize(node.cpus);
    refuse_if(threads > cpus,
              "rank {} has {} CPU and NIC ping-pong halves, which need a CPU each, but may use {}; "
              "use fewer or widen its CPU binding",
              rank, threads, cpus);
  }
}

}  // namespace

void check_executor_loads(const TestSpec& test, const RuleContext& context) {
  ByExecutor<ExecutorLoad> loads;
  const auto load_of = [&](const Executor& executor) -> ExecutorLoad& { return loads[row_of(executor)]; };
  for (const Entry& entry : test.entries) {
    if (const auto* transfer = std::get_if<Transfer>(&entry)) {
      ExecutorLoad& load = load_of(transfer->route.executor);
      ++load.transfers;
      load.sub_executors +=
          touches_storage(transfer->route) ? 0 : transfer->sub_executors;  // requests need no CPU
      if (transfer->route.executor.sub_index) ++load.with_sub_index;
    } else if (const auto* pingpong = std::get_if<PingPong>(&entry)) {
      for (const Route* half : {&pingpong->ping, &pingpong->pong}) ++load_of(half->executor).halves;
    }
  }

  std::map<int, std::int64_t> polling_threads;
  for (const auto& [executor, load] : loads) {
    const std::string name = "executor " + to_text(executor, context.with_rank());
    if (runs_on_gpu(executor.kind)) {
      prefetch_on_next_rank(context.cluster, executor.rank, executor.index, &Gpu::compute_units);
      check_gpu_load(name, executor, load, context);
      continue;
    }
    polling_threads[executor.rank] += load.halves;
    if (runs_on_cpu(executor.kind))
      check_cpu_halves(name, context.cluster.at(executor.rank).nodes.at(executor.index), load);
  }
  check_polling_threads(polling_threads, context.cluster);
  check_cpu_threads(loads, context);
  check_posting_threads(test, context);
}

}  // namespace xferbench

#include "plan/budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <memory_resource>
#include <string_view>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "plan/gpu_prefetch.hpp"
#include "plan/reach.hpp"
#include "plan/storage_use.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

using Pool = MemoryDemand::Pool;

std::uint64_t saturating_sum(std::uint64_t a, std::uint64_t b) {
  return a + std::min(b, std::numeric_limits<std::uint64_t>::max() - a);
}

// The host memory that a rank needs beside its buffers. Uncounted, it gets a test that just fits killed.
constexpr std::uint64_t kBytesPerRank = 32 * kMiB;
constexpr std::uint64_t kBytesPerGpu = 128 * kMiB;    // the runtime's context
constexpr std::uint64_t kBytesPerThread = 48 * kKiB;  // its stacks, and the kernel's records
constexpr std::uint64_t kBytesPerBuffer = kKiB;       // our records
constexpr std::uint64_t kBytesPerPiece = 128;         // the same, and the lists for the runtime
constexpr std::uint64_t kPageBytes = 4 * kKiB;
constexpr std::uint64_t kBytesPerPageTableByte = 256;

// What one rank asks of its host, and of each of its own nodes and GPUs.
struct RankDemand {
  std::uint64_t overhead = 0;
  std::pmr::map<int, std::uint64_t> nodes;  // by index, like the next
  std::pmr::map<int, std::uint64_t> gpus;
};

class RankDemands {
 public:
  RankDemands(const Settings& settings, const Cluster& cluster) : settings_(settings), cluster_(cluster) {}

  void add_buffer(const Memory& memory, std::uint64_t bytes) {
    const std::uint64_t extent =
        saturating_sum(saturating_sum(bytes, settings_.data.byte_offset), 2 * kGuardBytes);
    std::uint64_t& total = is_gpu_memory(memory.kind)
                               ? gpu_bytes(memory.rank, memory.index)
                               : of_rank(memory.rank).nodes[node_of(cluster_.at(memory.rank), memory)];
    total = saturating_sum(total, extent);
    const std::uint64_t paging =
        is_gpu_memory(memory.kind) ? 0 : kPageBytes + extent / kBytesPerPageTableByte;
    add_overhead(memory.rank, kBytesPerBuffer + paging);
  }

  void add_executor(const Executor& executor, int sub_executors = 1) {
    add_overhead(executor.rank, runs_on_cpu(executor.kind) ? kBytesPerThread * sub_executors : 0);
    if (runs_on_gpu(executor.kind)) gpu_bytes(executor.rank, executor.index);
  }

  void add_route(const Route& route, int sub_executors, std::uint64_t source_bytes,
                 std::uint64_t destination_bytes) {
    add_executor(route.executor, sub_executors);
    for (const Memory& memory : route.sources) add_operand(memory, route.executor, source_bytes);
    for (const Memory& memory : route.destinations) add_operand(memory, route.executor, destination_bytes);
  }

  void add_collective(const Collective& collective) {
    const CollectiveSizes sizes = sizes_of(collective);
    for (const Executor& member : collective.executors) {
      const Memory memory{MemoryKind::Gpu, member.index, member.rank};
      add_buffer(memory, collective.bytes * collective.calls);
      if (!collective.in_place) add_buffer(memory, std::min(sizes.input, sizes.output) * collective.calls);
      add_buffer(memory, sizes.lead_in);
    }
  }

  // The room in its file system is the concern of why_storage_is_refused.
  void add_storage_transfer(const Transfer& transfer) {
    const Executor& executor = transfer.route.executor;
    const Memory& memory = memory_end(transfer.route);
    const Drive& drive = drive_of(storage_end(transfer.route), cluster_);
    const std::uint64_t request_bytes = settings_.storage.request_bytes;
    const int depth = transfer.sub_executors > 0 ? transfer.sub_executors
                                                 : deepest_queue(transfer.bytes, settings_.storage);
    add_executor(executor);
    add_buffer(memory, transfer.bytes);
    add_overhead(executor.rank, kBytesPerThread * depth + (lies_in_memory(drive) ? transfer.bytes : 0));
    if (is_gpu_memory(memory.kind))
      add_overhead(executor.rank,
                   staging_slots(depth, request_bytes, transfer.bytes / request_bytes + 1) * request_bytes);
    if (!drive.is_users() || writes_storage(transfer.route) || settings_.data.always_validate < 0) return;
    // What the user's file holds is kept for the checks, on the host and where they run.
    add_overhead(executor.rank, transfer.bytes);
    if (is_gpu_memory(memory.kind)) add_buffer(memory, transfer.bytes);
  }

  void add_piece_lists(const Transfer& transfer) {
    if (is_scattered(transfer))
      add_overhead(transfer.route.executor.rank, kBytesPerPiece * piece_grid_of(transfer).pieces);
  }

  [[nodiscard]] const auto& by_rank() const { return by_rank_; }

 private:
  void add_operand(const Memory& memory, const Executor& executor, std::uint64_t bytes) {
    add_buffer(memory, bytes);
    const bool visits_gpu = traits_of(memory.kind).migrates && !is_gpu_memory(memory.kind);
    if (!visits_gpu && !draws_pages_away(executor, memory)) return;
    const MemoryKind kind = runs_on_cpu(executor.kind) ? MemoryKind::Unpinned : MemoryKind::Gpu;
    add_buffer({.kind = kind, .index = executor.index, .rank = executor.rank}, bytes);
  }

  // The entries of a rank mostly follow each other, so the last one is tried first.
  RankDemand& of_rank(int rank) {
    if (last_ != by_rank_.end() && last_->first == rank) return last_->second;
    // Host memory is pinned through a GPU's context, even where the test uses no GPU.
    const std::uint64_t fixed = kBytesPerRank + (cluster_.at(rank).gpus.empty() ? 0 : kBytesPerGpu);
    using ByIndex = std::pmr::map<int, std::uint64_t>;
    last_ = by_rank_.try_emplace(last_, rank, RankDemand{fixed, ByIndex(&arena_), ByIndex(&arena_)});
    return last_->second;
  }

  void add_overhead(int rank, std::uint64_t bytes) {
    std::uint64_t& total = of_rank(rank).overhead;
    total = saturating_sum(total, bytes);
  }

  std::uint64_t& gpu_bytes(int rank, int gpu) {
    const auto [place, is_new] = of_rank(rank).gpus.try_emplace(gpu);
    if (is_new) add_overhead(rank, kBytesPerGpu);
    return place->second;
  }

  const Settings& settings_;
  const Cluster& cluster_;
  std::pmr::monotonic_buffer_resource arena_;  // keeps the items of a large cluster together in the caches
  std::pmr::map<int, RankDemand> by_rank_{&arena_};
  std::pmr::map<int, RankDemand>::iterator last_ = by_rank_.end();
};

std::vector<MemoryDemand> demands_of_each_rank(const RankDemands& own, const Settings& settings,
                                               const Cluster& cluster) {
  std::vector<MemoryDemand> demands;
  for (const auto& [rank, demand] : own.by_rank()) {
    const Machine& machine = cluster.at(rank);
    std::uint64_t on_host = demand.overhead;
    for (const auto& [node, bytes] : demand.nodes) {
      demands.push_back({Pool::Node, rank, node, bytes, machine.nodes.at(node).free_bytes});
      on_host = saturating_sum(on_host, bytes);
    }
    demands.push_back({Pool::Host, rank, 0, on_host, machine.free_host_bytes});
    for (const auto& [index, bytes] : demand.gpus) {
      prefetch_on_next_rank(cluster, rank, index, &Gpu::free_bytes, &Gpu::cache_bytes);
      const Gpu& gpu = machine.gpus.at(index);
      // The buffer that evicts the cache is twice its size.
      const std::uint64_t cache = settings.run.cache == CacheMode::Cold ? gpu.cache_bytes : 0;
      demands.push_back(
          {Pool::Gpu, rank, index, saturating_sum(bytes, saturating_sum(cache, cache)), gpu.free_bytes});
    }
  }
  return demands;
}

bool any_share_a_host(const RankDemands& own, const Cluster& cluster) {
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_set<std::string_view> hosts(own.by_rank().size(), &arena);
  return std::ranges::any_of(own.by_rank(), [&](const auto& of_rank) {
    const std::string& host = cluster[of_rank.first].host_id;
    return !host.empty() && !hosts.insert(host).second;
  });
}

// It is equal for the demands that ranks on one host make of the same node, GPU or host.
auto hardware_of(const MemoryDemand& demand, const Cluster& cluster) {
  const Machine& machine = cluster[demand.rank];
  const auto in_host = [&](std::string_view address, std::int64_t number, int index) {
    return std::tuple(std::string_view(machine.host_id), machine.host_id.empty() ? demand.rank : 0,
                      demand.pool, address, number, index);
  };
  if (demand.pool == Pool::Host) return in_host("", 0, 0);
  if (demand.pool == Pool::Node) return in_host("", machine.nodes[demand.index].os_index, demand.index);
  // Partitions of one GPU have one address and memories of their own.
  const auto gpu = machine.gpus.begin() + demand.index;
  return in_host(gpu->pci_address,
                 std::ranges::count(machine.gpus.begin(), gpu, gpu->pci_address, &Gpu::pci_address), 0);
}

std::vector<MemoryDemand> added_up_by_hardware(const std::vector<MemoryDemand>& demands,
                                               const Cluster& cluster) {
  std::map<decltype(hardware_of({}, cluster)), size_t> positions;
  std::vector<MemoryDemand> totals;
  for (const MemoryDemand& demand : demands) {
    const auto [position, is_new] = positions.try_emplace(hardware_of(demand, cluster), totals.size());
    if (is_new) {
      totals.push_back(demand);
      continue;
    }
    MemoryDemand& total = totals[position->second];
    total.bytes = saturating_sum(total.bytes, demand.bytes);
    total.free_bytes = std::min(total.free_bytes, demand.free_bytes);
  }
  return totals;
}

}  // namespace

std::string name_of_pool(const MemoryDemand& demand, const Cluster& cluster) {
  const std::string pool = demand.pool == Pool::Host  ? "the host"
                           : demand.pool == Pool::Gpu ? fmt::format("GPU {}", demand.index)
                                                      : fmt::format("NUMA node {}", demand.index);
  return cluster.size() > 1 ? fmt::format("{} of rank {}", pool, demand.rank) : pool;
}

std::vector<MemoryDemand> memory_demands(const TestSpec& test, const Settings& settings,
                                         const Cluster& cluster) {
  RankDemands own(settings, cluster);
  const std::uint64_t flag_bytes = 4 * flag_buffer_words(settings.pingpong);
  for (const Entry& entry : test.entries) {
    if (const auto* transfer = std::get_if<Transfer>(&entry)) {
      if (touches_storage(transfer->route)) {
        own.add_storage_transfer(*transfer);
        continue;
      }
      const std::uint64_t bytes = buffer_bytes_of(*transfer);
      own.add_route(transfer->route, transfer->sub_executors, bytes, bytes);
      own.add_piece_lists(*transfer);
    } else if (const auto* pingpong = std::get_if<PingPong>(&entry)) {
      for (const Route* half : {&pingpong->ping, &pingpong->pong}) own.add_route(*half, 1, 4, flag_bytes);
    } else {
      const auto& probe = std::get<Probe>(entry);
      for (const Executor& executor : executors_of(probe)) own.add_executor(executor);
      if (const auto buffer = buffer_of(probe)) own.add_buffer(buffer->memory, buffer->bytes);
      if (const auto* collective = std::get_if<Collective>(&probe)) own.add_collective(*collective);
    }
  }

  std::vector<MemoryDemand> demands = demands_of_each_rank(own, settings, cluster);
  if (any_share_a_host(own, cluster)) return added_up_by_hardware(demands, cluster);
  return demands;
}

void check_budget(const TestSpec& test, const Settings& settings, const Cluster& cluster) {
  for (const MemoryDemand& demand : memory_demands(test, settings, cluster)) {
    if (demand.bytes <= demand.free_bytes) continue;
    const bool saturated = demand.bytes == std::numeric_limits<std::uint64_t>::max();
    throw InputError(fmt::format(
        "the test needs {}{} of memory on {}, which has {} free; use a smaller size or fewer transfers",
        saturated ? "over " : "", approximate_size(demand.bytes), name_of_pool(demand, cluster),
        approximate_size(demand.free_bytes)));
  }
}

}  // namespace xferbench

#include "topology/gpu_users.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "ranks/wire.hpp"

namespace xferbench {

void serialize(auto& archive, GpuUsage& usage) { archive(usage.processes, usage.holds, usage.hidden_bytes); }

namespace {

// The driver itself keeps far less than this on an idle GPU, and a job with its context has more.
constexpr std::uint64_t kLeastJobBytes = 256 * kMiB;

using UsageByGpu = std::map<int, GpuUsage>;
using BusyByRank = std::map<int, std::vector<int>>;
using PhysicalGpu = std::tuple<std::string, std::string, size_t>;  // host, address, and which partition there

PhysicalGpu physical_gpu(const Cluster& cluster, int rank, int gpu) {
  const Machine& machine = cluster[rank];
  const std::string& address = machine.gpus.at(gpu).pci_address;
  return {machine.host_id.empty() ? std::to_string(rank) : machine.host_id, address,
          std::ranges::count(machine.gpus.begin(), machine.gpus.begin() + gpu, address, &Gpu::pci_address)};
}

// A rank that has its host to itself reports only what is amiss, which keeps the message short.
UsageByGpu own_usage(const Cluster& cluster, const UsageOf& usage_of, int rank) {
  const Machine& machine = cluster[rank];
  const bool shares_host = std::ranges::count(cluster, machine.host_id, &Machine::host_id) > 1;
  UsageByGpu seen;
  for (int gpu = 0; gpu < std::ssize(machine.gpus); ++gpu) {
    if (machine.gpus[gpu].busy) continue;
    const GpuUsage usage = usage_of(gpu);
    if (usage.processes > (usage.holds && !shares_host ? 1 : 0) || usage.hidden_bytes >= kLeastJobBytes)
      seen[gpu] = usage;
  }
  return seen;
}

// Ranks in containers of their own are hidden from each other, and then memory tells nothing.
bool has_other_user(const std::vector<GpuUsage>& by_rank) {
  const auto ours = std::ranges::count(by_rank, true, &GpuUsage::holds);
  return std::ranges::any_of(by_rank, [&](const GpuUsage& usage) {
    return usage.processes > ours || (usage.processes == ours && usage.hidden_bytes >= kLeastJobBytes);
  });
}

std::set<PhysicalGpu> used_by_others(const Cluster& cluster, const Messages& reports) {
  std::map<PhysicalGpu, std::vector<GpuUsage>> seen;
  for (int rank = 0; rank < std::ssize(reports); ++rank) {
    if (reports[rank].empty()) continue;
    for (const auto& [gpu, usage] : unpack<UsageByGpu>(reports[rank]))
      seen[physical_gpu(cluster, rank, gpu)].push_back(usage);
  }
  std::set<PhysicalGpu> used;
  for (const auto& [gpu, by_rank] : seen) {
    if (has_other_user(by_rank)) used.insert(gpu);
  }
  return used;
}

BusyByRank newly_busy(const Cluster& cluster, const Messages& reports) {
  const std::set<PhysicalGpu> used = used_by_others(cluster, reports);
  BusyByRank busy;
  for (int rank = 0; !used.empty() && rank < std::ssize(cluster); ++rank) {
    for (int gpu = 0; gpu < std::ssize(cluster[rank].gpus); ++gpu) {
      if (used.contains(physical_gpu(cluster, rank, gpu))) busy[rank].push_back(gpu);
    }
  }
  return busy;
}

}  // namespace

bool mark_busy_gpus(Cluster& cluster, const UsageOf& usage_of, Communicator& communicator) {
  const UsageByGpu own = own_usage(cluster, usage_of, communicator.rank());
  const auto busy =
      unpack<BusyByRank>(communicator.decide(own.empty() ? "" : pack(own), [&](const Messages& reports) {
        return pack(newly_busy(cluster, reports));
      }));
  for (const auto& [rank, gpus] : busy) {
    for (const int gpu : gpus) cluster.at(rank).gpus.at(gpu).busy = true;
  }
  return !busy.empty();
}

}  // namespace xferbench

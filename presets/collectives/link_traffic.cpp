#include "presets/collectives/link_traffic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "plan/reach.hpp"
#include "presets/shapes/devices.hpp"
#include "topology/infiniband.hpp"
#include "topology/nic_bond.hpp"
#include "topology/nic_role.hpp"
#include "topology/rails.hpp"

namespace xferbench {
namespace {

// A larger island is switched, so a ring loads its ports as all pairs would, with far fewer transfers.
constexpr size_t kMostGpusForAllPairs = 16;

// The rate of a link that joins just these two GPUs, or 0. Between GPUs that no rank sees together, it is 1
// if the sender has an xGMI link for every other GPU of the island.
double direct_link_rate(const Memory& from, const Memory& to, size_t island_gpus, const Cluster& cluster) {
  if (from == to || !same_host(cluster, from.rank, to.rank)) return 0;
  const Machine& machine = cluster[from.rank];
  const Gpu& sender = machine.gpus[from.index];
  const auto seen =
      from.rank == to.rank
          ? machine.gpus.begin() + to.index
          : std::ranges::find(machine.gpus, cluster[to.rank].gpus[to.index].pci_address, &Gpu::pci_address);
  if (seen == machine.gpus.end())
    return machine.vendor == GpuVendor::Amd &&
           std::cmp_greater_equal(sender.fabric_links.value_or(0) + 1, island_gpus);
  const GpuLink& link = sender.links.at(seen - machine.gpus.begin());
  const bool is_fabric = link.type == LinkType::NvLink || link.type == LinkType::Xgmi;
  return is_fabric && link.peer_access && !link.switched && link.hops <= 1 ? std::max(link.peak_gbps, 1.0)
                                                                           : 0;
}

using LinkRates = std::vector<std::vector<double>>;  // by sender and receiver

bool joins_all(const LinkRates& rates) {
  std::set<size_t> reached = {0};
  for (size_t round = 1; round < rates.size(); ++round) {
    for (size_t to = 0; to < rates.size(); ++to) {
      if (std::ranges::any_of(reached, [&](size_t from) { return rates[from][to] > 0; })) reached.insert(to);
    }
  }
  return reached.size() == rates.size();
}

struct GpuPort {
  Memory gpu;
  int nic = 0;
};

// The working NICs that serve these GPUs, each once, by rail.
std::map<int, std::vector<GpuPort>> ports_by_rail(std::span<const Memory> gpus, const Rails& rails,
                                                  const Cluster& cluster) {
  std::map<int, std::vector<GpuPort>> ports;
  std::set<std::pair<std::string, std::string>> taken;
  for (size_t slot = 0, found = 1; found > 0; ++slot) {
    found = 0;
    for (const Memory& gpu : gpus) {
      const Machine& machine = cluster[gpu.rank];
      const std::vector<int>& nearest = machine.gpus[gpu.index].nearest_nics;
      if (slot >= nearest.size()) continue;
      ++found;
      const int nic = nearest[slot];
      if (!machine.nics[nic].active || why_nic_carries_no_traffic(machine, nic)) continue;
      if (taken.emplace(machine.host_id, machine.nics[nic].name).second)
        ports[rails.rail_of(gpu.rank, nic)].push_back({gpu, nic});
    }
  }
  return ports;
}

// Each route with the rate of its slower port.
std::vector<std::pair<Route, double>> routes_on_common_rails(std::span<const Memory> senders,
                                                             std::span<const Memory> receivers,
                                                             const Rails& rails, const Cluster& cluster) {
  std::vector<std::pair<Route, double>> routes;
  std::map<int, std::vector<GpuPort>> far_ports = ports_by_rail(receivers, rails, cluster);
  for (const auto& [rail, own] : ports_by_rail(senders, rails, cluster)) {
    const std::vector<GpuPort>& far = far_ports[rail];
    for (size_t i = 0; i < std::min(own.size(), far.size()); ++i) {
      const Nic& sender = cluster[own[i].gpu.rank].nics[own[i].nic];
      const Nic& receiver = cluster[far[i].gpu.rank].nics[far[i].nic];
      if (sender.link_layer != receiver.link_layer || !partition_index(sender, receiver)) continue;
      Executor nic = executor_of(ExecutorKind::Nic, own[i].nic, own[i].gpu.rank);
      nic.sub_index = far[i].nic;
      routes.emplace_back(Route{{own[i].gpu}, nic, {far[i].gpu}},
                          std::max(std::min(sender.rate_gbps, receiver.rate_gbps), 1.0));
    }
  }
  return routes;
}

}  // namespace

LinkTraffic::LinkTraffic(std::span<const Executor> members, const Cluster& cluster) : cluster_(cluster) {
  const std::vector<Group> pods = pods_of(cluster);
  std::vector<size_t> pod_of_rank(cluster.size());
  for (size_t pod = 0; pod < pods.size(); ++pod) {
    for (const size_t rank : pods[pod]) pod_of_rank[rank] = pod;
  }
  std::map<size_t, size_t> island_of_pod;
  for (const Executor& member : members) {
    const auto [place, is_new] = island_of_pod.try_emplace(pod_of_rank[member.rank], islands_.size());
    if (is_new) islands_.emplace_back();
    islands_[place->second].gpus.push_back({MemoryKind::Gpu, member.index, member.rank});
  }
  for (Island& island : islands_) join_within(island);
  if (!uses_nics()) return;

  const Rails rails(cluster);
  for (size_t i = 0; i < islands_.size() && !why_impossible_; ++i) {
    const Island& next = islands_[(i + 1) % islands_.size()];
    const auto routes = routes_on_common_rails(islands_[i].gpus, next.gpus, rails, cluster);
    double total = 0;
    for (const auto& [route, rate] : routes) total += rate;
    for (const auto& [route, rate] : routes)
      islands_[i].outward.push_back({route, rate / total, next.gpus.front()});
    if (!routes.empty()) continue;
    why_impossible_ = fmt::format("the GPUs of ranks {} and {} have no working RDMA NICs on a common rail",
                                  islands_[i].gpus.front().rank, next.gpus.front().rank);
  }
}

// Where direct links join all GPUs, the library runs many rings to fill them all. Elsewhere every ring shares
// the same ports.
void LinkTraffic::join_within(Island& island) const {
  const std::vector<Memory>& gpus = island.gpus;
  const size_t count = gpus.size();
  if (count < 2) return;
  LinkRates rates(count <= kMostGpusForAllPairs ? count : 0);
  for (size_t from = 0; from < rates.size(); ++from) {
    for (const Memory& to : gpus) {
      rates[from].push_back(direct_link_rate(gpus[from], to, count, cluster_));
      if (to != gpus[from]) add_copy(island.all_pairs, gpus[from], to, 1.0 / static_cast<double>(count - 1));
    }
  }
  const bool is_mesh = joins_all(rates);
  for (size_t from = 0; from < count; ++from) {
    if (!is_mesh) add_copy(island.ring, gpus[from], gpus[(from + 1) % count], 1);
    const double total = is_mesh ? std::accumulate(rates[from].begin(), rates[from].end(), 0.0) : 0;
    for (size_t to = 0; is_mesh && to < count; ++to) {
      if (rates[from][to] > 0) add_copy(island.ring, gpus[from], gpus[to], rates[from][to] / total);
    }
  }
  if (rates.empty()) island.all_pairs = island.ring;
}

// Without peer access the library goes through host memory, and so does this.
void LinkTraffic::add_copy(std::vector<Hop>& hops, const Memory& from, const Memory& to, double part) const {
  if (!why_unreachable(executor_on(from), to, cluster_)) {
    hops.push_back({{{from}, executor_on(from), {to}}, part, to});
    return;
  }
  const auto beside = [](const Memory& gpu) {
    return Memory{MemoryKind::PinnedNearGpu, gpu.index, gpu.rank};
  };
  hops.push_back({{{from}, executor_on(from), {beside(from)}}, part, to});
  hops.push_back({{{beside(to)}, executor_on(to), {to}}, part, to});
}

TestSpec LinkTraffic::test_for(const Collective& collective) const {
  const auto members = static_cast<double>(collective.executors.size());
  const auto size = static_cast<double>(collective.bytes);
  const double sent = size * bus_factor(collective.kind, collective.executors.size());  // by each member
  const bool all_to_all = collective.kind == CollectiveKind::AllToAll;
  TestSpec test;
  const auto add = [&](const std::vector<Hop>& hops, double bytes) {
    for (const Hop& hop : hops) {
      // A broadcast's ring is not closed.
      if (collective.kind == CollectiveKind::Broadcast && hop.receiver == islands_.front().gpus.front())
        continue;
      const auto words = static_cast<std::uint64_t>(std::max(std::round(bytes * hop.part / 4), 1.0));
      const bool by_nic = runs_on_nic(hop.route.executor.kind);
      test.entries.emplace_back(
          Transfer{hop.route, 4 * words, by_nic ? queue_pairs_to_fill(hop.route, cluster_) : 0});
    }
  };
  for (const Island& island : islands_) {
    const auto here = static_cast<double>(island.gpus.size());
    const double leaving = !uses_nics() ? 0 : all_to_all ? size / members * here * (members - here) : sent;
    add(all_to_all ? island.all_pairs : island.ring, sent - leaving / here);
    add(island.outward, leaving);
  }
  return test;
}

}  // namespace xferbench

#include "assess/links/asymmetries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/units.hpp"
#include "topology/absent_machine.hpp"

namespace xferbench {
namespace {

constexpr double kLeastShareOfModel = 0.85;  // ECC alone may take an eighth of the memory

// For each model, a GPU that has the most of everything that any of them has.
std::map<std::string, Gpu> best_of_each_model(const Cluster& cluster) {
  std::map<std::string, Gpu> models;
  for (const Machine& machine : cluster) {
    for (const Gpu& gpu : machine.gpus) {
      Gpu& best = models[gpu.name + gpu.architecture];
      best.compute_units = std::max(best.compute_units, gpu.compute_units);
      best.total_bytes = std::max(best.total_bytes, gpu.total_bytes);
      best.memory_peak_gbps = std::max(best.memory_peak_gbps, gpu.memory_peak_gbps);
    }
  }
  return models;
}

std::string shortfall_of(const Gpu& gpu, const Gpu& sibling) {
  const auto is_well_under = [](double own, double other) {
    return own > 0 && own < kLeastShareOfModel * other;
  };
  if (gpu.compute_units < sibling.compute_units)
    return fmt::format("{} compute units, where another of its model has {}", gpu.compute_units,
                       sibling.compute_units);
  if (is_well_under(static_cast<double>(gpu.total_bytes), static_cast<double>(sibling.total_bytes))) {
    return fmt::format("{} of memory, where another of its model has {}", approximate_size(gpu.total_bytes),
                       approximate_size(sibling.total_bytes));
  }
  if (!is_well_under(gpu.memory_peak_gbps, sibling.memory_peak_gbps)) return "";
  return fmt::format("{:.0f}% of the memory peak of another of its model",
                     gpu.memory_peak_gbps / sibling.memory_peak_gbps * 100);
}

// By host, since the ranks of one host may share its GPUs out as they like.
void add_hosts_short_of_gpus(const Cluster& cluster, std::vector<Finding>& findings) {
  struct Cards {
    int first_rank = 0;
    std::set<std::string> addresses;
  };
  std::map<std::string, std::map<std::string, Cards>> by_model;
  for (int rank = 0; std::cmp_less(rank, cluster.size()); ++rank) {
    for (const Gpu& gpu : cluster[rank].gpus)
      by_model[gpu.name]
          .try_emplace(cluster[rank].host_id, Cards{rank})
          .first->second.addresses.insert(gpu.pci_address);
  }
  for (const auto& [model, hosts] : by_model) {
    size_t most = 0;
    for (const auto& [host, cards] : hosts) most = std::max(most, cards.addresses.size());
    for (const auto& [host, cards] : hosts) {
      if (cards.addresses.size() == most) continue;
      findings.push_back(
          {Severity::Problem, Topic::GpuCount, "",
           fmt::format("{} x {}, where another host has {}", cards.addresses.size(), model, most),
           "look for the GPU in lspci and the kernel's log, and at what the job may see", cards.first_rank});
    }
  }
}

}  // namespace

std::vector<Finding> unequal_gpus(const Cluster& cluster) {
  const std::map<std::string, Gpu> best = best_of_each_model(cluster);
  std::vector<Finding> findings;
  for (int rank = 0; std::cmp_less(rank, cluster.size()); ++rank) {
    for (size_t gpu = 0; gpu < cluster[rank].gpus.size(); ++gpu) {
      const Gpu& own = cluster[rank].gpus[gpu];
      std::string shortfall = shortfall_of(own, best.at(own.name + own.architecture));
      if (shortfall.empty()) continue;
      findings.push_back({Severity::Problem, Topic::Bandwidth, gpu_subject(gpu), std::move(shortfall),
                          "check its partition mode and firmware", rank});
    }
  }
  add_hosts_short_of_gpus(cluster, findings);
  return findings;
}

std::string gpu_inventory(const Machine& machine) {
  std::map<std::string, int> counts;
  for (const Gpu& gpu : machine.gpus) ++counts[gpu.name];
  std::string text;
  for (const auto& [model, count] : counts)
    text += fmt::format("{}{} x {}", text.empty() ? "" : " and ", count, model);
  return text.empty() ? "no GPU" : text;
}

std::vector<std::string> unequal_ranks(const Cluster& cluster) {
  const std::string first = gpu_inventory(cluster.front());
  std::vector<std::string> lines;
  for (size_t rank = 1; rank < cluster.size(); ++rank) {
    if (const std::string own = gpu_inventory(cluster[rank]); own != first && !is_absent(cluster[rank]))
      lines.push_back(fmt::format("the ranks differ: rank {} has {}, and rank 0 has {}", rank, own, first));
  }
  return lines;
}

}  // namespace xferbench

#include "presets/collectives/members.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace xferbench {
namespace {

// NCCL_HOSTID makes the library take ranks of one host for different hosts.
std::string host_for_library(const Machine& machine, int rank) {
  const std::vector<std::string>& variables = machine.collective_library.variables;
  const auto id =
      std::ranges::find_if(variables, [](const auto& one) { return one.starts_with("NCCL_HOSTID="); });
  if (id != variables.end()) return *id;
  return machine.host_id.empty() ? fmt::format("rank {}", rank) : machine.host_id;
}

// The partitions of a GPU share its address.
std::vector<std::string> gpu_keys(const Machine& machine) {
  std::map<std::string, int> seen;
  std::vector<std::string> keys;
  for (const Gpu& gpu : machine.gpus) {
    const std::string key = gpu.pci_address + gpu.identity.uuid;
    keys.push_back(fmt::format("{} {}", key, seen[key]++));
  }
  return keys;
}

// These name a host's own devices or files, so they differ by design.
bool is_own_to_rank(const std::string& variable) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{
          "NCCL_HOSTID=", "NCCL_DEBUG",
          "NCCL_IB_HCA=", "NCCL_IB_GID_INDEX=", "NCCL_SOCKET_IFNAME=", "NCCL_TOPO_DUMP_FILE="},
      [&](std::string_view start) { return variable.starts_with(start); });
}

}  // namespace

std::vector<Executor> collective_members(const Cluster& cluster, std::optional<int> most_of_each_rank) {
  using View =
      std::pair<std::string, std::vector<std::string>>;  // a host, and the GPUs that a rank sees there
  std::map<View, std::vector<int>> ranks_by_view;
  for (int rank = 0; rank < std::ssize(cluster); ++rank)
    ranks_by_view[{host_for_library(cluster[rank], rank), gpu_keys(cluster[rank])}].push_back(rank);

  std::vector<Executor> members;
  std::set<std::pair<std::string, std::string>> taken;
  for (const auto& [view, ranks] : ranks_by_view) {
    const auto& [host, gpus] = view;
    std::map<int, int> counts;  // by rank
    for (size_t gpu = 0; gpu < gpus.size(); ++gpu) {
      const int rank = ranks[gpu * std::min(ranks.size(), gpus.size()) / gpus.size()];
      if (counts[rank] == most_of_each_rank || !taken.emplace(host, gpus[gpu]).second) continue;
      ++counts[rank];
      members.push_back(executor_of(ExecutorKind::Gfx, static_cast<int>(gpu), rank));
    }
  }
  std::ranges::sort(members);
  return members;
}

std::optional<std::string> why_no_library(std::span<const Executor> members, const Cluster& cluster) {
  for (const Executor& member : members) {
    const Machine& machine = cluster.at(member.rank);
    const CollectiveLibraryInfo& library = machine.collective_library;
    if (machine.vendor != cluster.at(members.front().rank).vendor)
      return "no library joins the GPUs of different vendors";
    if (library.present()) continue;
    if (library.name.empty()) return "the machine's description names no collective library";
    return fmt::format("{} is not loaded{}: {}", library.name,
                       cluster.size() > 1 ? fmt::format(" on rank {}", member.rank) : "", library.why_absent);
  }
  return std::nullopt;
}

std::vector<std::string> unequal_libraries(std::span<const Executor> members, const Cluster& cluster) {
  const int first = members.front().rank;
  const CollectiveLibraryInfo& usual = cluster.at(first).collective_library;
  std::map<std::string, std::string> by_topic;  // of each, only the first rank is named
  for (const Executor& member : members) {
    const CollectiveLibraryInfo& library = cluster.at(member.rank).collective_library;
    if (library.version != usual.version) {
      by_topic.try_emplace("", fmt::format("rank {} has {} {}, and rank {} has {}", member.rank, library.name,
                                           library.version, first, usual.version));
    }
    std::vector<std::string> unshared;
    std::ranges::set_symmetric_difference(library.variables, usual.variables, std::back_inserter(unshared));
    for (const std::string& variable : unshared) {
      const std::string name = variable.substr(0, variable.find('='));
      if (!is_own_to_rank(variable))
        by_topic.try_emplace(name,
                             fmt::format("{} differs between ranks {} and {}", name, first, member.rank));
    }
  }
  std::vector<std::string> warnings;
  warnings.reserve(by_topic.size());
  for (const auto& [topic, text] : by_topic)
    warnings.push_back(text + ". That can make the library fail or hang");
  return warnings;
}

}  // namespace xferbench

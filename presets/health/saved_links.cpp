#include "presets/health/saved_links.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "assess/figures.hpp"
#include "assess/suspects/part_use.hpp"
#include "plan/counts.hpp"
#include "presets/health/link_preset.hpp"
#include "presets/health/links.hpp"

namespace xferbench {
namespace {

using RouteKey = std::tuple<Executor, std::vector<Memory>, std::vector<Memory>>;

// A limit file may have asked for another kind of GPU memory, so the kind is no part of this.
RouteKey route_key(Route route) {
  for (std::vector<Memory>* memories : {&route.sources, &route.destinations}) {
    for (Memory& memory : *memories) {
      if (is_gpu_memory(memory.kind)) memory.kind = MemoryKind::Gpu;
    }
  }
  return {route.executor, std::move(route.sources), std::move(route.destinations)};
}

// The measurements of one class, by route. The label of each of its tests starts with the title of the class.
std::multimap<RouteKey, TestEntry> transfers_of_class(LinkClass type, const Assessment& run) {
  const std::string start = std::string(title_of(type)) + ", ";
  std::multimap<RouteKey, TestEntry> transfers;
  for (const JudgedTest& test : run.tests) {
    if (!test.label.starts_with(start) || !test.passed()) continue;
    for (const TestEntry& entry : listed_entries(test)) {
      if (const auto* transfer = entry.as<Transfer>(); transfer != nullptr && !entry.samples_ms().empty())
        transfers.emplace(route_key(transfer->route), entry);
    }
  }
  return transfers;
}

LinkMethod method_of(const TestEntry& entry, const SurveyLink& link, const Cluster& cluster) {
  LinkMethod method{.bytes = entry.bytes()};
  TestSpec usual{{Transfer{link.routes.front(), entry.bytes(), link.sub_executors}}};
  complete_counts(usual, cluster);
  // The threads of host memory follow the free cores, which are part of the kind of machine.
  if (link.type != LinkClass::HostMemory && entry.sub_executors() > 0 &&
      entry.sub_executors() != entry_at<Transfer>(usual, 0).sub_executors)
    method.sub_executors = entry.sub_executors();
  const Route& route = entry.as<Transfer>()->route;
  for (const std::vector<Memory>* memories : {&route.sources, &route.destinations}) {
    for (const Memory& memory : *memories) {
      if (is_gpu_memory(memory.kind) && memory.kind != MemoryKind::Gpu) method.gpu_memory = memory.kind;
    }
  }
  for (const auto& setting : entry.test->settings) {
    const bool waits_for_user = setting.first == "USE_INTERACTIVE";
    if (setting_has_any(setting.first, kInLimitFiles) && !waits_for_user) method.settings.push_back(setting);
  }
  std::ranges::sort(method.settings);
  return method;
}

// The routes of a link follow each other in their test. 0 if `first` is not followed by the others.
double link_gbps_at(const TestEntry& first, const SurveyLink& link) {
  double sum = 0;
  for (size_t i = 0; i < link.routes.size(); ++i) {
    const TestEntry entry{first.test, first.number + i};
    if (entry.number >= first.test->test.entries.size() || entry.as<Transfer>() == nullptr ||
        entry.samples_ms().empty() || route_key(entry.as<Transfer>()->route) != route_key(link.routes[i]))
      return 0;
    sum += steady_gbps(entry.bytes(), entry.samples_ms());
  }
  return std::isfinite(sum) ? sum : 0;
}

}  // namespace

std::vector<SavedLink> saved_links(const Assessment& run, const Cluster& cluster) {
  std::vector<SavedLink> saved;
  for (const LinkClass type : kHealthClasses) {
    const auto transfers = transfers_of_class(type, run);
    if (transfers.empty() || cluster.empty()) continue;
    for (const SurveyLink& link : links_of(type, cluster)) {
      SavedLink entry{type, name_without_ranks(link.name), link.kind, {link.rank()}, link.sibling_share};
      if (!link.unusable.empty()) {
        if (type == LinkClass::GpuToGpu) saved.push_back(std::move(entry));
        continue;
      }
      entry.ranks = ranks_of(link);
      if (is_nic_link(type) && same_host(cluster, entry.ranks.front(), entry.ranks.back())) continue;
      const auto [first, last] = transfers.equal_range(route_key(link.routes.front()));
      for (auto found = first; found != last; ++found) {
        const double gbps = link_gbps_at(found->second, link);
        if (gbps <= entry.gbps.value_or(0)) continue;
        entry.gbps = gbps;
        entry.method = method_of(found->second, link, cluster);
      }
      if (entry.gbps) saved.push_back(std::move(entry));
    }
  }
  return saved;
}

}  // namespace xferbench

#include "assess/verdict.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "assess/excuse.hpp"
#include "assess/figures.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "settings/setting_table.hpp"
#include "topology/nic_bond.hpp"

namespace xferbench {
namespace {

constexpr double kPeakRounding = 1.01;
constexpr double kShortTransferMs = 0.05;  // below this, starting and stopping take a large part
constexpr double kSlowestBlockGbps = 8;    // what any GPU's block moves, even over a link
constexpr double kSlowestEngineGbps = 20;
constexpr double kSlowestStartMs = 0.1;         // of one transfer, with its stop
constexpr double kTunedKernelShare = 1.0 / 32;  // a single wave with narrow words, say
constexpr std::uint64_t kCacheMargin = 4;       // as for --cache cold

// The bytes of a test on each GPU and NUMA node, and the caches that they fit in.
class WorkingSets {
 public:
  WorkingSets(const TestSpec& test, const Cluster& cluster) : cluster_(cluster) {
    for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
      for (const Memory& memory : operands_of(transfer.route)) bytes_[device_of(memory)] += transfer.bytes;
    }
  }

  [[nodiscard]] bool fits_memory_side_cache(const Route& route) const {
    return std::ranges::any_of(operands_of(route), [&](const Memory& memory) {
      return is_gpu_memory(memory.kind) &&
             bytes_.at(device_of(memory)) <= gpu_of(memory).memory_side_cache_bytes;
    });
  }

  [[nodiscard]] bool fits_last_level_cache(const Route& route) const {
    return std::ranges::any_of(operands_of(route), [&](const Memory& memory) {
      const Machine& machine = cluster_.at(memory.rank);
      const std::uint64_t cache = is_gpu_memory(memory.kind)
                                      ? gpu_of(memory).cache_bytes
                                      : machine.nodes.at(node_of(machine, memory)).cache_bytes;
      return bytes_.at(device_of(memory)) < kCacheMargin * cache;
    });
  }

 private:
  using Device = std::tuple<int, bool, int>;  // rank, whether a GPU, index

  static std::vector<Memory> operands_of(const Route& route) {
    std::vector<Memory> all = route.sources;
    all.insert(all.end(), route.destinations.begin(), route.destinations.end());
    std::erase_if(all, [](const Memory& memory) { return is_storage(memory.kind); });
    return all;
  }

  [[nodiscard]] const Gpu& gpu_of(const Memory& memory) const {
    return cluster_.at(memory.rank).gpus.at(memory.index);
  }

  [[nodiscard]] Device device_of(const Memory& memory) const {
    const bool on_gpu = is_gpu_memory(memory.kind);
    return {memory.rank, on_gpu, on_gpu ? memory.index : node_of(cluster_.at(memory.rank), memory)};
  }

  const Cluster& cluster_;
  std::map<Device, std::uint64_t> bytes_;
};

bool has_setting(const TestResult& result, SettingProperty property) {
  return std::ranges::any_of(result.settings,
                             [&](const auto& value) { return setting_has_any(value.first, property); });
}

std::optional<Excuse> executors_excuse(const Transfer& transfer, const ExpectedRate& expected,
                                       const Cluster& cluster) {
  const Executor& executor = transfer.route.executor;
  const Machine& machine = cluster.at(executor.rank);
  if (touches_storage(transfer.route)) return Excuse{"a drive is often slower than its link", 0};
  // Uncached reads of a GPU's memory are too slow for any bound.
  if (runs_on_cpu(executor.kind)) return Excuse{"CPU cores seldom fill a link", 0};
  const auto is_pageable = [](const Memory& memory) {
    return !traits_of(memory.kind).pinned && !traits_of(memory.kind).migrates;
  };
  if ((runs_as_dma(executor.kind) || transfer.piece_bytes != 0) && any_memory(transfer.route, is_pageable))
    return Excuse{"a CPU stages pageable memory", 0};
  if (runs_on_nic(executor.kind)) {
    const int needed = queue_pairs_to_fill(transfer.route, cluster);
    if (needed > 1 && transfer.sub_executors < needed)
      return Excuse{"few queue pairs may share one port of a bond", *expected.peak_gbps};
    if (needed > 1)
      return Excuse{"a switch loads the ports of a bond unevenly", *expected.peak_gbps, kUnevenBondShare};
  } else if (runs_as_kernel(executor.kind)) {
    const double rate = transfer.sub_executors * kSlowestBlockGbps;
    if (transfer.sub_executors < machine.gpus.at(executor.index).compute_units && rate < *expected.peak_gbps)
      return Excuse{"more sub-executors may go faster", rate};
  } else if (runs_on_gpu(executor.kind) && machine.vendor == GpuVendor::Amd &&
             expected.limit.channel.kind == ChannelKind::GpuMemory) {
    return Excuse{"a DMA engine is slower than the memory", kSlowestEngineGbps / expected.sharers};
  }
  return std::nullopt;
}

std::optional<Excuse> excuse_for(const Transfer& transfer, const ExpectedRate& expected,
                                 const Cluster& cluster) {
  std::optional<Excuse> excuse = executors_excuse(transfer, expected, cluster);
  if (transfer.piece_bytes != 0) return pieces_excuse(transfer, expected, excuse, cluster);
  const double short_above_gbps = gbps(transfer.bytes, kShortTransferMs);
  if (short_above_gbps >= *expected.peak_gbps) return excuse;
  // A slow executor makes a long transfer of one that would be short at the peak.
  if (excuse && excuse->gbps > 0 && short_above_gbps >= excuse->gbps) return excuse;
  return Excuse{"too small to fill the link", excuse ? excuse->gbps : *expected.peak_gbps};
}

// Any transfer of the test may have to wait for the others to start.
double least_excused_gbps(const Excuse& excuse, const Transfer& transfer, const TestResult& result) {
  double rate = excuse.gbps * excuse.margin;
  if (rate == 0) return 0;
  if (runs_as_kernel(transfer.route.executor.kind) && has_setting(result, kSlowsKernels))
    rate *= kTunedKernelShare;
  const double start_ms = kSlowestStartMs * static_cast<double>(result.test.entries.size());
  return gbps(transfer.bytes, start_ms + gbps(transfer.bytes, 1) / rate);
}

// For each channel, the best share among the transfers that it limits.
using ChannelShares = std::map<std::string, double>;

ChannelShares shares_of_two_way_channels(const std::vector<Verdict>& verdicts) {
  ChannelShares shares;
  for (const Verdict& verdict : verdicts) {
    if (!verdict.expected.peak_gbps || !verdict.expected.busy_both_ways) continue;
    double& best = shares[verdict.expected.limit.channel.identity];
    best = std::max(best, *verdict.figure / *verdict.expected.peak_gbps);
  }
  return shares;
}

// On a sound link that is busy both ways, one direction may gain at the cost of the other.
bool is_normal(double share, const ExpectedRate& expected, const ChannelShares& shares) {
  const auto back = shares.find(expected.limit.channel.opposite);
  const double mean_share = back != shares.end() ? (share + back->second) / 2 : share;
  return share >= expected.least.own && std::max(share, mean_share) >= expected.least.mean;
}

void rate_against_peak(Verdict& verdict, const Transfer& transfer, const TestResult& result,
                       const ChannelShares& shares, const Cluster& cluster) {
  const ExpectedRate& expected = verdict.expected;
  if (const Part& part = expected.limit.channel.part;
      part.kind == PartKind::HostLink && cluster.at(part.rank).gpus.at(part.index).confidential) {
    verdict.reasons.emplace_back("slow by design under confidential computing");
  }
  if (!expected.peak_gbps) return;
  verdict.share = *verdict.figure / *expected.peak_gbps;
  verdict.above_peak = *verdict.figure > *expected.alone_gbps * kPeakRounding;
  const std::optional<Excuse> excuse = excuse_for(transfer, expected, cluster);
  verdict.can_saturate = !excuse;
  if (excuse) verdict.least_gbps = least_excused_gbps(*excuse, transfer, result);
  if (verdict.above_peak) {
    verdict.rating = Rating::Untrusted;
    verdict.reasons.emplace_back("above the peak");
  } else if (is_normal(*verdict.share, expected, shares)) {
    verdict.rating = Rating::Normal;
  } else if (excuse && *verdict.figure >= verdict.least_gbps) {
    verdict.rating = Rating::Unsaturated;
    verdict.reasons.push_back(excuse->reason);
  } else {
    verdict.rating = Rating::Low;
    if (excuse) verdict.reasons.emplace_back("even for its size and sub-executors");
    if (is_of_unknown_product(expected.limit.channel, cluster))
      verdict.reasons.emplace_back("by the rule for its kind, since the product is not known");
  }
}

// One transfer may take more than its fair share of a channel. If all do, they ran one after another.
void doubt_overfull_channels(std::vector<Verdict>& verdicts) {
  std::map<std::string, double> least_share;
  for (const Verdict& verdict : verdicts) {
    if (!verdict.share) continue;
    double& least =
        least_share.try_emplace(verdict.expected.limit.channel.identity, *verdict.share).first->second;
    least = std::min(least, *verdict.share);
  }
  for (Verdict& verdict : verdicts) {
    if (!verdict.share || verdict.above_peak) continue;
    if (least_share.at(verdict.expected.limit.channel.identity) <= kPeakRounding) continue;
    verdict.above_peak = true;
    verdict.rating = Rating::Untrusted;
    verdict.reasons.emplace_back("above its part of a shared link, so the transfers may not have overlapped");
  }
}

void note_storage_method(Verdict& verdict, const StorageMethod& method) {
  verdict.reasons.push_back(fmt::format("{} path by {}", method.path, method.interface));
  verdict.cached = !method.why_cached.empty();
  if (verdict.cached) verdict.reasons.push_back("a cache may set the pace: " + method.why_cached);
}

void take_figure(Verdict& verdict, const Entry& entry, const EntryResult& measured) {
  const double ms = mean(measured.samples_ms);
  verdict.noisy = spread_of(measured.samples_ms) > kNoisySpread;
  if (const auto* transfer = std::get_if<Transfer>(&entry)) {
    verdict.figure = gbps(transfer->bytes, ms);
  } else if (const auto* pingpong = std::get_if<PingPong>(&entry)) {
    verdict.figure = lap_us(ms, pingpong->laps);
  } else {
    verdict.probe_figures = probe_figures(std::get<Probe>(entry), measured);
    verdict.figure = verdict.probe_figures.back().value;
  }
}

}  // namespace

std::vector<Verdict> verdicts_of(const TestResult& result, const Cluster& cluster) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(result.test.entries.size());
  for (ExpectedRate& expected : expectations_of(result.test, cluster))
    verdicts.push_back({.expected = std::move(expected)});
  if (!result.passed() || result.entries.empty()) return verdicts;

  for (size_t i = 0; i < verdicts.size(); ++i)
    take_figure(verdicts[i], result.test.entries[i], result.entries.at(i));
  const WorkingSets working_sets(result.test, cluster);
  const ChannelShares shares = shares_of_two_way_channels(verdicts);
  const bool reused = has_setting(result, kReusesBuffers);
  for (const auto& [number, transfer] : entries_of<Transfer>(result.test)) {
    Verdict& verdict = verdicts[number];
    verdict.rating = Rating::Unknown;
    verdict.too_short =
        gbps(transfer.bytes, kShortTransferMs) < verdict.expected.peak_gbps.value_or(*verdict.figure);
    rate_against_peak(verdict, transfer, result, shares, cluster);
    if (verdict.noisy) {
      verdict.rating = Rating::Untrusted;
      verdict.reasons.insert(verdict.reasons.begin(), "noisy");
    }
    if (const std::optional<StorageMethod>& method = result.entries[number].storage) {
      note_storage_method(verdict, *method);
    } else if (reused && working_sets.fits_last_level_cache(transfer.route)) {
      verdict.cached = true;
      verdict.reasons.emplace_back("reused buffers may stay in the cache");
    } else if (verdict.expected.limit.channel.kind == ChannelKind::GpuMemory &&
               working_sets.fits_memory_side_cache(transfer.route)) {
      verdict.cached = true;
      verdict.reasons.emplace_back("fits in the memory-side cache");
    }
  }
  doubt_overfull_channels(verdicts);
  return verdicts;
}

bool could_fill(const Transfer& transfer, const ExpectedRate& expected, const Cluster& cluster) {
  return expected.peak_gbps && !excuse_for(transfer, expected, cluster);
}

std::string_view name_of(Rating rating) {
  constexpr std::array<std::string_view, 5> kNames = {"unknown", "normal", "unsaturated", "low", "untrusted"};
  return kNames.at(static_cast<size_t>(rating));
}

std::string describe(const Verdict& verdict) {
  if (!verdict.rating) return "";
  std::string text(name_of(*verdict.rating));
  if (verdict.rating == Rating::Unknown) text = "peak unknown";
  if (verdict.rating == Rating::Untrusted) text = "not to be trusted";
  return verdict.reasons.empty() ? text : fmt::format("{}: {}", text, fmt::join(verdict.reasons, "; "));
}

}  // namespace xferbench

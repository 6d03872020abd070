#include "tests/emulated/modelled_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <variant>

#include "topology/nic_route.hpp"

namespace xferbench {
namespace {

// Assumed, but for the CPU's, which is half of the round trip in docs/performance.md.
constexpr double kHostStartUpS = 2e-6;
constexpr double kCpuFlagS = 0.19e-6;
constexpr double kNicFlagS = 1.8e-6;
constexpr double kWallOverheadMs = 0.01;

int end_seen_from(int rank, const Memory& memory, const Cluster& cluster) {
  if (!is_gpu_memory(memory.kind)) return kHostEnd;
  const bool same_host = cluster.at(rank).host_id == cluster.at(memory.rank).host_id;
  return same_host && memory.index < std::ssize(cluster[rank].gpus) ? memory.index : kPodEnd;
}

// Events cannot see a copy that HSA makes, or one that the calling thread takes part in.
bool is_copy_without_events(const Route& route, const Settings& settings) {
  const auto is_on_host = [](const Memory& memory) { return !is_gpu_memory(memory.kind); };
  const auto is_paged = [](const Memory& memory) {
    return memory.kind == MemoryKind::Unpinned || memory.kind == MemoryKind::Managed;
  };
  return settings.dma.use_hsa || route.executor.sub_index || std::ranges::any_of(route.sources, is_paged) ||
         std::ranges::any_of(route.destinations, is_paged) ||
         (std::ranges::any_of(route.sources, is_on_host) &&
          std::ranges::any_of(route.destinations, is_on_host));
}

bool is_host_timed(const Entry& entry, const Settings& settings) {
  if (const auto* pingpong = std::get_if<PingPong>(&entry)) return !runs_on_gpu(pingpong->ping.executor.kind);
  const Route& route = std::get<Transfer>(entry).route;
  return std::get<Transfer>(entry).piece_bytes != 0 || !runs_on_gpu(route.executor.kind) ||
         touches_storage(route) ||
         (runs_as_dma(route.executor.kind) &&
          (!settings.run.use_events || is_copy_without_events(route, settings)));
}

// These three are near the figures in docs/presets/copies.md.

double calls_ms(const Transfer& in_pieces) {
  const ExecutorKind kind = in_pieces.route.executor.kind;
  const double each_ms = runs_as_kernel(kind) ? 0 : kind == ExecutorKind::BatchDma ? 0.9e-3 : 2.7e-3;
  const std::uint64_t pieces = in_pieces.bytes / in_pieces.piece_bytes;
  return each_ms * static_cast<double>(pieces);
}

double least_paging_ns(const Transfer& in_pieces) {
  const Route& route = in_pieces.route;
  const auto has = [&](MemoryKind kind) {
    return any_memory(route, [kind](const Memory& memory) { return memory.kind == kind; });
  };
  const auto bytes = static_cast<double>(in_pieces.bytes);
  if (has(MemoryKind::ManagedOnHost)) return bytes / (runs_as_dma(route.executor.kind) ? 30 : 10);
  return has(MemoryKind::Pageable) ? bytes / 12 : 0;
}

void replace_pinning_times(TestResult& result) {
  for (size_t number = 0; number < result.entries.size(); ++number) {
    const auto* pinning = std::get_if<Pinning>(std::get_if<Probe>(&result.test.entries[number]));
    if (pinning == nullptr) continue;
    const MemoryKind kind = pinning->memory.kind;
    const double gbps = kind == MemoryKind::HugePages ? 30 : kind == MemoryKind::Registered ? 20 : 2.5;
    const double ms = static_cast<double>(pinning->bytes) / gbps / 1e6;
    std::ranges::fill(result.entries[number].samples_ms, ms);
    std::ranges::fill(result.entries[number].readings, std::vector{ms / 4});
  }
}

// A planted uplink is one for each rail. When sound, it would carry the full rate of all hosts behind it.
DataPath uplinks_on(const Route& route, const Cluster& cluster, const std::vector<Plant>& plants,
                    double at_s) {
  DataPath path;
  for (const Plant& plant : plants) {
    if (!plant.last_rank || !plant.holds_at(at_s) || !runs_on_nic(route.executor.kind)) continue;
    const bool leaves = plant.is_on_rank(route.sources.at(0).rank);
    const bool enters = plant.is_on_rank(route.destinations.at(0).rank);
    if (leaves == enters || plant.side == (leaves ? PlantSide::In : PlantSide::Out)) continue;
    const NicRoute nics = nic_route(route, cluster);
    const NicEnd& end = plant.is_on_rank(nics.posting.rank) ? nics.posting : nics.far;
    const double gbps =
        cluster.at(end.rank).nics.at(end.nic).rate_gbps * (*plant.last_rank - plant.rank + 1) * plant.factor;
    path.hops.push_back({std::hash<std::string>()(fmt::format("{} {} {}", plant.text, end.nic, leaves)),
                         1 / gbps, 0, 1 / gbps});
  }
  return path;
}

void raise_samples(std::vector<double>& samples, const std::vector<double>& least, double margin = 0) {
  for (size_t i = 0; i < std::min(samples.size(), least.size()); ++i)
    samples[i] = std::max(samples[i], least[i] + margin);
}

// An executor takes as long as its slowest transfer, or without any as its slowest ping-pong.
void derive_executor_times(ExecutorResult& executor, const TestResult& result) {
  const auto is_transfer = [&](size_t entry) {
    return std::holds_alternative<Transfer>(result.test.entries[entry]);
  };
  const bool has_transfers = std::ranges::any_of(executor.entries, is_transfer);
  std::ranges::fill(executor.samples_ms, 0);
  for (const size_t entry : executor.entries) {
    if (is_transfer(entry) == has_transfers)
      raise_samples(executor.samples_ms, result.entries[entry].samples_ms);
  }
}

// Single laps scatter by a tenth round the mean, as on an emulated GPU.
void derive_percentiles(EntryResult& entry, int laps, const Settings& settings) {
  const double lap_us = 1000 * entry.samples_ms.front() / laps;
  for (size_t i = 0; i < entry.lap_percentiles_us.size(); ++i)
    entry.lap_percentiles_us[i] = lap_us * (0.9 + 0.002 * settings.display.percentiles.at(i));
}

}  // namespace

const DataPaths& ModelledTimes::paths_of(int rank) {
  if (paths_.contains(rank)) return paths_.at(rank);
  EmulatorOptions options = options_;
  options.rank = rank;
  return paths_.try_emplace(rank, cluster_.at(rank), options).first->second;
}

std::vector<ModelledTimes::Crossing> ModelledTimes::crossings_of(const Route& route) {
  const Executor& executor = route.executor;
  std::vector<Crossing> crossings;
  if (touches_storage(route)) {
    const bool writes = is_storage(route.destinations.at(0).kind);
    const Memory& storage = writes ? route.destinations[0] : route.sources.at(0);
    const Memory& memory = writes ? route.sources.at(0) : route.destinations[0];
    return {{&paths_of(executor.rank),
             {.mover = DataMover::Drive,
              .device = storage.index,
              .end = end_seen_from(executor.rank, memory, cluster_),
              .reads = writes}}};
  }
  if (runs_on_nic(executor.kind)) {
    const NicRoute nics = nic_route(route, cluster_);
    const auto cross_nic = [&](const NicEnd& end, const Memory& memory, bool sends) {
      crossings.push_back({&paths_of(end.rank),
                           {.mover = DataMover::Nic,
                            .device = end.nic,
                            .end = end_seen_from(end.rank, memory, cluster_),
                            .reads = sends,
                            .uses_port = nics.posting != nics.far}});
    };
    cross_nic(nics.writes ? nics.posting : nics.far, route.sources.at(0), true);
    cross_nic(nics.writes ? nics.far : nics.posting, route.destinations.at(0), false);
    return crossings;
  }

  const DataMover mover = runs_as_kernel(executor.kind) ? DataMover::Kernel
                          : runs_as_dma(executor.kind)  ? DataMover::CopyEngine
                                                        : DataMover::Cpu;
  Flow flow{.gpu = executor.index, .mover = mover};
  std::vector<Memory> memories = route.sources;
  memories.insert(memories.end(), route.destinations.begin(), route.destinations.end());
  for (const Memory& memory : route.sources)
    flow.sources.push_back(end_seen_from(executor.rank, memory, cluster_));
  for (const Memory& memory : route.destinations)
    flow.destinations.push_back(end_seen_from(executor.rank, memory, cluster_));
  for (PathLeg leg : legs_of(flow)) {
    const Memory& memory = memories[crossings.size()];
    if (mover == DataMover::Cpu && leg.end == kHostEnd) leg.node = node_of(cluster_.at(memory.rank), memory);
    crossings.push_back({&paths_of(executor.rank), leg});
  }
  return crossings;
}

double ModelledTimes::half_lap_s(const Route& half) const {
  const Executor& executor = half.executor;
  if (runs_on_nic(executor.kind)) return kNicFlagS;
  const int end = end_seen_from(executor.rank, half.destinations.at(0), cluster_);
  if (runs_on_gpu(executor.kind)) return access_latency_s(executor.index, end);
  return end == kHostEnd ? kCpuFlagS : access_latency_s(end, kHostEnd);
}

std::vector<double> ModelledTimes::iteration_ms(const TestSpec& test, double at_s) {
  std::vector<double> ms(test.entries.size());
  const auto transfers = entries_of<Transfer>(test);
  std::vector<ChannelDemand> demands;
  for (const auto& [number, transfer] : transfers) {
    const auto bytes = static_cast<double>(transfer.bytes);
    ChannelDemand& demand = demands.emplace_back();
    if (runs_on_cpu(transfer.route.executor.kind) && !touches_storage(transfer.route))
      demand.executor_ns = bytes / (kCpuThreadGbps * std::max(transfer.sub_executors, 1));
    if (transfer.piece_bytes != 0) {
      demand.executor_ns = least_paging_ns(transfer);
      ms[number] = calls_ms(transfer);
    }
    demand.add(uplinks_on(transfer.route, cluster_, options_.plants, at_s), bytes);
    for (const auto& [host, leg] : crossings_of(transfer.route)) {
      const DataPath& path = host->of(leg, at_s);
      demand.add(path, bytes);
      // Every other mover meets a dead part while it runs.
      if (path.dead && (leg.mover == DataMover::Cpu || leg.mover == DataMover::Drive)) ms[number] = NAN;
    }
  }
  const std::vector<double> seconds = seconds_together(demands);
  for (size_t i = 0; i < transfers.size(); ++i) ms[transfers[i].first] += 1000 * (seconds[i] + kHostStartUpS);
  for (const auto& [number, pingpong] : entries_of<PingPong>(test))
    ms[number] = 1000 * pingpong.laps * (half_lap_s(pingpong.ping) + half_lap_s(pingpong.pong));
  return ms;
}

// Iteration by iteration, every entry's. The iterations count as spread evenly over the test's wall time.
std::vector<double> ModelledTimes::all_samples_ms(const TestResult& result, double began_s) {
  const size_t iterations = result.wall_samples_ms.size();
  const double step_s = (options_.elapsed_s() - began_s) / static_cast<double>(iterations);
  std::vector<double> samples;
  std::vector<double> ms;
  for (size_t iteration = 0; iteration < iterations; ++iteration) {
    const double at_s = began_s + step_s * (static_cast<double>(iteration) + 0.5);
    const auto has_changed = [&](const Plant& plant) {
      return plant.holds_at(at_s) != plant.holds_at(at_s - step_s);
    };
    if (iteration == 0 || std::ranges::any_of(options_.plants, has_changed))
      ms = iteration_ms(result.test, at_s);
    for (size_t entry = 0; entry < ms.size(); ++entry)
      samples.push_back(ms[entry] *
                        seeded_noise(options_, fmt::format("{} {} {}", tests_, iteration, entry)));
  }
  return samples;
}

void ModelledTimes::replace_host_times(TestResult& result, const Settings& settings, double began_s) {
  ++tests_;
  if (!result.passed()) return;
  replace_pinning_times(result);
  std::vector<double> samples;
  for (ExecutorResult& executor : result.executors) {
    // One clock times all entries of an executor.
    const bool by_host = std::ranges::any_of(
        executor.entries, [&](size_t entry) { return is_host_timed(result.test.entries[entry], settings); });
    if (by_host && samples.empty()) samples = all_samples_ms(result, began_s);
    for (const size_t number : by_host ? executor.entries : std::vector<size_t>()) {
      EntryResult& entry = result.entries[number];
      for (size_t i = 0; i < entry.samples_ms.size(); ++i)
        entry.samples_ms[i] = samples.at(i * result.entries.size() + number);
      if (const auto* pingpong = std::get_if<PingPong>(&result.test.entries[number]))
        derive_percentiles(entry, pingpong->laps, settings);
      if (std::ranges::any_of(entry.samples_ms, [](double ms) { return std::isnan(ms); }))
        result.failures.push_back(
            {FailureKind::Runtime, number, "emulated CPU or drive: uncorrectable hardware error"});
    }
    if (by_host || !settings.run.use_events) derive_executor_times(executor, result);
  }
  if (!result.passed()) {
    result = {result.test, result.validation, result.settings, result.failures, result.warnings};
    return;
  }
  std::ranges::fill(result.wall_samples_ms, 0);
  for (const EntryResult& entry : result.entries)
    raise_samples(result.wall_samples_ms, entry.samples_ms, kWallOverheadMs);
  for (const ExecutorResult& executor : result.executors)
    raise_samples(result.wall_samples_ms, executor.samples_ms, kWallOverheadMs);
}

}  // namespace xferbench

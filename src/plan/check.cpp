#include "plan/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "plan/budget.hpp"
#include "plan/reach.hpp"
#include "plan/rules/rules.hpp"
#include "plan/storage_use.hpp"
#include "settings/setting_names.hpp"

namespace xferbench {
namespace {

template <class Kind>
void check_each(const TestSpec& test, void (*check)(const Kind&, const RuleContext&),
                const RuleContext& context) {
  for (const auto& [number, entry] : entries_of<Kind>(test)) {
    try {
      check(entry, context);
    } catch (const InputError& error) {
      throw IllegalEntry(number, fmt::format("{}: {}", entry_text(entry, context.with_rank()), error.what()));
    }
  }
}

void warn_of_unseen_fault(const Settings& settings, Warnings& warnings) {
  const Fault fault = settings.run.inject;
  const int validation = settings.data.always_validate;
  if (fault == Fault::None || fault == Fault::DropPong) return;  // a stall needs no validation
  const bool strikes_before_last = fault == Fault::BitFlip && settings.run.iterations != 1;
  if (validation > 0 || (validation == 0 && !strikes_before_last)) return;
  warnings.add(
      fmt::format("ALWAYS_VALIDATE={} checks {}, so it cannot see --inject {} and a pass proves nothing",
                  validation, validation < 0 ? "no data" : "the last iteration only", name_of(fault)));
}

[[noreturn]] void refuse_fault(Fault fault, std::string_view need) {
  throw InputError(fmt::format("--inject {} does not apply to this test: it needs {}", name_of(fault), need));
}

// Whether the route's executor could read these in place of its own sources.
bool could_read(const Route& route, const std::vector<Memory>& memories, const Cluster& cluster) {
  if (is_storage_route(route))
    return !why_not_a_storage_route({memories, route.executor, route.destinations});
  return std::ranges::all_of(memories, [&](const Memory& memory) {
    if (runs_on_nic(route.executor.kind)) return memory.rank == route.sources.front().rank;
    return !why_unreachable(route.executor, memory, cluster);
  });
}

FaultTarget swap_target(const TestSpec& test, const Settings& settings, const Cluster& cluster) {
  constexpr size_t kMostTried = 1024;
  if (!settings.data.fill_pattern.empty() && settings.data.fill_compress.empty()) {
    refuse_fault(Fault::Swap, "sources that differ, and FILL_PATTERN makes them all alike");
  }
  const auto transfers = entries_of<Transfer>(test);
  for (size_t second = 1; second < std::min(transfers.size(), kMostTried); ++second) {
    for (size_t first = 0; first < second; ++first) {
      const Transfer& one = transfers[first].second;
      const Transfer& other = transfers[second].second;
      if (one.bytes == other.bytes && !one.route.sources.empty() &&
          one.route.sources.size() == other.route.sources.size() &&
          could_read(one.route, other.route.sources, cluster) &&
          could_read(other.route, one.route.sources, cluster)) {
        return {transfers[first].first, transfers[second].first};
      }
    }
  }
  refuse_fault(Fault::Swap, "two transfers of one size whose executors can reach each other's sources");
}

void check_collective_fault(const Collective& collective, const RunSettings& run) {
  const Fault fault = run.inject;
  if (fault == Fault::SkipAfterWarmup && run.warmups == 0) refuse_fault(fault, "NUM_WARMUPS above 0");
  if (fault == Fault::Shift && collective.in_place) refuse_fault(fault, "a collective that is not in place");
  if (!applies_to_collectives(fault)) refuse_fault(fault, "a transfer");
}

}  // namespace

bool applies_to_collectives(Fault fault) {
  return fault != Fault::SelfCopy && fault != Fault::Swap && fault != Fault::ShortRead;
}

std::vector<std::string> check_test(const TestSpec& test, const Settings& settings, const Cluster& cluster,
                                    bool shows_figures) {
  const size_t entries = test.entries.size() - count_of<Probe>(test);
  refuse_if(test.entries.empty(), "the test holds nothing to run");
  refuse_if(entries > kMaxTransfersPerTest, "the test has {} transfers, and the limit is {}; split it",
            entries, kMaxTransfersPerTest);
  refuse_if(collective_in(test) != nullptr && test.entries.size() > 1, "a collective runs by itself");
  check_settings(settings, cluster);

  Warnings warnings;
  const RuleContext context{settings, cluster, warnings, shows_figures};
  check_each(test, check_transfer, context);
  check_each(test, check_pingpong, context);
  check_each(test, check_probe, context);
  check_executor_loads(test, context);
  check_gpu_streams(test, context);
  refuse_if(why_storage_is_refused(test, settings, cluster));
  check_budget(test, settings, cluster);
  fault_target(test, settings, cluster);
  warn_of_unseen_fault(settings, warnings);
  if (settings.run.subiterations != 1 && count_of<Transfer>(test) == 0)
    warnings.add("NUM_SUBITERATIONS repeats transfers only, and this test has none");
  return warnings.list();
}

std::vector<std::string> memory_notes(const TestSpec& test, const Cluster& cluster) {
  const auto is_ordinary = [&](const Memory& memory) {
    return cluster.at(memory.rank).vendor == GpuVendor::Nvidia &&
           traits_of(memory.kind).on_nvidia == OnNvidia::SameAsDefault;
  };
  const auto needs_note = [&](const Entry& entry) {
    if (const auto* transfer = std::get_if<Transfer>(&entry)) return any_memory(transfer->route, is_ordinary);
    const auto* pingpong = std::get_if<PingPong>(&entry);
    return pingpong && (any_memory(pingpong->ping, is_ordinary) || any_memory(pingpong->pong, is_ordinary));
  };
  if (std::ranges::none_of(test.entries, needs_note)) return {};
  return {
      "On NVIDIA, B is ordinary pinned host memory, as C is, and F and U are ordinary device memory, as G "
      "is"};
}

FaultTarget fault_target(const TestSpec& test, const Settings& settings, const Cluster& cluster) {
  if (const Collective* collective = collective_in(test)) {
    check_collective_fault(*collective, settings.run);
    return {};
  }
  const Fault fault = settings.run.inject;
  const auto first_where = [&](std::string_view need, const auto& applies) -> FaultTarget {
    for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
      if (applies(transfer.route)) return {number};
    }
    refuse_fault(fault, need);
  };
  switch (fault) {
    case Fault::None:
      return {};
    case Fault::SkipAfterWarmup:
      if (settings.run.warmups == 0) refuse_fault(fault, "NUM_WARMUPS above 0");
      [[fallthrough]];
    case Fault::Skip:
    case Fault::BitFlip:
      return first_where("a transfer", [](const Route&) { return true; });
    case Fault::SelfCopy:
      return first_where("a copy whose executor could read its own destination", [&](const Route& route) {
        return !route.sources.empty() && !route.destinations.empty() &&
               could_read(route, {route.destinations.front()}, cluster);
      });
    case Fault::Short:
    case Fault::Overrun:
    case Fault::Underrun:
      return first_where("a transfer with a destination",
                         [](const Route& route) { return !route.destinations.empty(); });
    case Fault::Shift:
      return first_where("a transfer with a source",
                         [](const Route& route) { return !route.sources.empty(); });
    case Fault::ShortRead:
      return first_where("a transfer without a destination",
                         [](const Route& route) { return route.destinations.empty(); });
    case Fault::Swap:
      return swap_target(test, settings, cluster);
    case Fault::DropPong:
      break;
  }
  const auto pingpongs = entries_of<PingPong>(test);
  if (pingpongs.empty()) refuse_fault(fault, "a ping-pong");
  return {pingpongs.front().first};
}

}  // namespace xferbench

#include "presets/preset.hpp"

#include <fmt/format.h>

#include <utility>

#include "assess/links/busy_gpus.hpp"
#include "base/error.hpp"
#include "plan/counts.hpp"

namespace xferbench {
namespace {

void check_needs(const PresetInfo& info, const Cluster& cluster) {
  const Needs& needs = info.needs;
  if (needs.ranks == RankNeed::One && cluster.size() > 1) {
    throw InputError(fmt::format("{} runs on one rank, but {} were started. Run it on each host by itself",
                                 info.name, cluster.size()));
  }
  for (size_t rank = 0; rank < cluster.size(); ++rank) {
    const Machine& machine = cluster[rank];
    const std::string owner = cluster.size() > 1 ? fmt::format("rank {}", rank) : "this machine";
    if (std::cmp_less(machine.gpus.size(), needs.gpus)) {
      throw InputError(
          fmt::format("{} needs at least {} GPU(s), and {} has {}. `xferbench topology` shows what was found",
                      info.name, needs.gpus, owner, machine.gpus.size()));
    }
    if (needs.storage && machine.drives.empty()) {
      throw InputError(
          fmt::format("{} needs storage, and {} has none. List a folder on each drive in TB_STORAGE_PATHS",
                      info.name, owner));
    }
    if (needs.nic && machine.nics.empty()) {
      throw InputError(fmt::format(
          "{} needs an RDMA NIC, and {} has none. Check `ibv_devices` and TB_NIC_FILTER", info.name, owner));
    }
  }
}

void check_size(const PresetInfo& info, std::uint64_t size) {
  if (size == 0 && info.size_use == SizeUse::Bytes) {
    throw InputError(fmt::format(
        "{} does not sweep sizes, so its size cannot be 0. Give a size, or use the `sizes` preset",
        info.name));
  }
  if (size % 4 != 0) throw InputError(fmt::format("the size must be a multiple of 4, not {}", size));
}

}  // namespace

Experiment prepare(const PresetInfo& info, Preset& preset, PresetInput input) {
  check_needs(info, input.cluster);
  const bool size_unused = input.size && info.size_use == SizeUse::Unused;
  if (size_unused) input.size.reset();
  if (input.size) check_size(info, *input.size);
  input.bytes = input.size.value_or(info.default_bytes);

  Experiment experiment = preset.build(input);
  const bool reports_busy_gpus = experiment.picker && has_busy_gpu(input.cluster);
  if (experiment.tests.empty() && !experiment.stream && !experiment.series && !reports_busy_gpus) {
    throw InputError(fmt::format("{} has nothing to run on this machine with these settings{}", info.name,
                                 experiment.warnings.empty() ? "" : ": " + experiment.warnings.front()));
  }
  for (PresetTest& test : experiment.tests) complete_counts(test.spec, input.cluster);
  if (size_unused) experiment.warnings.push_back(fmt::format("{} takes no size; it is not used", info.name));
  return experiment;
}

Settings settings_for(const PresetTest& test, Settings settings) {
  if (test.adjust) test.adjust(settings);
  return settings;
}

}  // namespace xferbench

#include "presets/registry.hpp"

#include <algorithm>
#include <initializer_list>

namespace xferbench {

// To add a preset, define one of these in the folder of its kind, and list it in its group below.
PresetInfo a2a_preset();
PresetInfo a2a_n_preset();
PresetInfo a2asweep_preset();
PresetInfo atomics_preset();
PresetInfo bmasweep_preset();
PresetInfo burnin_preset();
PresetInfo collectives_preset();
PresetInfo doctor_preset();
PresetInfo empty_preset();
PresetInfo hbm_preset();
PresetInfo healthcheck_preset();
PresetInfo hostlink_preset();
PresetInfo hostmem_preset();
PresetInfo loaded_latency_preset();
PresetInfo mem_latency_preset();
PresetInfo nica2a_preset();
PresetInfo nicp2p_preset();
PresetInfo nicrings_preset();
PresetInfo nvme_preset();
PresetInfo overview_preset();
PresetInfo p2p_preset();
PresetInfo poda2a_preset();
PresetInfo podp2p_preset();
PresetInfo rings_preset();
PresetInfo scatter_preset();
PresetInfo selftest_preset();
PresetInfo sizes_preset();
PresetInfo smoketest_preset();
PresetInfo wallclock_preset();

// Presets that share their code are defined together.
std::vector<PresetInfo> count_sweep_presets();
std::vector<PresetInfo> kernel_sweep_presets();
std::vector<PresetInfo> latency_presets();
std::vector<PresetInfo> load_store_presets();
std::vector<PresetInfo> peer_subset_presets();
std::vector<PresetInfo> sweep_presets();

namespace {

std::vector<PresetInfo> concatenated(std::initializer_list<std::vector<PresetInfo>> families) {
  std::vector<PresetInfo> presets;
  for (const auto& family : families) presets.insert(presets.end(), family.begin(), family.end());
  return presets;
}

}  // namespace

const std::vector<PresetGroup>& preset_groups() {
  // clang-format off
  static const std::vector<PresetGroup> groups = {
      {"Check a machine", {overview_preset(), healthcheck_preset(), doctor_preset(), burnin_preset()}},
      {"Bandwidth", concatenated({{p2p_preset(), hostlink_preset(), sizes_preset()},
                            {a2a_preset(), rings_preset(), podp2p_preset(), poda2a_preset()},
                            load_store_presets(), peer_subset_presets(), {collectives_preset()}})},
      {"Copies as programs make them", {scatter_preset(), hostmem_preset()}},
      {"Latency", concatenated({latency_presets(), {loaded_latency_preset()}})},
      {"NICs", {nicp2p_preset(), nicrings_preset(), nica2a_preset(), a2a_n_preset()}},
      {"Storage", {nvme_preset()}},
      {"Atomics, loads, launches and clocks",
       {atomics_preset(), mem_latency_preset(), empty_preset(), wallclock_preset()}},
      {"Tuning", concatenated({count_sweep_presets(), kernel_sweep_presets(),
                         {hbm_preset(), a2asweep_preset(), bmasweep_preset()}})},
      {"Correctness and stress", concatenated({{smoketest_preset(), selftest_preset()}, sweep_presets()})},
  };
  // clang-format on
  return groups;
}

const std::vector<PresetInfo>& all_presets() {
  static const std::vector<PresetInfo> presets = [] {
    std::vector<PresetInfo> list;
    for (const PresetGroup& group : preset_groups())
      list.insert(list.end(), group.presets.begin(), group.presets.end());
    std::ranges::sort(list, {}, &PresetInfo::name);
    return list;
  }();
  return presets;
}

const PresetInfo* find_preset(std::string_view name) {
  const auto found = std::ranges::find(all_presets(), name, &PresetInfo::name);
  return found == all_presets().end() ? nullptr : &*found;
}

}  // namespace xferbench

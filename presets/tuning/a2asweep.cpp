#include <fmt/format.h>

#include "base/error.hpp"
#include "presets/bandwidth/all_to_all.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/grid.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

class A2aSweep final : public TablePreset {
 public:
  SettingTable settings() override {
    return joined(
        {grid_.settings(),
         traffic_.settings(),
         {traffic_.direct_setting(), gpu_choice_.memory_setting("MEM_TYPE"), gpu_choice_.count_setting(),
          switch_setting("SHOW_MIN_ONLY", slowest_only_, "Show the slowest GPU only; 0 adds the fastest"),
          switch_setting("USE_SPRAY", spray_, "One transfer for each GPU, which writes to all of its peers"),
          details_setting("VERBOSE")}});
  }

 private:
  void describe() override {
    judge_only_best();
    check_axes(grid_.axes, general(), warnings());
    if (!slowest_only_ && !general().run.use_events) {
      throw InputError("SHOW_MIN_ONLY=0 compares the GPUs' own times, so it needs USE_HIP_EVENTS=1");
    }
    const std::vector<Memory> gpus = gpu_choice_.select_some(cluster());
    std::vector<Transfer> transfers;
    for (const Place pair : traffic_.pairs_within(machine(), first_positions(gpus.size()))) {
      const Transfer transfer = {traffic_.route(gpus[pair.row], gpus[pair.column], ExecutorKind::Gfx),
                                 bytes()};
      if (can_run({{transfer}})) transfers.push_back(transfer);
    }
    if (spray_) transfers = sprayed(transfers);
    const TestSpec traffic = {{transfers.begin(), transfers.end()}};
    for (auto& [place, test] : grid_.tests(traffic, peers_)) measure(cell_map_, place, std::move(test));
  }

  // Merges the transfers of each GPU into one.
  std::vector<Transfer> sprayed(const std::vector<Transfer>& transfers) {
    if (traffic_.destinations != 1 || traffic_.remote_read) {
      throw InputError(
          "USE_SPRAY writes once to each peer, so it needs one destination in A2A_MODE and "
          "USE_REMOTE_READ=0");
    }
    std::vector<Transfer> merged;
    for (const Transfer& transfer : transfers) {
      if (merged.empty() || merged.back().route.executor != transfer.route.executor) {
        merged.push_back(transfer);
      } else {
        merged.back().route.destinations.push_back(transfer.route.destinations[0]);
      }
    }
    for (const Transfer& transfer : merged) {
      peers_ = static_cast<int>(merged[0].route.destinations.size());
      if (transfer.route.destinations.size() != merged[0].route.destinations.size()) {
        throw InputError("USE_SPRAY needs the same number of peers for every GPU; try A2A_DIRECT=0");
      }
    }
    return merged;
  }

  [[nodiscard]] Document view(Results results) const override {
    const bool by_events = general().run.use_events;
    const Readings slowest = cell_map_.read(results, [&](const JudgedTest& result, size_t) {
      return peers_ * (by_events ? executor_rates(result).lowest()->value : host_timed_gbps(result, 0));
    });
    const Readings fastest = cell_map_.read(results, [&](const JudgedTest& result, size_t) {
      return peers_ * executor_rates(result).highest()->value;
    });
    Document document = {
        Text{fmt::format("GPU-GFX All-To-All Sweep benchmark ({} bytes, local={}). All values are {} GB/s",
                         bytes(), *traffic_.with_self ? "yes" : "no",
                         by_events ? "GPU-Event-Timed (min over GPUs)" : "CPU-Timed")},
        rule_of(87),
        grid_.table("All-to-all by kernel settings", slowest, slowest_only_ ? nullptr : &fastest),
        rule_of(87)};
    const std::optional<Tally::Extreme> best = slowest.all().highest();
    if (!best) return document;

    document.emplace_back(Text{fmt::format("Highest {} bandwidth found: {:7.2f} GB/s",
                                           by_events ? "GPU-event-timed (min)" : "CPU-timed", best->value)});
    const auto add_line = [&](const std::string& label, const std::string& value) {
      document.emplace_back(Text{fmt::format("          {:<11}: {:>7}", label, value)});
    };
    const SettingValues values = grid_.values_at(best->place);
    for (size_t axis = 0; axis < values.size(); ++axis) {
      add_line(grid_.axes[axis].winner_label, values[axis].second);
    }
    add_line("NumSubExec", std::to_string(grid_.counts[best->place.column]));
    return document;
  }

  TuningGrid grid_ = {
      .axes = {{"BLOCKSIZES", "GFX_BLOCK_SIZE", {256, 512, 768, 1024}, " BlkS ", "{:>5} ", "BlockSize"},
               {"UNROLLS", "GFX_UNROLL", {1, 2, 3, 4, 6, 8}, " UnR ", " {:>3} ", "Unroll"}},
      .counts = {4, 8, 12, 16, 24, 32}};
  AllToAllChoice traffic_;
  DeviceChoice gpu_choice_ = {.amd_memory_type = 2};
  bool slowest_only_ = true;
  bool spray_ = false;
  int peers_ = 1;  // of one transfer
  CellMap cell_map_;
};

}  // namespace

PresetInfo a2asweep_preset() {
  return {.name = "a2asweep",
          .description = "Finds the best kernel settings for a2a",
          .echo_title = "AllToAll",
          .needs = {.gpus = 1},
          .make = make_preset<A2aSweep>};
}

}  // namespace xferbench

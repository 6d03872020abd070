#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/grid.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

TuningGrid gfx_grid() {
  return {.axes = {{"WAVE_ORDERS", "GFX_WAVE_ORDER", {0}, " WvO ", "{:>3}  ", "WaveOrder"},
                   {"WORDSIZES", "GFX_WORD_SIZE", {4}, " WSz ", "{:>3}  ", "WordSize"},
                   {"TEMPORAL_MODES", "GFX_TEMPORAL", {0}, " TpM ", "{:>3}  ", "Temporal Mode"},
                   {"BLOCKSIZES", "GFX_BLOCK_SIZE", {256, 512, 768, 1024}, " BlkS ", "{:>5} ", "BlockSize"},
                   {"UNROLLS", "GFX_UNROLL", {1, 2, 4, 8, 16}, " UnR ", "{:>3}  ", "Unroll"},
                   {"KERNELS", "GFX_KERNEL", {0}, " KrN ", "{:>3}  ", "Kernel", kCommonName}},
          .counts = {4, 8, 16, 32, 64}};
}

TuningGrid tdm_grid() {
  return {
      .axes =
          {{"BLOCK_ORDERS", "TDM_BLOCK_ORDER", {0}, " BlkO ", "{:>3}   ", "BlockOrder"},
           {"BLOCKSIZES", "TDM_BLOCK_SIZE", {64, 128, 256, 512, 1024}, "  BlkS  ", "{:>6}  ", "BlockSize"},
           {"LDS_BYTES",
            "TDM_LDS_BYTES",
            {8192, 16384, 32768, 65536, 0},
            "  LDSBytes ",
            "{:>10} ",
            "LDS Bytes"}},
      .counts = {2, 4, 8, 16, 32, 64}};
}

// In the order of TIMING_MODE.
constexpr std::array<const char*, 3> kTimingNames = {"Aggregate-CPU", "HIP-event", "GPU wallclock"};

double timed_gbps(const JudgedTest& result, int timing_mode) {
  if (timing_mode == 0) return host_timed_gbps(result, 0);
  if (timing_mode == 1) return executor_rates(result).highest()->value;
  double best = 0;
  for (size_t i = 0; i < result.entries.size(); ++i) best = std::max(best, own_gbps(result, i));
  return best;
}

// gfxsweep and tdmsweep.
class KernelSweep final : public TablePreset {
 public:
  explicit KernelSweep(ExecutorKind kind)
      : kind_(kind),
        name_(kind == ExecutorKind::Gfx ? "GFX" : "TDM"),
        line_(kind == ExecutorKind::Gfx ? "R0G0->R0G0->R0G0" : "G0->T0->G0"),
        grid_(kind == ExecutorKind::Gfx ? gfx_grid() : tdm_grid()) {}

  SettingTable settings() override {
    return joined(
        {grid_.settings(),
         {text_setting(name_ + "_TRANSFER", line_, "The transfers to tune"),
          integer_setting("NUM_TRANSFERS", line_entries_, at_least(1), "How many entries that holds"),
          integer_setting({"TIMING_MODE", kCommonName}, timing_mode_, between(-1, 2),
                          "0 host-timed total, 1 best executor, 2 best transfer, -1 whichever fits")}});
  }

 private:
  void describe() override {
    judge_only_best();
    check_axes(grid_.axes, general(), warnings());
    test_ = test_of_line(name_ + "_TRANSFER", fmt::format("{} 1 {}", line_entries_, line_), bytes(),
                         general(), cluster());
    std::set<Executor> executors;
    for (const auto& [number, transfer] : entries_of<Transfer>(test_)) {
      const Executor& executor = transfer.route.executor;
      if (executor.kind != kind_) {
        throw InputError(fmt::format("every executor in {}_TRANSFER must be a {}", name_, letter_of(kind_)));
      }
      executors.insert(executor_of(kind_, executor.index, executor.rank));
    }
    if (timing_mode_ < 0) timing_mode_ = test_.entries.size() == 1 ? 2 : executors.size() == 1 ? 1 : 0;
    if (kind_ == ExecutorKind::BulkCopy) fit_default_staging();
    for (auto& [place, test] : grid_.tests(test_)) measure(cell_map_, place, std::move(test));
  }

  void fit_default_staging() {
    std::vector<int>& sizes = grid_.axes.back().values;
    if (sizes != tdm_grid().axes.back().values) return;
    std::erase_if(sizes,
                  [&](int size) { return std::cmp_greater(size, machine().gpus[0].shared_bytes_per_block); });
  }

  [[nodiscard]] Document view(Results results) const override {
    const Readings readings = cell_map_.read(
        results, [&](const JudgedTest& result, size_t) { return timed_gbps(result, timing_mode_); });
    Document document = {Text{fmt::format("{} sweep: ({} bytes per Transfer). All values are {}-timed GB/s",
                                          name_, bytes(), kTimingNames.at(timing_mode_))},
                         rule_of(87)};
    for (const auto& [number, transfer] : entries_of<Transfer>(test_)) {
      document.emplace_back(
          Text{fmt::format("Transfer {:5}: ({})", number, to_text(transfer.route, several_ranks()))});
    }
    Table table = grid_.table(name_ + " kernel settings", readings);
    Row& maxima = table.rows.emplace_back(grid_.axis_heads());
    for (size_t column = 0; column < grid_.counts.size(); ++column) {
      maxima.cells.push_back(cell_of(readings.column(column).best(), {8}));
    }
    append(document, {rule_of(87), table, rule_of(87)});
    if (const std::optional<Tally::Extreme> best = readings.all().highest()) append(document, winner(*best));
    return document;
  }

  [[nodiscard]] Document winner(const Tally::Extreme& best) const {
    const SettingValues values = grid_.values_at(best.place);
    const int count = grid_.counts[best.place.column];
    Document lines = {Text{fmt::format("Highest bandwidth found: {:7.2f} GB/s ({}-timed)", best.value,
                                       kTimingNames.at(timing_mode_))}};
    for (size_t axis = 0; axis < values.size(); ++axis) {
      lines.emplace_back(Text{fmt::format("          {:<13}: {:>7}  [{}]", grid_.axes[axis].winner_label,
                                          values[axis].second, assignments_of({values[axis]}))});
    }
    // The command is built from the parsed routes, so that no other text of the user's reaches a shell.
    std::string line = fmt::format("{} {}", test_.entries.size(), count);
    for (const Entry& entry : test_.entries)
      line += " " + to_text(std::get<Transfer>(entry).route, several_ranks());
    append(lines,
           {Text{fmt::format("          {:<13}: {:>7}", "NumSubExec", count)},
            Text{"Command to run best result:"},
            Text{.text = fmt::format("{} xferbench cmdline {} \"{}\"", assignments_of(values), bytes(), line),
                 .to_be_copied = true}});
    return lines;
  }

  ExecutorKind kind_;
  std::string name_;
  std::string line_;
  TuningGrid grid_;
  int line_entries_ = 1;
  int timing_mode_ = -1;
  TestSpec test_;
  CellMap cell_map_;
};

}  // namespace

std::vector<PresetInfo> kernel_sweep_presets() {
  return {{.name = "gfxsweep",
           .description = "Finds the best kernel settings for a set of transfers",
           .echo_title = "GFX Sweep",
           .needs = {.gpus = 1, .ranks = RankNeed::Any},
           .make = make_preset<KernelSweep, ExecutorKind::Gfx>},
          {.name = "tdmsweep",
           .description = "Finds the best settings of the bulk-copy executor",
           .echo_title = "TDM Sweep",
           .needs = {.gpus = 1, .ranks = RankNeed::Any},
           .make = make_preset<KernelSweep, ExecutorKind::BulkCopy>}};
}

}  // namespace xferbench

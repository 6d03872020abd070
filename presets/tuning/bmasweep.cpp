#include <fmt/format.h>

#include "base/error.hpp"
#include "base/units.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

class BmaSweep final : public TablePreset {
 public:
  SettingTable settings() override {
    return {integer_setting("EXE_INDEX", source_, at_least(0), "The GPU that copies to the others"),
            list_setting("GFX_SUB_EXECS", kernel_counts_, at_least(1),
                         "Sub-executor counts of kernel copies to compare"),
            gpu_choice_.memory_setting("GPU_MEM_TYPE"),
            with_self_setting("LOCAL_COPY", with_self_),
            gpu_choice_.count_setting(),
            list_setting("NUM_SUB_EXECS", batch_counts_, at_least(1), "Slices of a batched copy to try")};
  }

 private:
  void describe() override {
    judge_only_best();
    const std::vector<Memory> gpus = gpu_choice_.select_some(cluster());
    require_gpu_index("EXE_INDEX", source_, gpus.size());
    require_values("NUM_SUB_EXECS", batch_counts_.size());
    with_self_ = with_self_.value_or(gpus.size() == 1);
    const Memory& source = gpus[source_];
    for (const Memory& gpu : gpus) {
      if (gpu == source && !*with_self_) continue;
      if (can_run({{Transfer{{{source}, executor_on(source), {gpu}}}}})) destinations_.push_back(gpu);
    }
    if (destinations_.empty())
      throw InputError("there is no other GPU with peer access to copy to; set LOCAL_COPY=1");

    std::vector<std::pair<ExecutorKind, int>> methods = {{ExecutorKind::Dma, 1}};
    for (const int count : batch_counts_) methods.emplace_back(ExecutorKind::BatchDma, count);
    for (const int count : kernel_counts_) methods.emplace_back(ExecutorKind::Gfx, count);
    for (const auto& [kind, count] : methods) {
      const std::string name(runs_as_kernel(kind) ? "GFX" : label_of(kind));
      columns_.push_back(traits_of(kind).count_has_effect ? fmt::format("{}({:02})", name, count) : name);
    }
    for (const std::uint64_t size : sizes()) {
      for (size_t column = 0; column < methods.size(); ++column) {
        const Route route = {{source}, executor_on(source, methods[column].first), destinations_};
        measure(
            cell_map_, {rows_.size(), column},
            {format_size(size) + " " + columns_[column], {{Transfer{route, size, methods[column].second}}}});
      }
      rows_.push_back(std::to_string(size));
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> sizes() const {
    if (size_was_given()) return {bytes()};
    std::vector<std::uint64_t> doubling;
    for (std::uint64_t size = 4 * kKiB; size <= kGiB; size *= 2) doubling.push_back(size);
    return doubling;
  }

  [[nodiscard]] Document view(Results results) const override {
    const size_t copies = destinations_.size();
    // The engines make one copy for each destination; a kernel stores to all of them in one pass.
    const Readings readings = cell_map_.read(results, [&](const JudgedTest& result, size_t) {
      const bool by_kernel = runs_as_kernel(entry_at<Transfer>(result.test, 0).route.executor.kind);
      return own_gbps(result, 0) * static_cast<double>(by_kernel ? 1 : copies);
    });
    Table table = figure_table({.kind = ChartKind::Curves,
                                .title = "DMA and batched DMA",
                                .row_title = "Bytes",
                                .column_title = "Executor"},
                               rows_, columns_, readings);
    table.bars.insert(table.bars.end(), {2, 2 + batch_counts_.size()});
    return {Text{fmt::format("Performing {} simultaneous DMA Transfers from GPU {} to other GPUs", copies,
                             source_)},
            Text{.text = "Executing: " + std::string(results.size() / columns_.size(), '.'),
                 .shown = Shown::TextOnly},
            table,
            Text{fmt::format("Reported numbers are all GB/s, normalized for per Transfer for {} Transfers",
                             copies)}};
  }

  DeviceChoice gpu_choice_;
  int source_ = 0;
  std::optional<bool> with_self_;
  std::vector<int> batch_counts_ = {1, 2, 4, 8};
  std::vector<int> kernel_counts_;
  std::vector<Memory> destinations_;
  std::vector<std::string> rows_;
  std::vector<std::string> columns_;
  CellMap cell_map_;
};

}  // namespace

PresetInfo bmasweep_preset() {
  return {.name = "bmasweep",
          .description = "DMA against batched DMA, by size",
          .echo_title = "BMA Sweep",
          .needs = {.gpus = 1},
          .default_bytes = 0,
          .make = make_preset<BmaSweep>};
}

}  // namespace xferbench

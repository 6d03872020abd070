#include <fmt/format.h>

#include "base/units.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

enum class Access : std::uint8_t { Load, Store };

// load and store: each pair of GPUs alone. all_load and all_store: all pairs at once.
class LoadStore final : public TablePreset {
 public:
  LoadStore(Access access, bool together) : access_(access), together_(together) {}

  SettingTable settings() override {
    return {
        together_ ? with_self_setting("A2A_LOCAL", with_self_)
                  : switch_setting("A2A_LOCAL", with_self_, "Also pair each GPU with itself").when_unset("1"),
        gpu_choice_.memory_setting("MEM_TYPE"), gpu_choice_.count_setting(),
        best_count_setting(sub_executors_),
        size_list_setting("SIZE_LIST", sizes_, at_least(4, 4), "The sizes; a size argument replaces them")};
  }

 private:
  void describe() override {
    const std::vector<Memory> gpus = gpu_choice_.select_some(cluster());
    if (size_was_given()) sizes_ = {bytes()};
    require_values("SIZE_LIST", sizes_.size());
    with_self_ = with_self_.value_or(!together_ || gpus.size() == 1);

    std::vector<Route> routes;
    for (const Place pair : all_pairs(first_positions(gpus.size()), *with_self_)) {
      Route& route = routes.emplace_back(Route{.executor = executor_on(gpus[pair.row])});
      (access_ == Access::Load ? route.sources : route.destinations).push_back(gpus[pair.column]);
      pairs_.push_back(fmt::format("{} {} {}", label_for(gpus[pair.row]),
                                   access_ == Access::Load ? "<-" : "->", label_for(gpus[pair.column])));
    }
    for (size_t column = 0; column < sizes_.size(); ++column) {
      const std::string& size = columns_.emplace_back(format_size(sizes_[column]));
      if (together_) begin_test("all pairs " + size);
      for (size_t row = 0; row < routes.size(); ++row) {
        if (!together_) begin_test(pairs_[row] + " " + size);
        join(cell_map_, {row, column}, {{Transfer{routes[row], sizes_[column], sub_executors_}}});
      }
    }
  }

  [[nodiscard]] Document view(Results results) const override {
    const std::string title =
        fmt::format("{}-only bandwidth (GB/s) by size, {}", access_ == Access::Load ? "Read" : "Write",
                    together_ ? "all pairs at once" : "each pair by itself");
    Table table =
        figure_table({.title = title,
                      .row_title = access_ == Access::Load ? "Kernel <- memory" : "Kernel -> memory",
                      .column_title = "Size"},
                     pairs_, columns_, cell_map_.read(results));
    if (together_) {
      const Readings totals = cell_map_.read(results, combined_gbps);
      Row row = {.cells = {text_cell("Total")}, .rule_below = true};
      for (size_t column = 0; column < columns_.size(); ++column) {
        row.cells.push_back(cell_of(totals.column(column).most(), {}));
      }
      table.rows.push_back(row);
    }
    return {Text{title}, table};
  }

  Access access_;
  bool together_;
  DeviceChoice gpu_choice_;
  std::optional<bool> with_self_;
  int sub_executors_ = 0;
  std::vector<std::uint64_t> sizes_ = {64 * kKiB, kMiB, 16 * kMiB, 256 * kMiB};
  std::vector<std::string> pairs_;
  std::vector<std::string> columns_;
  CellMap cell_map_;
};

template <Access kAccess, bool kTogether>
PresetInfo load_store_info(const char* name, const char* description) {
  return {.name = name,
          .description = description,
          .echo_title = "Load/Store",
          .needs = {.gpus = 1, .ranks = RankNeed::Any},
          .default_bytes = 0,
          .pairs_ranks = true,
          .make = make_preset<LoadStore, kAccess, kTogether>};
}

}  // namespace

std::vector<PresetInfo> load_store_presets() {
  return {
      load_store_info<Access::Load, false>("load", "Each GPU reads each GPU's memory, by size"),
      load_store_info<Access::Store, false>("store", "Each GPU writes each GPU's memory, by size"),
      load_store_info<Access::Load, true>("all_load", "All GPUs read each other's memory at once, by size"),
      load_store_info<Access::Store, true>("all_store",
                                           "All GPUs write each other's memory at once, by size")};
}

}  // namespace xferbench

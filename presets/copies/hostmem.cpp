#include <fmt/format.h>

#include <array>
#include <cmath>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "plan/check.hpp"
#include "plan/reach.hpp"
#include "presets/copies/copy_ways.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

double mean_copy_ms(const JudgedTest& result, size_t entry) {
  return mean(result.entries.at(entry).samples_ms);
}

void without_settings_of_copies(Settings& settings) {
  settings.run.inject = Fault::None;
  settings.run.subiterations = 1;
}

// After how many copies the time that they save has made up for pinning and releasing.
Cell copies_to_pay(const Reading& pinning_ms, const Reading& pageable_ms, const Reading& pinned_ms) {
  if (!pinning_ms.value || !pageable_ms.value || !pinned_ms.value)
    return cell_of({.failed = pinning_ms.failed || pageable_ms.failed || pinned_ms.failed}, {});
  const double saved_ms = *pageable_ms.value - *pinned_ms.value;
  if (saved_ms <= 0) return text_cell("never");
  return number_cell(std::ceil(*pinning_ms.value / saved_ms), {0, 0});
}

class HostMemoryPreset final : public TablePreset {
 public:
  SettingTable settings() override {
    return {node_choice_.count_setting(), gpu_choice_.count_setting(), details_setting()};
  }

  void set_defaults(Settings& settings) const override { settings.run.warmups = 2; }

 private:
  static constexpr std::array<const char*, 2> kDirections = {"Host to GPU", "GPU to host"};

  struct NodeAndGpu {
    size_t node;  // among nodes_
    Memory gpu;
  };

  void describe() override {
    nodes_ = node_choice_.select_some(cluster());
    const std::vector<Memory> gpus = gpu_choice_.select_some(cluster());
    // Pinning comes first, while one GPU is in use. It costs more with every GPU that has been started.
    for (size_t node = 0; node < nodes_.size(); ++node) add_pinning(node);
    for (size_t node = 0; node < nodes_.size(); ++node) {
      const size_t first_row = rows_.size();
      for (const Memory& gpu : gpus) {
        if (gpu.rank == nodes_[node].rank) rows_.push_back({node, gpu});
      }
      // Kind by kind, so that each buffer serves all GPUs.
      for (size_t column = 0; column < kHostMemoryWays.size(); ++column) {
        for (size_t row = first_row; row < rows_.size(); ++row) add_copies({row, column});
      }
    }
  }

  [[nodiscard]] Memory host_memory(size_t node, size_t column) const {
    return {kHostMemoryWays.at(column).host_memory, nodes_[node].index, nodes_[node].rank};
  }

  void add_pinning(size_t node) {
    for (size_t column = 0; column < kHostMemoryWays.size(); ++column) {
      const Memory memory = host_memory(node, column);
      if (!traits_of(memory.kind).pinned) continue;
      if (const auto reason = why_unavailable(memory, cluster())) {
        leave_out(*reason);
        continue;
      }
      const Probe pinning = Pinning{executor_of(ExecutorKind::Gfx, 0, memory.rank), memory, bytes()};
      measure(pinning_, {node, column},
              {fmt::format("{} {} pinning", label_for(memory), kHostMemoryWays.at(column).name),
               {{pinning}},
               without_settings_of_copies});
    }
  }

  void add_copies(Place place) {
    const CopyWay& way = kHostMemoryWays.at(place.column);
    const Memory& gpu = rows_[place.row].gpu;
    const Memory host = host_memory(rows_[place.row].node, place.column);
    for (size_t direction = 0; direction < copies_.size(); ++direction) {
      const auto [from, to] = direction == 0 ? std::pair(host, gpu) : std::pair(gpu, host);
      const Transfer transfer{{{from}, executor_on(gpu, way.executor), {to}}, bytes(), 1, bytes()};
      // A setting that rules out every way is refused when the tests are checked.
      if (const auto reason = why_settings_bar_pieces(transfer, general());
          reason && traits_of(host.kind).migrates) {
        leave_out(*reason);
        continue;
      }
      measure(copies_.at(direction), place,
              {fmt::format("{} -> {} {}", label_for(from), label_for(to), way.name), {{transfer}}});
    }
  }

  [[nodiscard]] Table pinning_table(Results results) const {
    const std::array costs = {pinning_.read(results, probe_metric(0)),
                              pinning_.read(results, probe_metric(1)),
                              pinning_.read(results, probe_metric(2))};
    const std::array copy_ms = {copies_[0].read(results, mean_copy_ms),
                                copies_[1].read(results, mean_copy_ms)};
    Table table{
        .rows = {text_row({"Node", "Memory", "Pin (ms)", "Release (ms)", "Copies to GPU", "Copies to host"})},
        .bars = {0, 2, 4, 6}};
    for (const auto& [pinned, link] : pinning_.links()) {
      const size_t node = pinned.row;
      Row& row = table.rows.emplace_back(
          text_row({label_for(nodes_[node]), std::string(kHostMemoryWays.at(pinned.column).name)}));
      row.cells.push_back(cell_of(costs[0].at(pinned), {}));
      row.cells.push_back(cell_of(costs[1].at(pinned), {}));
      for (const Readings& times : copy_ms) {
        const auto over_gpus = [&](size_t column) {
          return times
              .where([&](Place place) { return rows_[place.row].node == node && place.column == column; })
              .mean();
        };
        row.cells.push_back(copies_to_pay(costs[2].at(pinned), over_gpus(0), over_gpus(pinned.column)));
      }
    }
    return framed(std::move(table));
  }

  [[nodiscard]] Document skip_reasons(Results results) const {
    std::set<std::pair<size_t, std::string>> reasons;  // with the column
    for (const CellMap* cell_map : {&pinning_, &copies_[0], &copies_[1]}) {
      for (const auto& [place, link] : cell_map->links()) {
        if (link.test < results.size() && results[link.test].skipped())
          reasons.emplace(place.column, results[link.test].skip_reason);
      }
    }
    Document lines;
    for (const auto& [column, reason] : reasons)
      lines.emplace_back(
          Text{fmt::format("N/A for {}: {}", kHostMemoryWays.at(column).name, reason), Tone::Muted});
    return lines;
  }

  [[nodiscard]] Document view(Results results) const override {
    std::vector<std::string> rows;
    rows.reserve(rows_.size());
    for (const auto& [node, gpu] : rows_)
      rows.push_back(fmt::format("{}, {}", label_for(nodes_[node]), device_name(gpu)));
    const std::vector<std::string> columns = names_of(kHostMemoryWays);
    Document document = {Text{fmt::format(
        "[{} bytes per copy] [timed by the host, from the first call to the last byte]", bytes())}};
    for (size_t direction = 0; direction < copies_.size(); ++direction) {
      const std::string title =
          fmt::format("{}, by the kind of host memory (GB/s)", kDirections.at(direction));
      const Chart chart{.title = title, .row_title = "Node and GPU", .column_title = "Host memory"};
      append(document,
             {Text{title}, figure_table(chart, rows, columns, copies_.at(direction).read(results))});
    }
    append(document,
           {Text{"The cost of pinning, and after how many copies it has paid against pageable memory"},
            pinning_table(results)});
    append(document, skip_reasons(results));
    return document;
  }

  DeviceChoice node_choice_ = {DeviceKind::Node};
  DeviceChoice gpu_choice_;
  std::vector<Memory> nodes_;
  std::vector<NodeAndGpu> rows_;
  std::array<CellMap, 2> copies_;  // to the GPU, and to the host
  CellMap pinning_;                // by node and column
};

}  // namespace

PresetInfo hostmem_preset() {
  return {.name = "hostmem",
          .description = "Pageable, pinned, huge-page and managed host memory",
          .echo_title = "Host Memory",
          .needs = {.gpus = 1, .ranks = RankNeed::Any},
          .default_bytes = 64 * kMiB,
          .make = make_preset<HostMemoryPreset>};
}

}  // namespace xferbench

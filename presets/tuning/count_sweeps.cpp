#include <fmt/ranges.h>

#include <array>

#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

// One GPU runs each of some routes by itself, with each count of sub-executors in a range.
class CountSweep : public TablePreset {
 protected:
  SettingTable count_settings() {
    return {gpu_choice.memory_setting("GPU_MEM_TYPE"),
            integer_setting("LOCAL_IDX", local, at_least(0), "The GPU that executes"),
            integer_setting("SWEEP_MAX", most_, between(1, 1 << 16), "The last count of sub-executors"),
            integer_setting("SWEEP_MIN", least_, between(1, 1 << 16), "The first count of sub-executors")};
  }

  void sweep(const std::vector<Route>& routes) {
    judge_only_best();
    require_order(least_, most_);
    for (int count = least_; count <= most_; ++count) {
      for (size_t column = 0; column < routes.size(); ++column) {
        measure(
            cell_map, {static_cast<size_t>(count), column},
            {fmt::format("{} SE={}", columns[column], count), {{Transfer{routes[column], bytes(), count}}}});
      }
    }
  }

  [[nodiscard]] Table table(const Readings& readings, const char* label_format,
                            const NumberFormat& format) const {
    Table made = {.style = TableStyle::Plain};
    made.chart = Chart{.kind = ChartKind::Curves,
                       .title = fmt::format("GPU {} by sub-executors", local),
                       .row_title = "Sub-executors",
                       .column_title = "Route"};
    for (int count = least_; count <= most_; ++count) {
      made.rows.push_back(figure_row(text_cell(fmt::format(fmt::runtime(label_format), count)),
                                     std::to_string(count), readings, count, columns, format));
    }
    return made;
  }

  DeviceChoice gpu_choice;
  int local = 0;
  std::vector<std::string> columns;
  CellMap cell_map;  // a row's number is its count

 private:
  int least_ = 1;
  int most_ = 32;
};

class Scaling final : public CountSweep {
 public:
  SettingTable settings() override {
    return joined({count_settings(),
                   {cpu_choice_.memory_setting("CPU_MEM_TYPE"), cpu_choice_.count_setting(),
                    gpu_choice.count_setting(), replaced_fine_grain_setting()}});
  }

 private:
  void describe() override {
    const std::vector<Memory> devices = nodes_then_gpus(cpu_choice_, gpu_choice, cluster());
    require_gpu_index("LOCAL_IDX", local, machine().gpus.size());
    const Memory source = {gpu_choice.kind(), local};
    std::vector<Route> routes;
    for (const Memory& device : devices) {
      routes.push_back({{source}, executor_on(source), {device}});
      std::erase(columns.emplace_back(device_name(device)), ' ');
    }
    sweep(routes);
  }

  [[nodiscard]] Document view(Results results) const override {
    const Readings readings = cell_map.read(results);
    Table grid = table(readings, "{:4}  ", {7, 2, "     "});
    Row head = text_row({"NumCUs"});
    Row best = text_row({" Best "});
    for (size_t column = 0; column < columns.size(); ++column) {
      const Tally counts = readings.column(column);
      head.cells.push_back(text_cell(columns[column] + "     ", 12));
      best.cells.push_back(cell_of(
          counts.best(), {7, 2, fmt::format("({:3})", counts.highest() ? counts.highest()->place.row : 0)}));
    }
    grid.rows.insert(grid.rows.begin(), head);
    grid.rows.push_back(best);
    return {Text{"GPU-GFX Scaling benchmark:"},
            rule_of(26),
            Text{fmt::format("- Copying {} bytes from GPU {} to other devices", bytes(), local)},
            Text{"- All numbers reported as GB/sec"},
            Text{},
            grid};
  }

  DeviceChoice cpu_choice_ = {DeviceKind::Node};
};

class Schmoo final : public CountSweep {
 public:
  SettingTable settings() override {
    return joined({count_settings(),
                   {integer_setting("REMOTE_IDX", remote_, at_least(0), "The other GPU")
                        .when_unset("1 (0 if that is local); none with one GPU")}});
  }

 private:
  void describe() override {
    const std::vector<Memory> gpus = gpu_choice.select(cluster());
    require_gpu_index("LOCAL_IDX", local, gpus.size());
    if (!remote_ && gpus.size() > 1) remote_ = local == 1 ? 0 : 1;
    columns = {"Local Read", "Local Write", "Local Copy", "Remote Read", "Remote Write", "Remote Copy"};
    add_routes(gpus[local], gpus[local]);
    if (remote_) {
      require_gpu_index("REMOTE_IDX", *remote_, gpus.size());
      add_routes(gpus[local], gpus[*remote_]);
    }
    sweep(routes_);
  }

  void add_routes(const Memory& own, const Memory& other) {
    const Executor kernel = executor_on(own);
    routes_.insert(routes_.end(), {{{other}, kernel, {}}, {{}, kernel, {other}}, {{own}, kernel, {other}}});
  }

  [[nodiscard]] Document view(Results results) const override {
    const auto end_text = [](const std::vector<Memory>& end) {
      return end.empty() ? "N00" : fmt::format("{}{:02}", letter_of(end[0].kind), end[0].index);
    };
    std::array<std::vector<std::string>, 3> heads = {{{"       |"}, {"  #CUs |"}, {"|------|"}}};
    for (size_t column = 0; column < columns.size(); ++column) {
      heads[0].push_back(fmt::format(" {:<12}|", columns[column]));
      heads[1].push_back(column < routes_.size()
                             ? fmt::format("{}->G{:02}->{}|", end_text(routes_[column].sources), local,
                                           end_text(routes_[column].destinations))
                             : "no second GPU|");
      heads[2].emplace_back("-------------|");
    }
    Table grid = table(cell_map.read(results), "{:6}", {14, 3});
    grid.gap = "";
    Document document = {Text{fmt::format("Bytes to transfer: {} Local GPU: {} Remote GPU: {}", bytes(),
                                          local, remote_ ? std::to_string(*remote_) : "none")}};
    // TransferBench's heads have no commas in CSV.
    std::vector<Row> head_rows;
    for (const std::vector<std::string>& head : heads) {
      document.emplace_back(Text{fmt::format("{}", fmt::join(head, "")), Tone::Plain, Shown::CsvOnly});
      Row& row = head_rows.emplace_back(Row{.shown = Shown::TextOnly});
      for (const std::string& text : head) row.cells.push_back(text_cell(text));
    }
    grid.rows.insert(grid.rows.begin(), head_rows.begin(), head_rows.end());
    document.emplace_back(std::move(grid));
    return document;
  }

  std::optional<int> remote_;
  std::vector<Route> routes_;
};

}  // namespace

std::vector<PresetInfo> count_sweep_presets() {
  return {{.name = "scaling",
           .description = "One GPU's copies to each device, by sub-executor count",
           .echo_title = "Scaling",
           .needs = {.gpus = 1},
           .make = make_preset<Scaling>},
          {.name = "schmoo",
           .description = "Local and remote read, write and copy, by count",
           .echo_title = "Schmoo",
           .needs = {.gpus = 1},
           .make = make_preset<Schmoo>}};
}

}  // namespace xferbench

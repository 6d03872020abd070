#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/grid.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

// The kernel settings of one read. All zeros stand for the tuned kernel with its best block count.
struct ReadShape {
  int blocks = 0;
  int block_size = 0;
  int unroll = 0;
  int element_bytes = 0;
  bool non_temporal = false;

  [[nodiscard]] std::uint64_t step_bytes() const {
    return std::max<std::uint64_t>(4,
                                   static_cast<std::uint64_t>(blocks) * block_size * unroll * element_bytes);
  }

  [[nodiscard]] std::vector<std::string> texts() const {
    if (blocks == 0) return std::vector<std::string>(4, "auto");
    return {std::to_string(blocks), std::to_string(block_size), std::to_string(unroll),
            std::to_string(element_bytes)};
  }
};

class Hbm final : public TablePreset {
 public:
  void set_defaults(Settings& settings) const override { settings.run.iterations = 100; }

  SettingTable settings() override {
    return {
        list_setting("BLOCKSIZES", block_sizes_, between(128, 1024, 128), "Threads in a block, to try"),
        integer_setting({"CRITERIA", kCommonName}, criterion_, between(0, 2),
                        "The winner has the highest 0 maximum, 1 mean, 2 minimum"),
        list_setting("ELEM_BYTES", element_sizes_, one_of({4, 8, 16}), "Bytes of one load, to try"),
        list_setting("GPU_INDICES", gpu_indices_, at_least(0), "The GPUs to measure").when_unset("all"),
        gpu_choice_.memory_setting("MEM_TYPE"),
        integer_setting({"NUM_BUFFERS", kCommonName}, buffers_, at_least(1),
                        "1 reads one buffer again and again; more keep the cache cold")
            .when_unset("as --cache says"),
        list_setting("NUM_SUB_EXECS", block_counts_, at_least(1), "Block counts to try")
            .when_unset("all CUs"),
        integer_setting("PREWARM_MSEC", prewarm_ms_, between(0, 600'000),
                        "Warm up each test for about this long")
            .when_unset("50 for each GPU's first test"),
        integer_setting({"SHOW_DETAILS", kCommonName}, detail_, between(0, 2),
                        "1 adds a row for each test, 2 also for each launch"),
        switch_setting({"SHOW_EXTRA", kCommonName}, show_winner_, "Show the settings of each GPU's winner"),
        integer_setting("TEMPORAL_MASK", temporal_mask_, between(1, 3),
                        "1 ordinary loads, 2 non-temporal loads, 3 both")
            .when_unset("3 on AMD, else 1"),
        list_setting("UNROLLS", unrolls_, one_of({1, 2, 4, 8, 16}), "Loads of a thread in one pass, to try"),
        switch_setting("USE_WALLCLOCK", by_kernel_clock_, "Time by the clock in the kernel; 0: by events")};
  }

 private:
  void describe() override {
    judge_only_best();
    const std::vector<Memory> gpus = gpu_choice_.select(cluster());
    if (!gpu_indices_) {
      gpu_indices_.emplace(*gpu_choice_.count);
      std::iota(gpu_indices_->begin(), gpu_indices_->end(), 0);
    }
    if (buffers_ > 1 && general().run.cache == CacheMode::Warm)
      throw InputError("NUM_BUFFERS above 1 keeps the cache cold, and --cache warm does not; give only one");
    if (buffers_) general().run.cache = *buffers_ == 1 ? CacheMode::Warm : CacheMode::Cold;
    choose_shapes();

    for (const int index : std::set(gpu_indices_->begin(), gpu_indices_->end())) {
      require_gpu_index("GPU_INDICES", index, *gpu_choice_.count);
      for (size_t number = 0; number < shapes_.size(); ++number) {
        const ReadShape shape = shapes_[number];
        const std::uint64_t size =
            (bytes() + shape.step_bytes() - 1) / shape.step_bytes() * shape.step_bytes();
        begin_test(label(index, shape), adjustment(shape, machine().gpus[index], number == 0));
        for (size_t gpu = index; gpu < gpus.size(); gpu += *gpu_choice_.count) {  // this index on every rank
          const Route read = {{gpus[gpu]}, executor_on(gpus[gpu]), {}};
          join(cell_map_, {gpu, number}, {{Transfer{read, size, shape.blocks}}});
        }
      }
    }
  }

  void choose_shapes() {
    const bool amd = machine().vendor == GpuVendor::Amd;
    const Hbm defaults;
    const bool shapes_chosen = block_counts_ || temporal_mask_ || block_sizes_ != defaults.block_sizes_ ||
                               unrolls_ != defaults.unrolls_ || element_sizes_ != defaults.element_sizes_;
    if (!block_counts_) block_counts_ = std::vector{machine().gpus[0].compute_units};
    temporal_mask_ = temporal_mask_.value_or(amd ? 3 : 1);
    check_axes({{"NUM_SUB_EXECS", "", *block_counts_},
                {"BLOCKSIZES", "GFX_BLOCK_SIZE", block_sizes_},
                {"UNROLLS", "GFX_UNROLL", unrolls_},
                {"ELEM_BYTES", "GFX_WORD_SIZE", element_sizes_},
                {"TEMPORAL_MASK", "GFX_TEMPORAL", {*temporal_mask_}}},
               general(), warnings());

    for (const int blocks : *block_counts_) {
      for (const int block_size : block_sizes_) {
        for (const int unroll : unrolls_) {
          for (const int element_bytes : element_sizes_) {
            for (const int bit : {1, 2}) {
              if ((*temporal_mask_ & bit) != 0)
                shapes_.push_back({blocks, block_size, unroll, element_bytes, bit == 2});
            }
          }
        }
      }
    }
    if (!amd && !shapes_chosen) shapes_.emplace_back();
  }

  static std::string label(int gpu, const ReadShape& shape) {
    if (shape.blocks == 0) return fmt::format("GPU {:02} tuned", gpu);
    return fmt::format("GPU {:02} SE={} block={} unroll={} element={}{}", gpu, shape.blocks, shape.block_size,
                       shape.unroll, shape.element_bytes, shape.non_temporal ? " non-temporal" : "");
  }

  [[nodiscard]] Adjust adjustment(const ReadShape& shape, const Gpu& gpu, bool is_gpus_first) const {
    // The engine takes a count of warm-ups, so PREWARM_MSEC becomes as many launches at the memory's peak.
    const double peak_gbps = gpu.memory_peak_gbps > 0 ? gpu.memory_peak_gbps : 1000;
    const double launch_ms = std::max(0.05, static_cast<double>(bytes()) / peak_gbps / 1e6);
    const int prewarm_ms = prewarm_ms_.value_or(is_gpus_first ? 50 : 0);
    const int warmups = static_cast<int>(std::ceil(prewarm_ms / launch_ms));
    return [shape, warmups](Settings& settings) {
      settings.run.warmups = std::max(settings.run.warmups, warmups);
      if (shape.blocks == 0) return;
      settings.gfx.block_size = shape.block_size;
      settings.gfx.unroll = shape.unroll;
      settings.gfx.word_size = shape.element_bytes / 4;
      settings.gfx.temporal = shape.non_temporal ? 1 : 0;
    };
  }

  [[nodiscard]] std::vector<double> rates(const TestResult& result, size_t entry) const {
    // Each rank has one transfer and one executor, so both lists are in rank order.
    return iteration_rates(
        entry_at<Transfer>(result.test, entry).bytes,
        by_kernel_clock_ ? result.entries.at(entry).samples_ms : result.executors.at(entry).samples_ms);
  }

  using Summaries = std::array<Readings, 3>;  // in the order of CRITERIA

  [[nodiscard]] Document view(Results results) const override {
    const auto read = [&](const auto& statistic) {
      return cell_map_.read(
          results, [&](const TestResult& result, size_t entry) { return statistic(rates(result, entry)); });
    };
    const Summaries summaries = {read(std::ranges::max), read(mean), read(std::ranges::min)};
    Document document = {
        Text{fmt::format("Testing on at least {} bytes ({} configs per GPU): {}", bytes(), shapes_.size(),
                         std::string(detail_ > 0 ? 0 : results.size() / shapes_.size(), '.'))}};
    if (detail_ > 0) document.emplace_back(details(results, summaries));
    document.emplace_back(winners(summaries));
    return document;
  }

  [[nodiscard]] Table winners(const Summaries& summaries) const {
    std::vector<std::string> heads = {"Rank", "GPU", "MaxBw (GB/s)", "AvgBw (GB/s)", "MinBw (GB/s)"};
    if (show_winner_) heads.insert(heads.end(), {"#SE", "Blocksize", "Unroll", "EBytes"});
    Table table = {.rows = {text_row(heads)}, .bars = {0, 2, 5, heads.size()}};

    std::map<size_t, Tally> by_gpu;
    for (const auto& [place, reading] : summaries.at(criterion_).by_place) {
      by_gpu[place.row].add(reading, place);
    }
    const auto per_rank = static_cast<size_t>(*gpu_choice_.count);
    for (const auto& [gpu, shapes] : by_gpu) {
      Row row = text_row({std::to_string(gpu / per_rank), std::to_string(gpu % per_rank)});
      // If any kernel read wrong data, the GPU shows FAIL and not another kernel's figure.
      const Reading best = shapes.most();
      for (const Readings& summary : summaries) {
        row.cells.push_back(cell_of(best.value ? summary.at(shapes.highest()->place) : best, {}));
      }
      if (show_winner_ && best.value) {
        for (const std::string& text : shapes_[shapes.highest()->place.column].texts()) {
          row.cells.push_back(text_cell(text));
        }
      }
      table.rows.push_back(row);
    }
    return framed(table);
  }

  [[nodiscard]] Table details(Results results, const Summaries& summaries) const {
    const std::vector<std::string> heads = {"GPU ##",     " #SE",    "BKSZ",     "  UR",     "  EB",
                                            "TOTALBYTES", "  #STEP", "MAX GB/s", "AVG GB/s", "MIN GB/s"};
    Table table = {.style = TableStyle::Plain, .rows = {text_row(heads)}, .gap = " | "};
    for (const auto& [place, link] : cell_map_.links()) {
      if (link.test >= results.size()) continue;
      const TestResult& result = results[link.test];
      const Transfer& transfer = entry_at<Transfer>(result.test, link.entry);
      const ReadShape& shape = shapes_[place.column];
      std::vector<std::string> texts = shape.texts();
      texts.insert(texts.begin(), label_for(transfer.route.sources[0]));
      texts.push_back(std::to_string(transfer.bytes));
      texts.push_back(shape.blocks == 0 ? "auto" : std::to_string(transfer.bytes / shape.step_bytes()));

      Row row;
      for (size_t i = 0; i < texts.size(); ++i) {
        row.cells.push_back(text_cell(texts[i], static_cast<int>(heads[i].size())));
      }
      for (const Readings& summary : summaries) row.cells.push_back(cell_of(summary.at(place), {8, 3}));
      table.rows.push_back(row);
      if (detail_ < 2 || !result.passed()) continue;
      int launch = 0;
      for (const double rate : rates(result, link.entry)) {
        table.rows.push_back(
            {{text_cell(fmt::format("  Launch {:03}", ++launch)), number_cell(rate, {8, 3})}});
      }
    }
    return table;
  }

  DeviceChoice gpu_choice_;
  std::optional<std::vector<int>> gpu_indices_;
  std::optional<std::vector<int>> block_counts_;
  std::vector<int> block_sizes_ = {256, 512};
  std::vector<int> unrolls_ = {16, 8, 4};
  std::vector<int> element_sizes_ = {16, 8};
  std::optional<int> temporal_mask_;
  std::optional<int> buffers_;
  std::optional<int> prewarm_ms_;
  int criterion_ = 0;
  int detail_ = 0;
  bool show_winner_ = false;
  bool by_kernel_clock_ = true;
  std::vector<ReadShape> shapes_;
  CellMap cell_map_;  // by GPU and shape
};

}  // namespace

PresetInfo hbm_preset() {
  return {.name = "hbm",
          .description = "Peak read bandwidth of each GPU's own memory",
          .echo_title = "HBM Bandwidth",
          .needs = {.gpus = 1, .ranks = RankNeed::Any},
          .default_bytes = kGiB,
          .echo_general = false,
          .make = make_preset<Hbm>};
}

}  // namespace xferbench

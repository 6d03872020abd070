#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "assess/links/fabric_flaws.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

enum class Partners : std::uint8_t { Host, NextGpu, AllGpus };

// What each GPU contributes to one row.
struct SmokePattern {
  const char* name;
  Partners partners;
  bool outward;  // the GPU is the source
  bool partner_executes;
  bool always_together;  // whatever RUN_PARALLEL says
};

constexpr std::array<SmokePattern, 8> kSmokePatterns = {{
    {"Copy (H2D)", Partners::Host, false, false, false},
    {"Copy (D2H)", Partners::Host, true, false, false},
    {"Copy (D2D) (Remote Write)", Partners::NextGpu, true, false, false},
    {"Copy (D2D) (Remote Read )", Partners::NextGpu, true, true, false},
    {"Broadcast  (One to All)", Partners::AllGpus, true, false, false},
    {"Gather     (All to One)", Partners::AllGpus, false, false, false},
    {"All To All (Remote Write)", Partners::AllGpus, true, false, true},
    {"All To All (Remote Read)", Partners::AllGpus, false, false, true},
}};

// Column 0 is the DMA engines', with tests 1 to 8; the kernels' columns have 9 to 16.
int smoke_test_number(size_t pattern, size_t column) {
  return static_cast<int>(pattern) + (column == 0 ? 1 : 9);
}

class SmokeTest final : public TablePreset {
 public:
  void set_defaults(Settings& settings) const override {
    settings.run.iterations = 2;
    settings.run.warmups = 0;
  }

  SettingTable settings() override {
    return {
        cpu_choice_.memory_setting("CPU_MEM_TYPE"),
        list_setting("GFX_SE_LIST", kernel_counts_, at_least(1), "Sub-executor counts of the kernel tests")
            .when_unset("1 and all CUs"),
        gpu_choice_.memory_setting("GPU_MEM_TYPE"),
        switch_setting({"RUN_PARALLEL", kCommonName}, together_,
                       "Run the GPUs' copies at once; 0 gives each GPU a row"),
        size_setting("SE_MAX_BYTES", most_bytes_per_block_, at_least(1),
                     "Skip kernel tests with more for one sub-executor"),
        size_list_setting("SIZE_LIST", sizes_, at_least(4, 4), "The sizes; a size argument replaces them"),
        test_list_setting(),
        switch_setting("USE_BDMA", batched_, "Tests 1 to 8 use batched DMA")};
  }

 private:
  // One mark of the grid.
  struct Check {
    CellMap cell_map;   // by pair
    size_t copies = 0;  // that its pattern asks for, including those that this machine cannot make

    [[nodiscard]] Mark mark(Results results) const {
      const Mark of_those_made = mark_of(cell_map, results);
      return of_those_made == Mark::Pass && cell_map.links().size() < copies ? Mark::Skip : of_those_made;
    }
  };

  struct Line {
    size_t pattern = 0;
    std::string gpus;           // "ALL", or the one GPU
    std::vector<Group> groups;  // the GPUs of each of its tests
    std::vector<Check> checks;  // by column and then size
  };

  Setting test_list_setting() {
    Setting list = list_setting({"TEST_LIST", kCommonName}, chosen_, between(1, 16), "The tests to run")
                       .when_unset("all");
    list.accepted = "numbers and ranges of 1..16, dma, gfx or fast";
    list.parse = [parse = list.parse](std::string_view text) {
      std::string numbers;
      for (const std::string_view item : split_list(text)) {
        numbers += item == "dma" ? "1-8" : item == "gfx" ? "9-16" : item == "fast" ? "1,2,7-10,15,16" : item;
        numbers += ',';
      }
      parse(numbers);
    };
    return list;
  }

  void describe() override {
    if (general().data.always_validate < 0)
      throw InputError("smoketest only checks data, so ALWAYS_VALIDATE cannot be negative");
    hide_peaks();  // two iterations without a warm-up say nothing about speed
    cpu_choice_.select(cluster());
    gpus_ = gpu_choice_.select(cluster());
    if (size_was_given()) sizes_ = {bytes()};
    require_values("SIZE_LIST", sizes_.size());
    if (!kernel_counts_) kernel_counts_ = std::vector{1, machine().gpus[0].compute_units};
    require_few_tests(sizes_.size() * kernel_counts_->size());
    in_one_pod_ = pods_of(cluster()).size() == 1;

    const Group everyone = first_positions(gpus_.size());
    for (size_t pattern = 0; pattern < kSmokePatterns.size(); ++pattern) {
      if (kSmokePatterns[pattern].always_together) {
        add_line({pattern, "ALL", {everyone}});
      } else if (together_) {
        add_line(
            {pattern, "ALL",
             cut_into(everyone, kSmokePatterns[pattern].partners == Partners::AllGpus ? gpus_.size() : 1)});
      } else {
        for (const size_t gpu : everyone) add_line({pattern, fmt::format("{:03}", gpu), {{gpu}}});
      }
    }
    const auto is_skipped = [](const Line& line) {
      return std::ranges::all_of(line.checks, &CellMap::empty, &Check::cell_map);
    };
    if (std::ranges::all_of(lines_, is_skipped)) {
      warnings().emplace_back("every test is skipped; see TEST_LIST, SIZE_LIST and SE_MAX_BYTES");
    }
  }

  void add_line(Line line) {
    for (size_t column = 0; column <= kernel_counts_->size(); ++column) {
      for (const std::uint64_t size : sizes_) {
        Check& check = line.checks.emplace_back();
        const int count = sub_executors(line.pattern, column);
        if (!is_wanted(line.pattern, column) || (column > 0 && !suits_kernel(size, count))) continue;
        const ExecutorKind kind = column > 0 ? ExecutorKind::Gfx
                                  : batched_ ? ExecutorKind::BatchDma
                                             : ExecutorKind::Dma;
        for (const Group& group : line.groups) {
          begin_test(fmt::format("test {:02} {}{}{}", smoke_test_number(line.pattern, column),
                                 format_size(size),
                                 column > 0 ? fmt::format(" SE={}", (*kernel_counts_)[column - 1]) : "",
                                 group.size() == 1 ? " " + label_for(gpus_[group[0]]) : ""));
          for (const Place pair : pairs_of(line.pattern, group)) {
            ++check.copies;
            if (kSmokePatterns[line.pattern].partners != Partners::Host) require_expected_peer_access(pair);
            join(check.cell_map, pair, {{Transfer{route(line.pattern, pair, kind), size, count}}});
          }
        }
      }
    }
    lines_.push_back(std::move(line));
  }

  // Skipping a pair that should have peer access would pass a broken machine.
  void require_expected_peer_access(Place pair) {
    const Memory& one = gpus_[pair.row];
    const Memory& other = gpus_[pair.column];
    if (one.rank != other.rank || cluster()[one.rank].gpus[one.index].links.at(other.index).peer_access)
      return;
    if (!flaws_) flaws_.emplace(cluster());
    const std::string flaw = flaws_->of_pair(one.rank, one.index, other.index);
    if (flaw.empty()) return;
    throw InputError(
        fmt::format("smoketest cannot check {} to {}: {}. `xferbench doctor` looks for the cause",
                    label_for(one), label_for(other), flaw));
  }

  [[nodiscard]] bool is_wanted(size_t pattern, size_t column) const {
    const Partners partners = kSmokePatterns[pattern].partners;
    if (partners != Partners::Host && !in_one_pod_) return false;
    if (chosen_) return std::ranges::count(*chosen_, smoke_test_number(pattern, column)) > 0;
    return partners != Partners::AllGpus || !several_ranks();
  }

  [[nodiscard]] int sub_executors(size_t pattern, size_t column) const {
    if (column == 0) return 1;
    const int count = (*kernel_counts_)[column - 1];
    const bool shared = kSmokePatterns[pattern].partners == Partners::AllGpus;
    return shared ? std::max(1, count / static_cast<int>(gpus_.size())) : count;
  }

  [[nodiscard]] bool suits_kernel(std::uint64_t size, int count) const {
    const std::uint64_t share = size / count;
    return share >= general().data.block_bytes.value_or(kDefaultBlockBytes) && share <= most_bytes_per_block_;
  }

  // Each GPU of the group with its partners. A pattern with the host ignores the partner.
  [[nodiscard]] Pairs pairs_of(size_t pattern, const Group& group) const {
    Pairs pairs;
    for (const size_t gpu : group) {
      if (kSmokePatterns[pattern].partners == Partners::AllGpus) {
        for (size_t partner = 0; partner < gpus_.size(); ++partner) pairs.push_back({gpu, partner});
      } else {
        pairs.push_back({gpu, (gpu + 1) % gpus_.size()});
      }
    }
    return pairs;
  }

  [[nodiscard]] Route route(size_t pattern, Place pair, ExecutorKind kind) const {
    const SmokePattern& shape = kSmokePatterns[pattern];
    const Memory& gpu = gpus_[pair.row];
    const Memory partner =
        shape.partners == Partners::Host ? cpu_choice_.nearest_to(gpu, cluster()) : gpus_[pair.column];
    return {{shape.outward ? gpu : partner},
            executor_on(shape.partner_executes ? partner : gpu, kind),
            {shape.outward ? partner : gpu}};
  }

  [[nodiscard]] Document view(Results results) const override {
    const size_t width = std::max<size_t>(3, sizes_.size());
    Checklist list = {
        .heads = {"Name", "GPU", "Test", fmt::format("{:^{}}", batched_ ? "BMA" : "DMA", width), "Test"}};
    for (const int count : *kernel_counts_) {
      list.heads.push_back(fmt::format("{:^{}}", fmt::format("{:03}", count), width));
    }
    list.upper_heads.assign(kernel_counts_->size(), "GFX");

    bool finished = true;
    for (const Line& line : lines_) {
      std::vector<Cell>& cells = list.rows.emplace_back(
          std::vector{text_cell(kSmokePatterns[line.pattern].name), text_cell(line.gpus)});
      for (size_t column = 0; column <= kernel_counts_->size(); ++column) {
        if (column < 2) {
          cells.push_back(text_cell(fmt::format("{:02}", smoke_test_number(line.pattern, column))));
        }
        std::vector<Mark> marks;
        marks.reserve(sizes_.size());
        for (size_t size = 0; size < sizes_.size(); ++size) {
          marks.push_back(line.checks[column * sizes_.size() + size].mark(results));
        }
        finished = finished && std::ranges::count(marks, Mark::NotRun) == 0;
        cells.push_back(marks_cell(marks));
      }
    }
    Document document = {Text{
        fmt::format("Running tests on {} GPUs total across {} rank(s)", gpus_.size(), cluster().size())}};
    append(document, document_of(list));
    if (const auto bad = std::ranges::count(results, false, &TestResult::passed); bad > 0) {
      document.emplace_back(Text{fmt::format("[WARN] {} Tests FAILED", bad), Tone::Bad});
    } else {
      document.emplace_back(finished ? Text{"All tests passed", Tone::Good}
                                     : Text{"Interrupted before the tests marked ?", Tone::Warning});
    }
    return document;
  }

  DeviceChoice cpu_choice_ = {DeviceKind::Node};
  DeviceChoice gpu_choice_;
  std::optional<std::vector<int>> kernel_counts_;
  std::optional<std::vector<int>> chosen_;
  std::vector<std::uint64_t> sizes_ = {kKiB, 16 * kMiB, 256 * kMiB};
  std::uint64_t most_bytes_per_block_ = 128 * kMiB;
  bool together_ = true;
  bool batched_ = false;
  std::optional<FabricFlaws> flaws_;
  bool in_one_pod_ = false;
  std::vector<Memory> gpus_;
  std::vector<Line> lines_;
};

}  // namespace

PresetInfo smoketest_preset() {
  return {.name = "smoketest",
          .description = "Checks that every kind of GPU copy gives the right data",
          .echo_title = "smoketest-preset",
          .needs = {.gpus = 1, .ranks = RankNeed::Any},
          .default_bytes = 0,
          .shows_figures = false,
          .make = make_preset<SmokeTest>};
}

}  // namespace xferbench

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "plan/budget.hpp"
#include "plan/check.hpp"
#include "plan/counts.hpp"
#include "presets/preset.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/pairing.hpp"

namespace xferbench {
namespace {

std::string rough_duration(double seconds) {
  constexpr double kYear = 365.0 * 86400;
  if (seconds > 100 * kYear) return "more than a lifetime";
  if (seconds > 2 * 86400) return fmt::format("{:.0f} days", seconds / 86400);
  if (seconds > 2 * 3600) return fmt::format("{:.0f} hours", seconds / 3600);
  return seconds > 120 ? fmt::format("{:.0f} minutes", seconds / 60)
                       : fmt::format("{:.0f} s", std::max(1.0, seconds));
}

// sweep and rsweep: sets of transfers, drawn from all that the letters allow.
class Sweep final : public Preset {
 public:
  explicit Sweep(bool random) : random_(random) {}

  SettingTable settings() override {
    // A sweep's transfers stay within the memories of one host.
    std::string memory_letters;
    for (const MemoryTraits& row : all_memory_traits()) {
      if (row.in_language && !is_storage(row.kind)) memory_letters += letter_of(row.kind);
    }
    memory_letters += 'N';
    std::string executor_letters;
    for (const ExecutorTraits& row : all_executor_traits()) {
      if (runs_on_cpu(row.kind) || runs_as_kernel(row.kind) || runs_as_dma(row.kind))
        executor_letters += row.letter;
    }
    return {
        switch_setting({"CONTINUE_ON_ERROR", kCommonName}, stream_.continue_on_error,
                       "Go on after a test that does not pass"),
        cpu_choice_.count_setting(),
        cpu_threads_setting(cpu_threads_),
        gpu_choice_.count_setting(),
        integer_setting("NUM_GPU_SE", gpu_sub_executors_, at_least(1), "Sub-executors of a GPU's transfer"),
        letters_setting("SWEEP_DST", destinations_, memory_letters, "Kinds of destination memory; N is none"),
        letters_setting("SWEEP_EXE", executors_, executor_letters, "Kinds of executor"),
        text_setting({"SWEEP_FILE", kOutputFile}, stream_.replay_file,
                     "Where each test is saved as a config line")
            .when_unset("a new file"),
        integer_setting("SWEEP_MAX", most_, at_least(0), "The most transfers in a test; 0: all"),
        integer_setting("SWEEP_MIN", least_, at_least(1), "The fewest transfers in a test"),
        switch_setting("SWEEP_RAND_BYTES", random_sizes_, "Give each transfer a random size up to the size"),
        seed_setting("SWEEP_SEED", seed_, "Seed of the random choices").when_unset("the run's seed"),
        letters_setting("SWEEP_SRC", sources_, memory_letters, "Kinds of source memory; N is none"),
        integer_setting("SWEEP_TEST_LIMIT", test_limit_, at_least(0),
                        "Stop after this many tests; 0: no limit"),
        number_setting("SWEEP_TIME_LIMIT", stream_.time_limit_s, 0, 1e9,
                       "Stop after this many seconds; 0: no limit"),
        integer_setting("SWEEP_XGMI_MAX", most_hops_, at_least(-1),
                        "The most GPU-link hops of a transfer; -1: no limit"),
        integer_setting("SWEEP_XGMI_MIN", least_hops_, at_least(0),
                        "The fewest GPU-link hops of a transfer")};
  }

  Experiment build(const PresetInput& input) override {
    if (most_ != 0) require_order(least_, most_);
    cpu_choice_.select(input.cluster);
    gpu_choice_.select(input.cluster);
    cpu_threads_ = cpu_threads_.value_or(default_cpu_threads(input.cluster[0]));
    seed_ = seed_.value_or(input.settings.data.seed);
    generator_.seed(*seed_);
    find_candidates(input);
    if (std::cmp_less(candidates_.size(), least_)) {
      throw InputError(
          fmt::format("No valid test configurations exist: the letters and devices allow {} transfer(s), and "
                      "SWEEP_MIN is {}",
                      candidates_.size(), least_));
    }
    largest_ = most_ == 0 ? candidates_.size() : std::min<size_t>(most_, candidates_.size());

    check_memory(input);

    stream_.test_limit = test_limit_;
    if (!random_) stream_.count = subset_count(candidates_.size(), least_, largest_);
    if (test_limit_ > 0) {
      stream_.count = std::min(stream_.test_limit, stream_.count.value_or(stream_.test_limit));
    }
    stream_.next = [this] { return next_test(); };
    return {.intro = {Text{duration_line(input)}}, .stream = stream_};
  }

 private:
  // Each choice for one end of a transfer.
  [[nodiscard]] std::vector<std::vector<Memory>> ends(const std::string& letters) const {
    std::vector<std::vector<Memory>> all;
    for (const char letter : letters) {
      const std::optional<MemoryKind> kind = memory_kind_from_letter(letter);
      if (!kind) all.emplace_back();
      for (int index = 0; kind && index < device_count(indexed_by_gpu(*kind)); ++index) {
        all.push_back({{*kind, index}});
      }
    }
    return all;
  }

  [[nodiscard]] int device_count(bool gpus) const { return *(gpus ? gpu_choice_ : cpu_choice_).count; }

  void find_candidates(const PresetInput& input) {
    for (const char letter : executors_) {
      const ExecutorKind kind = *executor_kind_from_letter(letter);
      for (int index = 0; index < device_count(runs_on_gpu(kind)); ++index) {
        for (const std::vector<Memory>& source : ends(sources_)) {
          for (const std::vector<Memory>& destination : ends(destinations_)) {
            consider({source, executor_of(kind, index), destination}, input);
          }
        }
      }
    }
  }

  void consider(const Route& route, const PresetInput& input) {
    const ExecutorKind kind = route.executor.kind;
    if (std::ssize(route.sources) + std::ssize(route.destinations) < ends_needed(kind)) return;
    if (why_skipped(route, input.cluster) || !has_hops_in_range(route, input.cluster[0])) return;
    TestSpec alone = {{Transfer{route, input.bytes, runs_on_cpu(kind) ? *cpu_threads_ : gpu_sub_executors_}}};
    complete_counts(alone, input.cluster);
    check_test(alone, input.settings, input.cluster);  // refused now, and not hours into the run
    candidates_.push_back(entry_at<Transfer>(alone, 0));
  }

  // For each device's memory, the set with the most buffers there must fit.
  void check_memory(const PresetInput& input) const {
    for (const bool gpus : {false, true}) {
      for (int device = 0; device < device_count(gpus); ++device) {
        const auto buffers_there = [&](const Transfer& transfer) {
          const auto is_there = [&](const Memory& memory) {
            return is_gpu_memory(memory.kind) == gpus &&
                   (gpus ? memory.index : node_of(input.cluster[0], memory)) == device;
          };
          return std::ranges::count_if(transfer.route.sources, is_there) +
                 std::ranges::count_if(transfer.route.destinations, is_there);
        };
        std::vector<Transfer> heaviest(largest_);
        std::ranges::partial_sort_copy(candidates_, heaviest, std::greater{}, buffers_there, buffers_there);
        try {
          check_budget({{heaviest.begin(), heaviest.end()}}, input.settings, input.cluster);
        } catch (const InputError& error) {
          throw InputError(
              fmt::format("a set of {} transfers may not fit, so lower SWEEP_MAX or the size: {}", largest_,
                          error.what()));
        }
      }
    }
  }

  [[nodiscard]] bool has_hops_in_range(const Route& route, const Machine& machine) const {
    const bool on_gpu_links_only = least_hops_ > 0 || most_hops_ > 0;
    const bool by_gpu = runs_on_gpu(route.executor.kind);
    int hops = 0;
    for (const std::vector<Memory>* end : {&route.sources, &route.destinations}) {
      if (end->empty()) continue;
      const Memory& memory = end->front();
      const bool between_gpus = by_gpu && is_gpu_memory(memory.kind);
      if (between_gpus && memory.index == route.executor.index) continue;
      const GpuLink link =
          between_gpus ? machine.gpus[route.executor.index].links.at(memory.index) : GpuLink{};
      const bool on_gpu_link = link.type == LinkType::Xgmi || link.type == LinkType::NvLink;
      if (on_gpu_links_only && !on_gpu_link) return false;
      hops += on_gpu_link ? link.hops : 0;
    }
    return hops >= least_hops_ && (most_hops_ < 0 || hops <= most_hops_);
  }

  [[nodiscard]] std::string duration_line(const PresetInput& input) const {
    const std::string start = fmt::format("Sweeping sets of {} to {} of {} possible transfers", least_,
                                          largest_, candidates_.size());
    const double limit_s = stream_.time_limit_s;
    if (!stream_.count) {
      return limit_s > 0 ? fmt::format("{} for {} s", start, limit_s) : start + " until interrupted (Ctrl-C)";
    }
    // Most sets hold a transfer that crosses PCIe or runs on a few cores, and each pass is also checked.
    constexpr double kBytesPerSecond = 5e9;
    const RunSettings& run = input.settings.run;
    const double pass_s =
        std::max(1e-3, static_cast<double>(input.bytes) * run.subiterations / kBytesPerSecond);
    const double test_s =
        run.iterations < 0 ? -run.iterations : (1.0 * run.iterations + run.warmups) * pass_s;
    const bool countless = *stream_.count == std::numeric_limits<std::uint64_t>::max();
    return fmt::format("{}: {}{} test(s), at a guess {}{}", start, countless ? "over " : "", *stream_.count,
                       rough_duration(static_cast<double>(*stream_.count) * test_s),
                       limit_s > 0 ? fmt::format(", stopping after {} s", limit_s) : "");
  }

  std::optional<PresetTest> next_test() {
    if (random_) {
      draw_subset();
    } else if (!next_subset(subset_, candidates_.size())) {
      if (subset_.size() == largest_) return std::nullopt;
      subset_ = first_positions(subset_.empty() ? least_ : subset_.size() + 1);
    }
    PresetTest test = {fmt::format("set {}", ++made_)};
    for (const size_t candidate : subset_) {
      auto& transfer = std::get<Transfer>(test.spec.entries.emplace_back(candidates_[candidate]));
      if (random_sizes_) transfer.bytes = 4 * (1 + below(transfer.bytes / 4));
    }
    return test;
  }

  void draw_subset() {
    const size_t size = least_ + below(largest_ - least_ + 1);
    subset_ = first_positions(candidates_.size());
    for (size_t i = 0; i < size; ++i) std::swap(subset_[i], subset_[i + below(subset_.size() - i)]);
    subset_.resize(size);
    std::ranges::sort(subset_);
  }

  // Not a standard distribution: those differ between libraries, and a seed must repeat everywhere.
  std::uint64_t below(std::uint64_t bound) { return generator_() % bound; }

  bool random_;
  TestStream stream_;
  DeviceChoice cpu_choice_ = {DeviceKind::Node};
  DeviceChoice gpu_choice_;
  std::optional<int> cpu_threads_;
  int gpu_sub_executors_ = 4;
  std::string sources_ = "CG";
  std::string executors_ = "CDG";
  std::string destinations_ = "CG";
  int least_ = 1;
  int most_ = 24;
  int least_hops_ = 0;
  int most_hops_ = -1;
  int test_limit_ = 0;
  bool random_sizes_ = false;
  std::optional<std::uint64_t> seed_;

  std::vector<Transfer> candidates_;
  size_t largest_ = 0;
  std::mt19937_64 generator_;
  Group subset_;
  std::uint64_t made_ = 0;
};

}  // namespace

std::vector<PresetInfo> sweep_presets() {
  return {{.name = "sweep",
           .description = "Every combination of transfers, in order",
           .echo_title = "Sweep",
           .make = make_preset<Sweep, false>},
          {.name = "rsweep",
           .description = "Random combinations of transfers, for stress",
           .echo_title = "Sweep",
           .make = make_preset<Sweep, true>}};
}

}  // namespace xferbench

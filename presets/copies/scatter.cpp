#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"
#include "plan/reach.hpp"
#include "presets/copies/copy_ways.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

// The next GPU of its rank or, if it is alone there, of the ranks that can share its memory. That is the GPU
// itself if there is no other.
Memory next_gpu(const Memory& gpu, const std::vector<Memory>& gpus, const std::vector<Group>& pods) {
  const bool alone = std::ranges::count(gpus, gpu.rank, &Memory::rank) == 1;
  const Group& pod = *std::ranges::find_if(
      pods, [&](const Group& ranks) { return std::ranges::count(ranks, static_cast<size_t>(gpu.rank)) > 0; });
  std::vector<Memory> ring = gpus;
  std::erase_if(ring, [&](const Memory& other) {
    return alone ? std::ranges::count(pod, static_cast<size_t>(other.rank)) == 0 : other.rank != gpu.rank;
  });
  return ring[(std::ranges::find(ring, gpu) - ring.begin() + 1) % ring.size()];
}

class ScatterPreset final : public TablePreset {
 public:
  SettingTable settings() override {
    return {gpu_choice_.count_setting(),
            size_list_setting("PIECE_SIZES", piece_sizes_, between(4, 4 * kGiB, 4), "The sizes of a piece"),
            details_setting()};
  }

  void set_defaults(Settings& settings) const override {
    settings.run.iterations = 5;
    settings.run.warmups = 1;
  }

 private:
  enum Direction : std::uint8_t { kToGpu, kToHost, kToPeer, kWithinGpu };
  static constexpr std::array<const char*, 4> kDirectionNames = {"Host to GPU", "GPU to host", "GPU to GPU",
                                                                 "Within a GPU"};

  void describe() override {
    choose_piece_sizes();
    const std::vector<Memory> gpus = gpu_choice_.select_some(cluster());
    const std::vector<Group> pods = pods_of(cluster());
    for (const Memory& gpu : gpus) {
      const Memory host{MemoryKind::Pinned, node_of(cluster().at(gpu.rank), gpu), gpu.rank};
      const Memory peer = next_gpu(gpu, gpus, pods);
      add_route(kToGpu, gpu, host, gpu);
      add_route(kToHost, gpu, gpu, host);
      add_route(peer == gpu ? kWithinGpu : kToPeer, gpu, gpu, peer);
    }
  }

  // In rising order, in which the buffers with their gaps shrink, so that the first serve all tests.
  void choose_piece_sizes() {
    require_values("PIECE_SIZES", piece_sizes_.size());
    std::ranges::sort(piece_sizes_);
    piece_sizes_.erase(std::unique(piece_sizes_.begin(), piece_sizes_.end()), piece_sizes_.end());
    if (piece_sizes_.front() > bytes()) {
      throw InputError(fmt::format("the size {} holds no piece of {}. Give a larger size, or set PIECE_SIZES",
                                   format_size(bytes()), format_size(piece_sizes_.front())));
    }
    if (std::erase_if(piece_sizes_, [&](std::uint64_t piece) { return piece > bytes(); }) > 0)
      warnings().push_back(fmt::format("pieces larger than the size {} are left out", format_size(bytes())));
  }

  void add_route(Direction direction, const Memory& gpu, const Memory& from, const Memory& to) {
    CellMap& cell_map = cell_maps_.at(direction).emplace_back();
    for (size_t row = 0; row < piece_sizes_.size(); ++row) {
      const std::uint64_t piece = piece_sizes_[row];
      for (size_t column = 0; column < kScatterWays.size(); ++column) {
        const CopyWay& way = kScatterWays.at(column);
        const Executor executor = executor_on(gpu, way.executor);
        if (const auto reason = why_unavailable(executor, cluster())) {
          leave_out(*reason);
          continue;
        }
        const Transfer transfer{{{from}, executor, {to}}, bytes() / piece * piece, 1, piece};
        measure(cell_map, {row, column},
                {fmt::format("{} -> {} {} {}", label_for(from), label_for(to), format_size(piece), way.name),
                 {{transfer}}});
      }
    }
  }

  // Each place has the lowest figure of all GPUs.
  [[nodiscard]] static Readings slowest_of(const std::vector<CellMap>& cell_maps, Results results) {
    std::map<Place, Tally> tallies;
    for (const CellMap& cell_map : cell_maps) {
      const Readings readings = cell_map.read(results);
      for (const auto& [place, reading] : readings.by_place) tallies[place].add(reading);
    }
    Readings slowest;
    for (const auto& [place, tally] : tallies) slowest.by_place[place] = tally.least();
    return slowest;
  }

  // A way takes over only with a clear lead, so that noise between equals does not change the advice.
  [[nodiscard]] std::string best_ways(const Readings& readings) const {
    constexpr double kClearLead = 1.02;
    if (readings.all().least().failed) return "FAIL";
    std::vector<std::string> changes;
    std::optional<size_t> best;
    for (size_t row = 0; row < piece_sizes_.size(); ++row) {
      const auto fastest = readings.where([row](Place place) { return place.row == row; }).highest();
      if (!fastest || (best && fastest->value <= kClearLead * readings.at({row, *best}).value.value_or(0)))
        continue;
      best = fastest->place.column;
      changes.push_back(
          fmt::format("{} from {}", kScatterWays.at(*best).name, format_size(piece_sizes_[row])));
    }
    return changes.empty() ? "N/A" : fmt::format("{}", fmt::join(changes, ", "));
  }

  [[nodiscard]] Document view(Results results) const override {
    std::vector<std::string> rows;
    rows.reserve(piece_sizes_.size());
    for (const std::uint64_t piece : piece_sizes_) rows.push_back(format_size(piece));
    const std::vector<std::string> columns = names_of(kScatterWays);
    Document document = {
        Text{fmt::format("[{} bytes in pieces at shuffled addresses] [timed by the host, from the first call "
                         "to the last byte]",
                         bytes())}};
    Document advice = {Text{"The fastest way, by the size of a piece:"}};
    for (size_t direction = 0; direction < cell_maps_.size(); ++direction) {
      const std::vector<CellMap>& cell_maps = cell_maps_.at(direction);
      if (cell_maps.empty()) continue;
      const Readings readings = slowest_of(cell_maps, results);
      const std::string title =
          fmt::format("{}{} (GB/s)", kDirectionNames.at(direction),
                      cell_maps.size() > 1 ? fmt::format(", the slowest of {} GPUs", cell_maps.size()) : "");
      const Chart chart{
          .kind = ChartKind::Curves, .title = title, .row_title = "Piece", .column_title = "Way"};
      append(document, {Text{title}, figure_table(chart, rows, columns, readings)});
      advice.emplace_back(Text{fmt::format("  {}: {}", kDirectionNames.at(direction), best_ways(readings))});
    }
    append(document, std::move(advice));
    return document;
  }

  DeviceChoice gpu_choice_;
  std::vector<std::uint64_t> piece_sizes_ = {4 * kKiB,   16 * kKiB, 32 * kKiB, 64 * kKiB,
                                             256 * kKiB, kMiB,      4 * kMiB};
  std::array<std::vector<CellMap>, kDirectionNames.size()> cell_maps_;  // one for each GPU
};

}  // namespace

PresetInfo scatter_preset() {
  return {.name = "scatter",
          .description = "Scattered pieces by calls, by a batch and by a kernel",
          .echo_title = "Scatter",
          .needs = {.gpus = 1, .ranks = RankNeed::Any},
          .default_bytes = 128 * kMiB,
          .make = make_preset<ScatterPreset>};
}

}  // namespace xferbench

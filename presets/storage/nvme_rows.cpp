#include "presets/storage/nvme_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/readings.hpp"
#include "presets/shapes/tables.hpp"
#include "presets/storage/storage_routes.hpp"
#include "render/text/storage_report.hpp"

namespace xferbench {
namespace {

// The reads of a rank that run all at once: by its CPUs, and by its GPUs.
std::array<std::vector<Route>, 2> reads_at_once(const Cluster& cluster, int rank, int gpus, bool paired) {
  const auto paths = static_cast<int>(cluster[rank].drives.size());
  std::array<std::vector<Route>, 2> reads;
  for (int path = 0; path < paths; ++path)
    reads[0].push_back(host_storage_read({MemoryKind::Storage, path, rank}, cluster));
  for (int i = 0; gpus > 0 && i < (paired ? gpus : std::max(gpus, paths)); ++i)
    reads[1].push_back(gpu_storage_read({MemoryKind::Storage, i % paths, rank}, i % gpus));
  return reads;
}

std::vector<NvmeRow> rows_of_one_transfer(const Cluster& cluster, int rank, int gpus, bool paired) {
  const bool with_rank = cluster.size() > 1;
  const auto paths = static_cast<int>(cluster[rank].drives.size());
  std::vector<NvmeRow> rows;
  for (int gpu = -1; gpu < gpus; ++gpu) {  // the host comes first
    for (int path = 0; path < paths; ++path) {
      if (paired && gpu >= 0 && path != gpu % paths) continue;
      const Memory storage{MemoryKind::Storage, path, rank};
      const Route read = gpu < 0 ? host_storage_read(storage, cluster) : gpu_storage_read(storage, gpu);
      rows.push_back({device_name(read.destinations[0], with_rank), to_text(storage, with_rank), {read}});
    }
  }
  return rows;
}

struct NvmeFigure {
  Reading reading;
  std::string path = "-";
  bool is_low = false;
  size_t transfers = 0;  // that have run
};

// All bytes of the row's transfers over the time of the slowest.
NvmeFigure figure_of(const NvmeRow& row, size_t direction, Results results) {
  const std::optional<NvmeRow::Place>& place = row.places.at(direction);
  if (!place || place->test >= results.size()) return {};
  const JudgedTest& test = results[place->test];
  NvmeFigure figure{.reading = {.failed = !test.passed()}, .transfers = row.reads.size()};
  if (!test.passed()) return figure;
  std::uint64_t bytes = 0;
  double slowest_ms = 0;
  std::set<std::string> marks;
  for (size_t i = 0; i < row.reads.size(); ++i) {
    const TestEntry entry{&test, place->first_entry + i};
    bytes += entry.bytes();
    slowest_ms = std::max(slowest_ms, mean(entry.samples_ms()));
    if (entry.storage() != nullptr) marks.insert(storage_mark(*entry.storage()));
    figure.is_low = figure.is_low || entry.verdict().rating == Rating::Low;
  }
  figure.reading.value = gbps(bytes, slowest_ms);
  figure.path = fmt::to_string(fmt::join(marks, " + "));
  return figure;
}

Cell result_of(const std::array<NvmeFigure, 2>& figures) {
  if (figures[0].reading.failed || figures[1].reading.failed) return failed_cell();
  if (figures[0].is_low || figures[1].is_low) return toned(text_cell("SLOW"), Tone::Bad);
  return figures[0].reading.value || figures[1].reading.value ? toned(text_cell("PASS"), Tone::Good)
                                                              : missing_cell();
}

}  // namespace

NvmeGroups nvme_rows(const Cluster& cluster, int gpus, bool paired) {
  constexpr std::array kMovers = {"All CPUs", "All GPUs"};
  std::map<std::pair<int, size_t>, std::vector<NvmeRow>> groups;  // in the order of running
  for (int rank = 0; rank < std::ssize(cluster); ++rank) {
    size_t position = 0;
    for (NvmeRow& row : rows_of_one_transfer(cluster, rank, gpus, paired))
      groups[{0, position++}].push_back(std::move(row));
    const std::array<std::vector<Route>, 2> at_once = reads_at_once(cluster, rank, gpus, paired);
    for (size_t mover = 0; mover < at_once.size(); ++mover) {
      const std::vector<Route>& reads = at_once.at(mover);
      const std::string prefix = cluster.size() > 1 ? fmt::format("R{} ", rank) : "";
      if (reads.size() > 1) groups[{1, mover}].push_back({prefix + kMovers.at(mover), "all", reads});
      if (cluster.size() == 1 || reads.empty()) continue;
      std::vector<NvmeRow>& of_all = groups[{2, mover}];
      if (of_all.empty()) of_all.push_back({mover == 0 ? "All ranks' CPUs" : "All ranks' GPUs", "all"});
      of_all[0].reads.insert(of_all[0].reads.end(), reads.begin(), reads.end());
    }
  }
  NvmeGroups listed;
  for (auto& [order, rows] : groups) listed.push_back(std::move(rows));
  return listed;
}

Document nvme_view(const NvmeGroups& groups, Results results, const std::string& title) {
  const std::vector<std::string> heads = {"GPU",         "Storage",   "Write (GB/s)", "Write path",
                                          "Read (GB/s)", "Read path", "Result"};
  Table table{.rows = {text_row(heads)},
              .bars = every_bar(heads.size()),
              .chart = Chart{.title = title, .row_title = "Transfer", .column_title = "Direction"}};
  size_t ran = 0;
  size_t failed = 0;
  for (const std::vector<NvmeRow>& group : groups) {
    for (const NvmeRow& row : group) {
      const std::array<NvmeFigure, 2> figures = {figure_of(row, 0, results), figure_of(row, 1, results)};
      std::vector<Cell>& cells = table.rows.emplace_back(text_row({row.mover, row.storage})).cells;
      for (size_t direction = 0; direction < figures.size(); ++direction) {
        const NvmeFigure& figure = figures.at(direction);
        cells.push_back(plotted(cell_of(figure.reading, {.decimals = 3}), row.mover + " " + row.storage,
                                direction == 0 ? "Write" : "Read"));
        cells.push_back(text_cell(figure.path));
        ran += figure.transfers;
        failed += figure.reading.failed ? figure.transfers : 0;
      }
      cells.push_back(result_of(figures));
    }
  }
  Document document = {Text{title}, framed(table)};
  append(document, storage_notes(results));
  const bool is_validated = std::ranges::count(results, Validation::Off, &JudgedTest::validation) == 0;
  document.emplace_back(
      failed > 0     ? Text{fmt::format("[ERROR] {} of {} Transfers FAILED", failed, ran), Tone::Bad}
      : is_validated ? Text{fmt::format("All {} Transfers passed", ran)}
                     : Text{fmt::format("{0} Transfers completed ({0} without data validation)", ran)});
  return document;
}

}  // namespace xferbench

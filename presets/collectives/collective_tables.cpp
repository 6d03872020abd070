#include "presets/collectives/collective_tables.hpp"

#include <fmt/format.h>

#include <array>

#include "base/units.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

Reading library_reading(Results results, std::optional<size_t> test, CollectiveFigure figure) {
  return test ? reading_of(results, *test, probe_metric(figure)) : Reading();
}

// The busbw of a library that would take as long as our slowest transfer.
Reading links_reading(const CollectiveSweep& sweep, const CollectiveRow& row, Results results) {
  if (!row.links) return {};
  return reading_of(results, *row.links, [&](const JudgedTest& test, size_t /*entry*/) {
    return gbps(row.bytes, slowest_transfer_ms(test)) * bus_factor(sweep.kind, sweep.members);
  });
}

// Only a large size says something of bandwidth. A small one shows the library's latency.
std::optional<Text> ratio_remark(CollectiveKind kind, const CollectiveRow& row, double percent,
                                 const std::string& library) {
  constexpr std::uint64_t kLeastBytes = 128 * kMiB;
  constexpr double kLowPercent = 70;
  if (row.bytes < kLeastBytes) return std::nullopt;
  const std::string share = percent < 1 ? "under 1%" : fmt::format("{:.0f}%", percent);
  const std::string figure =
      fmt::format("At {}, {} gets {} of what the links give", format_size(row.bytes), library, share);
  // Across hosts, an all-to-all takes paths that the test of the links does not.
  if (percent >= kLowPercent || kind == CollectiveKind::AllToAll) return Text{figure + "."};
  return Text{figure + ", so the links do not hold it back. NCCL_DEBUG=INFO shows which ones it uses.",
              Tone::Warning};
}

// It gives up decimals before it outgrows its column.
std::string fitted_figure(const Reading& reading, size_t width) {
  std::string text = reading.failed ? "FAIL" : "N/A";
  for (int decimals = 2; reading.value && decimals >= 0; --decimals) {
    text = fmt::format("{:.{}f}", *reading.value, decimals);
    if (text.size() <= width) break;
  }
  return fmt::format("  {:>{}}", text, width);
}

constexpr const char* kFirstColumns = "{:>12}  {:>12}  {:>8}  {:>6}  {:>6}";

std::string nccl_tests_head(const std::array<const char*, 9>& words) {
  const std::string half =
      fmt::format("  {:>7}  {:>6}  {:>6}  {:>6}", words[5], words[6], words[7], words[8]);
  return "#" + fmt::format(kFirstColumns, words[0], words[1], words[2], words[3], words[4]).substr(1) + half +
         half;
}

}  // namespace

Document collective_table(const CollectiveSweep& sweep, const std::string& library, Results results) {
  const std::string title = fmt::format("{} over {} GPUs", name_of(sweep.kind), sweep.members);
  Table table{
      .rows = {text_row({"Size", "Time (us)", "algbw", "busbw", "Links' busbw", library + " / links"})},
      .bars = {0, 1, 4, 6},
      .chart = Chart{.kind = ChartKind::Curves, .title = "busbw of " + title, .row_title = "Size"}};
  std::optional<Text> remark;
  for (const CollectiveRow& row : sweep.rows) {
    const std::optional<size_t> test = row.out_of_place ? row.out_of_place : row.in_place;
    const Reading busbw = library_reading(results, test, kBusbwFigure);
    const Reading links = links_reading(sweep, row, results);
    Reading percent;
    if (busbw.value && links.value) {
      percent.value = 100 * *busbw.value / *links.value;
      remark = ratio_remark(sweep.kind, row, *percent.value, library);
    }
    const std::string size = format_size(row.bytes);
    table.rows.push_back({{text_cell(size), cell_of(library_reading(results, test, kTimeFigure), {9}),
                           cell_of(library_reading(results, test, kAlgbwFigure), {7}),
                           plotted(cell_of(busbw, {7}), size, library),
                           plotted(cell_of(links, {7}), size, "Links"), cell_of(percent, {5, 1, "%"})}});
  }
  Document document = {Text{}, Text{title + ", in GB/s"}, framed(table)};
  if (remark) document.emplace_back(*remark);
  return document;
}

Document nccl_tests_table(const CollectiveSweep& sweep, Results results) {
  std::string text = fmt::format(
      "# Collective test starting: {}_perf\n#\n#{:>65}{:>31}\n{}\n{}\n", name_of(sweep.kind), "out-of-place",
      "in-place",
      nccl_tests_head({"size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong"}),
      nccl_tests_head({"(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", ""}));
  Tally busbw;
  size_t missing = 0;
  for (const CollectiveRow& row : sweep.rows) {
    text += fmt::format(kFirstColumns, row.bytes,
                        row.bytes / sizeof(float) / (has_shares(sweep.kind) ? sweep.members : 1), "float",
                        adds(sweep.kind) ? "sum" : "none", sweep.kind == CollectiveKind::Broadcast ? 0 : -1);
    for (const std::optional<size_t>& own : {row.out_of_place, row.in_place}) {
      // An all-to-all is never in place. Readers of the table expect figures there, so it shows the others.
      const std::optional<size_t> test = own ? own : row.out_of_place;
      const Reading rate = library_reading(results, test, kBusbwFigure);
      const bool checked = own && rate.value && results[*own].validation != Validation::Off;
      text += fitted_figure(library_reading(results, test, kTimeFigure), 7) +
              fitted_figure(library_reading(results, test, kAlgbwFigure), 6) + fitted_figure(rate, 6) +
              fmt::format("  {:>6}", checked       ? "0"
                                     : rate.failed ? "FAIL"
                                                   : "N/A");
      busbw.add(rate);
      missing += rate.value ? 0 : 1;
    }
    text += '\n';
  }
  text += fmt::format("# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g}\n#", missing,
                      missing == 0 ? "OK" : "FAILED", missing == 0 ? busbw.mean().value.value_or(0) : 0);
  return {Text{text}};
}

}  // namespace xferbench

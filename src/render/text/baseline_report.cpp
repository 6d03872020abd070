#include "render/text/baseline_report.hpp"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "render/fleet/fleet_text.hpp"

namespace xferbench {
namespace {

Table limit_table(const HealthLimits& limits) {
  Table table = word_table({{"Check", "Size", "GB/s", "Spread", "Tolerance", "Fails under"}});
  for (const auto& [type, limit] : limits.by_class) {
    const std::string size = format_size(limit.bytes.value_or(0));
    const auto add = [&](const std::string& title, const LimitFigure& figure) {
      const double tolerance = figure.tolerance.value_or(limits.tolerance);
      Row& row = add_words(table, {title, size, fmt::format("{:.2f}", figure.gbps),
                                   fmt::format("{:.1f}%", figure.spread.value_or(0) * 100),
                                   fmt::format("{:.1f}%", tolerance * 100),
                                   fmt::format("{:.2f}", figure.gbps * (1 - tolerance))});
      for (size_t column = 1; column < row.cells.size(); ++column) row.cells[column].align = Align::Right;
    };
    add(std::string(title_of(type)), limit);
    for (const LinkGroupLimit& group : limit.groups)
      add("  " + counted(group.links.size(), "faster link"), group);
  }
  return table;
}

}  // namespace

Document baseline_report(const Baseline& baseline) {
  Document document;
  for (const auto& [match, limits] : baseline.kinds) {
    document.emplace_back(
        Text{fmt::format("{}, from {}:", on_one_line(limits.name), counted(limits.measured_hosts, "host"))});
    append(document, {limit_table(limits), Text{}});
  }
  if (baseline.left_out.empty()) return document;
  document.emplace_back(Text{"Left out:"});
  for (const std::string& line : baseline.left_out)
    document.emplace_back(Text{" " + on_one_line(line), Tone::Warning});
  document.emplace_back(Text{});
  return document;
}

}  // namespace xferbench

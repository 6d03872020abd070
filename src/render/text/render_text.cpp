#include "render/text/render_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include "render/csv/result_csv.hpp"
#include "render/text/fit_width.hpp"

namespace xferbench {
namespace {

bool is_shown(Shown shown, const TextStyle& style) {
  return shown == Shown::Always || (shown == Shown::CsvOnly) == style.csv;
}

std::string in_colour(const std::string& text, std::string_view code) {
  return code.empty() ? text : fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

std::string_view ansi_code_of(Tone tone, const TextStyle& style) {
  constexpr std::array<std::string_view, 5> kCodes = {"", "32", "33", "1;31", "2"};
  return style.colour ? kCodes.at(static_cast<size_t>(tone)) : "";
}

bool is_coloured(const Table& table, const Cell& cell) {
  return table.chart && table.chart->kind == ChartKind::Matrix && cell.point && cell.value;
}

ColourScale colour_scale_of(const Table& table, const TextStyle& style) {
  ColourScale scale(table.chart && table.chart->lower_is_better);
  if (!style.colour) return scale;
  for_each_row(table, [&](const Row& row) {
    for (const Cell& cell : row.cells) {
      if (is_shown(row.shown, style) && is_coloured(table, cell)) scale.include(*cell.value);
    }
  });
  return scale;
}

class TablePrinter {
 public:
  TablePrinter(const Table& table, const TextStyle& style, const ColourScale& scale, std::string& out)
      : table_(table), style_(style), out_(out), scale_(scale) {
    for_each_row(table, [&](const Row& row) {
      if (!is_shown(row.shown, style)) return;
      widths_.resize(std::max(widths_.size(), row.cells.size()));
      size_t width = 0;
      for (size_t column = 0; column < row.cells.size(); ++column) {
        const Cell& cell = row.cells[column];
        widths_[column] = std::max(widths_[column], columns_of(cell.text));
        width += columns_of(cell.text) + (column > 0 ? table.gap.size() : 0);
      }
      widest_plain_row_ = std::max(widest_plain_row_, width);
    });
    for (const size_t edge : table.bars) {
      table_bars_.resize(std::max(table_bars_.size(), edge + 1));
      table_bars_[edge] = true;
    }
  }

  void print(const std::function<void()>& after_each_row) {
    std::optional<Row> above;  // without its cells
    for_each_row(table_, [&](const Row& row) {
      if (!is_shown(row.shown, style_)) return;
      print_rule(above ? &*above : nullptr, &row);
      if (!row.cells.empty()) table_.style == TableStyle::Box ? print_box_row(row) : print_plain_row(row);
      out_ += '\n';
      above = Row{.rule_below = row.rule_below, .bars = row.bars};
      after_each_row();
    });
    if (above) print_rule(&*above, nullptr);
  }

 private:
  void print_rule(const Row* above, const Row* below) {
    const bool ruled = (above != nullptr && above->rule_below) || (below != nullptr && below->rule_above);
    if (!ruled || !style_.borders || style_.csv) return;
    if (table_.style == TableStyle::Box) {
      print_box_rule(above, below);
    } else {
      out_.append(widest_plain_row_, '-') += '\n';
    }
  }

  [[nodiscard]] std::string painted(const Cell& cell, const std::string& text) const {
    if (style_.csv) return csv_field(text);
    if (!style_.colour || cell.tone != Tone::Plain || !is_coloured(table_, cell)) {
      return in_colour(text, ansi_code_of(cell.tone, style_));
    }
    // Blues, because red and green are verdicts and a matrix mixes links of different kinds.
    constexpr std::array<std::string_view, 5> kBlues = {"97;48;5;17", "97;48;5;19", "97;48;5;26",
                                                        "30;48;5;39", "30;48;5;87"};
    return in_colour(text, kBlues.at(std::lround(scale_.position_of(*cell.value) * (kBlues.size() - 1))));
  }

  [[nodiscard]] bool has_bar(const Row* row, size_t edge) const {
    if (row == nullptr) return false;
    return row->bars ? std::ranges::count(*row->bars, edge) > 0
                     : edge < table_bars_.size() && table_bars_[edge];
  }

  [[nodiscard]] bool covers(const Row* row, size_t column) const {
    if (row == nullptr) return false;
    if (!row->bars) return true;
    return !row->bars->empty() && column >= std::ranges::min(*row->bars) &&
           column < std::ranges::max(*row->bars);
  }

  void print_box_rule(const Row* above, const Row* below) {
    // By bars (below, above, both) and then by the rule's reach (right, left, both).
    constexpr std::array<std::string_view, 9> kJunctions = {"┌", "┐", "┬", "└", "┘", "┴", "├", "┤", "┼"};
    const auto is_ruled = [&](size_t column) {
      return column < widths_.size() && (covers(above, column) || covers(below, column));
    };
    for (size_t edge = 0; edge <= widths_.size(); ++edge) {
      const size_t bars = (has_bar(above, edge) ? 2 : 0) + (has_bar(below, edge) ? 1 : 0);
      const size_t reach = (edge > 0 && is_ruled(edge - 1) ? 2 : 0) + (is_ruled(edge) ? 1 : 0);
      out_ += reach == 0 ? " " : bars == 0 ? "-" : kJunctions.at((bars - 1) * 3 + reach - 1);
      if (edge < widths_.size()) out_.append(widths_[edge] + 2 * table_.padding, is_ruled(edge) ? '-' : ' ');
    }
    out_ += '\n';
  }

  void print_box_row(const Row& row) {
    const Cell blank;
    const std::string padding(table_.padding, ' ');
    const auto edge_of = [&](size_t edge) { return style_.borders && has_bar(&row, edge) ? "│" : " "; };
    out_ += style_.csv ? " " : edge_of(0);
    for (size_t column = 0; column < widths_.size(); ++column) {
      const Cell& cell = column < row.cells.size() ? row.cells[column] : blank;
      std::string text = cell.text;
      text.insert(cell.align == Align::Left ? text.size() : 0, widths_[column] - columns_of(text), ' ');
      out_ += painted(cell, fmt::format("{0}{1}{0}", padding, text));
      out_ += style_.csv ? "," : edge_of(column + 1);
    }
  }

  void print_plain_row(const Row& row) {
    for (const Cell& cell : row.cells) {
      if (&cell != row.cells.data()) out_ += style_.csv ? "," : table_.gap;
      out_ += painted(cell, cell.text);
    }
    if (style_.csv && table_.trailing_comma) out_ += ',';
  }

  const Table& table_;
  const TextStyle& style_;
  std::string& out_;
  std::vector<bool> table_bars_;  // by edge
  size_t widest_plain_row_ = 0;
  std::vector<size_t> widths_;
  ColourScale scale_;
};

}  // namespace

void write_text(const Document& document, const TextStyle& style,
                const std::function<void(const std::string&)>& write) {
  constexpr size_t kPieceBytes = 1 << 20;
  std::string out;
  const auto write_if_long = [&] {
    if (out.size() < kPieceBytes) return;
    write(out);
    out.clear();
  };
  for (const DocumentItem& item : document) {
    if (const auto* table = std::get_if<Table>(&item)) {
      const ColourScale scale = colour_scale_of(*table, style);
      if (style.width == 0) {
        TablePrinter(*table, style, scale, out).print(write_if_long);
        continue;
      }
      const std::vector<Table> parts = fitted_tables(*table, style.width);
      for (const Table& part : parts) {
        if (&part != parts.data()) out += '\n';
        TablePrinter(part, style, scale, out).print(write_if_long);
      }
    } else if (const Text& text = std::get<Text>(item); is_shown(text.shown, style)) {
      const std::string lines = style.width == 0 ? text.text : fitted_text(text, style.width);
      out += in_colour(lines, ansi_code_of(text.tone, style)) + '\n';
    }
  }
  write(out);
}

std::string render_text(const Document& document, const TextStyle& style) {
  std::string whole;
  write_text(document, style, [&](const std::string& piece) { whole += piece; });
  return whole;
}

}  // namespace xferbench

#include "render/text/fit_width.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace xferbench {
namespace {

using ColumnList = std::vector<size_t>;

// Narrower lines of words are harder to read than a second table.
constexpr size_t kLeastWordColumns = 10;

// A word that is longer than `width` gets a line of its own. The first line keeps its first `kept` bytes.
std::vector<std::string> broken_lines(std::string_view text, size_t width, size_t indent, size_t kept = 0) {
  std::vector<std::string> lines = {std::string(text.substr(0, kept))};
  for (size_t at = lines[0].size(); at < text.size();) {
    const size_t word = text.find_first_not_of(' ', at);
    if (word == std::string_view::npos) break;
    const size_t end = std::min(text.find(' ', word), text.size());
    const std::string_view with_blanks = text.substr(at, end - at);
    if (at == kept || columns_of(lines.back()) + columns_of(with_blanks) <= width) {
      lines.back() += with_blanks;
    } else {
      lines.push_back(std::string(indent, ' ').append(text.substr(word, end - word)));
    }
    at = end;
  }
  return lines;
}

std::vector<size_t> column_widths(const Table& table) {
  std::vector<size_t> widths;
  for (const Row& row : table.rows) {
    widths.resize(std::max(widths.size(), row.cells.size()));
    for (size_t column = 0; column < row.cells.size(); ++column)
      widths[column] = std::max(widths[column], columns_of(row.cells[column].text));
  }
  return widths;
}

size_t printed_width(const Table& table) {
  if (table.style == TableStyle::Box) {
    const std::vector<size_t> widths = column_widths(table);
    return std::reduce(widths.begin(), widths.end()) + widths.size() * (2 * table.padding + 1) + 1;
  }
  size_t widest = 0;
  for (const Row& row : table.rows) {
    size_t width = 0;
    for (const Cell& cell : row.cells) width += columns_of(cell.text) + table.gap.size();
    widest = std::max(widest, width - std::min(width, table.gap.size()));
  }
  return widest;
}

// Cells that were padded by hand become cells that the printer aligns.
Table without_spare_blanks(Table table) {
  if (table.style == TableStyle::Plain) table.bars.clear();
  table.style = TableStyle::Box;
  for (Row& row : table.rows) {
    for (Cell& cell : row.cells) cell.text = std::string(without_blanks(cell.text));
  }
  return table;
}

bool holds_figures(const Table& table, size_t column) {
  return std::ranges::any_of(
      table.rows, [&](const Row& row) { return column < row.cells.size() && row.cells[column].value; });
}

// Each column's width once `excess` characters are saved by breaking cells between words. Heads are broken
// first, and then the widest cells. Empty if that is not enough.
std::optional<std::vector<size_t>> narrowed_widths(const Table& table, size_t excess) {
  std::vector<size_t> widths = column_widths(table);
  std::vector<size_t> least(widths.size(), kLeastWordColumns);
  std::vector<size_t> below_head(widths.size());
  for (const Row& row : table.rows) {
    for (size_t column = 0; column < row.cells.size(); ++column) {
      const Cell& cell = row.cells[column];
      for (const std::string& word : cell.value ? std::vector{cell.text} : broken_lines(cell.text, 0, 0))
        least[column] = std::max(least[column], columns_of(word));
      if (&row != table.rows.data()) below_head[column] = std::max(below_head[column], columns_of(cell.text));
    }
  }
  const auto preference = [&](size_t column) {
    return std::tuple(widths[column] > least[column], widths[column] > below_head[column], widths[column]);
  };
  for (; excess > 0; --excess) {
    size_t chosen = 0;
    for (size_t column = 1; column < widths.size(); ++column) {
      if (preference(column) > preference(chosen)) chosen = column;
    }
    if (widths[chosen] <= least[chosen]) return std::nullopt;
    --widths[chosen];
  }
  return widths;
}

Table with_broken_cells(Table table, const std::vector<size_t>& widths) {
  for (const Row& row : std::exchange(table.rows, {})) {
    const size_t first = table.rows.size();
    const Row blank = {.cells = std::vector<Cell>(row.cells.size()), .bars = row.bars};
    table.rows.push_back(blank);
    for (size_t column = 0; column < row.cells.size(); ++column) {
      size_t place = first;
      for (const std::string& line : broken_lines(row.cells[column].text, widths[column], 0)) {
        if (place == table.rows.size()) table.rows.push_back(blank);
        Cell& cell = table.rows[place++].cells[column] = row.cells[column];
        cell.text = line;
      }
    }
    table.rows[first].rule_above = row.rule_above;
    table.rows.back().rule_below = row.rule_below;
  }
  return table;
}

ColumnList bars_of_columns(const ColumnList& bars, const ColumnList& columns, size_t all_columns) {
  const auto had = [&](size_t edge) { return std::ranges::count(bars, edge) > 0; };
  ColumnList kept;
  for (size_t place = 0; place < columns.size(); ++place) {
    if (had(columns[place]) || (place > 0 && had(columns[place - 1] + 1))) kept.push_back(place);
  }
  if (had(all_columns)) kept.push_back(columns.size());
  return kept;
}

Table table_of_columns(Table table, const ColumnList& columns, size_t all_columns) {
  table.bars = bars_of_columns(table.bars, columns, all_columns);
  for (Row& row : std::exchange(table.rows, {})) {
    const std::vector<Cell> cells = std::exchange(row.cells, {});
    for (const size_t column : columns) {
      if (column < cells.size()) row.cells.push_back(cells[column]);
    }
    const bool is_blank = std::ranges::all_of(row.cells, &std::string::empty, &Cell::text);
    if (row.bars && is_blank && !table.rows.empty()) {  // a box below other columns
      table.rows.back().rule_below |= row.rule_above;
      continue;
    }
    if (row.bars) row.bars = bars_of_columns(*row.bars, columns, all_columns);
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::vector<Table> cut_into_tables(const Table& table, size_t width) {
  const std::vector<size_t> widths = column_widths(table);
  const auto width_of = [&](size_t column) { return widths[column] + 2 * table.padding + 1; };
  // The labels are the columns before the first figure, as far as they leave room for figures.
  size_t first_figure = 0;
  while (first_figure < widths.size() && !holds_figures(table, first_figure)) ++first_figure;
  ColumnList labels = {0};
  size_t label_width = width_of(0) + 1;
  while (first_figure < widths.size() && labels.size() < first_figure &&
         label_width + width_of(labels.size()) <= width * 3 / 4) {
    label_width += width_of(labels.size());
    labels.push_back(labels.size());
  }

  std::vector<Table> tables;
  for (size_t column = labels.size(); column < widths.size();) {
    ColumnList columns = labels;
    size_t used = label_width;
    do {
      used += width_of(column);
      columns.push_back(column++);
    } while (column < widths.size() && used + width_of(column) <= width);
    tables.push_back(table_of_columns(table, columns, widths.size()));
  }
  return tables.empty() ? std::vector{table} : tables;
}

}  // namespace

size_t columns_of(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

std::vector<Table> fitted_tables(const Table& table, size_t width) {
  // Nobody reads a larger table on a terminal, and it may be too large to hold.
  constexpr size_t kMostMadeRows = 256;
  if (table.made_rows > kMostMadeRows) return {table};
  Table whole = table;
  whole.rows.clear();
  whole.made_rows = 0;
  for_each_row(table, [&](const Row& row) {
    if (row.shown != Shown::CsvOnly) whole.rows.push_back(row);
  });
  if (printed_width(whole) <= width) return {whole};

  Table tight = without_spare_blanks(std::move(whole));
  for (const int padding : {1, 0}) {
    tight.padding = padding;
    if (printed_width(tight) <= width) return {tight};
  }
  if (const auto widths = narrowed_widths(tight, printed_width(tight) - width))
    return {with_broken_cells(std::move(tight), *widths)};
  tight.padding = 1;
  return cut_into_tables(tight, width);
}

std::string fitted_text(const Text& text, size_t width) {
  const std::string_view all = text.text;
  if (text.to_be_copied) return text.text;
  if (all.find_first_not_of('=') == std::string::npos) return text.text.substr(0, width);
  std::vector<std::string> lines;
  for (size_t start = 0; start <= all.size();) {
    const std::string_view line = all.substr(start, all.find('\n', start) - start);
    start += line.size() + 1;
    size_t indent = text.indent.value_or(std::min(line.find_first_not_of(' '), line.size()));
    if (indent + 2 * kLeastWordColumns > width) indent = 4;  // it would leave no room for the words
    std::ranges::move(broken_lines(line, width, indent, indent), std::back_inserter(lines));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace xferbench

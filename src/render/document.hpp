#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "results/chart.hpp"

// What a command shows, as values. Renderers only format it.

namespace xferbench {

enum class Align : std::uint8_t { Right, Left };
enum class Tone : std::uint8_t { Plain, Good, Warning, Bad, Muted };
enum class Shown : std::uint8_t { Always, TextOnly, CsvOnly };  // CSV is OUTPUT_TO_CSV

// A cell's place in its table's chart. In curves, `row` is the x label and `column` the series.
struct ChartPoint {
  std::string row;
  std::string column;
};

struct Cell {
  std::string text;
  std::optional<double> value;  // empty for labels, N/A and FAIL
  Align align = Align::Right;
  Tone tone = Tone::Plain;
  std::optional<ChartPoint> point;
};

// As printf's `%WIDTH.DECIMALSf` and then `suffix`.
struct NumberFormat {
  int width = 0;
  int decimals = 2;
  std::string suffix;
};

Cell text_cell(const std::string& text, int width = 0, Align align = Align::Right);
Cell number_cell(double value, const NumberFormat& format);
Cell missing_cell(int width = 0);  // N/A
Cell failed_cell(int width = 0);   // FAIL
Cell toned(Cell cell, Tone tone);
Cell plotted(Cell cell, std::string row, std::string column);

struct Row {
  std::vector<Cell> cells;  // none: a blank line
  bool rule_above = false;
  bool rule_below = false;
  // Box: replaces the table's bars. This row's rules then reach only from its first bar to its last.
  std::optional<std::vector<size_t>> bars;
  Shown shown = Shown::Always;
};

enum class TableStyle : std::uint8_t {
  Plain,  // cells as they are, with `gap` between them
  Box,    // columns as wide as their widest cell, with a bar or a space at every edge
};

struct Table {
  TableStyle style = TableStyle::Box;
  std::vector<Row> rows;
  std::vector<size_t> bars;  // Box: the columns with a bar on their left; the column count is the right edge
  int padding = 1;           // Box: spaces on each side of a cell
  std::string gap = " ";     // Plain: a comma in CSV
  bool trailing_comma = false;  // Plain: in CSV the last cell ends in a comma too, as in Box
  std::optional<Chart> chart;
  // For a table that is too large to hold: this many rows follow `rows`, and are made whenever they are read.
  size_t made_rows = 0;
  std::function<Row(size_t)> make_row;
};

void for_each_row(const Table& table, const std::function<void(const Row&)>& visit);

// One line, or several with '\n' between them. Empty: a blank line.
struct Text {
  std::string text;
  Tone tone = Tone::Plain;
  Shown shown = Shown::Always;
  // A terminal breaks a long line between words, and indents the rest by this much. Empty: as far as the
  // line.
  std::optional<size_t> indent;
  bool to_be_copied = false;  // a command or a config, which is never broken
};

using DocumentItem = std::variant<Text, Table>;
using Document = std::vector<DocumentItem>;

void append(Document& document, Document more);
std::vector<size_t> every_bar(size_t columns);  // both edges included

// Left-aligned text: a head row over a rule, and a bar between all columns.
Table word_table(const std::vector<std::vector<std::string>>& rows);
Row& add_words(Table& table, const std::vector<std::string>& words);

// The plotted cells of each table that has a chart.
std::vector<ChartData> charts_of(const Document& document);

// Where `value` lies between a chart's worst figure (0) and its best (1), by ratio.
class ColourScale {
 public:
  explicit ColourScale(bool lower_is_better) : lower_is_better_(lower_is_better) {}
  void include(double value);
  [[nodiscard]] double position_of(double value) const;

 private:
  bool lower_is_better_;
  double least_ = 0;
  double most_ = 0;
};

}  // namespace xferbench

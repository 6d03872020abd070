#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "render/document.hpp"

// Fits tables and text into a terminal, which would otherwise break their lines anywhere.

namespace xferbench {

// Code points, since every character that we print is one column wide.
size_t columns_of(std::string_view text);

// The table itself if it fits. Otherwise it loses its spare blanks, then its cells are broken between
// words, and at last it is cut into several tables that repeat the labels of the rows.
std::vector<Table> fitted_tables(const Table& table, size_t width);

// A rule is shortened, and other lines are broken between words.
std::string fitted_text(const Text& text, size_t width);

}  // namespace xferbench

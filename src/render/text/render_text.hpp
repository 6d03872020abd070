#pragma once

#include <functional>
#include <string>

#include "render/document.hpp"

namespace xferbench {

struct TextStyle {
  bool csv = false;     // OUTPUT_TO_CSV
  bool borders = true;  // SHOW_BORDERS
  bool colour = false;  // tones, and a matrix's colour scale, as ANSI colours
  size_t width = 0;     // of the terminal; 0: lines may have any length
};

// Every line ends in a newline.
std::string render_text(const Document& document, const TextStyle& style = {});

// The same text in pieces, so that a large table is never held whole.
void write_text(const Document& document, const TextStyle& style,
                const std::function<void(const std::string&)>& write);

}  // namespace xferbench

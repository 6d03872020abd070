#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

// The pieces of the page. Whatever comes from a result file passes through `escaped`.

namespace xferbench {

// A text that is longer than `most_bytes` is cut there, and ends in an ellipsis.
std::string escaped(std::string_view text, size_t most_bytes = 4000);

std::string html_document(std::string_view title, std::string_view further_style, const std::string& body);
std::string html_section(const char* id, const char* title,
                         const std::string& content);  // empty without content

// An SVG <text> element. `anchor` is start, middle or end.
std::string svg_label(double x, double y, const char* anchor, std::string_view text,
                      const char* style_class = "");
std::string svg_frame(double width, double height, const std::string& content);
std::string html_figure(std::string_view caption, const std::string& content);

std::string html_details(std::string_view summary, const std::string& content);  // empty without content
std::string html_tile(size_t count, std::string_view caption, const char* style_class);  // empty for 0
std::string short_figure(double value);

struct BoundedList {
  std::string html;
  size_t left_out = 0;
};

// The first of `count` items, until they fill `most_bytes`. Every list that grows with a run is made by
// this, so that the page has a largest size.
BoundedList bounded_list(size_t count, size_t most_bytes, const std::function<std::string(size_t)>& item);
std::string left_out_note(size_t count, std::string_view noun);  // empty for 0

}  // namespace xferbench

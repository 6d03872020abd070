#include "render/html/markup.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "render/fleet/fleet_text.hpp"
#include "render/html/page_style.hpp"

namespace xferbench {

std::string escaped(std::string_view text, size_t most_bytes) {
  if (text.size() > most_bytes) return escaped(first_bytes(text, most_bytes), most_bytes) + "…";
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

std::string html_document(std::string_view title, std::string_view further_style, const std::string& body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title><style>{}{}</style></head><body>
{}</body></html>
)",
                     escaped(title), kPageStyle, further_style, body);
}

std::string html_section(const char* id, const char* title, const std::string& content) {
  return content.empty() ? ""
                         : fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, content);
}

std::string svg_label(double x, double y, const char* anchor, std::string_view text,
                      const char* style_class) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" class="{}">{}</text>)", x, y, anchor,
                     style_class, escaped(text));
}

std::string svg_frame(double width, double height, const std::string& content) {
  return fmt::format(R"(<svg role="img" viewBox="0 0 {0:.0f} {1:.0f}" width="{0:.0f}">{2}</svg>)", width,
                     height, content);
}

std::string html_figure(std::string_view caption, const std::string& content) {
  return fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", escaped(caption), content);
}

std::string html_details(std::string_view summary, const std::string& content) {
  return content.empty()
             ? ""
             : fmt::format("<details><summary>{}</summary>{}</details>\n", escaped(summary), content);
}

std::string html_tile(size_t count, std::string_view caption, const char* style_class) {
  if (count == 0) return "";
  return fmt::format(R"(<div class="tile"><b class="{}">{}</b>{}</div>)", style_class, count,
                     escaped(caption));
}

std::string short_figure(double value) {
  return fmt::format("{:.{}f}", value, value < 10 ? 2 : value < 1000 ? 1 : 0);
}

BoundedList bounded_list(size_t count, size_t most_bytes, const std::function<std::string(size_t)>& item) {
  BoundedList list{.left_out = count};
  for (; list.left_out > 0 && list.html.size() < most_bytes; --list.left_out)
    list.html += item(count - list.left_out);
  return list;
}

std::string left_out_note(size_t count, std::string_view noun) {
  if (count == 0) return "";
  return fmt::format(
      R"(<p class="legend">{} did not fit on this page. The results of --json hold everything.</p>)",
      counted(count, fmt::format("more {}", noun)));
}

}  // namespace xferbench

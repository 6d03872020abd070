#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "base/error.hpp"
#include "base/utf8.hpp"

namespace xferbench {

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string valid_text(std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    return std::string(text);
  const std::string valid = valid_utf8(text);
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto lead = static_cast<unsigned char>(rest.front());
    const std::string_view letter = rest.substr(0, std::max(1, std::countl_one(lead)));
    const bool is_control =
        (lead < ' ' && lead != '\t' && lead != '\n') || (letter >= "\x7F" && letter < "\u00A0");
    // XML forbids the first two, and some readers end a line at the others.
    const bool is_unsafe =
        letter == "\uFFFE" || letter == "\uFFFF" || letter == "\u2028" || letter == "\u2029";
    shown += is_control || is_unsafe ? "\uFFFD" : letter;
    rest.remove_prefix(letter.size());
  }
  return shown;
}

std::string on_one_line(std::string_view text) {
  std::string line = valid_text(text);
  std::ranges::replace_if(line, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
  return line;
}

std::string_view first_bytes(std::string_view text, size_t most) {
  while (most > 0 && most < text.size() && (static_cast<unsigned char>(text[most]) & 0xC0U) == 0x80) --most;
  return text.substr(0, most);
}

std::string shortened(std::string_view text, size_t most_bytes) {
  return text.size() <= most_bytes ? std::string(text)
                                   : std::string(first_bytes(text, most_bytes - 3)) + "...";
}

void refuse_other_encodings(const std::string& name, std::string_view text) {
  using namespace std::string_view_literals;
  const bool is_utf32 = text.starts_with("\xFF\xFE\0\0"sv) || text.starts_with("\0\0\xFE\xFF"sv);
  if (is_utf32 || text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw InputError(fmt::format("{} is saved as UTF-{}; save it as UTF-8", name, is_utf32 ? 32 : 16));
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(fmt::format(
        "{} holds NUL bytes, so it is binary, compressed or UTF-16; save it as UTF-8 text", name));
  }
}

}  // namespace xferbench

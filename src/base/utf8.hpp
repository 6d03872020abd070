#pragma once

#include <string>
#include <string_view>

namespace xferbench {

inline bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const char letter : text) bits |= static_cast<unsigned char>(letter);
  return bits < 0x80;
}

// U+FFFD stands for each character that is not valid UTF-8.
std::string valid_utf8(std::string_view text);

}  // namespace xferbench

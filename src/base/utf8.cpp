#include "base/utf8.hpp"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <bit>

namespace xferbench {

std::string valid_utf8(std::string_view text) {
  const auto leading_ones = [&](size_t i) -> size_t {
    return std::countl_one(static_cast<unsigned char>(text[i]));
  };
  std::string valid;
  while (!text.empty()) {
    size_t size = 1;
    while (size < leading_ones(0) && size < text.size() && leading_ones(size) == 1) ++size;
    rapidjson::MemoryStream letter(&text.front(), size);
    unsigned code_point = 0;
    valid += rapidjson::UTF8<>::Decode(letter, &code_point) ? text.substr(0, size) : "\uFFFD";
    text.remove_prefix(size);
  }
  return valid;
}

}  // namespace xferbench

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace xferbench {

// These two know ASCII only.
std::string in_lower_case(std::string_view text);
std::string_view without_blanks(std::string_view text);  // at its start and end

// Valid UTF-8 without control characters, other than tab and line feed. U+FFFD stands for what is left out.
std::string valid_text(std::string_view text);
std::string on_one_line(std::string_view text);  // the same, with spaces for those two

// These two cut UTF-8 between characters. The second ends a text that it has cut with "...".
std::string_view first_bytes(std::string_view text, size_t most);
std::string shortened(std::string_view text, size_t most_bytes);

// Throws InputError that names the encoding, if `text` is UTF-16, UTF-32 or binary. The start of a file is
// enough. `name` is the file's.
void refuse_other_encodings(const std::string& name, std::string_view text);

}  // namespace xferbench

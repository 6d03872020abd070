#pragma once

#include <rapidjson/error/error.h>

#include <string>
#include <string_view>

namespace xferbench {

// What is wrong where the parser stopped, and which common slip leads to that. `rest` is the text from there
// on. It is never empty, and starts with a NUL at the end of the document.
std::string describe_syntax_error(rapidjson::ParseErrorCode code, std::string_view rest);

}  // namespace xferbench

#include "base/json_syntax.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace xferbench {
namespace {

std::string_view expected_by_parser(rapidjson::ParseErrorCode code) {
  switch (code) {
    case rapidjson::kParseErrorDocumentRootNotSingular:
      return "the end of the file";
    case rapidjson::kParseErrorObjectMissName:
      return "a field's name in double quotes";
    case rapidjson::kParseErrorObjectMissColon:
      return "':'";
    case rapidjson::kParseErrorObjectMissCommaOrCurlyBracket:
      return "',' or '}'";
    case rapidjson::kParseErrorArrayMissCommaOrSquareBracket:
      return "',' or ']'";
    case rapidjson::kParseErrorStringMissQuotationMark:
      return "a closing quote";
    case rapidjson::kParseErrorStringEscapeInvalid:
      return R"(an escape such as \\ or \n after the backslash)";
    case rapidjson::kParseErrorStringUnicodeEscapeInvalidHex:
      return R"(four hexadecimal digits after \u)";
    case rapidjson::kParseErrorNumberMissFraction:
    case rapidjson::kParseErrorNumberMissExponent:
      return "a digit";
    case rapidjson::kParseErrorUnspecificSyntaxError:
      return "a comment, after // or between /* and */";
    default:
      return "a value";
  }
}

std::string found_by_parser(std::string_view rest) {
  if (rest.front() == '\0') return rest.size() == 1 ? "the end of the file" : "a NUL byte";
  const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
  return line.empty() ? "the end of the line" : "'" + on_one_line(shortened(line, 24)) + "'";
}

std::string_view likely_cause(rapidjson::ParseErrorCode code, char found) {
  if ((code == rapidjson::kParseErrorObjectMissName && found == '}') ||
      (code == rapidjson::kParseErrorValueInvalid && found == ']'))
    return ". No comma may follow the last item";
  if (code == rapidjson::kParseErrorStringEscapeInvalid) return "";
  if (found == '`') return ". Remove the ``` lines around it";
  if (found == '\'') return ". Text goes in double quotes";
  return static_cast<unsigned char>(found) < 0x80 ? "" : ". Look there for a curly quote or a no-break space";
}

}  // namespace

std::string describe_syntax_error(rapidjson::ParseErrorCode code, std::string_view rest) {
  if (code == rapidjson::kParseErrorNumberTooBig) return "the number is too large";
  if (code == rapidjson::kParseErrorStringInvalidEncoding)
    return "the text before this is not UTF-8. Save the file as UTF-8";
  if (code == rapidjson::kParseErrorStringUnicodeSurrogateInvalid)
    return "the text before this has only one half of a surrogate pair";
  // The parser calls a control character within quotes a bad escape.
  if (code == rapidjson::kParseErrorStringEscapeInvalid && rest.front() > '\0' && rest.front() < ' ')
    return "expected a closing quote, and found a line break, a tab or another control character";
  return fmt::format("expected {}, and found {}{}", expected_by_parser(code), found_by_parser(rest),
                     likely_cause(code, rest.front()));
}

}  // namespace xferbench

#include "base/json_tree.hpp"

#include <fmt/format.h>
#include <rapidjson/reader.h>

#include "base/json_allocator.hpp"
#include "base/json_syntax.hpp"
#include "base/json_tree_builder.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are RapidJSON's

namespace xferbench {
namespace {

// What the parser reads from. It is small, so that the parser can keep it in registers.
struct JsonStream {
  using Ch = char;

  [[nodiscard]] char Peek() const { return *place; }
  char Take() {
    const char letter = *place++;
    if (place == end) [[unlikely]]
      refill();
    return letter;
  }
  void refill() {
    const std::string_view chunk = builder->next_chunk();
    place = chunk.data();
    end = place + chunk.size();
  }

  // The parser names these, but needs them only for offsets and for parsing in place.
  static size_t Tell() { return 0; }
  static char* PutBegin() { return nullptr; }
  static void Put(char /*letter*/) {}
  static size_t PutEnd(char* /*start*/) { return 0; }

  JsonTreeBuilder* builder;
  const char* place = nullptr;
  const char* end = nullptr;
};

}  // namespace
}  // namespace xferbench

template <>
struct rapidjson::StreamTraits<xferbench::JsonStream> {
  static constexpr int copyOptimization = 1;
};

// NOLINTEND(readability-identifier-naming)

namespace xferbench {

const JsonValue* find_json_field(std::span<const JsonValue> fields, std::string_view name) {
  const std::uint8_t hash = hash_of_json_name(name);
  for (const JsonValue& field : fields) {
    if (field.name_hash == hash && field.name() == name) return &field;
  }
  return nullptr;
}

void read_json_tree(JsonSource& source, const JsonTreeOptions& options, JsonTree& tree) {
  constexpr unsigned kFlags = rapidjson::kParseCommentsFlag | rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  JsonTreeBuilder builder(source, options, tree);
  JsonStream stream{&builder};
  stream.refill();
  rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, JsonAllocator> parser;
  rapidjson::ParseErrorCode code = parser.Parse<kFlags>(stream, builder).Code();
  if (code == rapidjson::kParseErrorNone) return;
  if (code == rapidjson::kParseErrorTermination) code = builder.why_stopped();
  // After a power cut, the end of a file may read as zeros.
  if (stream.Peek() == '\0' && !options.growing_list.empty() && builder.is_within_document()) {
    if (builder.end_early()) return;
    builder.refuse(fmt::format("not valid JSON: it is cut short, before its {}", options.growing_list));
  }
  builder.refuse(fmt::format("not valid JSON: parse error at {}: {}", source.line_and_column(stream.place),
                             describe_syntax_error(code, source.rest_of_chunk(stream.place))));
}

}  // namespace xferbench

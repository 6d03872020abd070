#pragma once

#include <cstdint>
#include <functional>
#include <memory_resource>
#include <span>
#include <string_view>

#include "base/json_source.hpp"

// The tree of a JSON document, which JsonInput gives access to.

namespace xferbench {

enum class JsonKind : std::uint8_t { Null, False, True, Whole, Real, Text, List, Object };

// A value, with its name if it is a field. The children of a list or an object lie side by side.
struct JsonValue {
  const char* name_start = nullptr;
  union {
    std::uint64_t whole = 0;  // any other number is Real
    double real;
    const char* text_start;
    const JsonValue* first_child;
  };
  std::uint32_t size = 0;  // of the text, or the number of children
  std::uint16_t name_size = 0;
  std::uint8_t name_hash = 0;
  JsonKind kind = JsonKind::Null;

  [[nodiscard]] std::string_view name() const { return {name_start, name_size}; }
  [[nodiscard]] std::string_view text() const { return {text_start, size}; }
  [[nodiscard]] bool has_children() const { return kind == JsonKind::List || kind == JsonKind::Object; }
  [[nodiscard]] std::span<const JsonValue> children() const { return {first_child, size}; }
};

// With a name's size, this tells most of an object's names apart without comparing them.
inline std::uint8_t hash_of_json_name(std::string_view name) {
  return static_cast<std::uint8_t>(
      name.empty() ? 0 : name.front() + 7 * name[name.size() / 2] + 31 * name.back());
}

const JsonValue* find_json_field(std::span<const JsonValue> fields, std::string_view name);  // or null

struct JsonTree {
  JsonValue root;
  bool cut_short = false;
  std::pmr::monotonic_buffer_resource memory{8192};  // holds all that `root` points to
};

struct JsonTreeOptions {
  std::uint64_t max_memory = UINT64_MAX;  // for the tree and for what its reader makes of it
  // A field of the outermost object. A text that is cut short after that list has begun is no fault, and the
  // tree then ends with the last whole object in the list.
  std::string_view growing_list;
  // If set, the lists of the outermost object stay empty. Each of their items goes here, with its list's
  // name.
  std::function<void(std::string_view list, const JsonValue& item)> take_item;
};

// Reads the text once. Throws InputError at the first fault: bad syntax, a repeated key, a shape that none of
// our files has, or more values than the memory holds.
void read_json_tree(JsonSource& source, const JsonTreeOptions& options, JsonTree& tree);

}  // namespace xferbench

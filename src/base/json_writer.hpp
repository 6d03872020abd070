#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

namespace xferbench {

// Writes JSON text as it is called, without a tree. U+FFFD stands for bytes that are not UTF-8, and null for
// a number that is not finite.
class JsonWriter {
 public:
  enum class Layout : std::uint8_t { Indented, OneLine };

  explicit JsonWriter(Layout layout = Layout::Indented);
  ~JsonWriter();
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;

  // All that was written so far. Objects and lists may still be open.
  [[nodiscard]] std::string_view text() const;

  void begin_object();
  void end_object();
  void begin_list();
  void end_list();

  // The name of the field whose value is written next.
  JsonWriter& key(std::string_view name);

  // A number, a boolean, a text, or an optional or a range of those. An empty optional is null.
  template <class Value>
  void value(const Value& item) {
    if constexpr (std::same_as<Value, bool>) {
      boolean(item);
    } else if constexpr (std::floating_point<Value>) {
      real(item);
    } else if constexpr (std::signed_integral<Value>) {
      integer(item);
    } else if constexpr (std::unsigned_integral<Value>) {
      whole_number(item);
    } else if constexpr (std::convertible_to<const Value&, std::string_view>) {
      string(item);
    } else if constexpr (std::ranges::range<Value> && !requires { item.has_value(); }) {
      begin_list();
      for (const auto& one : item) value(one);
      end_list();
    } else {
      item ? value(*item) : null();
    }
  }
  void null();
  void text_or_null(std::string_view item) { item.empty() ? null() : string(item); }

  void field(std::string_view name, const auto& item) { key(name).value(item); }
  // Leaves out an empty text, list or optional.
  void field_if_any(std::string_view name, const auto& item) {
    if constexpr (requires { item.has_value(); }) {
      if (item) field(name, *item);
    } else {
      if (!item.empty()) field(name, item);
    }
  }

  // `write_fields()` writes the fields of the object.
  void object(const auto& write_fields) {
    begin_object();
    write_fields();
    end_object();
  }
  // A list with an object for each item, whose fields `write_fields(item)` writes.
  void objects(const auto& items, const auto& write_fields) {
    begin_list();
    for (const auto& item : items) object([&] { write_fields(item); });
    end_list();
  }

 private:
  struct State;
  void boolean(bool item);
  void real(double item);
  void integer(std::int64_t item);
  void whole_number(std::uint64_t item);
  void string(std::string_view item);

  std::unique_ptr<State> state_;
};

// What JsonWriter::value writes, on one line.
std::string json_text(const auto& item) {
  JsonWriter json(JsonWriter::Layout::OneLine);
  json.value(item);
  return std::string(json.text());
}

}  // namespace xferbench

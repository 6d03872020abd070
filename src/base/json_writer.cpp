#include "base/json_writer.hpp"

#include <fmt/compile.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/json_allocator.hpp"
#include "base/utf8.hpp"

namespace xferbench {

struct JsonWriter::State {
  using Utf8 = rapidjson::UTF8<>;
  using Buffer = rapidjson::GenericStringBuffer<Utf8, JsonAllocator>;

  explicit State(Layout chosen) : layout(chosen) { indented.SetIndent(' ', 1); }

  // RapidJSON's writer of one line is the base class of the one that indents.
  void write(const auto& step) {
    using OneLine = rapidjson::Writer<Buffer, Utf8, Utf8, JsonAllocator>;
    layout == Layout::Indented ? step(indented) : step(static_cast<OneLine&>(indented));
  }

  Layout layout;
  JsonAllocator allocator;
  Buffer buffer{&allocator, 1000};
  rapidjson::PrettyWriter<Buffer, Utf8, Utf8, JsonAllocator> indented{buffer, &allocator};
};

JsonWriter::JsonWriter(Layout layout) : state_(std::make_unique<State>(layout)) {}

JsonWriter::~JsonWriter() = default;

std::string_view JsonWriter::text() const { return {state_->buffer.GetString(), state_->buffer.GetSize()}; }

void JsonWriter::begin_object() {
  state_->write([](auto& writer) { writer.StartObject(); });
}

void JsonWriter::end_object() {
  state_->write([](auto& writer) { writer.EndObject(); });
}

void JsonWriter::begin_list() {
  state_->write([](auto& writer) { writer.StartArray(); });
}

void JsonWriter::end_list() {
  state_->write([](auto& writer) { writer.EndArray(); });
}

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  return *this;
}

void JsonWriter::null() {
  state_->write([](auto& writer) { writer.Null(); });
}

void JsonWriter::boolean(bool item) {
  state_->write([&](auto& writer) { writer.Bool(item); });
}

void JsonWriter::integer(std::int64_t item) {
  state_->write([&](auto& writer) { writer.Int64(item); });
}

void JsonWriter::whole_number(std::uint64_t item) {
  state_->write([&](auto& writer) { writer.Uint64(item); });
}

// fmt gives the shortest digits that read back as the same number, which RapidJSON does not. A whole number
// gets a point, so that a field has one type in languages that tell them apart.
void JsonWriter::real(double item) {
  if (!std::isfinite(item)) return null();
  std::array<char, 32> digits{};
  char* end = fmt::format_to(digits.data(), FMT_COMPILE("{}"), item);
  if (std::none_of(digits.data(), end, [](char letter) { return letter == '.' || letter == 'e'; }))
    end = std::copy_n(".0", 2, end);
  const auto size = static_cast<size_t>(end - digits.data());
  state_->write([&](auto& writer) { writer.RawValue(digits.data(), size, rapidjson::kNumberType); });
}

void JsonWriter::string(std::string_view item) {
  const auto write = [&](std::string_view text) {
    const char* start = text.empty() ? "" : text.data();
    state_->write([&](auto& writer) { writer.String(start, static_cast<rapidjson::SizeType>(text.size())); });
  };
  is_ascii(item) ? write(item) : write(valid_utf8(item));
}

}  // namespace xferbench

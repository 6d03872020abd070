#include "base/json_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "base/error.hpp"
#include "base/json_tree.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

// The path from `start` to `value`, such as ".gpus[2].name". Only a refusal needs one, so no value keeps it.
std::optional<std::string> json_path_to(const JsonValue& value, const JsonValue& start) {
  if (&start == &value) return "";
  if (!start.has_children()) return std::nullopt;
  for (const JsonValue& child : start.children()) {
    const std::optional<std::string> rest = json_path_to(value, child);
    if (!rest) continue;
    return start.kind == JsonKind::List ? fmt::format("[{}]{}", &child - start.first_child, *rest)
                                        : fmt::format(".{}{}", child.name(), *rest);
  }
  return std::nullopt;
}

}  // namespace

struct JsonInput::Document {
  std::string file_name;
  std::string root_path;  // of an item that is read by itself
  JsonTree tree;

  static JsonInput read(JsonSource source, const JsonTreeOptions& options) {
    const auto document = std::make_shared<Document>();
    document->file_name = source.name();
    read_json_tree(source, options, document->tree);
    return {document, document->tree.root};
  }
};

JsonInput::JsonInput(std::shared_ptr<const Document> document, const JsonValue& value)
    : document_(std::move(document)), value_(&value) {}

JsonInput JsonInput::parse(std::string_view text, const std::string& file_name) {
  return Document::read(JsonSource(text, file_name), {});
}

JsonInput JsonInput::load(const std::filesystem::path& file, std::uint64_t max_bytes,
                          std::uint64_t free_memory, std::string_view growing_list) {
  return Document::read(JsonSource(file, max_bytes),
                        {.max_memory = free_memory / 2, .growing_list = growing_list});
}

JsonInput JsonInput::load_in_items(const std::filesystem::path& file, std::uint64_t max_bytes,
                                   std::uint64_t free_memory, std::string_view list,
                                   const std::function<void(const JsonInput&)>& take) {
  const auto item_document = std::make_shared<Document>();
  item_document->file_name = file.string();
  size_t taken = 0;
  const auto take_item = [&](std::string_view its_list, const JsonValue& item) {
    if (its_list != list) return;
    item_document->root_path = fmt::format(".{}[{}]", list, taken++);
    item_document->tree.root = item;
    take({item_document, item_document->tree.root});
  };
  return Document::read(JsonSource(file, max_bytes), {.max_memory = free_memory / 2, .take_item = take_item});
}

bool JsonInput::is_cut_short() const { return document_->tree.cut_short; }

void JsonInput::refuse(std::string_view cause) const {
  std::string path = document_->root_path + json_path_to(*value_, document_->tree.root).value();
  if (path.starts_with('.')) path.erase(0, 1);
  throw InputError(fmt::format("{}: {}{}{}", document_->file_name, path, path.empty() ? "" : ": ", cause));
}

void JsonInput::require_schema(int newest) const {
  const int schema = at("schema").integer();
  if (schema == 0) at("schema").refuse("schemas start at 1");
  if (schema > newest) {
    refuse(fmt::format("schema {} is newer than this xferbench reads ({}); use a newer xferbench", schema,
                       newest));
  }
}

void JsonInput::require_object() const {
  if (!is_object()) refuse("expected an object, in braces");
}

void JsonInput::allow_only(const std::vector<std::string_view>& keys) const {
  require_object();
  for (const JsonValue& field : value_->children()) {
    if (std::ranges::find(keys, field.name()) == keys.end())
      refuse(fmt::format("unknown field \"{:.60}\"", field.name()));
  }
}

std::optional<JsonInput> JsonInput::find_even_null(std::string_view key) const {
  require_object();
  const JsonValue* field = find_json_field(value_->children(), key);
  if (field == nullptr) return std::nullopt;
  return JsonInput(document_, *field);
}

std::optional<JsonInput> JsonInput::find(std::string_view key) const {
  std::optional<JsonInput> field = find_even_null(key);
  if (field && field->is_null()) field.reset();
  return field;
}

JsonInput JsonInput::at(std::string_view key) const {
  std::optional<JsonInput> member = find(key);
  if (!member) refuse(fmt::format("\"{}\" is missing", key));
  return std::move(*member);
}

std::vector<std::string> JsonInput::keys() const {
  std::vector<std::string_view> names(key_count());
  std::ranges::transform(value_->children(), names.begin(), &JsonValue::name);
  std::ranges::sort(names);
  return {names.begin(), names.end()};
}

size_t JsonInput::key_count() const {
  require_object();
  return value_->size;
}

JsonInput::Items JsonInput::items() const {
  if (value_->kind != JsonKind::List) refuse("expected a list, in square brackets");
  return {*this, value_->size};
}

JsonInput JsonInput::Items::operator*() const {
  if (index_ >= size_) throw std::out_of_range("read past the end of a JSON list");
  const JsonInput& list = list_.value();
  return {list.document_, list.value_->children()[index_]};
}

bool JsonInput::is_object() const { return value_->kind == JsonKind::Object; }

bool JsonInput::is_null() const { return value_->kind == JsonKind::Null; }

std::string JsonInput::text() const {
  if (value_->kind != JsonKind::Text) refuse("expected a string");
  return std::string(value_->text());
}

bool JsonInput::boolean() const {
  if (value_->kind != JsonKind::True && value_->kind != JsonKind::False) refuse("expected true or false");
  return value_->kind == JsonKind::True;
}

double JsonInput::number() const {
  if (value_->kind == JsonKind::Whole) return static_cast<double>(value_->whole);
  if (value_->kind != JsonKind::Real || value_->real < 0)
    refuse("expected a number that is not negative" + text_found());
  return value_->real;
}

std::uint64_t JsonInput::whole_number(std::uint64_t max) const {
  if (value_->kind == JsonKind::Whole && value_->whole <= max) return value_->whole;
  // Some programs write 8 as 8.0. Beyond 2^53 digits may have been lost.
  const double real = value_->kind == JsonKind::Real ? value_->real : -1;
  if (real < 0 || real >= 0x1p53 || real != std::floor(real) || static_cast<std::uint64_t>(real) > max)
    refuse(fmt::format("expected a whole number from 0 to {}{}", max, text_found()));
  return static_cast<std::uint64_t>(real);
}

int JsonInput::integer() const { return static_cast<int>(whole_number(INT_MAX)); }

std::uint64_t JsonInput::size() const {
  if (value_->kind != JsonKind::Text) return whole_number();
  try {
    return parse_size(without_blanks(text()));
  } catch (const InputError& error) {
    refuse(fmt::format("{:.200}", error.what()));
  }
}

std::string JsonInput::as_typed() const {
  if (value_->has_children()) refuse("expected a number, a string, true or false");
  if (value_->kind == JsonKind::Whole) return fmt::to_string(value_->whole);
  if (value_->kind == JsonKind::Real) return fmt::to_string(value_->real);  // 8.0 gives "8"
  if (value_->kind == JsonKind::Text) return text();
  return is_null() ? "null" : fmt::to_string(boolean());
}

std::string JsonInput::text_found() const {
  if (value_->kind != JsonKind::Text) return "";
  return fmt::format(", without quotes or a unit, and found \"{:.60}\"", value_->text());
}

}  // namespace xferbench

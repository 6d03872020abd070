#include "base/json_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <system_error>
#include <utility>

#include "base/bounded_read.hpp"
#include "base/error.hpp"
#include "base/json_check.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

[[noreturn]] void refuse_large_json(const std::string& name, std::uint64_t max_bytes) {
  throw InputError(fmt::format("{}: larger than the limit of {}", name, approximate_size(max_bytes)));
}

std::unique_ptr<std::istream> open_seekable(const std::filesystem::path& file, std::uint64_t max_bytes,
                                            std::uint64_t free_memory) {
  const std::string name = file.string();
  auto stream = std::make_unique<std::ifstream>(file, std::ios::binary);
  if (!*stream) refuse_unreadable(name);
  std::error_code no_size;
  if (const std::uintmax_t bytes = std::filesystem::file_size(file, no_size); !no_size) {
    if (bytes > max_bytes) refuse_large_json(name, max_bytes);
    return stream;
  }
  // A pipe cannot be read twice, and may have no end.
  const std::uint64_t most_piped = std::min({max_bytes, free_memory / 4, 512 * kMiB});
  std::optional<std::string> text = read_at_most(*stream, name, most_piped);
  if (!text) refuse_large_json(name, most_piped);
  return std::make_unique<std::istringstream>(std::move(*text));
}

}  // namespace

struct JsonInput::Document {
  std::string file_name;
  nlohmann::json root;
  bool cut_short = false;
};

JsonInput::JsonInput(std::shared_ptr<const Document> document, const nlohmann::json& value, std::string path)
    : document_(std::move(document)), value_(&value), path_(std::move(path)) {}

JsonInput JsonInput::read(std::istream& seekable, const std::string& file_name, std::uint64_t max_tree_bytes,
                          std::string_view growing_list) {
  const std::optional<size_t> whole_bytes = check_json(seekable, file_name, max_tree_bytes, growing_list);
  seekable.clear();
  seekable.seekg(0);
  const auto document = std::make_shared<Document>(Document{file_name, {}, whole_bytes.has_value()});
  if (whole_bytes) {
    std::string text(*whole_bytes + 2, '\0');
    seekable.read(text.data(), static_cast<std::streamsize>(*whole_bytes));
    document->root =
        nlohmann::json::parse(text.replace(*whole_bytes, 2, "]}"), nullptr, false, kJsonAllowsComments);
  } else {
    document->root = nlohmann::json::parse(seekable, nullptr, false, kJsonAllowsComments);
  }
  if (document->root.is_discarded()) throw InputError(file_name + " changed while it was read");
  return {document, document->root, ""};
}

JsonInput JsonInput::parse(std::string_view text, const std::string& file_name) {
  std::istringstream stream{std::string(text)};
  return read(stream, file_name, UINT64_MAX);
}

JsonInput JsonInput::of_tree(nlohmann::json tree, const std::string& name) {
  const auto document = std::make_shared<Document>(Document{name, std::move(tree)});
  return {document, document->root, ""};
}

JsonInput JsonInput::load(const std::filesystem::path& file, std::uint64_t max_bytes,
                          std::uint64_t free_memory, std::string_view growing_list) {
  return read(*open_seekable(file, max_bytes, free_memory), file.string(), free_memory / 2, growing_list);
}

JsonInput JsonInput::load_in_items(const std::filesystem::path& file, std::uint64_t max_bytes,
                                   std::uint64_t free_memory, std::string_view list,
                                   const std::function<void(const JsonInput&)>& take) {
  using Event = nlohmann::json::parse_event_t;
  const auto document = std::make_shared<Document>(Document{file.string(), {}});
  const std::unique_ptr<std::istream> stream = open_seekable(file, max_bytes, free_memory);
  check_json(*stream, document->file_name, free_memory / 2, {});
  stream->clear();
  stream->seekg(0);

  std::string field;
  bool in_list = false;
  size_t taken = 0;
  const auto keeps = [&](int depth, Event event, const nlohmann::json& value) {
    if (depth == 1 && event == Event::key) field = value.get<std::string>();
    if (depth == 1) in_list = event == Event::array_start;
    if (depth != 2 || !in_list || event == Event::object_start || event == Event::array_start) return true;
    if (field == list) take({document, value, fmt::format("{}[{}]", list, taken++)});
    return false;
  };
  document->root = nlohmann::json::parse(*stream, keeps, false, kJsonAllowsComments);
  if (document->root.is_discarded()) throw InputError(document->file_name + " changed while it was read");
  return {document, document->root, ""};
}

bool JsonInput::is_cut_short() const { return document_->cut_short; }

void JsonInput::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}{}{}", document_->file_name, path_, path_.empty() ? "" : ": ", cause));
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
  if (!value_->is_object()) refuse("expected an object, in braces");
}

void JsonInput::allow_only(const std::vector<std::string_view>& keys) const {
  require_object();
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    if (std::ranges::find(keys, member.key()) != keys.end()) continue;
    refuse(fmt::format("unknown field \"{:.60}\"", member.key()));
  }
}

std::optional<JsonInput> JsonInput::find(std::string_view key) const {
  require_object();
  const auto member = value_->find(key);
  if (member == value_->end() || member->is_null()) return std::nullopt;
  return JsonInput(document_, *member, (path_.empty() ? "" : path_ + ".").append(key));
}

JsonInput JsonInput::at(std::string_view key) const {
  std::optional<JsonInput> member = find(key);
  if (!member) refuse(fmt::format("\"{}\" is missing", key));
  return std::move(*member);
}

std::vector<std::string> JsonInput::keys() const {
  require_object();
  std::vector<std::string> names;
  for (auto member = value_->begin(); member != value_->end(); ++member) names.push_back(member.key());
  return names;
}

JsonInput::Items JsonInput::items() const {
  if (!value_->is_array()) refuse("expected a list, in square brackets");
  return {*this, value_->size()};
}

JsonInput JsonInput::Items::operator*() const {
  const JsonInput& list = list_.value();
  return {list.document_, list.value_->at(index_), fmt::format("{}[{}]", list.path_, index_)};
}

bool JsonInput::is_object() const { return value_->is_object(); }

bool JsonInput::is_null() const { return value_->is_null(); }

std::string JsonInput::text() const {
  if (!value_->is_string()) refuse("expected a string");
  return value_->get<std::string>();
}

bool JsonInput::boolean() const {
  if (!value_->is_boolean()) refuse("expected true or false");
  return value_->get<bool>();
}

double JsonInput::number() const {
  if (!value_->is_number() || value_->get<double>() < 0)
    refuse("expected a number that is not negative" + text_found());
  return value_->get<double>();
}

std::uint64_t JsonInput::whole_number(std::uint64_t max) const {
  // Some programs write 8 as 8.0. Beyond 2^53 digits may have been lost.
  const double real = value_->is_number_float() ? value_->get<double>() : -1;
  const bool is_whole =
      value_->is_number_unsigned() || (real >= 0 && real < 0x1p53 && real == std::floor(real));
  if (!is_whole || value_->get<std::uint64_t>() > max) {
    refuse(fmt::format("expected a whole number from 0 to {}{}", max, text_found()));
  }
  return value_->get<std::uint64_t>();
}

int JsonInput::integer() const { return static_cast<int>(whole_number(INT_MAX)); }

std::uint64_t JsonInput::size() const {
  if (!value_->is_string()) return whole_number();
  try {
    return parse_size(without_blanks(text()));
  } catch (const InputError& error) {
    refuse(fmt::format("{:.200}", error.what()));
  }
}

std::string JsonInput::as_typed() const {
  if (value_->is_structured()) refuse("expected a number, a string, true or false");
  if (value_->is_number_float()) return fmt::to_string(value_->get<double>());  // 8.0 gives "8"
  return value_->is_string() ? text() : value_->dump();
}

std::string JsonInput::text_found() const {
  return value_->is_string() ? fmt::format(", without quotes or a unit, and found \"{:.60}\"", text()) : "";
}

}  // namespace xferbench

#pragma once

#include <fmt/format.h>
#include <rapidjson/error/error.h>

#include <bitset>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/json_tree.hpp"
#include "base/units.hpp"
#include "base/utf8.hpp"

namespace xferbench {

// Makes the tree from what RapidJSON's parser reports, and holds it to the limits. It is in a header so that
// the parser can inline it. NOLINTBEGIN(readability-identifier-naming): the parser calls it by these names
class JsonTreeBuilder {
 public:
  JsonTreeBuilder(JsonSource& source, const JsonTreeOptions& options, JsonTree& tree)
      : source_(source), options_(options), tree_(tree), memory_(&tree.memory) {
    open_.reserve(kMaxDepth);
    values_.reserve(256);
  }

  bool Null() { return add(JsonKind::Null); }
  bool Bool(bool value) { return add(value ? JsonKind::True : JsonKind::False); }

  bool String(const char* start, rapidjson::SizeType size, bool /*copy*/) {
    if (!has_whole_characters({start, size}))
      return stop(rapidjson::kParseErrorStringUnicodeSurrogateInvalid);
    count_memory(kBytesPerBlock + size);
    next_.text_start = keep(std::span(start, size));
    next_.size = size;
    return add(JsonKind::Text);
  }

  // The parser's own conversion is not exact. It ends the text with a NUL.
  bool RawNumber(const char* start, rapidjson::SizeType size, bool /*copy*/) {
    const auto [end, error] = std::from_chars(start, start + size, next_.whole);
    if (error == std::errc() && end == start + size) return add(JsonKind::Whole);
    double real = 0;
    if (std::from_chars(start, start + size, real).ec != std::errc()) real = std::strtod(start, nullptr);
    next_.real = real;
    return std::isfinite(real) ? add(JsonKind::Real) : stop(rapidjson::kParseErrorNumberTooBig);
  }

  // The parser names these, but gives every number to RawNumber.
  static bool Int(int /*value*/) { return false; }
  static bool Uint(unsigned /*value*/) { return false; }
  static bool Int64(std::int64_t /*value*/) { return false; }
  static bool Uint64(std::uint64_t /*value*/) { return false; }
  static bool Double(double /*value*/) { return false; }

  bool Key(const char* start, rapidjson::SizeType size, bool /*copy*/) {
    const std::string_view name(start, size);
    if (!has_whole_characters(name)) return stop(rapidjson::kParseErrorStringUnicodeSurrogateInvalid);
    const auto earlier = std::span(values_).subspan(open_.back().first_child);
    if (earlier.size() == kMaxKeys) refuse(fmt::format("an object has more than {} fields", kMaxKeys));
    if (size > UINT16_MAX) refuse("a field's name is longer than any in xferbench's files");
    const std::uint8_t hash = hash_of_json_name(name);
    const bool may_repeat = open_.back().name_hashes[hash];
    open_.back().name_hashes[hash] = true;
    if (may_repeat && find_json_field(earlier, name) != nullptr)
      refuse(fmt::format("\"{:.60}\" appears twice", name));
    if (open_.size() == 1 && name == "schema") has_schema_ = true;
    count_memory(kBytesPerBlock + size);
    next_.name_start = keep(std::span(start, size));
    next_.name_size = static_cast<std::uint16_t>(size);
    next_.name_hash = hash;
    return true;
  }

  bool StartObject() { return open(JsonKind::Object); }
  bool StartArray() { return open(JsonKind::List); }
  bool EndObject(rapidjson::SizeType /*fields*/) { return close(); }
  bool EndArray(rapidjson::SizeType /*items*/) { return close(); }

  // The parser collects a string or a number before it reports it, so that memory is counted here.
  [[gnu::noinline]] std::string_view next_chunk() {
    const bool has_reported = std::exchange(bytes_at_last_chunk_, bytes_) != bytes_;
    unreported_bytes_ = has_reported ? 0 : unreported_bytes_ + chunk_.size();
    if (2 * unreported_bytes_ > options_.max_memory - bytes_) refuse_for_memory();
    if (unreported_bytes_ > kGiB) refuse("a text is longer than any in xferbench's files");
    chunk_ = source_.next_chunk();
    return chunk_;
  }

  [[nodiscard]] rapidjson::ParseErrorCode why_stopped() const { return why_stopped_; }
  [[nodiscard]] bool is_within_document() const { return !open_.empty(); }

  // Ends the document after the last whole object of the growing list. False if that list has not begun.
  bool end_early() {
    if (!growing_field_) return false;
    if (is_in_growing_list()) {
      open_.resize(2);
      values_.resize(end_of_whole_objects_);
      close();
    }
    open_.resize(1);
    values_.resize(*growing_field_ + 1);
    tree_.cut_short = true;
    return close();
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", source_.name(), problem));
  }

 private:
  struct Container {
    JsonValue value;
    size_t first_child = 0;  // in values_
    size_t plain_values = 0;
    std::bitset<256> name_hashes;  // of its fields so far
  };

  static constexpr size_t kMaxDepth = 32;
  static constexpr size_t kMaxKeys = 4096;
  // Even with its keys sorted, a file of ours has few values before its schema.
  static constexpr size_t kMaxValuesBeforeSchema = size_t{1} << 20;
  // Limits the integers, strings and lists in one list. Only lists of times or of objects grow with a run.
  static constexpr size_t kMaxPlainValues = size_t{1} << 20;
  static constexpr size_t kMaxChildren = UINT32_MAX;

  static constexpr size_t kBytesPerValue = 2 * sizeof(JsonValue);  // it is copied when its list ends
  static constexpr size_t kBytesPerBlock = 80;  // for what the reader makes of a string, key, list or object

  // The parser lets the second half of a surrogate pair pass by itself, as in "\uDC00".
  static bool has_whole_characters(std::string_view text) {
    return is_ascii(text) || valid_utf8(text) == text;
  }

  // For bad syntax that the parser has missed.
  bool stop(rapidjson::ParseErrorCode why) {
    why_stopped_ = why;
    return false;
  }

  [[noreturn]] void refuse_for_memory() const {
    refuse(fmt::format("reading it takes more than the {} of memory that can be spared; use a larger machine",
                       approximate_size(options_.max_memory)));
  }

  void count_memory(size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > options_.max_memory) refuse_for_memory();
  }

  template <class Item>
  const Item* keep(std::span<const Item> items) {
    if (items.empty()) return nullptr;
    auto* kept = static_cast<Item*>(memory_->allocate(items.size_bytes(), alignof(Item)));
    std::uninitialized_copy(items.begin(), items.end(), kept);
    return kept;
  }

  [[nodiscard]] bool is_in_outermost_list() const {
    return open_.size() == 2 && open_[0].value.kind == JsonKind::Object &&
           open_[1].value.kind == JsonKind::List;
  }
  [[nodiscard]] bool is_in_growing_list() const {
    return open_.size() >= 2 && open_[1].first_child == growing_field_;
  }

  bool add(JsonKind kind) {
    next_.kind = kind;
    count_memory(kBytesPerValue);
    if (!has_schema_ && ++values_before_schema_ > kMaxValuesBeforeSchema)
      refuse("\"schema\" is missing, so this is not one of xferbench's files");
    const JsonValue value = std::exchange(next_, {});
    if (open_.empty()) {
      tree_.root = value;
      return true;
    }
    const bool is_plain = kind != JsonKind::Real && (kind != JsonKind::Object || value.size == 0);
    if ((is_plain && ++open_.back().plain_values > kMaxPlainValues) || values_.size() == kMaxChildren)
      refuse("a list is longer than any in xferbench's files");
    if (options_.take_item && is_in_outermost_list()) {
      options_.take_item(open_[1].value.name(), value);
      item_memory_.release();
      return true;
    }
    values_.push_back(value);
    if (kind == JsonKind::Object && open_.size() == 2 && is_in_growing_list())
      end_of_whole_objects_ = values_.size();
    return true;
  }

  bool open(JsonKind kind) {
    if (open_.size() == kMaxDepth) refuse(fmt::format("nested more than {} levels deep", kMaxDepth));
    next_.kind = kind;
    open_.push_back({std::exchange(next_, {}), values_.size()});
    if (!is_in_outermost_list()) return true;
    if (options_.take_item) memory_ = &item_memory_;
    if (!options_.growing_list.empty() && open_[1].value.name() == options_.growing_list)
      growing_field_ = end_of_whole_objects_ = values_.size();
    return true;
  }

  bool close() {
    if (is_in_outermost_list()) memory_ = &tree_.memory;
    count_memory(kBytesPerBlock);
    const auto children = std::span<const JsonValue>(values_).subspan(open_.back().first_child);
    next_ = open_.back().value;
    next_.first_child = keep(children);
    next_.size = static_cast<std::uint32_t>(children.size());
    values_.resize(open_.back().first_child);
    open_.pop_back();
    return add(next_.kind);
  }

  JsonSource& source_;
  const JsonTreeOptions& options_;
  JsonTree& tree_;
  std::pmr::monotonic_buffer_resource item_memory_;
  std::pmr::monotonic_buffer_resource* memory_;  // the tree's, or the item's

  JsonValue next_;                       // what is known of the next value
  std::vector<Container> open_;          // from the outermost inwards
  std::vector<JsonValue> values_;        // their children so far
  std::optional<size_t> growing_field_;  // its place in values_, where its items start while it is open
  size_t end_of_whole_objects_ = 0;

  std::uint64_t bytes_ = 0;
  std::string_view chunk_;
  std::uint64_t bytes_at_last_chunk_ = 0;
  std::uint64_t unreported_bytes_ = 0;
  size_t values_before_schema_ = 0;
  bool has_schema_ = false;
  rapidjson::ParseErrorCode why_stopped_ = rapidjson::kParseErrorNone;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace xferbench

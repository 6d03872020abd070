#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xferbench {

struct JsonValue;

// A value of a JSON document that came from outside. Whatever is missing, of the wrong type or out of
// range throws InputError, as in "a.json: topology[0].gpus[2].name: expected a string".
class JsonInput {
 public:
  class Items;

  // Comments are allowed; a key that appears twice, or deep nesting, is not.
  static JsonInput parse(std::string_view text, const std::string& file_name);
  // Refuses a file above `max_bytes`, and one whose tree would take over half of `free_memory`.
  // With `growing_list`, a field of the outermost object, the file may be cut short. The document then ends
  // with the last whole object in that list.
  static JsonInput load(const std::filesystem::path& file, std::uint64_t max_bytes,
                        std::uint64_t free_memory = UINT64_MAX, std::string_view growing_list = {});
  // As `load`, but without ever holding the lists of the outermost object. The items of `list` go to `take`
  // one by one, and are valid during that call. In the result, all of those lists are empty.
  static JsonInput load_in_items(const std::filesystem::path& file, std::uint64_t max_bytes,
                                 std::uint64_t free_memory, std::string_view list,
                                 const std::function<void(const JsonInput&)>& take);
  [[nodiscard]] bool is_cut_short() const;

  // Refuses a document whose "schema" is absent or above `newest`.
  void require_schema(int newest) const;
  // Refuses an object with any other key, since that is probably a misspelling.
  void allow_only(const std::vector<std::string_view>& keys) const;
  [[noreturn]] void refuse(std::string_view cause) const;

  [[nodiscard]] JsonInput at(std::string_view key) const;
  [[nodiscard]] std::optional<JsonInput> find(std::string_view key) const;  // empty for null too
  [[nodiscard]] std::optional<JsonInput> find_even_null(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;  // sorted
  [[nodiscard]] size_t key_count() const;
  [[nodiscard]] Items items() const;

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] double number() const;  // not negative
  [[nodiscard]] std::uint64_t whole_number(std::uint64_t max = UINT64_MAX) const;
  [[nodiscard]] int integer() const;           // not negative
  [[nodiscard]] std::uint64_t size() const;    // bytes, as a number or as text such as "1.5G"
  [[nodiscard]] std::string as_typed() const;  // a string, number or boolean, as on a command line

 private:
  struct Document;
  JsonInput(std::shared_ptr<const Document> document, const JsonValue& value);
  void require_object() const;
  [[nodiscard]] std::string text_found() const;  // the end of a message that expected a number

  std::shared_ptr<const Document> document_;
  const JsonValue* value_;
};

// The items of a list, for a range-based loop. Each is made when the loop reaches it.
class JsonInput::Items {
 public:
  Items() = default;  // none
  Items(JsonInput list, size_t size) : list_(std::move(list)), size_(size) {}

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Items begin() const { return *this; }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }
  JsonInput operator*() const;
  Items& operator++() {
    ++index_;
    return *this;
  }
  bool operator==(std::default_sentinel_t /*end*/) const { return index_ == size_; }

 private:
  std::optional<JsonInput> list_;
  size_t size_ = 0;
  size_t index_ = 0;
};

}  // namespace xferbench

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "language/excerpt.hpp"
#include "language/letters.hpp"
#include "language/syntax.hpp"
#include "model/test_spec.hpp"

namespace xferbench {
namespace {

enum class Items : std::uint8_t { Numbers, Slots };

constexpr size_t kMostListItems = 65536;

void sort_and_merge(std::vector<NumberRange>& ranges) {
  std::ranges::sort(ranges, {}, &NumberRange::first);
  size_t kept = 0;
  for (const NumberRange& range : ranges) {
    if (range.first - 1 <= ranges[kept].last) {
      ranges[kept].last = std::max(ranges[kept].last, range.last);
    } else {
      ranges[++kept] = range;
    }
  }
  ranges.resize(kept + 1);
}

class TokenReader {
 public:
  explicit TokenReader(const Token& token) : text_(token.text), start_(token.offset) {}

  [[nodiscard]] bool done() const { return position_ == text_.size(); }
  [[nodiscard]] char peek() const { return done() ? '\0' : to_upper(text_[position_]); }
  [[nodiscard]] size_t offset() const { return start_ + position_; }
  [[nodiscard]] bool at_numbers() const { return is_digit(peek()) || peek() == '*' || peek() == '['; }
  [[nodiscard]] bool at_slots() const { return is_letter(peek()) || peek() == '*' || peek() == '['; }

  void skip() { ++position_; }

  bool accept(char upper_case) {
    if (peek() != upper_case) return false;
    skip();
    return true;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw LineError(offset(), fmt::format("in {}: {}", in_quotes(text_), problem));
  }

  [[noreturn]] void fail_on_leftover(std::string_view cure) const {
    fail(fmt::format("{} is left over; {}", in_quotes(text_.substr(position_)), cure));
  }

  NumberSet read_set(Items items) {
    if (accept('*')) return {};
    if (accept('[')) return read_list(items);
    return NumberSet(read_item(items));
  }

  void read_if(bool present, Items items, std::optional<NumberSet>& set) {
    if (present) {
      set = read_set(items);
    } else {
      set.reset();
    }
  }

 private:
  int read_item(Items items) {
    if (items == Items::Slots) {
      if (!is_letter(peek())) fail("expected a slot, which is a letter from A to Z");
      return to_upper(text_[position_++]) - 'A';
    }
    if (!is_digit(peek())) fail("expected a number, * or a list without spaces such as [0,2..3]");
    const size_t first = position_;
    while (is_digit(peek())) skip();
    if (position_ == first + 1) return text_[first] - '0';
    return parse_whole_number(text_.substr(first, position_ - first), start_ + first, "an index");
  }

  NumberRange read_range(Items items) {
    const size_t start = position_;
    const int first = read_item(items);
    if (!text_.substr(position_).starts_with("..")) return {first, first};
    position_ += 2;
    const int last = read_item(items);
    if (last <= first) {
      position_ = start;
      fail("a range must end above its start");
    }
    return {first, last};
  }

  NumberSet read_list(Items items) {
    std::vector<NumberRange> ranges;
    do {
      if (ranges.size() == kMostListItems) {
        fail(fmt::format("a list has at most {} items; use ranges such as 0..7", kMostListItems));
      }
      ranges.push_back(read_range(items));
    } while (accept(','));
    if (!accept(']')) fail("expected ',' or ']'; a list holds no spaces, and a range is written 0..2");
    sort_and_merge(ranges);
    return NumberSet(std::move(ranges));
  }

  std::string_view text_;
  size_t start_;
  size_t position_ = 0;
};

MemoryKind read_memory_letter(TokenReader& reader) {
  const std::optional<MemoryKind> kind = memory_kind_from_letter(reader.peek());
  if (!kind) reader.fail(fmt::format("expected a memory letter: {} or N (none)", memory_letters_by_device()));
  reader.skip();
  return *kind;
}

ExecutorKind read_executor_letter(TokenReader& reader) {
  const std::optional<ExecutorKind> kind = executor_kind_from_letter(reader.peek());
  if (!kind) reader.fail("expected an executor letter: " + executor_letters_by_family());
  reader.skip();
  return *kind;
}

}  // namespace

int parse_whole_number(std::string_view digits, size_t offset, std::string_view what) {
  if (digits.empty() || !std::ranges::all_of(digits, is_digit)) {
    throw LineError(offset, fmt::format("expected a whole number as {}, found {}", what, in_quotes(digits)));
  }
  int number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc{}) {
    throw LineError(offset, fmt::format("{} is too large for {}: the most is {}", in_quotes(digits), what,
                                        std::numeric_limits<int>::max()));
  }
  return number;
}

void parse_memories(const Token& token, std::string_view role, std::vector<MemorySyntax>& memories) {
  size_t count = 0;
  for (TokenReader reader(token); !reader.done();) {
    MemorySyntax& memory = count < memories.size() ? memories[count] : memories.emplace_back();
    memory.offset = reader.offset();
    reader.read_if(reader.accept('R'), Items::Numbers, memory.rank);
    if (reader.accept('N')) {
      // TransferBench's own examples give null memory an index, which means nothing.
      if (reader.at_numbers()) reader.read_set(Items::Numbers);
      if (!reader.done()) reader.fail_on_leftover("nothing may follow N, the null memory");
      break;
    }
    memory.kind = read_memory_letter(reader);
    memory.index = reader.read_set(Items::Numbers);
    if (++count > kMaxOperands) {
      throw LineError(memory.offset, fmt::format("a transfer has at most {} {}s", kMaxOperands, role));
    }
    if (!reader.done() && !is_letter(reader.peek())) {
      reader.fail_on_leftover(
          fmt::format("a {} is a letter and an index, and several are run together: G0G1", role));
    }
  }
  memories.resize(count);
}

void parse_executor(const Token& token, ExecutorSyntax& executor) {
  TokenReader reader(token);
  executor.offset = token.offset;
  reader.read_if(reader.accept('R'), Items::Numbers, executor.rank);
  executor.kind = read_executor_letter(reader);
  const bool has_slots = traits_of(executor.kind).has_slots;
  const bool bare = has_slots && reader.done() && !executor.rank;
  reader.read_if(!bare, Items::Numbers, executor.index);
  reader.read_if(has_slots && reader.at_slots(), Items::Slots, executor.slot);
  reader.read_if(reader.accept('.'), Items::Numbers, executor.sub_index);
  reader.read_if(has_slots && reader.at_slots(), Items::Slots, executor.sub_slot);
  if (!reader.done()) reader.fail_on_leftover("a transfer has one executor, and only N takes slot letters");
}

}  // namespace xferbench

#include "results/location_text.hpp"

#include <charconv>

namespace xferbench {
namespace {

// Each of these removes what it reads from the front of `text`.

int take_index(std::string_view& text) {
  int index = -1;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), index).ptr - text.data());
  return index;
}

char take_letter(std::string_view& text) {
  if (text.empty() || text[0] < 'A' || text[0] > 'Z') return 0;
  const char letter = text[0];
  text.remove_prefix(1);
  return letter;
}

int take_rank(std::string_view& text) {
  return text.starts_with('R') ? take_index(text = text.substr(1)) : 0;
}

int take_slot(std::string_view& text) {
  const char letter = take_letter(text);
  return letter == 0 ? 0 : letter - 'A';
}

}  // namespace

std::optional<Memory> memory_from_text(std::string_view text) {
  const int rank = take_rank(text);
  const std::optional<MemoryKind> kind = any_memory_kind_from_letter(take_letter(text));
  const int index = take_index(text);
  if (rank < 0 || !kind || index < 0 || !text.empty()) return std::nullopt;
  return Memory{*kind, index, rank};
}

std::optional<Executor> executor_from_text(std::string_view text) {
  const int rank = take_rank(text);
  const std::optional<ExecutorKind> kind = executor_kind_from_letter(take_letter(text));
  if (rank < 0 || !kind) return std::nullopt;
  Executor executor{rank, *kind, take_index(text), take_slot(text)};
  if (text.starts_with('.')) {
    executor.sub_index = take_index(text = text.substr(1));
    executor.sub_slot = take_slot(text);
  }
  if (executor.index < 0 || executor.sub_index.value_or(0) < 0 || !text.empty()) return std::nullopt;
  return executor;
}

}  // namespace xferbench

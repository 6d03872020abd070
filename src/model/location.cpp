#include "model/location.hpp"

#include <fmt/compile.h>

namespace xferbench {
namespace {

std::string rank_prefix(int rank, bool shown) { return shown ? fmt::format(FMT_COMPILE("R{}"), rank) : ""; }

std::string slot_letter(int slot) { return slot > 0 ? std::string(1, static_cast<char>('A' + slot)) : ""; }

}  // namespace

std::optional<MemoryKind> memory_kind_from_letter(char upper_case) {
  const std::optional<MemoryKind> kind = any_memory_kind_from_letter(upper_case);
  return kind && traits_of(*kind).in_language ? kind : std::nullopt;
}

std::optional<MemoryKind> any_memory_kind_from_letter(char upper_case) {
  for (const MemoryTraits& row : all_memory_traits()) {
    if (letter_of(row.kind) == upper_case) return row.kind;
  }
  return std::nullopt;
}

std::optional<ExecutorKind> executor_kind_from_letter(char upper_case) {
  for (const ExecutorTraits& row : all_executor_traits()) {
    if (row.letter == upper_case) return row.kind;
  }
  return std::nullopt;
}

std::string to_text(const Memory& memory, bool with_rank) {
  return fmt::format(FMT_COMPILE("{}{}{}"), rank_prefix(memory.rank, with_rank), letter_of(memory.kind),
                     memory.index);
}

std::string to_text(std::span<const Memory> memories, bool with_rank) {
  std::string text;
  for (const Memory& memory : memories) text += to_text(memory, with_rank);
  return text.empty() ? "N" : text;
}

std::string to_text(const Executor& executor, bool with_rank) {
  std::string text = fmt::format(FMT_COMPILE("{}{}{}{}"), rank_prefix(executor.rank, with_rank),
                                 letter_of(executor.kind), executor.index, slot_letter(executor.slot));
  if (executor.sub_index)
    text += fmt::format(FMT_COMPILE(".{}{}"), *executor.sub_index, slot_letter(executor.sub_slot));
  return text;
}

}  // namespace xferbench

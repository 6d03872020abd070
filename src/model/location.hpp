#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>

#include "model/traits.hpp"

namespace xferbench {

struct Memory {
  MemoryKind kind = MemoryKind::Pinned;
  int index = 0;  // of the device that its kind is indexed by
  int rank = 0;

  auto operator<=>(const Memory&) const = default;
};

// Members are in table order, so executors sort as they are printed.
struct Executor {
  int rank = 0;
  ExecutorKind kind = ExecutorKind::Cpu;
  int index = 0;
  int slot = 0;                  // NearestNic: which of the GPU's nearest NICs
  std::optional<int> sub_index;  // XCC, DMA engine, far NIC or far GPU
  int sub_slot = 0;

  auto operator<=>(const Executor&) const = default;
};

inline Executor executor_of(ExecutorKind kind, int index, int rank = 0) {
  return {.rank = rank, .kind = kind, .index = index};
}

// An executor's row in the tables: without slots and sub-index.
inline Executor row_of(const Executor& executor) {
  return executor_of(executor.kind, executor.index, executor.rank);
}

std::optional<MemoryKind> memory_kind_from_letter(char upper_case);  // of those that the language has
std::optional<MemoryKind> any_memory_kind_from_letter(char upper_case);
std::optional<ExecutorKind> executor_kind_from_letter(char upper_case);

// As the language spells them. Ranks are shown only in a run that has several.
std::string to_text(const Memory& memory, bool with_rank);
std::string to_text(std::span<const Memory> memories, bool with_rank);  // run together; "N" if empty
std::string to_text(const Executor& executor, bool with_rank);

}  // namespace xferbench

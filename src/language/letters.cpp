#include "language/letters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <string_view>
#include <vector>

#include "model/traits.hpp"

namespace xferbench {
namespace {

std::string help_table_row(char letter, std::string_view index, std::string_view meaning) {
  return fmt::format("#   {}       {:<13} {}\n", letter, index, meaning);
}

}  // namespace

std::string memory_letters_by_device() {
  std::map<DeviceKind, std::vector<char>> letters;
  for (const MemoryTraits& row : all_memory_traits()) {
    if (row.in_language) letters[row.lies_on].push_back(letter_of(row.kind));
  }
  std::vector<std::string> groups;
  groups.reserve(letters.size());
  for (const auto& [device, own] : letters) {
    const std::string_view name = device == DeviceKind::Node    ? "host"
                                  : device == DeviceKind::Drive ? "storage"
                                                                : name_of(device);
    groups.push_back(fmt::format("{} ({})", fmt::join(own, " "), name));
  }
  return fmt::to_string(fmt::join(groups, ", "));
}

std::string executor_letters_by_family() {
  std::map<JobFamily, std::vector<char>> letters;
  for (const ExecutorTraits& row : all_executor_traits()) letters[row.family].push_back(row.letter);
  std::vector<std::string> groups;
  groups.reserve(letters.size());
  for (const auto& [family, own] : letters)
    groups.push_back(fmt::format("{} ({})", fmt::join(own, " or "), name_of(family)));
  return fmt::to_string(fmt::join(groups, ", "));
}

std::string executor_help_table() {
  std::string table = "# Executor  Index         One sub-executor is\n";
  for (const ExecutorTraits& row : all_executor_traits())
    table += help_table_row(row.letter, name_of(row.indexed_by), row.help);
  return table;
}

std::string memory_help_table() {
  std::string table = "# Memory    Index         Kind\n";
  for (const MemoryTraits& first : all_memory_traits()) {
    if (first.help.empty()) continue;
    std::vector<std::string> others;
    for (const MemoryTraits& row : all_memory_traits()) {
      if (row.in_language && row.help.empty() && row.lies_on == first.lies_on &&
          row.indexed_by == first.indexed_by)
        others.push_back(fmt::format("{} {}", letter_of(row.kind), row.label));
    }
    table += help_table_row(
        letter_of(first.kind), name_of(first.indexed_by),
        fmt::format("{}{}{}", first.help, others.empty() ? "" : "; ", fmt::join(others, ", ")));
  }
  return table + help_table_row('N', "", "none: no source fills, no destination only reads");
}

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xferbench {

// Reads sysfs and procfs, or a tree built like them. Paths are relative to the root: "proc/meminfo".
// A file that is absent or closed to this user reads as empty.
class SystemFiles {
 public:
  explicit SystemFiles(std::filesystem::path root = "/") : root_(std::move(root)) {}

  // A tree that lies in memory, for a machine that is not this one. Each read calls the file's function.
  using Generated = std::map<std::string, std::function<std::string()>>;
  explicit SystemFiles(Generated files) : generated_(std::make_shared<const Generated>(std::move(files))) {}

  [[nodiscard]] bool exists(const std::filesystem::path& path) const;
  [[nodiscard]] std::vector<std::string> names_in(const std::filesystem::path& folder) const;  // sorted
  [[nodiscard]] std::string contents(const std::filesystem::path& path) const;
  [[nodiscard]] std::string first_line(const std::filesystem::path& path) const;
  [[nodiscard]] std::string link_target(const std::filesystem::path& path) const;  // empty if it is no link
  // The number that the file starts with; empty for a word such as "max" or "Unknown".
  [[nodiscard]] std::optional<double> number(const std::filesystem::path& path) const;

 private:
  std::filesystem::path root_;
  std::shared_ptr<const Generated> generated_;
};

// The whole number that a text starts with, exact also where a double is not.
std::optional<std::uint64_t> leading_count(std::string_view text);

// The number after `label`, where that is a whole word: 12 for "MemFree:" in "Node 0 MemFree:  12 kB".
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label);

}  // namespace xferbench

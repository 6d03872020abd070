#include "topology/system_files.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <fstream>
#include <set>
#include <sstream>
#include <system_error>

namespace xferbench {
namespace {

template <class Number>
std::optional<Number> leading_number(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t");
  if (start == std::string_view::npos) return std::nullopt;
  Number value{};
  if (std::from_chars(text.data() + start, text.data() + text.size(), value).ec != std::errc{})
    return std::nullopt;
  return value;
}

std::vector<std::string> generated_names_in(const SystemFiles::Generated& files, const std::string& folder) {
  std::set<std::string> names;
  for (auto file = files.lower_bound(folder); file != files.end() && file->first.starts_with(folder); ++file)
    names.insert(file->first.substr(folder.size(), file->first.find('/', folder.size()) - folder.size()));
  return {names.begin(), names.end()};
}

}  // namespace

bool SystemFiles::exists(const std::filesystem::path& path) const {
  if (generated_) return generated_->contains(path) || !names_in(path).empty();
  std::error_code closed;
  return std::filesystem::exists(root_ / path, closed);
}

std::vector<std::string> SystemFiles::names_in(const std::filesystem::path& folder) const {
  if (generated_) return generated_names_in(*generated_, folder / "");
  std::error_code closed;
  std::vector<std::string> names;
  // A process's folder may vanish while it is read.
  for (std::filesystem::directory_iterator entry(root_ / folder, closed), end; !closed && entry != end;
       entry.increment(closed))
    names.push_back(entry->path().filename());
  std::ranges::sort(names);
  return names;
}

std::string SystemFiles::contents(const std::filesystem::path& path) const {
  if (generated_) return generated_->contains(path) ? generated_->at(path)() : "";
  std::ostringstream text;
  text << std::ifstream(root_ / path, std::ios::binary).rdbuf();
  return text.str();
}

std::string SystemFiles::first_line(const std::filesystem::path& path) const {
  const std::string text = contents(path);
  return text.substr(0, text.find('\n'));
}

std::string SystemFiles::link_target(const std::filesystem::path& path) const {
  std::error_code gone;
  return generated_ ? "" : std::filesystem::read_symlink(root_ / path, gone).string();
}

std::optional<double> SystemFiles::number(const std::filesystem::path& path) const {
  return leading_number<double>(contents(path));
}

std::optional<std::uint64_t> leading_count(std::string_view text) {
  return leading_number<std::uint64_t>(text);
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  for (size_t at = text.find(label); at != std::string_view::npos; at = text.find(label, at + 1)) {
    if (at > 0 && std::isspace(static_cast<unsigned char>(text[at - 1])) == 0) continue;
    if (const auto value = leading_number<std::uint64_t>(text.substr(at + label.size()))) return value;
  }
  return std::nullopt;
}

}  // namespace xferbench

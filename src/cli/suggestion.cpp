#include "cli/suggestion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace xferbench {
namespace {

// Letter case, dashes and underscores do not count: health-check is healthcheck.
std::string letters_of(std::string_view word) {
  std::string letters = in_lower_case(word);
  std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_'; });
  return letters;
}

// How many letters must be added, dropped, replaced or swapped with their neighbour.
size_t edit_distance(const std::string& one, const std::string& other) {
  std::vector<std::vector<size_t>> edits(one.size() + 1, std::vector<size_t>(other.size() + 1));
  for (size_t i = 0; i <= one.size(); ++i) {
    for (size_t j = 0; j <= other.size(); ++j) {
      size_t& least = edits[i][j];
      least = std::max(i, j);
      if (i == 0 || j == 0) continue;
      const size_t replaced = one[i - 1] == other[j - 1] ? 0 : 1;
      least = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + replaced});
      if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
        least = std::min(least, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
  constexpr size_t kLongestWord = 64;
  const std::string letters = letters_of(typed);
  if (letters.size() < 3 || letters.size() > kLongestWord) return "";

  std::vector<const std::string*> begun;
  const std::string* closest = nullptr;
  size_t too_far = letters.size() < 6 ? 2 : 3;
  for (const std::string& word : known) {
    const std::string its_letters = letters_of(word);
    if (its_letters.starts_with(letters)) begun.push_back(&word);
    if (const size_t distance = edit_distance(letters, its_letters); distance < too_far) {
      too_far = distance;
      closest = &word;
    }
  }
  if (closest == nullptr && begun.size() == 1) closest = begun[0];
  return closest == nullptr ? "" : fmt::format("Did you mean `{}`? ", *closest);
}

}  // namespace xferbench

#include "ranks/agreement.hpp"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/error.hpp"
#include "ranks/wire.hpp"

namespace xferbench {
namespace {

using FactsByName = std::map<std::string, std::string>;

constexpr size_t kDifferencesShown = 8;

std::string shown_fact(const FactsByName& facts, const std::string& name) {
  const auto found = facts.find(name);
  return found == facts.end() ? "unset" : fmt::format("'{}'", found->second);
}

void list_differences(const FactsByName& first, const FactsByName& other, size_t rank,
                      std::vector<std::string>& differences) {
  std::set<std::string> names;
  for (const auto& [name, value] : first) names.insert(name);
  for (const auto& [name, value] : other) names.insert(name);
  for (const std::string& name : names) {
    const std::string here = shown_fact(other, name);
    const std::string there = shown_fact(first, name);
    if (here == there) continue;
    differences.push_back(fmt::format("{} is {} on rank {} but {} on rank 0", name, here, rank, there));
  }
}

// Empty if there are none.
std::string differences_from_rank_zero(const Messages& all) {
  const auto first = unpack<FactsByName>(all.front());
  std::vector<std::string> differences;
  for (size_t rank = 1; rank < all.size(); ++rank) {
    if (!all[rank].empty() && all[rank] != all.front())
      list_differences(first, unpack<FactsByName>(all[rank]), rank, differences);
  }
  if (const size_t count = differences.size(); count > kDifferencesShown) {
    differences.resize(kDifferencesShown);
    differences.push_back(fmt::format("and {} more", count - kDifferencesShown));
  }
  return fmt::format("{}", fmt::join(differences, "; "));
}

}  // namespace

void require_agreement(Communicator& communicator, const Facts& facts) {
  const std::string differences =
      communicator.decide(pack(FactsByName(facts.begin(), facts.end())), differences_from_rank_zero);
  if (differences.empty()) return;
  throw InputError(
      fmt::format("the ranks disagree: {}. Start every rank with the same build, arguments and settings; "
                  "flags reach all hosts, but Open MPI passes a variable on only with -x NAME",
                  differences));
}

}  // namespace xferbench

#include "assess/best_trials.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace xferbench {

void judge_only_best_trials(std::span<JudgedTest> tests) {
  std::map<std::string, std::vector<Verdict*>> by_route;
  for (JudgedTest& test : tests) {
    for (const auto& [number, transfer] : entries_of<Transfer>(std::as_const(test.test))) {
      Verdict& verdict = test.verdicts.at(number);
      // A figure that cannot be trusted must not excuse the others.
      if (verdict.figure && verdict.rating != Rating::Untrusted)
        by_route[to_text(transfer.route, true)].push_back(&verdict);
    }
  }
  for (const auto& [route, trials] : by_route) {
    const Verdict* best = std::ranges::max(trials, {}, &Verdict::figure);
    for (Verdict* trial : trials) {
      if (trial == best || trial->rating != Rating::Low) continue;
      trial->rating = Rating::Unsaturated;
      trial->reasons = {"not the best trial of this sweep"};
    }
  }
}

}  // namespace xferbench

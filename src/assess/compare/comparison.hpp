#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "assess/compare/link_change.hpp"

namespace xferbench {

struct ComparedLink {
  size_t run = 0;  // whose link is `pair.after`
  LinkPair pair;
  Judgement judgement;
};

struct Comparison {
  bool of_many = false;             // each link is held against its median, and not against the first run
  std::vector<ComparedLink> links;  // of two runs, all; of more, those that stand out
  size_t link_count = 0;
  std::map<Change, size_t> tally;
  std::set<size_t> runs_behind;
  std::set<size_t> runs_ahead;   // only with `of_many`
  std::set<size_t> runs_failed;  // by their own status; of two runs, only the second counts

  [[nodiscard]] size_t count(Change change) const { return tally.contains(change) ? tally.at(change) : 0; }
  [[nodiscard]] bool failed() const {
    return !runs_behind.empty() || !runs_ahead.empty() || !runs_failed.empty();
  }
  // It may do neither, if the hosts were too busy to tell, or the sizes differ.
  [[nodiscard]] bool passed() const {
    return !failed() && count(Change::Unclear) + count(Change::OtherSize) == 0;
  }
};

// Two runs: each link of the second against the first. More, or two with `by_median`: each link against the
// median of all runs. `tolerance` is a fraction.
Comparison compare_runs(std::span<const Assessment* const> runs, double tolerance, bool by_median = false);

size_t link_count(const Assessment& run);

}  // namespace xferbench

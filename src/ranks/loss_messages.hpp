#pragma once

#include <fmt/ranges.h>

#include <span>
#include <string>

#include "base/error.hpp"

// How a rank that is missing is named. The MPI module shares these, so they are inline.

namespace xferbench {

// "rank 3", "ranks 1, 2 and 5 more".
inline std::string rank_list(std::span<const int> ranks) {
  constexpr size_t kShown = 8;
  if (ranks.size() <= kShown)
    return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(ranks, ", "));
  return fmt::format("ranks {} and {} more", fmt::join(ranks.first(kShown), ", "), ranks.size() - kShown);
}

inline RunError no_answer_from(std::span<const int> ranks) {
  return RunError(fmt::format(
      "no answer from {} in time: a process is dead or stuck, or a host is cut off. If it is only "
      "slow, raise --timeout",
      rank_list(ranks)));
}

inline RunError lost_rank(int rank, const std::string& cause) {
  return RunError(
      fmt::format("lost rank {}: {}. See whether it was killed or ran out of memory", rank, cause));
}

inline RunError lost_rank_zero(int own_rank, const std::string& cause) {
  return RunError(
      fmt::format("rank {} lost rank 0: {}. If rank 0 ended the run, its output says why", own_rank, cause));
}

}  // namespace xferbench

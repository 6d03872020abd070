#pragma once

#include <span>

#include "assess/judged_test.hpp"

namespace xferbench {

// For a sweep that tries many settings on the same routes. A slow trial shows a poor setting and not a poor
// link, so only the best trial of each route may stay rated low.
void judge_only_best_trials(std::span<JudgedTest> tests);

}  // namespace xferbench

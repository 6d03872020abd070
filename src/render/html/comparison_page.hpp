#pragma once

#include <span>
#include <string>

#include "assess/compare/comparison.hpp"
#include "results/run.hpp"

namespace xferbench {

// One page without scripts or outside resources.
std::string comparison_page(const Comparison& comparison, std::span<const Run> runs, double tolerance);

}  // namespace xferbench

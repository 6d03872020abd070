#pragma once

#include <span>
#include <string>

#include "assess/compare/comparison.hpp"
#include "results/run.hpp"

namespace xferbench {

std::string comparison_json(const Comparison& comparison, std::span<const Run> runs, double tolerance);

}  // namespace xferbench

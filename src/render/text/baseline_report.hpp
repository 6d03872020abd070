#pragma once

#include "assess/baseline/baseline.hpp"
#include "render/document.hpp"

namespace xferbench {

// A table of limits for each kind of machine, and then what was left out.
Document baseline_report(const Baseline& baseline);

}  // namespace xferbench

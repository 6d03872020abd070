#pragma once

#include <string>

#include "assess/baseline/baseline.hpp"

namespace xferbench {

// A limit file with each check on a line of its own, to be read and edited by hand.
std::string limit_file_text(const Baseline& baseline, const std::string& source);

}  // namespace xferbench

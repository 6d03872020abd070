#pragma once

#include <span>
#include <string>
#include <string_view>

#include "results/run.hpp"

namespace xferbench {

// How every such file begins.
inline constexpr std::string_view kJunitStart =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"xferbench\"";

// A suite for each run. It has a case for the verdict, and one for each check and part or, in a run without
// checks, for each test.
std::string junit_xml(std::span<const Run> runs);

}  // namespace xferbench

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace xferbench {

// "Did you mean `healthcheck`? ", if `typed` is a slip of the fingers away from a known word, or is the
// start of just one. Otherwise empty.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace xferbench

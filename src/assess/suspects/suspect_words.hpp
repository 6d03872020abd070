#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "assess/finding.hpp"
#include "assess/links/link_health.hpp"
#include "assess/suspects/suspect.hpp"

// The evidence and the cure that a suspect is given.

namespace xferbench {

// In a suspect's evidence, its alternatives follow these words.
inline constexpr std::string_view kUntoldApart = "; no test could tell it from";

// Ends its evidence with its alternatives, if it has any.
void state_doubt(Suspect& suspect);

// What one failing link showed, and how many of them there are in all.
std::string evidence_of(const LinkHealth& health, size_t links);

// "it affects 8 GPUs and 8 NICs; ". Empty for a part without members.
std::string summary_of_members(const Part& whole, const std::vector<Part>& members);

std::string_view usual_cure_for(PartKind kind);
std::string_view cure_for(const Part& whole, const std::vector<Part>& members);

Finding loss_of_rank(int rank);
Finding absence_of_rank(int rank);  // of one whose machine is absent

}  // namespace xferbench

#pragma once

#include <vector>

#include "cli/session.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// Rank 0's tests, on every rank. The others get what they need to run them: the entries, the settings, and
// whether they are watched. Between several ranks, a test may hold no probe.
std::vector<PresetTest> broadcast_follow_ups(std::vector<PresetTest> tests, const Session& session);

}  // namespace xferbench

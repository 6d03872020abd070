#pragma once

#include <optional>
#include <span>

#include "assess/links/health_limits.hpp"
#include "assess/links/link.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// Fits the iterations, the sizes and the timeout of a survey's tests to the time that is left, and says so in
// the intro. What the user or a limit has set stays.
void fit_to_time(Experiment& experiment, std::span<const SurveyEntry> survey, const PresetInput& input,
                 const std::optional<HealthLimits>& limits, double time_limit_s);

}  // namespace xferbench

#pragma once

#include "presets/stress/selftest_trials.hpp"

// Whether validation caught and named each fault of `selftest`.

namespace xferbench {

bool all_faults_were_caught(const SelftestTrials& trials, Results results);

Document selftest_view(const SelftestTrials& trials, Results results);

}  // namespace xferbench

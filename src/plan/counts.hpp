#pragma once

#include <functional>

#include "model/test_spec.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// Replaces each count of 0. CPU transfers share their node's free cores, over all ranks of the host. The
// others get their kind's default count, which for kernels and storage is still 0: the engine searches
// for theirs.
void complete_counts(TestSpec& test, const Cluster& cluster);

// The engine searches for one count for the transfers with storage, and for one for the others.
bool has_open_counts(const TestSpec& test, bool with_storage = false);

// The most sub-executors that each transfer of count 0 can have, with a compute unit for each.
int fair_count(const TestSpec& test, const Settings& settings, const Cluster& cluster);

// The one count that serves the test's transfers of count 0 best. `time_with(count)` measures.
// With MIN_VAR_SUBEXEC or MAX_VAR_SUBEXEC it tries every count between them. Otherwise it halves the
// GPU's share of compute units, or the deepest queue, for as long as that costs little.
int best_count(const TestSpec& test, const Settings& settings, const Cluster& cluster,
               const std::function<double(int)>& time_with, bool with_storage = false);

// The share of each transfer's bytes that is enough to compare counts by. `time_of_share` runs the test on a
// share, and returns the milliseconds.
double trial_share(double least, const std::function<double(double)>& time_of_share);
// For `least`. That of a whole test is the largest of its ranks' own.
double least_trial_share(const TestSpec& test);

}  // namespace xferbench

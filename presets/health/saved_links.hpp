#pragma once

#include <vector>

#include "assess/baseline/baseline.hpp"
#include "assess/judged_test.hpp"

namespace xferbench {

// The links that a saved run of `healthcheck`, `doctor` or `overview` measured, each with its best figure.
// It is empty for any other run.
std::vector<SavedLink> saved_links(const Assessment& run, const Cluster& cluster);

}  // namespace xferbench

#pragma once

#include <cstddef>
#include <span>

#include "assess/judged_test.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// A transfer between host memory and a drive that had nothing else to do.
struct DriveMeasurement {
  size_t test = 0;
  size_t entry = 0;
};

// Fails the run, with a suspect, for each drive that gave back wrong data or is far slower than its siblings.
// A slow drive's verdict becomes Low. Measurements of tests that have not run are passed over.
void judge_drives(Assessment& run, std::span<const DriveMeasurement> measurements, const Cluster& cluster);

}  // namespace xferbench

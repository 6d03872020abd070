#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "results/run.hpp"

namespace xferbench {

// What the verdict line says about a run's tests. A long run need not keep the tests for it.
struct TestTally {
  size_t count = 0;
  bool any_unvalidated = false;
  std::optional<JudgedTest> first_failed;

  void add(const JudgedTest& test, bool failure_expected = false);
};

TestTally tally_of(const Run& run);  // of the tests that it holds

// The verdict as one line of printable text that starts with PASS or FAIL. The first 80 bytes of a failure
// hold the host and the part. A run without a verdict says FAIL and why, and names no part.
std::string verdict_line(const Run& run, const TestTally& tests);

std::string run_name(const Run& run);                // "healthcheck", "example.cfg"
std::string host_of_rank(const Run& run, int rank);  // "unknown-host" if the run does not say

// The GPUs and NICs that an entry names or, if there are none, the host that runs it.
std::vector<Part> devices_in(const TestEntry& entry, const Cluster& cluster);

}  // namespace xferbench

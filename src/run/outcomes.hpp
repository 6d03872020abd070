#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/test_result.hpp"
#include "run/executors/work.hpp"
#include "run/test_wire.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

// What the executors report is logged, and checked.

namespace xferbench {

struct EntrySamples {
  Executor row;
  EntryResult measured;
  std::vector<double> lap_us;  // single laps; only their percentiles, from close(), go to rank 0
};

// The timed iterations of one rank's executors. Rank 0 gets all logs once, when a test ends.
struct SampleLog {
  std::map<size_t, EntrySamples> entries;
  std::map<Executor, std::vector<double>> executors;
  std::vector<double> wall_samples_ms;

  void add(const Outcomes& outcomes, const TestSpec& test, const Settings& settings);
  void close(const Settings& settings);
};

void serialize(auto& archive, ComputeUnit& unit) { archive(unit.xcc, unit.unit); }
void serialize(auto& archive, SampleLog& log) { archive(log.entries, log.executors, log.wall_samples_ms); }

void serialize(auto& archive, StorageMethod& method) {
  archive(method.path, method.interface, method.why_staged, method.why_cached);
}

void serialize(auto& archive, EntrySamples& samples) {
  EntryResult& measured = samples.measured;
  archive(samples.row, measured.samples_ms, measured.units, measured.lap_percentiles_us, measured.readings,
          measured.storage);
}

// Fills in the figures of `result`, whose test is set. Throws TestFailed unless
// every entry has a time for every iteration, and a positive one unless it is a probe.
void merge_logs(std::vector<SampleLog> logs, TestResult& result);

// Checks of what one rank's executors report, for work that leaves nothing in memory to check.

// Every half must have seen every lap of the test, and every probe must have found its own work right.
std::vector<Failure> check_completion(const Outcomes& outcomes, const TestSpec& test, const Cluster& cluster,
                                      const std::string& moment);

// `expected` has, for each transfer of this rank that only reads, the checksum of all its passes.
std::vector<Failure> check_checksums(const Outcomes& outcomes,
                                     const std::map<size_t, std::uint64_t>& expected, const TestSpec& test,
                                     const Cluster& cluster, const std::string& moment);

}  // namespace xferbench

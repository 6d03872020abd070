#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assess/check.hpp"
#include "assess/counters/counter_judge.hpp"
#include "assess/finding.hpp"
#include "assess/suspects/suspect.hpp"
#include "assess/verdict.hpp"
#include "model/test_result.hpp"

namespace xferbench {

// A test's measurements with their judgement. Of a dry run it holds the test, its settings, its warnings
// and what is expected.
struct JudgedTest : TestResult {
  size_t number = 0;                                 // from 1
  std::string label;                                 // a preset's name for it, or the `##` line above it
  bool with_rank = false;                            // its run has several ranks, so names show them
  std::vector<Verdict> verdicts;                     // beside test.entries
  std::vector<std::optional<double>> executor_gbps;  // beside executors; empty for one without transfers
};

JudgedTest judge_test(TestResult result, const Cluster& cluster);

// All that was judged in a run.
struct Assessment {
  std::vector<JudgedTest> tests;
  std::vector<Finding> findings;  // of `doctor` and `healthcheck`
  bool passed = true;
  std::vector<Suspect> suspects;  // the fewest parts that explain all failures; none on a pass
  std::vector<Check> checks;      // of `overview`, `healthcheck` and `doctor`
  std::vector<CounterChange> counters;
  std::vector<std::string> untested;  // what a check left out, and why
};

// Gives `run` what it left out. Returns whether that leaves it without a verdict, since it found no fault in
// the rest. It has then not passed.
bool add_untested(Assessment& run, std::vector<std::string> untested);

// What was found on the hosts of all ranks. It is unset if they were not inspected, as in a run cut short.
using HostFindings = std::optional<std::vector<Finding>>;

// Refers to one entry of a test, or to none.
struct TestEntry {
  const JudgedTest* test = nullptr;
  size_t number = 0;

  explicit operator bool() const { return test != nullptr; }
  auto operator<=>(const TestEntry&) const = default;

  // Null if the entry is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&test->test.entries.at(number));
  }
  [[nodiscard]] const Verdict& verdict() const { return test->verdicts.at(number); }
  [[nodiscard]] std::span<const double> samples_ms() const;
  [[nodiscard]] const StorageMethod* storage() const;  // null unless it is a measured transfer with storage
  [[nodiscard]] std::string name() const;       // "G0->G0->G1", or two such routes with " <+> " between them
  [[nodiscard]] std::string_view unit() const;  // of its figure: "GB/s", "us" or "ns"
  [[nodiscard]] std::uint64_t bytes() const;    // 0 if it has no size
  [[nodiscard]] int sub_executors() const;      // 0 unless it is a transfer
  [[nodiscard]] size_t shown_number() const;    // probes are numbered by themselves, from 0
};

// Its transfers, then its ping-pongs, then its probes: the order of result files.
std::vector<TestEntry> listed_entries(const JudgedTest& test);

bool measures_speed(const Entry& entry);  // clock skew is no speed

// Those of the listed entries that measure a speed. A skipped test has none.
std::vector<TestEntry> speed_entries(const JudgedTest& test);

// The shown numbers of the entries whose figure is noisy.
std::vector<size_t> noisy_entries(const JudgedTest& test);

}  // namespace xferbench

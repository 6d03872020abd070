#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/test_spec.hpp"

namespace xferbench {

enum class FailureKind : std::uint8_t {
  NeverWritten,
  FlippedBits,
  ForeignData,  // of another transfer or offset
  OutOfBounds,
  SourceDamaged,
  WrongChecksum,
  WrongData,  // none of the above fits
  Stall,
  Runtime,
  LostRank,     // the test needs a rank that has left the run
  Unavailable,  // between ranks only: the engine turns it into TestResult::skip_reason
};

// The part that a collective library has in a failure.
enum class LibraryFault : std::uint8_t {
  None,
  Error,      // it reported one
  Stall,      // it did not finish
  SlowStart,  // it was still starting, although every member had called it
};

struct Failure {
  FailureKind kind = FailureKind::Runtime;
  std::optional<size_t> entry;  // the transfer that is to blame, if one is
  std::string message;          // a headline, then any lines of detail
  std::optional<int> rank;      // on which it happened, if that is known
  LibraryFault library = LibraryFault::None;
};

enum class Validation : std::uint8_t { EveryIteration, LastIteration, Off };

struct ComputeUnit {
  int xcc = 0;
  int unit = 0;  // logical, as CU_MASK counts

  auto operator<=>(const ComputeUnit&) const = default;
};

// How the data of a transfer with storage travelled.
struct StorageMethod {
  // "host" for host memory. For GPU memory "direct", "staged" through host memory, or "mixed" if only the
  // unaligned ends were staged.
  std::string path;
  std::string interface;   // "io_uring", "threads", "cuFile" or "hipFile"
  std::string why_staged;  // of a staged path
  std::string why_cached;  // empty unless a cache, and not the drive, may have set the pace

  bool operator==(const StorageMethod&) const = default;
};

// What was measured of one entry. The lists have an item for each timed iteration, unless they say otherwise.
struct EntryResult {
  // Of a transfer, divided by NUM_SUBITERATIONS. Of a ping-pong, all its laps.
  std::vector<double> samples_ms;
  std::vector<std::vector<ComputeUnit>> units;  // of a kernel's transfer, under SHOW_ITERATIONS
  std::vector<double> lap_percentiles_us;       // of a ping-pong: one for each of SHOW_PERCENTILES
  std::vector<std::vector<double>> readings;    // of a probe: each ProbeSample's further figures
  std::optional<StorageMethod> storage;
};

struct ExecutorResult {
  Executor executor;            // no slots or sub-index; an N executor appears as the NIC it resolved to
  std::vector<size_t> entries;  // its transfers and the ping-pongs that it pings, in rising order
  std::vector<double> samples_ms;
};

// A failed test has no figures: the result vectors are then empty.
struct TestResult {
  TestSpec test;  // with the sub-executor counts that were used
  Validation validation = Validation::EveryIteration;
  // The settings that were not at their defaults, as variable and value.
  std::vector<std::pair<std::string, std::string>> settings;
  std::vector<Failure> failures;
  std::vector<std::string> warnings;

  std::vector<EntryResult> entries;       // beside test.entries
  std::vector<ExecutorResult> executors;  // sorted
  std::vector<double> wall_samples_ms;    // host clock, release to finish, on the slowest rank

  // Why this machine could not give what the test is to measure. It then has neither figures nor failures.
  std::string skip_reason;

  [[nodiscard]] bool passed() const { return failures.empty(); }
  [[nodiscard]] bool skipped() const { return !skip_reason.empty(); }
};

}  // namespace xferbench

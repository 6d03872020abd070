#pragma once

#include <optional>

#include "cli/cli.hpp"
#include "tests/emulated/emulated_nics.hpp"
#include "tests/emulated/emulation.hpp"
#include "tests/emulated/modelled_times.hpp"

namespace xferbench {

// One rank's emulated hardware, as a platform for the command line.
class EmulatedRank {
 public:
  EmulatedRank(const Emulation& emulation, int rank, EmulatedNetwork& network);

  // The platform then refers to this object.
  void put_under(Platform& platform);

  [[nodiscard]] size_t entries_given() const { return entries_given_; }  // to its engine, over all tests

 private:
  TestResult run_test(const TestSpec& test, const Settings& settings, const RunTest& run,
                      const Cluster& cluster, Communicator& communicator);

  bool shrinks_;
  bool in_one_process_;  // only then can the emulated collective library reach all ranks
  EmulatorOptions options_;
  Machine machine_;
  EmulatedNetwork& network_;
  std::optional<EmulatedNics> nics_;  // empty where the machine names real ones
  std::optional<ModelledTimes> times_;
  size_t entries_given_ = 0;
};

}  // namespace xferbench

#pragma once

#include <map>
#include <vector>

#include "model/test_result.hpp"
#include "settings/settings.hpp"
#include "tests/doubles/link_model.hpp"

namespace xferbench {

// The product times CPUs, NICs and some copies by the host's clock, which in an emulated run shows only how
// busy this computer is. This puts modelled times in their place once a test has run and been validated.
// All transfers of the test count as simultaneous, on whichever rank they run.
class ModelledTimes {
 public:
  // Both outlive it.
  ModelledTimes(const Cluster& cluster, const EmulatorOptions& options)
      : cluster_(cluster), options_(options) {}

  // For rank 0, which alone has times. The test began so many seconds after the start.
  void replace_host_times(TestResult& result, const Settings& settings, double began_s);

  // For each entry, one iteration's milliseconds without noise. Not a number if it crosses a dead part.
  std::vector<double> iteration_ms(const TestSpec& test, double at_s);

 private:
  struct Crossing {
    const DataPaths* host;
    PathLeg leg;
  };

  const DataPaths& paths_of(int rank);
  std::vector<Crossing> crossings_of(const Route& route);
  double half_lap_s(const Route& half) const;
  std::vector<double> all_samples_ms(const TestResult& result, double began_s);

  const Cluster& cluster_;
  const EmulatorOptions& options_;
  std::map<int, DataPaths> paths_;  // by rank
  std::uint64_t tests_ = 0;
};

}  // namespace xferbench

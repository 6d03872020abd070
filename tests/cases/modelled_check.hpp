#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "presets/preset.hpp"
#include "topology/machine.hpp"

// Runs `healthcheck` or `doctor` on the emulator's modelled times alone. No data moves, so it is quick enough
// for thousands of runs. The hosts' state is not inspected.

namespace xferbench {

struct ModelledCheck {
  bool passed = false;
  std::vector<std::string> accused;  // the subject of each problem
  std::string text;
  size_t tests = 0;
  double seconds = 0;  // of all iterations, with the warm-ups
  std::vector<std::string>
      suspects;  // "R0/gpu2/memory in", and a line for each alternative without a direction
};

// For many runs on one cluster. The tests, and what is expected of them, are worked out once for as long as
// no run needs further tests.
class ModelledChecker {
 public:
  ModelledChecker(const Cluster& cluster, std::string preset, std::string limit_file = "")
      : cluster_(cluster), name_(std::move(preset)), limit_file_(std::move(limit_file)) {}

  // `plants` are as for --plant.
  ModelledCheck run(const std::vector<std::string>& plants, std::uint64_t seed);
  [[nodiscard]] const Assessment& last_run() const { return run_; }

 private:
  void build();

  const Cluster& cluster_;
  std::string name_;
  std::string limit_file_;
  Settings settings_;
  std::unique_ptr<Preset> preset_;
  Experiment experiment_;
  Assessment run_;
};

ModelledCheck run_modelled(const Cluster& cluster, const std::vector<std::string>& plants = {},
                           std::uint64_t seed = 1, const std::string& preset = "healthcheck");

// Rank r is machine r modulo their number in that file of machines/.
Cluster case_cluster(const std::string& machine, int ranks = 1);

// As CUDA_VISIBLE_DEVICES would show it.
Machine with_gpus(Machine machine, const std::vector<int>& chosen);

}  // namespace xferbench

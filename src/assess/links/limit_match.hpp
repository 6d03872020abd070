#pragma once

#include <compare>
#include <optional>
#include <string>

#include "base/json_input.hpp"
#include "topology/machine.hpp"

// Which machines a set of limits is for.

namespace xferbench {

// What sound machines with equal figures have in common. It leaves out what a single faulty part changes,
// other than the number of GPUs.
struct MachineKind {
  int gpus = 0;
  std::string gpu_model;  // the names of different models are joined with " + "
  std::string cpu_model;
  std::optional<int> cpu_cores;  // only without GPUs, where the cores make the figures
  std::optional<int> nic_gbit;   // of its fastest port; 0 without one

  auto operator<=>(const MachineKind&) const = default;
};

MachineKind kind_of_machine(const Machine& machine);

// The "match" of a limit file.
class LimitMatch {
 public:
  explicit LimitMatch(const JsonInput& match);

  [[nodiscard]] bool fits(const Gpu& gpu) const;
  // More GPUs of the model that it has, or faster NICs.
  [[nodiscard]] bool wants_more_parts(const Machine& machine) const;
  // The first thing that does not fit.
  [[nodiscard]] std::optional<std::string> misfit(const Cluster& cluster) const;
  [[nodiscard]] std::optional<std::string> misfit(const Machine& machine, const std::string& owner) const;

 private:
  std::optional<int> count_;
  std::optional<int> units_;
  std::optional<std::string> name_;
  std::optional<std::string> architecture_;
  std::optional<std::string> gpu_model_;
  std::optional<std::string> cpu_model_;
  std::optional<int> cpu_cores_;
  std::optional<int> nic_gbit_;
};

}  // namespace xferbench

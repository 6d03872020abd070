#pragma once

#include <string>
#include <vector>

#include "tests/assess/suspects/fleet_model.hpp"

// A cluster with one to five random faults, and what a check can be expected to make of them.

namespace xferbench {

struct RandomCase {
  FleetShape shape;
  std::vector<FleetFault> faults;

  // The planted list is then the shortest explanation, and a test can reach each of its faults.
  [[nodiscard]] bool faults_are_apart() const;
  // Whether the machine lacks the third GPU, third host or second rail that would tell this part from
  // another.
  [[nodiscard]] bool cannot_be_singled_out(const FleetFault& fault) const;
  // Whether it lies in a cable, and no sound NIC is left that would share an uplink with that cable.
  [[nodiscard]] bool may_be_an_uplink(const FleetFault& fault) const;
  // Whether no transfer can cross this part in one direction only, with a partner that is known to be sound.
  [[nodiscard]] bool has_no_telling_direction(const FleetFault& fault) const;
  // Whether it has no sound sibling, and still gives what sound hardware was seen to give.
  [[nodiscard]] bool looks_sound(const FleetFault& fault) const;

  [[nodiscard]] std::string description() const;
};

FleetShape random_shape(int number, int most_hosts);

// Cases of an even number have their faults apart. In the others, faults lie wherever they fall.
RandomCase random_case(int number, const FleetShape& shape);

// The same on at least two hosts, with a further uplink of any number of them, on one rail or on all.
RandomCase random_case_with_uplink(int number, FleetShape shape);

}  // namespace xferbench

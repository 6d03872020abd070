#pragma once

#include <vector>

#include "topology/host_state.hpp"
#include "topology/machine.hpp"

// The state of the PCIe links between a device and the root. A PciHop of zeros means unknown.

namespace xferbench {

struct LinkTraining {
  PciHop capable;  // what both ends can do
  PciHop trained;
  bool idle = false;  // it was seen only without load, when a link may slow down to save power
};

// From the root down.
std::vector<LinkTraining> gpu_link_training(const Machine& machine, int gpu, const HostState& state);
std::vector<LinkTraining> nic_link_training(const Nic& nic, const HostState& state);

}  // namespace xferbench

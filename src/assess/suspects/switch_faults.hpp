#pragma once

#include <cstdint>
#include <vector>

#include "assess/suspects/larger_parts.hpp"

namespace xferbench {

// A PCIe switch whose uplink could explain why the devices behind it fail toward the host.
struct SwitchFault {
  enum class Support : std::uint8_t {
    Shown,     // traffic between its devices is better, so they are not to blame
    Untested,  // no traffic between them was tested, so they could each have a fault instead
    Possible,  // the traffic between them fails too, so the devices are named, and the switch is a doubt
  };

  Part part;
  Support support = Support::Possible;
  std::vector<PartMember> members;  // the accused uses that it explains. In is from the host into the switch
};

// One for each direction in which a switch may be at fault.
std::vector<SwitchFault> switch_faults(const FaultMap& faults, const PartFinder& parts);

// Whether a device has shown that the uplink above it carries more than this. 0 stands for a broken uplink.
bool rules_out_uplink(const UseRecord& device, double uplink_gbps);

// Of a NIC, a GPU or a piece of it.
bool is_behind_switch(const Part& device, const Part& pcie_switch, const Cluster& cluster);

}  // namespace xferbench

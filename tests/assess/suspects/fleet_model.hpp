#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "assess/judged_test.hpp"
#include "topology/machine.hpp"

// A cheap model of what a cluster's transfers give. It knows routes, and nothing of the product's paths,
// parts or criteria. No data moves, so a thousand hosts take seconds.

namespace xferbench {

struct FleetShape {
  bool mesh = false;  // MI300X with direct links, or else H100 on a switch
  int hosts = 1;
  int gpus = 8;
  int nics = 8;                  // NIC n is beside GPU n
  bool rails_are_joined = true;  // a NIC reaches those of other rails
  int partitions = 1;            // so many consecutive GPUs are one card
};

enum class FleetPiece : std::uint8_t {
  Memory,
  HostLink,
  Fabric,
  DirectLink,
  Gpu,
  PeerReads,
  Nic,
  GpuDirect,
  Node,
  Host,
  Rail,
  Uplink,
  Switch,  // above a GPU and its NIC. In is from the host
};
enum class FleetEffect : std::uint8_t { Slow, SlowIn, SlowOut, Dead, Corrupt, Lost };

struct FleetFault {
  FleetPiece piece = FleetPiece::Memory;
  int host = 0;
  int index = 0;  // of the GPU, NIC, node, rail or switch; of an uplink, its last host
  int other = 0;  // a direct link's higher GPU; for a lost host, the tests that it still takes part in
  FleetEffect effect = FleetEffect::Slow;
  double share = 0.5;
  bool in_cable = false;    // of a NIC or a rail: what a NIC sends to itself is spared
  std::optional<int> rail;  // of an uplink that serves only one

  [[nodiscard]] std::string part() const;       // "R3/nic4"
  [[nodiscard]] std::string direction() const;  // "in", "out" or "both"
};

struct FleetCheck {
  Assessment run;
  std::string text;
  size_t surveyed = 0;  // the tests that were planned before the first ran
  size_t batches = 0;   // of further tests
};

Cluster fleet_of(const FleetShape& shape);

// Runs the product's preset on the model's figures.
FleetCheck check_fleet(const FleetShape& shape, const std::vector<FleetFault>& faults, std::uint64_t seed = 1,
                       const std::string& preset = "healthcheck", const std::string& limits = "none");

// "R3/nic4 out", and with alternatives "R3/nic4 out or R4/nic4".
std::vector<std::string> suspects_in(const FleetCheck& check);

inline std::vector<std::string> suspects_for(const FleetShape& shape, const std::vector<FleetFault>& faults) {
  return suspects_in(check_fleet(shape, faults));
}

}  // namespace xferbench

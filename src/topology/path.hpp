#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "model/test_spec.hpp"
#include "topology/machine.hpp"
#include "topology/part.hpp"

namespace xferbench {

enum class ChannelKind : std::uint8_t {
  HostMemory,
  GpuMemory,
  Pcie,
  CoherentHostLink,  // a GPU's host link of any other kind; host_link_of() says which
  GpuLink,
  NicPort,
  Storage,  // without a PCIe link of its own, and so without a peak
};

// A memory, or one direction of a link.
struct Channel {
  ChannelKind kind = ChannelKind::HostMemory;
  std::string name;      // "PCIe 5 x16"
  std::string place;     // "0000:1b:00.0", "GPU 0 to GPU 1"; may be empty
  std::string identity;  // equal wherever two routes meet on it, whichever rank names it
  double peak_gbps = 0;  // 0: unknown
  std::string opposite;  // on PCIe and host links, the identity of the direction that carries its requests
  Part part;
  Direction direction = Direction::Both;
  int pcie_generation = 0;

  auto operator<=>(const Channel&) const = default;
};

struct Crossing {
  Channel channel;
  int times = 1;  // for each byte of the transfer
};

// All that a legal route's data passes through, in order. Host memory is listed only if nothing else is.
std::vector<Crossing> path_of(const Route& route, const Cluster& cluster);

bool crosses_pcie(const Route& route, const Cluster& cluster);

}  // namespace xferbench

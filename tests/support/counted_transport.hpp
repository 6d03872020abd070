#pragma once

#include <cstdint>
#include <memory>

#include "ranks/transport.hpp"

namespace xferbench {

// What one rank has sent and received.
struct RankTraffic {
  std::uint64_t messages = 0;
  std::uint64_t exchanged_bytes = 0;  // between rank 0 and the others
  std::uint64_t relayed_bytes = 0;    // between a parent and its children
};

// Adds all that passes through `transport` to `traffic`, which outlives it.
std::unique_ptr<Transport> counted(std::unique_ptr<Transport> transport, RankTraffic& traffic);

}  // namespace xferbench

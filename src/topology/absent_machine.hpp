#pragma once

#include <string>
#include <string_view>

#include "topology/machine.hpp"

namespace xferbench {

inline constexpr std::string_view kAbsentOrigin = "absent: its rank never described it";

// Holds the place of a rank that never joined, or was lost before it had described its host. Nothing in it
// can be used, so no test needs it. It is no evidence of what that host lacks.
inline Machine absent_machine(int rank) {
  return {.hostname = "unknown-host",
          .host_id = "absent " + std::to_string(rank),
          .origin = std::string(kAbsentOrigin),
          .nodes = {{.memory_allowed = false, .distances = {0}}}};
}

inline bool is_absent(const Machine& machine) { return machine.origin == kAbsentOrigin; }

}  // namespace xferbench

#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/location.hpp"
#include "topology/machine.hpp"

namespace xferbench {

inline size_t device_count(DeviceKind device, const Machine& machine) {
  return std::array{machine.nodes.size(), machine.gpus.size(), machine.nics.size(), machine.drives.size()}.at(
      static_cast<size_t>(device));
}

// How many indices a kind of memory or executor has on this machine.
template <class Kind>
int index_count(Kind kind, const Machine& machine) {
  return static_cast<int>(device_count(traits_of(kind).indexed_by, machine));
}

// The cause and the cure, if the rank, the device or the kind is not there or may not be used.
std::optional<std::string> why_unavailable(const Memory& memory, const Cluster& cluster);
std::optional<std::string> why_unavailable(const Executor& executor, const Cluster& cluster);

}  // namespace xferbench

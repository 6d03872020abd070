#pragma once

#include <cstdint>

namespace xferbench {

// Who is using a GPU just now. Display servers and monitors do not count. It is all zero if the driver does
// not say. Processes are counted and not named, because the driver's ids may be those of another namespace.
struct GpuUsage {
  int processes = 0;               // with this one, if it `holds`
  bool holds = false;              // this process has a context or a queue there
  std::uint64_t hidden_bytes = 0;  // held by processes that the driver does not show to this one
};

}  // namespace xferbench

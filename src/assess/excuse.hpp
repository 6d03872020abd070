#pragma once

#include <optional>
#include <string>

#include "assess/expected.hpp"
#include "model/test_spec.hpp"
#include "topology/machine.hpp"

namespace xferbench {

inline constexpr double kExcuseMargin = 0.1;  // the part of an excused rate that a sound link surely reaches

// Why a transfer may be slow on a sound link.
struct Excuse {
  std::string reason;
  double gbps = 0;  // what the executor should still move once it has started
  double margin = kExcuseMargin;
};

// For a transfer that is copied in pieces, by calls whose cost is the host's and the runtime's. `of_executor`
// is the excuse that its executor has for any transfer. The peak must be known.
Excuse pieces_excuse(const Transfer& transfer, const ExpectedRate& expected,
                     const std::optional<Excuse>& of_executor, const Cluster& cluster);

}  // namespace xferbench

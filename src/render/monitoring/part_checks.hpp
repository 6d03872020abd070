#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/run.hpp"

namespace xferbench {

// The worst comes first.
enum class PartState : std::uint8_t { Failed, Passed, Unjudged };

// The stored judgements of one part in one check.
struct PartCheck {
  std::string check;  // "Host to GPU", "Error counters"
  std::string part;
  std::string host;
  PartState state = PartState::Unjudged;
  std::string reason;                // why it failed or was not judged
  std::vector<std::string> details;  // a line for each link, counter or finding
};

// A link that fails counts against its suspect, and not against the sound parts that it also crosses. Only a
// run that failed has a part that failed.
std::vector<PartCheck> part_checks(const Run& run);

// The part that a link is meant to test. Old result files name only its host.
std::string part_of_link(const CheckedLink& link);

}  // namespace xferbench

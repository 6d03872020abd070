#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ranks/communicator.hpp"

namespace xferbench {

// Names and values, such as {"the version", "0.1.0"} or {"NUM_ITERATIONS", "10"}.
using Facts = std::vector<std::pair<std::string, std::string>>;

// Throws InputError on every rank, naming the ranks and the facts that differ from rank 0's.
// A fact that a rank leaves out counts as unset there.
void require_agreement(Communicator& communicator, const Facts& facts);

}  // namespace xferbench

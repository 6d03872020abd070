#pragma once

#include <cstddef>

#include "run/layout.hpp"

namespace xferbench {

// Adds the buffers of this rank's members, and their work.
void lay_out_collective(Layout& layout, const Collective& collective, size_t entry, int rank);

// Changes the work as the fault of --inject asks. May add a buffer to the layout.
void plant_in_collective(Layout& layout, CollectiveWork& work, const Settings& settings);

}  // namespace xferbench

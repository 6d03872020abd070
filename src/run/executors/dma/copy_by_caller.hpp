#pragma once

#include "run/executors/work.hpp"
#include "run/memory/buffer_set.hpp"

namespace xferbench {

// Whether the runtime stages, migrates or encrypts the data of this DMA copy with the calling thread. Events
// do not see that work, and it brings the data into the CPU's caches.
bool needs_the_caller(const Work& work, const BufferSet& buffers);

}  // namespace xferbench

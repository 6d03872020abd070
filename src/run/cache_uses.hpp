#pragma once

#include "run/executors/work.hpp"
#include "run/memory/buffer_set.hpp"

namespace xferbench {

// How the transfers of an assignment use this rank's buffers and GPUs.
CacheUses cache_uses_of(const Assignment& assignment, const BufferSet& buffers);

}  // namespace xferbench

#pragma once

#include <vector>

#include "gpu/gpu_runtime.hpp"

namespace xferbench {

inline std::vector<CopyRange> ranges_in(const CopyBatch& batch) {
  std::vector<CopyRange> ranges(batch.sizes.size());
  for (size_t i = 0; i < ranges.size(); ++i)
    ranges[i] = {batch.destinations[i], batch.sources[i], batch.sizes[i]};
  return ranges;
}

}  // namespace xferbench

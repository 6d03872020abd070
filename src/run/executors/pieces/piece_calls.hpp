#pragma once

#include <cstdint>
#include <functional>

#include "gpu/gpu_runtime.hpp"
#include "run/executors/job.hpp"

namespace xferbench {

// The calls with which a program copies the pieces of one work.
struct PieceCalls {
  // One pass is cut into steps, between which a cancelled job stops.
  std::uint64_t steps = 1;
  std::function<void(GpuStream&, std::uint64_t step)> make;
  // Calls of the same kind on scratch memory. A program's thread has its driver in the CPU's caches,
  // and checking the last iteration has pushed it out of ours.
  std::function<void(GpuStream&)> lead_in;
  // Tells whether the list of pieces reached the GPU unchanged. Empty if the calls upload no list.
  std::function<bool()> list_is_intact;
};

PieceCalls calls_by_engine(const Work& work, const JobContext& context);  // of executor D or B
PieceCalls calls_by_kernel(const Work& work, const JobContext& context);

}  // namespace xferbench

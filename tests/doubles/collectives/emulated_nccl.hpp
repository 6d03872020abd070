#pragma once

#include <string>

#include "collectives/collective_library.hpp"

namespace xferbench {

// NCCL's entry points for the emulated GPUs of one process, unless `choice` is "none". The variables are
// this process's own.
//
// XFERBENCH_TEST_LIBRARY_FAULT=WHAT:MEMBER plants a fault in the library. That member hangs when it joins
// (`join-hangs`), gets an error then (`join-fails`), never starts its kernels (`kernel-hangs`) or receives a
// flipped bit (`corrupts`).
CollectiveLibrary emulated_collective_library(GpuVendor vendor, const std::string& choice);

}  // namespace xferbench

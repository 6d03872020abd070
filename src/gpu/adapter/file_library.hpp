#pragma once

#include <functional>
#include <memory>
#include <string>

#include "gpu/direct_file.hpp"
#include "gpu/gpu_info.hpp"
#include "gpu/runtime_variables.hpp"

namespace xferbench {

// cuFile or hipFile. Their binary interfaces are the same but for the names, so neither's header is needed.
struct FileLibrary {
  std::string name;
  std::function<void*(const std::string& suffix)> function;  // "Read" finds cuFileRead; null if it is absent
  std::string refusal;                                       // empty if it can be used
};

// Loads the vendor's library, which then stays loaded.
FileLibrary load_file_library(GpuVendor vendor);

// Opens its driver. Both libraries fall back to copies through host memory without a word, so one whose
// fallback cannot be turned off gets a refusal.
FileLibrary start_file_library(FileLibrary library, GpuVendor vendor, const VariableLookup& variables);

// `select_gpu` makes the buffer's GPU the current one of the calling thread. Throws RunError.
std::unique_ptr<DirectFile> make_direct_file(const FileLibrary& library, const DirectFileRequest& request,
                                             std::function<void()> select_gpu);

}  // namespace xferbench

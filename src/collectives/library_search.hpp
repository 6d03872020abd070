#pragma once

#include <string>
#include <vector>

#include "gpu/gpu_info.hpp"

// Where NCCL or RCCL may lie. Each function gives arguments for dlopen, the best first.

namespace xferbench {

// The library path, then ROCm's folder, then the Python environments that the variables of this process name.
std::vector<std::string> usual_library_files(GpuVendor vendor);

// The file itself, or what lies in a folder: an installation, a build, a Python environment or its packages.
std::vector<std::string> library_files_at(const std::string& path, GpuVendor vendor);

}  // namespace xferbench

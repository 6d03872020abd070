#pragma once

#include <string>
#include <vector>

#include "gpu/gpu_info.hpp"

namespace xferbench {

// The NCCL_ and RCCL_ variables that the library will see, each as "NAME=VALUE", sorted. They come
// from the environment and from the library's own configuration files.
std::vector<std::string> library_variables(GpuVendor vendor);

}  // namespace xferbench

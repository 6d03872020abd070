#pragma once

#include <string>

#include "collectives/nccl_api.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// NCCL or RCCL, as this process has it. Once loaded it stays, since its threads may outlive any object.
struct CollectiveLibrary {
  CollectiveLibraryInfo info;
  NcclApi api;  // set only if info.present()
};

// `choice` is a file or a folder, "none", or empty to search. Throws InputError if the file or folder holds
// no library that can be used. A search that finds none says why in `info`.
CollectiveLibrary load_collective_library(GpuVendor vendor, const std::string& choice);

}  // namespace xferbench

#pragma once

#include <vector>

#include "settings/settings.hpp"
#include "topology/hwloc_tree.hpp"
#include "topology/machine.hpp"
#include "topology/storage/storage_paths.hpp"
#include "topology/system_files.hpp"
#include "topology/verbs_devices.hpp"

namespace xferbench {

// What the GPU runtime, the verbs library and the storage paths show.
struct FoundDevices {
  GpuVendor vendor = GpuVendor::None;
  std::vector<GpuInfo> gpus;
  std::vector<VerbsDevice> nics;
  std::vector<FoundDrive> drives;
};

// Places the devices in the tree. It sees the system only through its arguments.
Machine assemble_machine(const HwlocTree& tree, const SystemFiles& files, const FoundDevices& devices,
                         const SystemSettings& settings);

}  // namespace xferbench

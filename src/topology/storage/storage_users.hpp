#pragma once

#include <functional>
#include <string>

#include "topology/system_files.hpp"

// Who uses a file or a block device without claiming it, so that the kernel would let us overwrite it.

namespace xferbench {

// The number of the block device at a path, such as "259:1". Empty if it is none.
using DeviceNumbers = std::function<std::string(const std::string& path)>;

std::string block_device_number(const std::string& path);

// "the loop device loop3", or for a device also "process 4711". A disk and its partitions have the same
// users. Empty if none is seen. `target` has its links resolved.
std::string other_user_of(const SystemFiles& files, const std::string& target,
                          const DeviceNumbers& number_of = block_device_number);

}  // namespace xferbench

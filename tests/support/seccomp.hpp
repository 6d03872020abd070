#pragma once

#include <cstdint>
#include <vector>

#include "base/file_descriptor.hpp"

namespace xferbench {

// Installs a real seccomp filter that refuses the NUMA calls as Docker's default profile does. It holds
// for the calling thread and all that it starts, and cannot be undone. False if the kernel has no seccomp.
bool forbid_numa_calls(bool with_sys_nice = false);

// The same for any system calls, which then fail with that error.
bool fail_system_calls(const std::vector<std::uint32_t>& calls, int error);

// O_TMPFILE then fails, as on NFS.
bool forbid_nameless_files();

// These calls then hang, as on a dead mount, for as long as the descriptor is open. It is invalid if the
// kernel cannot do that.
FileDescriptor hang_system_calls(const std::vector<std::uint32_t>& calls);

}  // namespace xferbench

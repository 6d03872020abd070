#pragma once

#include <sys/stat.h>

namespace xferbench {

// False in a container with process ids of its own, and where /proc does not tell.
inline bool has_process_ids_of_host() {
  constexpr ino_t kInitialNamespace = 0xEFFFFFFC;  // the kernel's PROC_PID_INIT_INO
  struct stat own = {};
  return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == kInitialNamespace;
}

}  // namespace xferbench

#include "tests/support/seccomp.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

namespace xferbench {
namespace {

// Negative if it fails.
long install_steps(std::vector<sock_filter> steps, unsigned long flags) {
  steps.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0) return -1;
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
}

long install_filter(const std::vector<std::uint32_t>& calls, std::uint32_t action, unsigned long flags) {
  std::vector<sock_filter> steps = {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  for (const std::uint32_t call : calls) {
    steps.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call});
    steps.push_back({BPF_RET | BPF_K, 0, 0, action});
  }
  return install_steps(steps, flags);
}

}  // namespace

bool forbid_numa_calls(bool with_sys_nice) {
  std::vector<std::uint32_t> calls = {SYS_move_pages, SYS_migrate_pages};
  if (!with_sys_nice) calls.insert(calls.end(), {SYS_mbind, SYS_set_mempolicy, SYS_get_mempolicy});
  return fail_system_calls(calls, EPERM);
}

bool fail_system_calls(const std::vector<std::uint32_t>& calls, int error) {
  return install_filter(calls, SECCOMP_RET_ERRNO | error, 0) == 0;
}

bool forbid_nameless_files() {
  constexpr std::uint32_t kFlagsArgument = offsetof(seccomp_data, args) + 2 * sizeof(std::uint64_t);
  return install_steps({{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                        {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, SYS_openat},
                        {BPF_LD | BPF_W | BPF_ABS, 0, 0, kFlagsArgument},
                        {BPF_JMP | BPF_JSET | BPF_K, 0, 1, O_TMPFILE & ~O_DIRECTORY},
                        {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EOPNOTSUPP}},
                       0) == 0;
}

// The kernel waits for an answer on the descriptor, and nobody gives one.
FileDescriptor hang_system_calls(const std::vector<std::uint32_t>& calls) {
  return FileDescriptor(
      static_cast<int>(install_filter(calls, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER)));
}

}  // namespace xferbench

#include "gpu/runtime_variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>
#include <system_error>

#include "base/units.hpp"

namespace xferbench {
namespace {

struct StreamVariables {
  std::span<const char* const> blocking;  // any number but 0 makes a launch or a copy wait for its stream
  std::span<const char* const> queues;
  int default_queues;
};

constexpr std::array kCudaBlocking{"CUDA_LAUNCH_BLOCKING"};
constexpr std::array kCudaQueueCounts{"CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_DEVICE_MAX_COPY_CONNECTIONS"};
constexpr StreamVariables kCudaVariables{kCudaBlocking, kCudaQueueCounts, kDefaultCudaQueues};

constexpr std::array kHipBlocking{"HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL", "AMD_SERIALIZE_COPY"};
constexpr std::array kHipQueueCounts{"GPU_MAX_HW_QUEUES"};
constexpr StreamVariables kHipVariables{kHipBlocking, kHipQueueCounts, kDefaultHipQueues};

// HIP makes copies of up to this many KiB with a kernel: any copy, and one between two GPUs.
constexpr const char* kKernelCopyKib = "GPU_FORCE_BLIT_COPY_SIZE";
constexpr const char* kKernelPeerCopyKib = "ROC_P2P_SDMA_SIZE";
// Without it, a GPU outside an xGMI hive offers no fine-grained memory.
constexpr const char* kFineGrainOnPcie = "HSA_FORCE_FINE_GRAIN_PCIE";
// Without it, cuFile leaves a log in the current folder.
constexpr const char* kCuFileLog = "CUFILE_LOGFILE_PATH";

// Read as HIP reads it: the leading digits, and 0 if there are none.
std::optional<int> number_in(const VariableLookup& lookup, const char* name) {
  const char* text = lookup(name);
  if (text == nullptr) return std::nullopt;
  return static_cast<int>(std::clamp(std::strtol(text, nullptr, 10), 0L, 1L << 30));
}

void describe_streams(GpuInfo& gpu, const StreamVariables& variables, const VariableLookup& lookup) {
  gpu.blocking_launches = std::ranges::any_of(
      variables.blocking, [&](const char* name) { return number_in(lookup, name).value_or(0) != 0; });
  // The first variable counts all queues. Any other counts those of one kind of work, in its place.
  const int general = number_in(lookup, variables.queues.front()).value_or(0);
  const int special = number_in(lookup, variables.queues.back()).value_or(0);
  gpu.hardware_queues =
      special > 0 ? std::min(special, general > 0 ? general : variables.default_queues) : general;
}

}  // namespace

std::vector<VariableChange> variable_changes(const VariableLookup& lookup) {
  std::vector<VariableChange> changes;
  for (const StreamVariables& variables : {kCudaVariables, kHipVariables}) {
    for (const char* name : variables.blocking) {
      if (number_in(lookup, name).value_or(0) != 0) changes.push_back({name});
    }
    for (const char* name : variables.queues) {
      const std::optional<int> queues = number_in(lookup, name);
      if (queues && *queues < variables.default_queues) changes.push_back({name});
    }
  }
  for (const VariableChange& change : {VariableChange{kKernelCopyKib, "0"},
                                       {kKernelPeerCopyKib, "0"},
                                       {kFineGrainOnPcie, "1"},
                                       {kHipFileFallback, "false"},
                                       {kCuFileLog, "/dev/null"}}) {
    if (lookup(change.name.c_str()) == nullptr) changes.push_back(change);
  }
  return changes;
}

std::vector<std::string> prepare_runtime_variables() {
  std::vector<std::string> ignored;
  for (const auto& [name, value] : variable_changes(std::getenv)) {
    if (const char* given = std::getenv(name.c_str())) ignored.push_back(fmt::format("{}={}", name, given));
    if ((value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str())) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot set " + name);
  }
  return ignored;
}

void describe_cuda_variables(GpuInfo& gpu, const VariableLookup& lookup) {
  describe_streams(gpu, kCudaVariables, lookup);
}

void describe_hip_variables(GpuInfo& gpu, int hip_version, const VariableLookup& lookup) {
  describe_streams(gpu, kHipVariables, lookup);
  const std::uint64_t any =
      number_in(lookup, kKernelCopyKib).value_or(hip_version >= 60400000 ? 16 : 0) * kKiB;
  const std::uint64_t peer = number_in(lookup, kKernelPeerCopyKib).value_or(1024) * kKiB;
  const char* peer_engines = lookup("HSA_ENABLE_PEER_SDMA");
  const bool no_peer_engines = peer_engines != nullptr && std::string_view(peer_engines) == "0";
  gpu.kernel_copies = {.with_host = any,
                       .with_peer = no_peer_engines ? gpu.total_bytes : std::max(any, peer),
                       // HIP 6.0 cannot be asked to use an engine there.
                       .within_gpu = hip_version >= 60100000 ? any : gpu.total_bytes};
}

}  // namespace xferbench

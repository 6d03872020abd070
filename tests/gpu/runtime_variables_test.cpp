#include "gpu/runtime_variables.hpp"

#include <gmock/gmock.h>

#include <map>

#include "base/units.hpp"

namespace xferbench {
namespace {

using Variables = std::map<std::string, std::string>;

VariableLookup lookup_in(const Variables& variables) {
  return [&variables](const char* name) {
    const auto found = variables.find(name);
    return found != variables.end() ? found->second.c_str() : nullptr;
  };
}

Variables prepared(Variables variables) {
  for (const auto& [name, value] : variable_changes(lookup_in(variables))) {
    variables.erase(name);
    if (value) variables[name] = *value;
  }
  return variables;
}

GpuInfo cuda_gpu_under(const Variables& variables) {
  GpuInfo gpu;
  describe_cuda_variables(gpu, lookup_in(variables));
  return gpu;
}

GpuInfo hip_gpu_under(const Variables& variables, int version = 60443483) {
  GpuInfo gpu{.total_bytes = kGiB};
  describe_hip_variables(gpu, version, lookup_in(variables));
  return gpu;
}

TEST(RuntimeVariables, BlockingLaunchesAreRecognised) {
  EXPECT_TRUE(cuda_gpu_under({{"CUDA_LAUNCH_BLOCKING", "1"}}).blocking_launches);
  EXPECT_FALSE(cuda_gpu_under({{"CUDA_LAUNCH_BLOCKING", "0"}}).blocking_launches);
  EXPECT_FALSE(
      cuda_gpu_under({{"CUDA_LAUNCH_BLOCKING", ""}, {"HIP_LAUNCH_BLOCKING", "1"}}).blocking_launches);
  for (const char* name : {"HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL", "AMD_SERIALIZE_COPY"})
    EXPECT_TRUE(hip_gpu_under({{name, "3"}}).blocking_launches) << name;
}

TEST(RuntimeVariables, TheScarcerKindOfQueueCounts) {
  EXPECT_EQ(cuda_gpu_under({}).hardware_queues, 0);
  EXPECT_EQ(cuda_gpu_under({{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}).hardware_queues, 1);
  EXPECT_EQ(cuda_gpu_under({{"CUDA_DEVICE_MAX_CONNECTIONS", "32"}}).hardware_queues, 32);
  EXPECT_EQ(cuda_gpu_under({{"CUDA_DEVICE_MAX_COPY_CONNECTIONS", "2"}}).hardware_queues, 2);
  EXPECT_EQ(cuda_gpu_under({{"CUDA_DEVICE_MAX_COPY_CONNECTIONS", "32"}}).hardware_queues, 8);
  EXPECT_EQ(hip_gpu_under({{"GPU_MAX_HW_QUEUES", "16"}}).hardware_queues, 16);
}

TEST(RuntimeVariables, HipCopiesSmallSizesWithKernels) {
  EXPECT_EQ(hip_gpu_under({}).kernel_copies, (KernelCopies{16 * kKiB, kMiB, 16 * kKiB}));
  EXPECT_EQ(hip_gpu_under({}, 60241134).kernel_copies, (KernelCopies{0, kMiB, 0}));
  EXPECT_EQ(hip_gpu_under({}, 60032831).kernel_copies, (KernelCopies{0, kMiB, kGiB}));
  EXPECT_EQ(hip_gpu_under({{"HSA_ENABLE_PEER_SDMA", "0"}}).kernel_copies.with_peer, kGiB);
}

TEST(RuntimeVariables, PreparingUndoesWhatTrainingAndDebuggingLeaveBehind) {
  const Variables variables = prepared({{"CUDA_LAUNCH_BLOCKING", "1"},
                                        {"CUDA_DEVICE_MAX_CONNECTIONS", "1"},
                                        {"CUDA_DEVICE_MAX_COPY_CONNECTIONS", "1"},
                                        {"HIP_LAUNCH_BLOCKING", "1"},
                                        {"AMD_SERIALIZE_KERNEL", "3"},
                                        {"AMD_SERIALIZE_COPY", "3"},
                                        {"GPU_MAX_HW_QUEUES", "2"}});
  EXPECT_EQ(cuda_gpu_under(variables), GpuInfo{});
  EXPECT_EQ(hip_gpu_under(variables), GpuInfo{.total_bytes = kGiB});
  EXPECT_EQ(variables.at("HSA_FORCE_FINE_GRAIN_PCIE"), "1");
  EXPECT_EQ(variables.at("HIPFILE_ALLOW_COMPAT_MODE"), "false");
}

TEST(RuntimeVariables, PreparingKeepsMoreQueuesAndTheUsersOwnThresholds) {
  const Variables given{{"CUDA_DEVICE_MAX_CONNECTIONS", "32"}, {"GPU_MAX_HW_QUEUES", "8"},
                        {"GPU_FORCE_BLIT_COPY_SIZE", "64"},    {"ROC_P2P_SDMA_SIZE", "4096"},
                        {"HSA_FORCE_FINE_GRAIN_PCIE", "0"},    {"HIPFILE_ALLOW_COMPAT_MODE", "true"},
                        {"CUFILE_LOGFILE_PATH", "my.log"}};
  EXPECT_EQ(prepared(given), given);
}

}  // namespace
}  // namespace xferbench

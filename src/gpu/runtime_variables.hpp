#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gpu/gpu_info.hpp"

// The environment variables of CUDA, HIP and HSA that change what a measurement means.

namespace xferbench {

// Hardware queues a GPU, unless a variable sets another number.
inline constexpr int kDefaultCudaQueues = 8;
inline constexpr int kDefaultHipQueues = 4;

// HIP gives one of them to the stream that prepares buffers.
inline constexpr int kHipQueuesForPreparing = 1;

// hipFile copies through host memory where it cannot go directly, unless this variable is `false`.
inline constexpr const char* kHipFileFallback = "HIPFILE_ALLOW_COMPAT_MODE";

// As std::getenv.
using VariableLookup = std::function<const char*(const char* name)>;

struct VariableChange {
  std::string name;
  std::optional<std::string> value;  // empty to unset it

  bool operator==(const VariableChange&) const = default;
};

// The changes that let streams run side by side, executor D use DMA engines, F memory be fine-grained, and
// executor F know its path.
std::vector<VariableChange> variable_changes(const VariableLookup& lookup);

// Makes those changes, and returns what it has unset, as NAME=VALUE. Only a program that owns its
// process may call this, before it starts a thread or a GPU runtime.
std::vector<std::string> prepare_runtime_variables();

// Set the fields of `gpu` that the variables decide. `hip_version` is as hipRuntimeGetVersion gives it.
void describe_cuda_variables(GpuInfo& gpu, const VariableLookup& lookup);
void describe_hip_variables(GpuInfo& gpu, int hip_version, const VariableLookup& lookup);

}  // namespace xferbench

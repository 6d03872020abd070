#pragma once

#include "gpu/kernel_calls.hpp"

namespace xferbench {

struct LaunchLimits {
  unsigned compute_units = 0;
  unsigned wave_size = 0;
  unsigned threads_per_unit = 0;
};

// Every kernel takes one argument, by value.
struct KernelLaunch {
  const void* function = nullptr;
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;
  const void* argument = nullptr;  // points into the call
};

// One overload a kernel, each defined beside its device code.
KernelLaunch launch_of(const GateKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const FillKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const CheckKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const EvictKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const TransferKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const PieceKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const CensusKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const PingPongKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const AtomicsKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const LinkKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const ChaseKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const EmptyKernel& call, const LaunchLimits& limits);
KernelLaunch launch_of(const ClockKernel& call, const LaunchLimits& limits);

inline KernelLaunch plan_launch(const KernelCall& call, const LaunchLimits& limits) {
  return std::visit([&](const auto& kernel) { return launch_of(kernel, limits); }, call);
}

}  // namespace xferbench

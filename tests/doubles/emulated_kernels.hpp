#pragma once

#include <cstdint>
#include <vector>

#include "gpu/kernel_calls.hpp"
#include "tests/doubles/emulated_launch.hpp"

// One overload a kernel, in one file a family. Each runs on its stream's thread.

namespace xferbench {

// emulated_pattern_kernels.cpp
void emulate(const FillKernel& call, EmulatedLaunch& launch);
void emulate(const CheckKernel& call, EmulatedLaunch& launch);
void emulate(const EvictKernel& call, EmulatedLaunch& launch);

// emulated_transfer_kernels.cpp
void emulate(const TransferKernel& call, EmulatedLaunch& launch);
void emulate(const CensusKernel& call, EmulatedLaunch& launch);
std::vector<Flow> flows_of(const TransferKernel& call, const EmulatedLaunch& launch);

// emulated_piece_kernel.cpp
void emulate(const PieceKernel& call, EmulatedLaunch& launch);

// emulated_waiting_kernels.cpp
void emulate(const GateKernel& call, EmulatedLaunch& launch);
void emulate(const PingPongKernel& call, EmulatedLaunch& launch);

// emulated_probe_kernels.cpp
void emulate(const AtomicsKernel& call, EmulatedLaunch& launch);
void emulate(const LinkKernel& call, EmulatedLaunch& launch);
void emulate(const ChaseKernel& call, EmulatedLaunch& launch);
void emulate(const EmptyKernel& call, EmulatedLaunch& launch);
void emulate(const ClockKernel& call, EmulatedLaunch& launch);

}  // namespace xferbench

#pragma once

#include <array>
#include <memory>

#include "run/executors/job.hpp"

namespace xferbench {

// Returns null if the assignment has no work for its job.
using JobFactory = std::unique_ptr<Job>(const Assignment& assignment, const JobContext& context);

JobFactory make_gpu_pingpong_job, make_cpu_pingpong_job, make_kernel_job, make_dma_job, make_nic_job,
    make_storage_job, make_cpu_job, make_probe_job, make_collective_job, make_piece_job;

// Jobs are armed and started in this order, and waited for in the reverse. Ping-pongs come first, to get
// their blocks resident and their CPUs before anything else does. Threads come last: the engine then
// sleeps while they work, before it polls the GPUs.
inline constexpr std::array kJobFactories = {
    make_gpu_pingpong_job, make_cpu_pingpong_job, make_kernel_job, make_dma_job,   make_piece_job,
    make_nic_job,          make_storage_job,      make_cpu_job,    make_probe_job, make_collective_job};

}  // namespace xferbench

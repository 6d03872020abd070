#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/gpu/gpu_contract.hpp"

namespace xferbench {

struct TaskSketch {
  std::uint32_t sources = 1;
  std::uint32_t destinations = 1;
  std::uint64_t words = 0;
  std::uint32_t sub_executors = 1;
  std::uint32_t offset = 0;  // words past an aligned address
  std::uint32_t skew = 0;    // further words, for destinations alone
  std::int32_t xcc = -1;
  bool reads_back = false;
  LeadingReader leader;
  SourceBursts bursts;
};

std::string describe(const KernelShape& shape);

// A transfer kernel for `tasks`, with its tables on the GPU.
TransferKernel transfer_kernel_of(Workbench& bench, const std::vector<TransferTask>& tasks);
// Resets the outcomes, runs the kernel, and returns them.
std::vector<TaskOutcome> run_transfer(Workbench& bench, const TransferKernel& call);

// Tasks with their data, to be run under many shapes.
class TransferRig {
 public:
  // Sources are in memory of `from`, and destinations in memory of `to`.
  TransferRig(Workbench& bench, const std::vector<TaskSketch>& sketches, Workbench& from, Workbench& to,
              MemoryKind kind = MemoryKind::Gpu);
  TransferRig(Workbench& bench, const std::vector<TaskSketch>& sketches)
      : TransferRig(bench, sketches, bench, bench) {}

  [[nodiscard]] TransferKernel& call() { return call_; }

  // Poisons, runs, and checks every destination, the words between them, and the outcomes.
  testing::AssertionResult works_with(const KernelShape& shape);

 private:
  Workbench& bench_;
  Workbench& to_;
  TransferKernel call_;
  std::uint32_t* destinations_ = nullptr;
  WordVector before_;
  WordVector after_;
  std::vector<std::uint64_t> checksums_;  // of one pass
};

}  // namespace xferbench

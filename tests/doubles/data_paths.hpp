#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "tests/doubles/emulator_options.hpp"
#include "tests/doubles/path_builder.hpp"
#include "topology/machine.hpp"

namespace xferbench {

enum class DataMover : std::uint8_t { Kernel, CopyEngine, Cpu, Nic, Drive };

// The way between a mover and one memory of its host, in one direction.
struct PathLeg {
  DataMover mover = DataMover::Kernel;
  int device = 0;         // the mover's GPU, NUMA node, NIC or drive
  int end = kHostEnd;     // where the memory lies
  int node = 0;           // of host memory that a CPU touches
  bool reads = false;     // data flows from the memory to the mover
  bool copies = false;    // the same transfer both reads and writes this GPU's memory
  bool uses_port = true;  // of a NIC; false if it is both ends of the route

  auto operator<=>(const PathLeg&) const = default;
};

// Which parts and channels data crosses on one host. Safe to use from several threads.
class DataPaths {
 public:
  DataPaths(Machine machine, EmulatorOptions options)
      : machine_(std::move(machine)), options_(std::move(options)) {}

  // With the faults that hold so many seconds after the start. Asking for a path counts as loading it.
  [[nodiscard]] const DataPath& of(const PathLeg& leg, double at_s) const;
  [[nodiscard]] const DataPath& now(const PathLeg& leg) const { return of(leg, options_.elapsed_s()); }

  // True while the NIC cannot register GPU memory.
  [[nodiscard]] bool lacks_gpudirect(int nic) const;

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const EmulatorOptions& options() const { return options_; }

 private:
  Machine machine_;
  EmulatorOptions options_;
  mutable std::mutex mutex_;
  mutable std::map<std::vector<bool>, std::map<PathLeg, DataPath>> known_;  // by the plants that hold
};

}  // namespace xferbench

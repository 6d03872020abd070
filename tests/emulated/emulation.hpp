#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/doubles/emulator_options.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// What the emulator's own options and variables ask for.
struct Emulation {
  int split_parts = 0;  // if not zero, nothing is emulated
  Cluster machines;     // of the file
  bool has_other_processes = false;
  int thread_ranks = 1;
  bool joins_by_sockets = false;
  std::string traffic_file;
  bool shrinks = false;
  EmulatorOptions options;  // of the first rank in this process
};

// Removes the emulator's options, which come first, from `arguments`. Throws InputError.
Emulation take_emulation(std::vector<const char*>& arguments);

// Machine `rank` modulo their number. Ranks that are threads are each a host of their own.
Machine machine_of_rank(const Emulation& emulation, int rank);

}  // namespace xferbench

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/deadline.hpp"
#include "tests/doubles/emulated_errors.hpp"
#include "tests/doubles/plant.hpp"

namespace xferbench {

// An end is where data lies, seen from one host: a GPU's index, or one of these.
inline constexpr int kHostEnd = -1;
inline constexpr int kPodEnd = -2;  // a GPU of another host

struct EmulatorOptions {
  std::uint64_t seed = 1;  // of the spread between siblings, and the noise between iterations
  int rank = 0;
  std::vector<Plant> plants;    // of every rank
  double start_up_us = 2;       // what any kernel or copy takes before its bytes flow
  bool direct_storage = false;  // its GPUs read and write files without host memory
  Clock::time_point started = Clock::now();
  std::shared_ptr<EmulatedErrors> errors = std::make_shared<EmulatedErrors>();  // shared by all copies
  // If positive, each test takes this long on the clock of plants and burn-ins, and nothing else takes any
  // time.
  double seconds_per_test = 0;
  std::shared_ptr<std::atomic<int>> tests_run = std::make_shared<std::atomic<int>>();  // shared by all copies

  [[nodiscard]] double elapsed_s() const {
    return seconds_per_test > 0 ? seconds_per_test * *tests_run : ms_between(started, Clock::now()) / 1000;
  }
};

}  // namespace xferbench

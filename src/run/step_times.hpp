#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/deadline.hpp"

namespace xferbench {

enum class Step : std::uint8_t { Allocate, Fill, ChooseCount, WarmUp, Poison, Caches, GetReady, Run, Check };

// Where the wall time of one test goes.
class StepTimes {
 public:
  // The time from now on counts for `step`.
  void begin(Step step);
  // "Milliseconds by step: allocate 12.1, fill 3.0, ...", up to now.
  [[nodiscard]] std::string text();

 private:
  std::array<double, static_cast<size_t>(Step::Check) + 1> ms_{};
  Step current_ = Step::Allocate;
  Clock::time_point began_ = Clock::now();
};

}  // namespace xferbench

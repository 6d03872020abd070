#include "run/step_times.hpp"

#include <fmt/format.h>

#include <utility>

namespace xferbench {

void StepTimes::begin(Step step) {
  const Clock::time_point now = Clock::now();
  ms_.at(static_cast<size_t>(std::exchange(current_, step))) += ms_between(std::exchange(began_, now), now);
}

std::string StepTimes::text() {
  constexpr std::array kNames = {"allocate", "fill",      "choose count", "warm up", "poison",
                                 "caches",   "get ready", "run",          "check"};
  begin(current_);
  std::string text = "Milliseconds by step:";
  for (size_t step = 0; step < ms_.size(); ++step)
    text += fmt::format("{} {} {:.1f}", step == 0 ? "" : ",", kNames.at(step), ms_[step]);
  return text;
}

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <optional>

#include "assess/finding.hpp"
#include "model/test_result.hpp"

namespace xferbench {

// What the all-reduce of `healthcheck` says of the machine. It crosses every part, so it never names one.
struct AllReduceVerdict {
  enum class State : std::uint8_t {
    Passed,
    Failed,     // it hung, or gave wrong data
    Unusable,   // the library reported an error. That is mostly its set-up, so the hardware is not blamed
    OutOfTime,  // it was still running when a shortened wait ended
  };

  State state = State::Passed;
  std::optional<Finding> finding;
};

struct AllReduceTerms {
  bool library_was_chosen = false;  // by the user, who then expects it to work
  bool wait_was_shortened = false;  // by --time-limit
};

AllReduceVerdict judge_all_reduce(const TestResult& test, const AllReduceTerms& terms);

}  // namespace xferbench

#pragma once

#include <stdexcept>

namespace xferbench {

// Bad input or missing hardware: nothing was measured. The message names the cause and the cure.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Something failed while measuring: a runtime call, an allocation, a lost rank.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A wait reached its deadline.
class StallError : public RunError {
 public:
  using RunError::RunError;
};

// This machine cannot give what a test is to measure, such as huge pages. The test is skipped.
class UnavailableError : public RunError {
 public:
  using RunError::RunError;
};

// The user asked to stop, on this rank or another.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace xferbench

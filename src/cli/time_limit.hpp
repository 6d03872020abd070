#pragma once

#include "base/deadline.hpp"
#include "cli/session.hpp"

namespace xferbench {

// The clock of --time-limit. It counts from the start of the session, and sets the session's watchdog.
class TimeLimit {
 public:
  // Before the ranks join, since that may hang too.
  TimeLimit(Session& session, double limit_s);

  // Every rank calls it, once they have joined and again once the machines are known. From then on the
  // limit is that of the rank which started first. Returns the same seconds_left() on all.
  double agree();

  [[nodiscard]] double seconds_left() const;  // for tests

 private:
  [[nodiscard]] double elapsed_s() const;
  [[nodiscard]] Deadline watchdog_deadline() const;

  Session& session_;
  double limit_s_;
  double closing_s_;
  double head_start_s_ = 0;  // of the rank that started first
};

}  // namespace xferbench

#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/deadline.hpp"

namespace xferbench {

// Ends the process at a deadline, from a thread of its own, whatever the other threads are waiting for. It
// outlives this object, since freeing a GPU's memory or leaving MPI can hang too.
class Watchdog {
 public:
  using Action = std::function<int()>;  // says the last words, and returns the exit status

  Watchdog();
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  // `exit` gets the status. Without this call the watchdog does nothing.
  void start(Deadline deadline, std::function<void(int)> exit);
  void move_deadline(Deadline deadline);

  void set_action(Action action);
  void settle(int status);  // all has been said, so it only exits

  // The action does not begin while this is held. Once it has begun, this call never returns. Hold it
  // while changing what the action uses, and never while waiting for a GPU or for another rank.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> hold() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace xferbench

#pragma once

#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "base/deadline.hpp"

namespace xferbench {

// A call that may never return, on a thread of its own. That thread is not pinned, because the library's
// threads inherit its CPUs.
class BackgroundCall {
 public:
  explicit BackgroundCall(std::function<void()> call) {
    std::packaged_task<void()> task(std::move(call));
    outcome_ = task.get_future();
    thread_ = std::thread(std::move(task));
  }
  // A call that has not returned is left behind, and all that it uses must then never be freed.
  ~BackgroundCall() { returns_by(Clock::now()) ? thread_.join() : thread_.detach(); }
  BackgroundCall(const BackgroundCall&) = delete;
  BackgroundCall& operator=(const BackgroundCall&) = delete;

  [[nodiscard]] bool returns_by(Deadline deadline) const {
    return outcome_.wait_until(deadline) == std::future_status::ready;
  }
  // Once it has returned: throws what it threw.
  void rethrow() const { outcome_.get(); }

 private:
  std::shared_future<void> outcome_;
  std::thread thread_;
};

}  // namespace xferbench

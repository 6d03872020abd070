#pragma once

#include <fmt/format.h>

#include <future>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>

#include "base/deadline.hpp"
#include "base/error.hpp"

namespace xferbench {

// Returns or throws what `call` does, or throws StallError after `seconds`. It is for system calls that a
// dead disk or mount can hold for ever. A call that stalls is left behind on its thread, so it must own
// all that it uses.
template <class Call>
auto call_within(double seconds, std::string_view subject, Call call) {
  std::packaged_task<std::invoke_result_t<Call>()> task(std::move(call));
  auto result = task.get_future();
  std::thread thread(std::move(task));
  if (result.wait_until(deadline_after(seconds)) != std::future_status::ready) {
    thread.detach();
    throw StallError(fmt::format("{} did not answer within {} s", subject, seconds));
  }
  thread.join();
  return result.get();
}

}  // namespace xferbench

#include "cli/time_limit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "assess/links/time_plan.hpp"
#include "base/error.hpp"
#include "cli/environment.hpp"
#include "ranks/wire.hpp"

namespace xferbench {
namespace {

// Tests end a little before the watchdog comes, so that the hosts can still be inspected.
double last_test_end_s(double limit_s, double closing_s) { return limit_s - 1.2 * closing_s; }

}  // namespace

TimeLimit::TimeLimit(Session& session, double limit_s)
    : session_(session), limit_s_(limit_s), closing_s_(closing_s(limit_s, 1, 1)) {
  session.conclude_now = [limit_s]() -> int {
    throw InputError(fmt::format(
        "no link was reached within the time limit of {} s, since the ranks or the GPUs were still starting",
        limit_s));
  };
  // A rank that never joins must leave time for the others, but one that is merely late must not be accused.
  constexpr double kLeastJoinS = 15;
  double& timeout_s = session.settings.run.timeout_s;
  if (!session.settings.given.contains("XFERBENCH_TIMEOUT"))
    timeout_s = std::min(timeout_s, std::max(kLeastJoinS, limit_s / 3));
  // A launcher ends all ranks once one has gone, so the others let rank 0 speak first.
  const std::chrono::duration<double> delay(is_later_rank() ? closing_s_ / 2 : 0);
  session.watchdog.start(watchdog_deadline(), [exit = session.platform.exit_now, delay](int status) {
    std::this_thread::sleep_for(delay);
    exit(status);
  });
}

double TimeLimit::elapsed_s() const { return session_.platform.now_s() - session_.began_s + head_start_s_; }

Deadline TimeLimit::watchdog_deadline() const {
  const std::chrono::duration<double> after(limit_s_ - closing_s_ - head_start_s_);
  return session_.began + std::chrono::duration_cast<Clock::duration>(after);
}

double TimeLimit::agree() {
  const double own_s = elapsed_s();
  const auto longest_s =
      unpack<double>(session_.communicator->decide(pack(own_s), [](const Messages& by_rank) {
        double most_s = 0;
        for (const std::string& bytes : by_rank) {
          if (!bytes.empty()) most_s = std::max(most_s, unpack<double>(bytes));
        }
        return pack(most_s);
      }));
  // The first exchange finds the head start. Later, ranks differ only in how long they wait for each other.
  if (session_.cluster.empty()) {
    head_start_s_ = longest_s - own_s;
  } else {
    closing_s_ = closing_s(limit_s_, most_gpus(session_.cluster), session_.cluster.size());
  }
  session_.watchdog.move_deadline(watchdog_deadline());
  return last_test_end_s(limit_s_, closing_s_) - longest_s;
}

double TimeLimit::seconds_left() const { return last_test_end_s(limit_s_, closing_s_) - elapsed_s(); }

}  // namespace xferbench

#include "cli/watchdog.hpp"

#include <chrono>
#include <condition_variable>
#include <thread>
#include <utility>

namespace xferbench {
namespace {

constexpr int kStatusWithoutVerdict = 2;
constexpr std::chrono::seconds kMostTimeForLastWords{3};  // a pipe or a disk may never take them

}  // namespace

struct Watchdog::State {
  std::recursive_mutex action_mutex;
  Action action = [] { return kStatusWithoutVerdict; };
  bool settled = false;

  std::mutex deadline_mutex;
  std::condition_variable deadline_moved;
  Deadline deadline;

  void wait_for_deadline() {
    std::unique_lock lock(deadline_mutex);
    while (Clock::now() < deadline) deadline_moved.wait_until(lock, Deadline(deadline));
  }
};

Watchdog::Watchdog() : state_(std::make_shared<State>()) {}

Watchdog::~Watchdog() {
  const auto lock = hold();
  if (!state_->settled) settle(kStatusWithoutVerdict);
}

void Watchdog::start(Deadline deadline, std::function<void(int)> exit) {
  move_deadline(deadline);
  std::thread([state = state_, exit = std::move(exit)] {
    state->wait_for_deadline();
    std::thread([state, exit] {
      const std::scoped_lock lock(state->action_mutex);
      exit(state->action());
    }).detach();
    std::this_thread::sleep_for(kMostTimeForLastWords);
    exit(kStatusWithoutVerdict);
  }).detach();
}

void Watchdog::move_deadline(Deadline deadline) {
  const std::scoped_lock lock(state_->deadline_mutex);
  state_->deadline = deadline;
  state_->deadline_moved.notify_all();
}

void Watchdog::set_action(Action action) {
  const auto lock = hold();
  state_->action = std::move(action);
}

void Watchdog::settle(int status) {
  const auto lock = hold();
  state_->action = [status] { return status; };
  state_->settled = true;
}

std::unique_lock<std::recursive_mutex> Watchdog::hold() const {
  return std::unique_lock(state_->action_mutex);
}

}  // namespace xferbench

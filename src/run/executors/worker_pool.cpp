#include "run/executors/worker_pool.hpp"

#include <fmt/format.h>

#include <thread>

#include "base/error.hpp"
#include "run/memory/cpu_affinity.hpp"

namespace xferbench {

WorkerPool::~WorkerPool() {
  cancel();
  for (const Worker& worker : workers_) {
    if (worker.end.valid()) worker.end.wait();
  }
}

size_t WorkerPool::add(const std::vector<int>& cpus, std::function<void()> task) {
  Worker& worker = workers_.emplace_back();
  auto all_rounds = [this, &worker, cpus, task = std::move(task)] { work(worker, cpus, task); };
  worker.end = awake_threads_ != nullptr ? awake_threads_->run(cpus, std::move(all_rounds))
                                         : std::async(std::launch::async, std::move(all_rounds)).share();
  return workers_.size() - 1;
}

void WorkerPool::work(Worker& worker, const std::vector<int>& cpus, const std::function<void()>& task) {
  std::exception_ptr error;
  try {
    pin_this_thread(cpus);
  } catch (...) {
    error = std::current_exception();
  }
  for (std::uint64_t round = 1; await_round(round); ++round) {
    await_release(round);
    try {
      if (!error && !cancelled_) {
        const Clock::time_point start = Clock::now();
        task();
        worker.span = {start, Clock::now()};
      }
    } catch (...) {
      error = std::current_exception();
    }
    finish_round(error);
  }
}

bool WorkerPool::await_round(std::uint64_t round) {
  const Deadline sleep_at = deadline_after(awake_threads_ != nullptr ? AwakeThreads::kLongestSpinS : 0);
  while (round_ < round && !cancelled_ && Clock::now() < sleep_at) std::this_thread::yield();
  std::unique_lock lock(mutex_);
  workers_wake_.wait(lock, [&] { return round_ >= round || cancelled_; });
  if (round_ < round) return false;
  if (++armed_ == busy_) owner_wakes_.notify_one();
  return true;
}

// The releasing thread may sit on a worker's CPU, so each waits until all are really running.
void WorkerPool::await_release(std::uint64_t round) {
  const auto spin_until = [&](const auto& ready) {
    constexpr unsigned kSpinsBetweenYields = 256;
    for (unsigned spins = 1; !ready() && !cancelled_.load(std::memory_order_relaxed); ++spins) {
      if (spins % kSpinsBetweenYields == 0) std::this_thread::yield();
    }
  };
  spin_until([&] { return released_.load(std::memory_order_acquire) >= round; });
  --not_running_;
  spin_until([&] { return not_running_ == 0; });
}

void WorkerPool::finish_round(const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  if (!error_) error_ = error;
  if (--busy_ == 0 || error) owner_wakes_.notify_one();
}

void WorkerPool::arm(Deadline deadline) {
  std::unique_lock lock(mutex_);
  ++round_;
  armed_ = 0;
  busy_ = workers_.size();
  not_running_ = workers_.size();
  workers_wake_.notify_all();
  if (!owner_wakes_.wait_until(lock, deadline, [&] { return armed_ == workers_.size(); })) {
    throw StallError(fmt::format("the threads for {} did not get to run in time", work_name_));
  }
}

Clock::time_point WorkerPool::wait(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (!owner_wakes_.wait_until(lock, deadline, [&] { return busy_ == 0 || error_; })) {
    throw StallError(fmt::format("{} did not end in time", work_name_));
  }
  if (error_) std::rethrow_exception(error_);
  TimeSpan all;
  for (const Worker& worker : workers_) all.cover(worker.span);
  return all.stop;
}

void WorkerPool::cancel() noexcept {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  workers_wake_.notify_all();
}

bool WorkerPool::drain(Deadline deadline) noexcept {
  std::unique_lock lock(mutex_);
  return owner_wakes_.wait_until(lock, deadline, [&] { return busy_ == 0; });
}

}  // namespace xferbench

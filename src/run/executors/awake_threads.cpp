#include "run/executors/awake_threads.hpp"

#include <chrono>
#include <utility>

#include "base/deadline.hpp"

namespace xferbench {

AwakeThreads::Thread::Thread(std::vector<int> cpus, double longest_spin_s,
                             std::packaged_task<void()> first_task)
    : cpus_(std::move(cpus)),
      task_end_(first_task.get_future()),
      next_task_(std::move(first_task)),
      thread_([this, longest_spin_s](const std::stop_token& stop) {
        for (std::packaged_task<void()> task; (task = await_task(stop, longest_spin_s)).valid();) task();
      }) {}

bool AwakeThreads::Thread::is_idle() const {
  return task_end_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

bool AwakeThreads::Thread::take(std::packaged_task<void()>& task) {
  const std::lock_guard lock(mutex_);
  if (gave_up_) return false;
  task_end_ = task.get_future();
  next_task_ = std::move(task);
  has_next_task_ = true;
  return true;
}

std::packaged_task<void()> AwakeThreads::Thread::await_task(const std::stop_token& stop,
                                                            double longest_spin_s) {
  const Deadline give_up_at = deadline_after(longest_spin_s);
  while (!has_next_task_ && !stop.stop_requested() && Clock::now() < give_up_at) std::this_thread::yield();
  const std::lock_guard lock(mutex_);
  gave_up_ = !has_next_task_.exchange(false);
  return std::exchange(next_task_, {});
}

std::shared_future<void> AwakeThreads::run(const std::vector<int>& cpus, std::function<void()> task) {
  constexpr std::chrono::milliseconds kTimeToFullSpeed{30};
  std::packaged_task<void()> packaged(std::move(task));
  for (Thread& thread : threads_) {
    if (thread.cpus() == cpus && thread.is_idle() && thread.take(packaged)) return thread.task_end();
  }
  const Thread& thread = threads_.emplace_back(cpus, longest_spin_s_, std::move(packaged));
  std::this_thread::sleep_for(kTimeToFullSpeed);
  return thread.task_end();
}

void AwakeThreads::end_idle() {
  threads_.remove_if([](const Thread& thread) { return thread.is_idle(); });
}

}  // namespace xferbench

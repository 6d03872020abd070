#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace xferbench {

// Threads that spin for a moment after their task, so that the next test can take them over. A CPU that
// has been idle, however briefly, can be a tenth slower for the next 20 ms. That is all of a short test.
// One thread owns this object.
class AwakeThreads {
 public:
  static constexpr double kLongestSpinS = 0.1;

  explicit AwakeThreads(double longest_spin_s = kLongestSpinS) : longest_spin_s_(longest_spin_s) {}

  // Gives `task` to an idle thread that has served these CPUs, or else to a new one. The task binds its
  // thread to them and keeps it busy. For a new thread, this call then waits until its CPU is up to speed.
  std::shared_future<void> run(const std::vector<int>& cpus, std::function<void()> task);
  // Ends the threads that have no task, since they would disturb a test.
  void end_idle();

 private:
  class Thread {
   public:
    Thread(std::vector<int> cpus, double longest_spin_s, std::packaged_task<void()> first_task);

    [[nodiscard]] const std::vector<int>& cpus() const { return cpus_; }
    [[nodiscard]] const std::shared_future<void>& task_end() const { return task_end_; }
    [[nodiscard]] bool is_idle() const;
    // For an idle thread. False, and the task is left alone, if the thread has given up waiting.
    bool take(std::packaged_task<void()>& task);

   private:
    std::packaged_task<void()> await_task(const std::stop_token& stop, double longest_spin_s);

    std::vector<int> cpus_;
    std::shared_future<void> task_end_;
    std::mutex mutex_;
    std::packaged_task<void()> next_task_;
    std::atomic<bool> has_next_task_ = true;
    bool gave_up_ = false;
    std::jthread thread_;  // last, so that it is joined before the rest goes
  };

  double longest_spin_s_;
  std::list<Thread> threads_;
};

}  // namespace xferbench

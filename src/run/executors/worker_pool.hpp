#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/deadline.hpp"
#include "run/executors/awake_threads.hpp"
#include "run/executors/job.hpp"

namespace xferbench {

struct TimeSpan {
  Clock::time_point start = Clock::time_point::max();
  Clock::time_point stop = Clock::time_point::min();

  void cover(const TimeSpan& other) { *this = {std::min(start, other.start), std::max(stop, other.stop)}; }
  [[nodiscard]] double ms() const { return ms_between(start, stop); }
};

// Pinned threads that each run their task once an iteration. They sleep between iterations, spin
// while armed, and begin together. The steps mean what they do in Job.
class WorkerPool {
 public:
  explicit WorkerPool(std::string work_name) : work_name_(std::move(work_name)) {}
  ~WorkerPool();

  // Before the first arm(). Returns the worker's number. What a task throws, wait() throws.
  size_t add(const std::vector<int>& cpus, std::function<void()> task);
  size_t add(int cpu, std::function<void()> task) { return add(std::vector{cpu}, std::move(task)); }

  // Before the first add(). The workers then run on those threads, and spin between iterations too, unless
  // those are far apart. On a busy host, a thread that has slept can take half as long again for its calls.
  void stay_awake(AwakeThreads& threads) { awake_threads_ = &threads; }

  void arm(Deadline deadline);
  void start() { released_.store(round_, std::memory_order_release); }
  Clock::time_point wait(Deadline deadline);
  void cancel() noexcept;
  bool drain(Deadline deadline) noexcept;

  // Tasks that wait or repeat poll this.
  [[nodiscard]] const std::atomic<bool>& cancelled() const { return cancelled_; }
  // Of the last iteration's task.
  [[nodiscard]] const TimeSpan& span(size_t worker) const { return workers_.at(worker).span; }

 private:
  struct Worker {
    alignas(128) TimeSpan span;
    std::shared_future<void> end;
  };

  void work(Worker& worker, const std::vector<int>& cpus, const std::function<void()>& task);
  bool await_round(std::uint64_t round);
  void await_release(std::uint64_t round);
  void finish_round(const std::exception_ptr& error);

  std::string work_name_;
  std::mutex mutex_;
  std::condition_variable workers_wake_;
  std::condition_variable owner_wakes_;
  AwakeThreads* awake_threads_ = nullptr;
  std::atomic<std::uint64_t> round_ = 0;
  size_t armed_ = 0;
  size_t busy_ = 0;
  std::exception_ptr error_;
  alignas(128) std::atomic<std::uint64_t> released_ = 0;
  std::atomic<size_t> not_running_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::deque<Worker> workers_;
};

// A job whose work is all done by one pool of workers.
class WorkerJob : public Job {
 public:
  explicit WorkerJob(std::string work_name) : workers_(std::move(work_name)) {}

  void arm(Deadline deadline) override { workers_.arm(deadline); }
  void start() override { workers_.start(); }
  Clock::time_point wait(Deadline deadline) override { return workers_.wait(deadline); }
  void cancel() noexcept override { workers_.cancel(); }
  bool drain(Deadline deadline) noexcept override { return workers_.drain(deadline); }

 protected:
  WorkerPool& workers() { return workers_; }

 private:
  WorkerPool workers_;
};

}  // namespace xferbench

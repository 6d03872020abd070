#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "run/executors/storage/request_queue.hpp"

namespace xferbench {
namespace {

class ThreadQueue final : public RequestQueue {
 public:
  ThreadQueue(int depth, std::function<void(const StorageRequest&)> call) : call_(std::move(call)) {
    for (int i = 0; i < depth; ++i)
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }

  // A request waits for each thread, so that none idles until the caller has woken up.
  [[nodiscard]] size_t room() const override { return 2 * threads_.size() - unreaped_; }

  void submit(const StorageRequest& request) override {
    ++unreaped_;
    const std::lock_guard lock(mutex_);
    waiting_.push_back(request);
    submitted_.notify_one();
  }

  void reap(bool wait, std::vector<std::uint64_t>& ended) override {
    std::unique_lock lock(mutex_);
    if (wait) has_ended_.wait(lock, [&] { return !ended_.empty(); });
    if (error_) std::rethrow_exception(error_);
    unreaped_ -= ended_.size();
    ended.insert(ended.end(), ended_.begin(), ended_.end());
    ended_.clear();
  }

  void settle() noexcept override {
    std::unique_lock lock(mutex_);
    waiting_.clear();
    has_ended_.wait(lock, [&] { return running_ == 0; });
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (submitted_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
      const StorageRequest request = waiting_.front();
      waiting_.pop_front();
      ++running_;
      lock.unlock();
      std::exception_ptr error;
      try {
        call_(request);
      } catch (...) {
        error = std::current_exception();
      }
      lock.lock();
      --running_;
      if (!error_) error_ = error;
      ended_.push_back(request.number);
      has_ended_.notify_one();
    }
  }

  std::function<void(const StorageRequest&)> call_;
  size_t unreaped_ = 0;  // only the caller uses it
  std::mutex mutex_;
  std::condition_variable_any submitted_;
  std::condition_variable has_ended_;
  std::deque<StorageRequest> waiting_;
  size_t running_ = 0;
  std::vector<std::uint64_t> ended_;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;  // last, so that they are joined before the rest goes
};

}  // namespace

std::unique_ptr<RequestQueue> make_thread_queue(int depth, std::function<void(const StorageRequest&)> call) {
  return std::make_unique<ThreadQueue>(depth, std::move(call));
}

}  // namespace xferbench

#include "tests/support/thread_ranks.hpp"

#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "ranks/lockstep.hpp"

namespace xferbench {

struct ThreadRanks::Mailbox {
  std::mutex mutex;
  std::condition_variable filled;
  std::map<int, std::deque<std::string>> by_sender;
};

namespace {

// Needs no deadline: a Lockstep always takes part in one last round before it goes.
class ThreadTransport final : public Transport {
 public:
  ThreadTransport(std::span<ThreadRanks::Mailbox> mailboxes, int rank) : mailboxes_(mailboxes), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(mailboxes_.size()); }

  std::string exchange(const std::string& bytes, const Answerer& answer, double /*wait_s*/) override {
    if (rank_ != 0) {
      send(0, bytes);
      return receive(0);
    }
    Messages all(size(), bytes);
    for (int rank = size() - 1; rank > 0; --rank) all[rank] = receive(rank);
    const Answers answers = answer(std::move(all));
    for (int rank = 1; rank < size(); ++rank) send(rank, answers.to(rank));
    return answers.to(0);
  }

  std::string open_relay() override { return "open"; }

  std::optional<std::string> fetch(int parent, const std::string& /*relay*/, double /*wait_s*/) override {
    std::string bytes = receive(parent);
    return bytes.empty() ? std::nullopt : std::optional(std::move(bytes));
  }

  void pass_on(const std::optional<std::string>& bytes, std::span<const int> children,
               double /*wait_s*/) override {
    for (const int child : children) send(child, bytes.value_or(""));
  }

 private:
  void send(int receiver, const std::string& bytes) {
    ThreadRanks::Mailbox& mailbox = mailboxes_[receiver];
    const std::scoped_lock lock(mailbox.mutex);
    mailbox.by_sender[rank_].push_back(bytes);
    mailbox.filled.notify_one();
  }

  std::string receive(int sender) {
    ThreadRanks::Mailbox& mailbox = mailboxes_[rank_];
    std::unique_lock lock(mailbox.mutex);
    std::deque<std::string>& queue = mailbox.by_sender[sender];
    mailbox.filled.wait(lock, [&] { return !queue.empty(); });
    std::string bytes = std::move(queue.front());
    queue.pop_front();
    return bytes;
  }

  std::span<ThreadRanks::Mailbox> mailboxes_;
  int rank_;
};

}  // namespace

ThreadRanks::ThreadRanks(int count) : mailboxes_(count) {}

ThreadRanks::~ThreadRanks() = default;

std::unique_ptr<Transport> ThreadRanks::transport_of(int rank) {
  return std::make_unique<ThreadTransport>(mailboxes_, rank);
}

std::unique_ptr<Communicator> ThreadRanks::join(int rank) {
  return std::make_unique<Lockstep>(transport_of(rank), std::nullopt);
}

void run_thread_ranks(int count, const std::function<void(Communicator&)>& body) {
  ThreadRanks group(count);
  std::mutex mutex;
  std::exception_ptr first_error;
  const auto run_rank = [&](int rank) {
    const std::unique_ptr<Communicator> communicator = group.join(rank);
    try {
      body(*communicator);
    } catch (const std::exception& error) {
      {
        const std::lock_guard lock(mutex);
        if (!first_error) first_error = std::current_exception();
      }
      communicator->abandon(error);
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int rank = 0; rank < count; ++rank) threads.emplace_back(run_rank, rank);
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace xferbench

// The MPI module. It carries control data only; nothing that is measured passes through MPI.

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "ranks/loss_messages.hpp"
#include "ranks/mpi/mpi_requests.hpp"
#include "ranks/transport.hpp"

namespace xferbench {
namespace {

// MPI_Init and MPI_Finalize wait for every rank without limit, and one thread must call both.
// This gives them a thread of their own, which can be left behind at a deadline.
class MpiLifetime {
 public:
  explicit MpiLifetime(double timeout_s) : timeout_(timeout_s) {
    std::promise<bool> started;
    std::future<bool> start = started.get_future();
    std::packaged_task<void()> life(
        [started = std::move(started), finalize = finalize_.get_future()]() mutable {
          int level = MPI_THREAD_SINGLE;
          started.set_value(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level) == MPI_SUCCESS &&
                            level >= MPI_THREAD_SERIALIZED);
          finalize.get();  // throws if the promise is dropped
          MPI_Finalize();
        });
    ended_ = life.get_future();
    std::thread(std::move(life)).detach();
    if (start.wait_for(timeout_) != std::future_status::ready) {
      throw RunError(fmt::format(
          "MPI did not start within {} s; see that every rank was launched, or raise --timeout", timeout_s));
    }
    if (!start.get()) throw RunError("MPI_Init_thread failed; an MPI with MPI_THREAD_SERIALIZED is needed");
  }

  void finalize() {
    finalize_.set_value();
    ended_.wait_for(timeout_);
  }

 private:
  std::chrono::duration<double> timeout_;
  std::promise<void> finalize_;
  std::future<void> ended_;
};

// Messages go from rank to rank, and not by collectives. Rank 0 can then name a rank that is missing, and go
// on without it where the launcher allows that.
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(double timeout_s) : lifetime_(timeout_s) {
    check_mpi(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
    check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank_), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size_), "MPI_Comm_size");
  }

  // With a rank lost, finalizing would only wait; ending without it has the launcher stop the rest.
  ~MpiTransport() override {
    if (!in_exchange_ && all_present_) lifetime_.finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void outlive_lost_ranks() override { outlives_losses_ = true; }

  std::string exchange(const std::string& bytes, const Answerer& answer, double wait_s) override {
    in_exchange_ = true;
    std::string reply = rank_ == 0 ? send(answer(collect(bytes, wait_s)), wait_s) : ask(bytes, wait_s);
    in_exchange_ = false;
    return reply;
  }

  // The exchange has woken all ranks, so they spin here. If one is missing, the next exchange names it.
  void align(double wait_s) override {
    if (all_present_) unless_out_of_reach([&] { requests_.finish(requests_.barrier(), MpiWait(wait_s)); });
  }

  // Each relay has a tag of its own, so that bytes which come too late are not taken for the next.
  std::string open_relay() override {
    relay_tag_ = relay_tag_ == kLastRelayTag ? kFirstRelayTag : relay_tag_ + 1;
    return std::to_string(relay_tag_);
  }

  std::optional<std::string> fetch(int parent, const std::string& relay, double wait_s) override {
    int tag = std::stoi(relay);
    std::optional<std::string> bytes;
    unless_out_of_reach([&] { bytes = requests_.receive(parent, tag, kMaxExchangeBytes, MpiWait(wait_s)); });
    return bytes == "" ? std::nullopt : std::move(bytes);
  }

  void pass_on(const std::optional<std::string>& bytes, std::span<const int> children,
               double wait_s) override {
    const auto message = std::make_shared<const std::string>(bytes.value_or(""));
    std::vector<MpiRequests::Pending> sends;
    for (const int child : children)
      unless_out_of_reach([&] { sends.push_back(requests_.send(message, child, relay_tag_)); });
    const MpiWait wait(wait_s);
    for (const auto& pending : sends) unless_out_of_reach([&] { requests_.finish(pending, wait); });
  }

 private:
  enum Tag : std::uint16_t { kQuestionTag, kAnswerTag, kAnswerAfterLossTag, kFirstRelayTag };
  static constexpr int kLastRelayTag = 32767;  // every MPI has so many

  static void unless_out_of_reach(const auto& call) {
    try {
      call();
    } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): the next exchange finds what is wrong
    }
  }

  std::string ask(const std::string& bytes, double wait_s) {
    const MpiWait wait(wait_s);
    int tag = MPI_ANY_TAG;
    std::optional<std::string> answer;
    try {
      if (requests_.finish(requests_.send(std::make_shared<const std::string>(bytes), 0, kQuestionTag), wait))
        answer = requests_.receive(0, tag, kMaxExchangeBytes, wait);
    } catch (const RunError& error) {
      throw lost_rank_zero(rank_, error.what());
    }
    if (!answer) throw lost_rank_zero(rank_, "it did not answer in time");
    all_present_ = tag == kAnswerTag;
    return *std::move(answer);
  }

  Messages collect(const std::string& own, double wait_s) {
    Messages all(size_);
    all.front() = own;
    std::uint64_t room = kMaxExchangeBytes - std::min<std::uint64_t>(own.size(), kMaxExchangeBytes);
    const MpiWait wait(wait_s);
    with_each_rank([&](int rank) {
      int tag = kQuestionTag;
      all[rank] = requests_.receive(rank, tag, room, wait).value_or("");
      room -= all[rank].size();
      return !all[rank].empty();
    });
    return all;
  }

  std::string send(const Answers& answers, double wait_s) {
    all_present_ = lost_.empty();
    const auto usual = std::make_shared<const std::string>(answers.usual);
    std::vector<MpiRequests::Pending> sends(size_);
    with_each_rank([&](int rank) {
      sends[rank] = requests_.send(
          answers.own.contains(rank) ? std::make_shared<const std::string>(answers.to(rank)) : usual, rank,
          all_present_ ? kAnswerTag : kAnswerAfterLossTag);
      return true;
    });
    const MpiWait wait(wait_s);
    with_each_rank([&](int rank) { return requests_.finish(sends[rank], wait); });
    return answers.to(0);
  }

  // On rank 0, for each other rank that is not lost. `step` returns false if that rank is late.
  void with_each_rank(const auto& step) {
    std::vector<int> late;
    for (int rank = 1; rank < size_; ++rank) {
      try {
        if (!lost_.contains(rank) && !step(rank)) late.push_back(rank);
      } catch (const RunError& error) {
        if (!outlives_losses_) throw lost_rank(rank, error.what());
        late.push_back(rank);
      }
    }
    if (!late.empty() && !outlives_losses_) throw no_answer_from(late);
    lost_.insert(late.begin(), late.end());
  }

  MpiLifetime lifetime_;
  MpiRequests requests_;
  int rank_ = 0;
  int size_ = 0;
  int relay_tag_ = kLastRelayTag;
  bool in_exchange_ = false;
  bool outlives_losses_ = false;
  bool all_present_ = true;  // as rank 0's last answer said, so all ranks agree on it
  std::set<int> lost_;       // on rank 0
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Transport* xferbench_mpi_transport_v2(double timeout_s) {
  return new MpiTransport(timeout_s);
}
static_assert(std::is_same_v<decltype(&xferbench_mpi_transport_v2), OpenTransport>);

}  // namespace xferbench

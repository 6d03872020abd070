#include "ranks/star.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "ranks/loss_messages.hpp"
#include "ranks/socket_relay.hpp"

namespace xferbench {
namespace {

class Hub final : public Transport {
 public:
  Hub(std::map<int, Link> links, int size, RendezvousServer server)
      : links_(size), server_(std::move(server)), size_(size) {
    for (auto& [rank, link] : links) watch_.add(rank, links_.at(rank).emplace(std::move(link)));
  }

  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return size_; }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    std::vector<std::string> addresses(size_);
    for (const auto& [rank, origin] : server_.origins()) addresses.at(rank) = address_text(origin.address);
    return addresses;
  }

  void outlive_lost_ranks() override { outlives_losses_ = true; }

  std::string exchange(const std::string& bytes, const Answerer& answer, double wait_s) override {
    try {
      const Answers answers = answer(collect(bytes, deadline_after(wait_s)));
      send(answers, deadline_after(wait_s));
      return answers.to(0);
    } catch (...) {
      links_.clear();  // the closed connections end the other ranks at once
      throw;
    }
  }

 private:
  Messages collect(const std::string& own, Deadline deadline) {
    Messages all(size_);
    all.front() = own;
    std::uint64_t room = kMaxExchangeBytes - std::min<std::uint64_t>(own.size(), kMaxExchangeBytes);
    serve(true, deadline, [&](int rank, Link& link) {
      std::optional<std::string> message = link.receive(room);
      if (!message) return false;
      room -= message->size();
      all[rank] = std::move(*message);
      return true;
    });
    for (int rank = 1; rank < size_; ++rank) {
      if (!links_[rank]) all[rank].clear();
    }
    return all;
  }

  void send(const Answers& answers, Deadline deadline) {
    const auto usual = std::make_shared<const std::string>(answers.usual);
    for (int rank = 1; rank < size_; ++rank) {
      if (std::optional<Link>& link = links_[rank])
        answers.own.contains(rank) ? link->send(answers.to(rank)) : link->send(usual);
    }
    serve(false, deadline, [](int, Link& link) { return link.flush(); });
  }

  // Calls `step` for each link, and again whenever its socket has news, until it has returned true for all.
  // While collecting, a rank that disconnects after sending is lost. Once it has been sent its answer, it
  // may.
  template <typename Step>
  void serve(bool collecting, Deadline deadline, const Step& step) {
    std::vector<bool> done(size_);
    int waiting = size_;
    const auto visit = [&](int rank) {
      std::optional<Link>& link = links_[rank];
      try {
        if (link && done[rank] && collecting) link->require_open();
        if (link && !done[rank] && !step(rank, *link)) return;
      } catch (const RunError& error) {
        if (!outlives_losses_) throw lost_rank(rank, error.what());
        link.reset();
      }
      if (!done[rank]) --waiting;
      done[rank] = true;
    };
    for (int rank = 0; rank < size_; ++rank) visit(rank);
    for (;;) {
      // Not while answering: a rank that has had the last answer may already be calling for its next run.
      if (collecting) server_.serve();
      if (waiting == 0) return;
      if (Clock::now() >= deadline) return drop_late(done);
      std::vector<pollfd> interests{watch_.interest()};
      if (collecting) server_.add_interests(interests);
      wait_for_sockets(interests, deadline);
      for (const int rank : watch_.take_news()) visit(rank);
    }
  }

  void drop_late(const std::vector<bool>& done) {
    std::vector<int> late;
    for (int rank = 0; rank < size_; ++rank) {
      if (!done[rank]) late.push_back(rank);
    }
    if (!outlives_losses_) throw no_answer_from(late);
    for (const int rank : late) links_[rank].reset();
  }

  std::vector<std::optional<Link>> links_;  // by rank; empty for rank 0, and for a rank that is lost
  LinkWatch watch_;
  RendezvousServer server_;
  int size_;
  bool outlives_losses_ = false;
};

class Spoke final : public Transport {
 public:
  Spoke(Link link, int rank, int size) : link_(std::move(link)), rank_(rank), size_(size) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::string exchange(const std::string& bytes, const Answerer& /*answer*/, double wait_s) override {
    std::optional<std::string> answer;
    try {
      link_.send(bytes);
      answer = link_.await_message(kMaxExchangeBytes, deadline_after(wait_s));
    } catch (const RunError& error) {
      throw lost_rank_zero(rank_, error.what());
    }
    if (!answer) throw no_answer_from(std::vector{0});
    return *std::move(answer);
  }

  // It listens at the address from which it reaches rank 0, which the other ranks most likely reach too.
  std::string open_relay() override {
    try {
      return relay_.emplace(link_.local_endpoint().address).invitation();
    } catch (const std::runtime_error&) {
      return {};
    }
  }

  std::optional<std::string> fetch(int /*parent*/, const std::string& relay, double wait_s) override {
    return fetch_from_relay(relay, wait_s);
  }

  void pass_on(const std::optional<std::string>& bytes, std::span<const int> children,
               double wait_s) override {
    if (bytes && relay_) relay_->serve(*bytes, children.size(), wait_s);
    relay_.reset();
  }

 private:
  Link link_;
  int rank_;
  int size_;
  std::optional<SocketRelay> relay_;
};

}  // namespace

std::unique_ptr<Transport> make_hub(std::map<int, Link> links, int size, RendezvousServer server) {
  return std::make_unique<Hub>(std::move(links), size, std::move(server));
}

std::unique_ptr<Transport> make_spoke(Link link, int rank, int size) {
  return std::make_unique<Spoke>(std::move(link), rank, size);
}

}  // namespace xferbench

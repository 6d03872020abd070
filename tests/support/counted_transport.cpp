#include "tests/support/counted_transport.hpp"

#include <utility>

namespace xferbench {
namespace {

class CountedTransport final : public Transport {
 public:
  CountedTransport(std::unique_ptr<Transport> inner, RankTraffic& traffic)
      : inner_(std::move(inner)), traffic_(traffic) {}

  [[nodiscard]] int rank() const override { return inner_->rank(); }
  [[nodiscard]] int size() const override { return inner_->size(); }
  [[nodiscard]] std::vector<std::string> addresses() const override { return inner_->addresses(); }
  void outlive_lost_ranks() override { inner_->outlive_lost_ranks(); }
  void align(double wait_s) override { inner_->align(wait_s); }
  std::string open_relay() override { return inner_->open_relay(); }

  std::string exchange(const std::string& bytes, const Answerer& answer, double wait_s) override {
    const auto counting = [&](Messages all) {
      for (int other = 1; other < size(); ++other) count(traffic_.exchanged_bytes, all[other]);
      Answers answers = answer(std::move(all));
      for (int other = 1; other < size(); ++other) count(traffic_.exchanged_bytes, answers.to(other));
      return answers;
    };
    std::string reply = inner_->exchange(bytes, counting, wait_s);
    if (rank() != 0) {
      count(traffic_.exchanged_bytes, bytes);
      count(traffic_.exchanged_bytes, reply);
    }
    return reply;
  }

  std::optional<std::string> fetch(int parent, const std::string& relay, double wait_s) override {
    std::optional<std::string> bytes = inner_->fetch(parent, relay, wait_s);
    if (bytes) count(traffic_.relayed_bytes, *bytes);
    return bytes;
  }

  void pass_on(const std::optional<std::string>& bytes, std::span<const int> children,
               double wait_s) override {
    for (size_t child = 0; bytes && child < children.size(); ++child) count(traffic_.relayed_bytes, *bytes);
    inner_->pass_on(bytes, children, wait_s);
  }

 private:
  void count(std::uint64_t& total, const std::string& message) {
    ++traffic_.messages;
    total += message.size();
  }

  std::unique_ptr<Transport> inner_;
  RankTraffic& traffic_;
};

}  // namespace

std::unique_ptr<Transport> counted(std::unique_ptr<Transport> transport, RankTraffic& traffic) {
  return std::make_unique<CountedTransport>(std::move(transport), traffic);
}

}  // namespace xferbench

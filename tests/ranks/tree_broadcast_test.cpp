#include "ranks/tree_broadcast.hpp"

#include <gtest/gtest.h>
#include <netinet/in.h>

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "ranks/lockstep.hpp"
#include "ranks/socket_relay.hpp"
#include "tests/support/thread_ranks.hpp"

namespace xferbench {
namespace {

// Reaches rank 0, and no other rank.
class BehindFirewall final : public Transport {
 public:
  BehindFirewall(std::unique_ptr<Transport> inner, std::atomic<int>& calls)
      : inner_(std::move(inner)), calls_(calls) {}

  [[nodiscard]] int rank() const override { return inner_->rank(); }
  [[nodiscard]] int size() const override { return inner_->size(); }
  std::string exchange(const std::string& bytes, const Answerer& answer, double wait_s) override {
    return inner_->exchange(bytes, answer, wait_s);
  }
  std::string open_relay() override { return "open"; }
  std::optional<std::string> fetch(int /*parent*/, const std::string& /*relay*/, double /*wait_s*/) override {
    ++calls_;
    return std::nullopt;
  }

 private:
  std::unique_ptr<Transport> inner_;
  std::atomic<int>& calls_;
};

TEST(TreeBroadcast, RankZeroServesRanksThatCannotReachEachOtherAndTriesNoSecondTree) {
  constexpr int kRanks = 24;
  ThreadRanks group(kRanks);
  std::atomic<int> calls = 0;
  std::vector<std::jthread> ranks;
  ranks.reserve(kRanks);
  for (int rank = 0; rank < kRanks; ++rank) {
    ranks.emplace_back([&, rank] {
      Lockstep communicator(std::make_unique<BehindFirewall>(group.transport_of(rank), calls), std::nullopt);
      for (const char letter : {'a', 'b'}) {
        const std::string bytes(2 * kMostBytesWithoutTree, letter);
        EXPECT_TRUE(communicator.broadcast(rank == 0 ? bytes : "") == bytes);
      }
    });
  }
  ranks.clear();
  EXPECT_EQ(calls, kRanks - 1 - kTreeFanOut);
}

// An invitation ends with the child's secret, a length and the parent's secret.
constexpr size_t kFromEndToChildsSecret = 32 + 8 + 1;

std::string with_other_byte(std::string invitation, size_t from_end) {
  invitation.at(invitation.size() - from_end) ^= 1;
  return invitation;
}

TEST(SocketRelay, ServesOnlyAChildWhoseSecretIsRight) {
  SocketRelay relay(INADDR_LOOPBACK);
  const std::string invitation = relay.invitation();
  const std::jthread parent([&] { relay.serve("bytes", 1, 600); });
  EXPECT_EQ(fetch_from_relay(with_other_byte(invitation, kFromEndToChildsSecret), 600), std::nullopt);
  EXPECT_EQ(fetch_from_relay(invitation, 600), "bytes");
}

TEST(SocketRelay, AChildTakesNothingFromAParentWhoseSecretIsWrong) {
  SocketRelay relay(INADDR_LOOPBACK);
  const std::jthread parent([&] { relay.serve("bytes", 1, 600); });
  EXPECT_EQ(fetch_from_relay(with_other_byte(relay.invitation(), 1), 600), std::nullopt);
}

TEST(SocketRelay, NeitherEndWaitsForeverForTheOther) {
  auto relay = std::make_unique<SocketRelay>(INADDR_LOOPBACK);
  const std::string invitation = relay->invitation();
  relay->serve("bytes", 1, 0.05);
  EXPECT_EQ(fetch_from_relay(invitation, 0.05), std::nullopt);
  relay.reset();
  EXPECT_EQ(fetch_from_relay(invitation, 0.05), std::nullopt);
}

}  // namespace
}  // namespace xferbench

#include "ranks/rendezvous.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "ranks/handshake.hpp"
#include "ranks/lockstep.hpp"
#include "tests/support/counted_transport.hpp"
#include "tests/support/paths.hpp"

namespace xferbench {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using PendingRank = std::future<std::unique_ptr<Transport>>;

Answers join_messages(const Messages& all) {
  return {std::accumulate(all.begin(), all.end(), std::string())};
}

// Rank 0 listens on a free port of the loopback interface.
class Rendezvous : public ::testing::Test {
 protected:
  [[nodiscard]] JoinOptions job(int ranks, int rank) const {
    return {.ranks = ranks,
            .rank = rank,
            .master_address = "127.0.0.1",
            .master_port = endpoint_.port,
            .token = "secret",
            .module_folder = build_folder(),
            .version = "1.0",
            .timeout_s = 30};
  }

  PendingRank start(const JoinOptions& options) {
    if (options.rank != 0) return std::async(std::launch::async, attend_rendezvous, options);
    return std::async(std::launch::async, host_rendezvous, std::move(listener_), options);
  }

  std::vector<std::unique_ptr<Transport>> join_all(int ranks) {
    std::vector<PendingRank> pending(ranks);
    for (int rank = ranks - 1; rank >= 0; --rank) pending[rank] = start(job(ranks, rank));
    std::vector<std::unique_ptr<Transport>> joined(ranks);
    for (int rank = 0; rank < ranks; ++rank) joined[rank] = pending[rank].get();
    return joined;
  }

  static std::string next_message(Link& link) {
    for (const Deadline deadline = deadline_after(30); Clock::now() < deadline;) {
      link.flush();
      if (const auto message = link.receive(kMaxHandshakeBytes)) return *message;
      pollfd interest = link.interest(true);
      wait_for_sockets({&interest, 1}, deadline);
    }
    throw std::logic_error("rank 0 said nothing");
  }

  // Returns once rank 0 has answered the caller.
  Link take_place(const JoinOptions& options, Admission expected = Admission::Admitted) {
    Link link = Link::dial(endpoint_);
    const std::string application = make_application(next_message(link), options);
    link.send(application);
    EXPECT_EQ(read_reply(application, next_message(link), options), expected);
    return link;
  }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  Listener listener_{Endpoint{INADDR_LOOPBACK, 0}};
  Endpoint endpoint_ = listener_.endpoint();
};

TEST_F(Rendezvous, RanksExchangeShortAndLongMessages) {
  const std::vector<std::string> messages{"", "one", std::string(8 << 20, 'x'), std::string(3, '\0')};
  std::vector<std::future<void>> ranks;
  for (std::unique_ptr<Transport>& transport : join_all(4)) {
    ranks.push_back(std::async(std::launch::async, [&messages, own = std::move(transport)]() mutable {
      Lockstep communicator(std::move(own), 30);
      communicator.barrier();
      EXPECT_TRUE(communicator.all_gather(messages[communicator.rank()]) == messages);
    }));
  }
  for (std::future<void>& rank : ranks) rank.get();
}

TEST_F(Rendezvous, ListeningEndsWithTheRun) {
  auto ranks = join_all(2);
  EXPECT_THAT([&] { Listener second(endpoint()); }, ThrowsMessage<InputError>(HasSubstr("TB_MASTER_PORT")));
  ranks.clear();
  EXPECT_NO_THROW(Listener second(endpoint()));
}

TEST_F(Rendezvous, RankZeroKnowsEachRanksAddress) {
  EXPECT_THAT(join_all(3)[0]->addresses(), testing::ElementsAre("127.0.0.1", "127.0.0.1", "127.0.0.1"));
}

TEST_F(Rendezvous, TheMastersNameIsLookedUpForEachCall) {
  JoinOptions late = job(2, 1);
  late.look_up = [calls = 0](const std::string&) mutable -> std::uint32_t {
    if (++calls == 1) throw UnknownHost("not yet");
    return calls == 2 ? INADDR_LOOPBACK + 1 : INADDR_LOOPBACK;  // first an address where nobody listens
  };
  PendingRank host = start(job(2, 0));
  const auto member = start(late).get();
  EXPECT_EQ(host.get()->size(), 2);
}

TEST_F(Rendezvous, RankZeroWaitsForItsOwnName) {
  JoinOptions options = job(2, 0);
  options.master_port = 0;
  options.look_up = [calls = 0](const std::string&) mutable -> std::uint32_t {
    if (++calls == 1) throw UnknownHost("not yet");
    return INADDR_LOOPBACK;
  };
  EXPECT_EQ(listen_for_ranks(options).endpoint().address, INADDR_LOOPBACK);
}

TEST_F(Rendezvous, ANameThatNeverAppearsIsBadInput) {
  JoinOptions options = job(2, 1);
  options.timeout_s = 0.05;
  options.look_up = [](const std::string&) -> std::uint32_t { throw UnknownHost("no such host"); };
  const auto names_the_cause =
      ThrowsMessage<InputError>(AllOf(HasSubstr("no such host"), HasSubstr("TB_MASTER_ADDR")));
  EXPECT_THAT([&] { attend_rendezvous(options); }, names_the_cause);
  EXPECT_THAT([&] { listen_for_ranks(options); }, names_the_cause);
}

TEST_F(Rendezvous, StrayAndSilentConnectionsNeitherJoinNorStall) {
  PendingRank host = start(job(2, 0));
  std::vector<Link> silent;
  for (int i = 0; i < 100; ++i) next_message(silent.emplace_back(Link::dial(endpoint())));
  for (const std::string& noise : {std::string("hello"), std::string(kMaxHandshakeBytes + 1, 'x')}) {
    Link stray = Link::dial(endpoint());
    next_message(stray);
    stray.send(noise);
    EXPECT_THAT([&] { next_message(stray); }, ThrowsMessage<RunError>(HasSubstr("closed")));
  }
  EXPECT_EQ(start(job(2, 1)).get()->rank(), 1);
  EXPECT_EQ(host.get()->size(), 2);
}

TEST_F(Rendezvous, ARefusedCallerLearnsWhyAndTakesNoPlace) {
  std::string notices;
  JoinOptions options = job(2, 0);
  options.inform = [&](const std::string& text) { notices += text; };
  PendingRank host = start(options);
  JoinOptions stranger = job(2, 1);
  stranger.token = "other";
  EXPECT_THAT([&] { start(stranger).get(); }, ThrowsMessage<InputError>(HasSubstr("TB_TOKEN differs")));
  const auto member = start(job(2, 1)).get();
  host.get();
  EXPECT_THAT(notices,
              AllOf(HasSubstr("TB_MASTER_ADDR=127.0.0.1"), HasSubstr("Refused rank 1 from 127.0.0.1")));
}

TEST_F(Rendezvous, ASecondClaimFailsTheJobWithBothAddresses) {
  PendingRank host = start(job(3, 0));
  const Link first = take_place(job(3, 1));
  const Link second = take_place(job(3, 1), Admission::RankTaken);
  const std::string both =
      "claim rank 1, at " + to_text(first.local_endpoint()) + " and at " + to_text(second.local_endpoint());
  EXPECT_THAT([&] { host.get(); }, ThrowsMessage<RunError>(HasSubstr(both)));
}

TEST_F(Rendezvous, OnlyAProvenLateClaimEndsTheRun) {
  auto ranks = join_all(2);
  const auto exchange_of = [&](int rank) {
    return std::async(std::launch::async,
                      [&ranks, rank] { return ranks[rank]->exchange("x", join_messages, 30); });
  };
  auto waiting = exchange_of(0);
  JoinOptions stranger = job(2, 1);
  stranger.user = "other";
  EXPECT_THAT([&] { take_place(stranger); }, ThrowsMessage<RunError>(HasSubstr("closed")));
  EXPECT_EQ(exchange_of(1).get(), "xx");
  EXPECT_EQ(waiting.get(), "xx");

  waiting = exchange_of(0);
  take_place(job(2, 1), Admission::RankTaken);
  EXPECT_THAT([&] { waiting.get(); }, ThrowsMessage<RunError>(HasSubstr("two processes claim rank 1")));
}

TEST_F(Rendezvous, RankZeroNamesThoseWhoNeverCame) {
  JoinOptions options = job(3, 0);
  options.timeout_s = 0.05;
  EXPECT_THAT([&] { start(options).get(); }, ThrowsMessage<RunError>(HasSubstr("ranks 1, 2 did not join")));
}

TEST_F(Rendezvous, ACheckBeginsWithoutARankThatNeverCameAndRefusesItLater) {
  JoinOptions options = job(2, 0);
  options.timeout_s = 0.05;
  options.outlives_lost_ranks = true;
  Lockstep host(start(options).get(), 30);
  host.outlive_lost_ranks();
  EXPECT_THAT(host.gather("own"), testing::ElementsAre("own", ""));
  EXPECT_TRUE(host.has_lost(1));
  EXPECT_THAT(host.addresses(), testing::ElementsAre("127.0.0.1", ""));

  PendingRank late = start(job(2, 1));
  while (late.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) host.barrier();
  EXPECT_THAT([&] { late.get(); }, ThrowsMessage<InputError>(HasSubstr("the run has begun without it")));
}

TEST_F(Rendezvous, ACheckThatNoneOfSeveralRanksJoinsAccusesNone) {
  JoinOptions options = job(3, 0);
  options.timeout_s = 0.05;
  options.outlives_lost_ranks = true;
  EXPECT_THAT([&] { start(options).get(); }, ThrowsMessage<RunError>(HasSubstr("ranks 1, 2 did not join")));
}

TEST_F(Rendezvous, ABroadcastGoesThroughATreeOfTheRanksThatAreLeft) {
  constexpr int kRanks = 24;
  const std::string bytes(1 << 20, 'x');
  std::vector<RankTraffic> traffic(kRanks);
  auto joined = join_all(kRanks);
  joined[1].reset();
  std::vector<std::future<void>> ranks;
  for (int rank = 0; rank < kRanks; ++rank) {
    if (!joined[rank]) continue;
    ranks.push_back(std::async(std::launch::async, [&, rank] {
      Lockstep communicator(counted(std::move(joined[rank]), traffic[rank]), 1200);
      communicator.outlive_lost_ranks();
      EXPECT_TRUE(communicator.broadcast(rank == 0 ? bytes : "") == bytes);
    }));
  }
  for (std::future<void>& rank : ranks) rank.get();
  for (const RankTraffic& own : traffic)
    EXPECT_LE((own.exchanged_bytes + own.relayed_bytes) / bytes.size(), kTreeFanOut + 1);
}

TEST_F(Rendezvous, ARankGivesUpOnASilentHost) {
  JoinOptions options = job(2, 1);
  options.timeout_s = 0.05;
  EXPECT_THAT([&] { start(options).get(); }, ThrowsMessage<RunError>(HasSubstr("did not reach rank 0")));
}

TEST_F(Rendezvous, WaitingCanBeInterrupted) {
  const std::atomic<bool> interrupted = true;
  for (const int rank : {1, 0}) {
    JoinOptions options = job(2, rank);
    options.interrupted = &interrupted;
    EXPECT_THROW(start(options).get(), Interrupted);
  }
}

TEST_F(Rendezvous, ADeathBeforeAllHaveJoinedEndsTheWait) {
  PendingRank host = start(job(3, 0));
  take_place(job(3, 2));
  EXPECT_THAT([&] { host.get(); }, ThrowsMessage<RunError>(HasSubstr("lost rank 2")));
}

TEST_F(Rendezvous, ADeathIsNoticedWithoutWaitingForTheOthers) {
  auto ranks = join_all(3);
  ranks[2].reset();
  EXPECT_THAT([&] { ranks[0]->exchange("", join_messages, 1e9); },
              ThrowsMessage<RunError>(HasSubstr("lost rank 2")));

  // Long, so that writing goes on after the other end has closed, which must raise no signal.
  Lockstep survivor(std::move(ranks[1]), std::nullopt);
  EXPECT_THAT([&] { survivor.all_gather(std::string(8 << 20, 'x')); },
              ThrowsMessage<RunError>(HasSubstr("lost rank 0")));
  EXPECT_FALSE(survivor.abandon(RunError("unheard")));
}

TEST_F(Rendezvous, AStuckRankIsNamedAtTheDeadline) {
  auto ranks = join_all(2);
  Lockstep host(std::move(ranks[0]), 0.05);
  EXPECT_THAT([&] { host.barrier(); }, ThrowsMessage<RunError>(HasSubstr("no answer from rank 1")));
}

}  // namespace
}  // namespace xferbench

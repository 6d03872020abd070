#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <string>

#include "base/error.hpp"
#include "ranks/agreement.hpp"
#include "tests/support/thread_ranks.hpp"

namespace xferbench {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

TEST(Lockstep, GathersBytesOfAnyLengthByRank) {
  run_thread_ranks(3, [](Communicator& ranks) {
    EXPECT_EQ(ranks.size(), 3);
    EXPECT_THAT(ranks.all_gather(std::string(ranks.rank(), '\0')),
                ElementsAre("", std::string(1, '\0'), std::string(2, '\0')));
  });
}

TEST(Lockstep, RankZeroAnswersEachRank) {
  run_thread_ranks(3, [](Communicator& ranks) {
    const std::string answer = ranks.exchange(std::to_string(ranks.rank()), [](const Messages& all) {
      return Answers{all.at(2), {{2, all.at(0) + all.at(1)}}};
    });
    EXPECT_EQ(answer, ranks.rank() == 2 ? "01" : "2");
    EXPECT_EQ(ranks.gather("x").size(), ranks.rank() == 0 ? 3 : 0);
    EXPECT_TRUE(ranks.on_any_rank(ranks.rank() == 1));
    EXPECT_FALSE(ranks.on_any_rank(false));
  });
}

TEST(Lockstep, AnErrorInRankZerosAnswerReachesEveryRank) {
  run_thread_ranks(3, [](Communicator& ranks) {
    const auto refuse = [](const Messages&) -> Answers { throw InputError("no answer fits"); };
    EXPECT_THAT([&] { ranks.exchange("", refuse); }, ThrowsMessage<InputError>(HasSubstr("no answer fits")));
    EXPECT_THROW(ranks.barrier(), InputError);
  });
}

TEST(Lockstep, NoRankPassesABarrierEarly) {
  std::atomic<int> arrived = 0;
  run_thread_ranks(4, [&](Communicator& ranks) {
    for (int round = 1; round <= 20; ++round) {
      ++arrived;
      ranks.barrier();
      EXPECT_GE(arrived, 4 * round);
    }
  });
}

template <typename Error>
void expect_error_to_spread(const Error& error, const std::string& message) {
  run_thread_ranks(3, [&](Communicator& ranks) {
    if (ranks.rank() == 2) {
      EXPECT_TRUE(ranks.abandon(error));
      return;
    }
    EXPECT_THAT([&] { ranks.barrier(); }, ThrowsMessage<Error>(testing::StrEq(message)));
    EXPECT_THAT([&] { ranks.all_gather("again"); }, ThrowsMessage<Error>(testing::StrEq(message)));
  });
}

TEST(Lockstep, AnErrorReachesEveryRankWithItsKind) {
  expect_error_to_spread(InputError("no such file"), "rank 2: no such file");
  expect_error_to_spread(RunError("out of memory"), "rank 2: out of memory");
  expect_error_to_spread(Interrupted(), "interrupted");
}

TEST(Lockstep, ARankThatLeavesEarlyIsNamed) {
  run_thread_ranks(2, [](Communicator& ranks) {
    if (ranks.rank() == 1) return;
    EXPECT_THAT([&] { ranks.barrier(); }, ThrowsMessage<RunError>(HasSubstr("rank 1 left the run early")));
  });
}

TEST(Lockstep, DifferentCallsAreAnError) {
  run_thread_ranks(2, [](Communicator& ranks) {
    const auto call = [&] { ranks.rank() == 0 ? ranks.barrier() : void(ranks.all_gather("")); };
    EXPECT_THAT(call, ThrowsMessage<RunError>(HasSubstr("out of step")));
  });
}

TEST(ThreadRanks, ThrowsTheFirstErrorAgain) {
  const auto body = [](Communicator& ranks) {
    if (ranks.rank() == 1) throw InputError("the cause");
    ranks.barrier();
  };
  EXPECT_THAT([&] { run_thread_ranks(3, body); }, ThrowsMessage<InputError>(testing::StrEq("the cause")));
}

TEST(Agreement, HoldsInAnyOrder) {
  run_thread_ranks(2, [](Communicator& ranks) {
    const Facts facts = ranks.rank() == 0 ? Facts{{"A", "1"}, {"B", "2"}} : Facts{{"B", "2"}, {"A", "1"}};
    EXPECT_NO_THROW(require_agreement(ranks, facts));
  });
}

TEST(Agreement, NamesTheRankAndTheSettingEverywhere) {
  run_thread_ranks(3, [](Communicator& ranks) {
    Facts facts{{"the version", "1.0"}, {"NUM_ITERATIONS", ranks.rank() == 2 ? "5" : "10"}};
    if (ranks.rank() == 1) facts.emplace_back("NUM_WARMUPS", "0");
    EXPECT_THAT(
        [&] { require_agreement(ranks, facts); },
        ThrowsMessage<InputError>(AllOf(HasSubstr("NUM_ITERATIONS is '5' on rank 2 but '10' on rank 0"),
                                        HasSubstr("NUM_WARMUPS is '0' on rank 1 but unset on rank 0"),
                                        Not(HasSubstr("the version")))));
  });
}

TEST(Agreement, KeepsTheMessageShortWithManyRanks) {
  run_thread_ranks(12, [](Communicator& ranks) {
    const Facts facts{{"SEED", std::to_string(ranks.rank())}};
    EXPECT_THAT([&] { require_agreement(ranks, facts); }, ThrowsMessage<InputError>(HasSubstr("and 3 more")));
  });
}

TEST(Agreement, BroadcastGivesEveryRankTheBytesOfRankZero) {
  run_thread_ranks(3, [](Communicator& ranks) {
    EXPECT_EQ(ranks.broadcast("from " + std::to_string(ranks.rank())), "from 0");
  });
}

}  // namespace
}  // namespace xferbench

#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ranks/join.hpp"
#include "ranks/link.hpp"
#include "tests/emulated/emulated_rank.hpp"
#include "tests/emulated/emulation.hpp"
#include "tests/support/counted_transport.hpp"
#include "tests/support/thread_ranks.hpp"

namespace xferbench {

// Joins the ranks of --ranks: through memory, or by the product's own sockets on the loopback interface.
class JoinedThreads {
 public:
  explicit JoinedThreads(const Emulation& emulation);

  std::unique_ptr<Communicator> join(int rank, JoinOptions options);
  // Once all ranks have ended. It is a JSON list by rank.
  void save_traffic(const std::string& path, const std::deque<EmulatedRank>& emulated) const;

 private:
  std::unique_ptr<Transport> join_by_sockets(int rank, JoinOptions options);

  ThreadRanks threads_;
  std::vector<RankTraffic> traffic_;
  std::optional<Listener> listener_;  // until rank 0 takes it
  std::optional<int> port_;           // if the ranks use sockets
  std::string token_;
};

}  // namespace xferbench

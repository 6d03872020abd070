#include "tests/emulated/joined_threads.hpp"

#include <netinet/in.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"
#include "ranks/handshake.hpp"
#include "ranks/lockstep.hpp"
#include "ranks/rendezvous.hpp"

namespace xferbench {

JoinedThreads::JoinedThreads(const Emulation& emulation)
    : threads_(emulation.thread_ranks), traffic_(emulation.thread_ranks), token_(draw_nonce()) {
  if (emulation.joins_by_sockets) port_ = listener_.emplace(Endpoint{INADDR_LOOPBACK, 0}).endpoint().port;
}

std::unique_ptr<Communicator> JoinedThreads::join(int rank, JoinOptions options) {
  const std::optional<double> wait_limit_s = wait_limit_for(options);
  std::unique_ptr<Transport> transport =
      port_ ? join_by_sockets(rank, std::move(options)) : threads_.transport_of(rank);
  return std::make_unique<Lockstep>(counted(std::move(transport), traffic_.at(rank)), wait_limit_s);
}

std::unique_ptr<Transport> JoinedThreads::join_by_sockets(int rank, JoinOptions options) {
  options.ranks = static_cast<int>(traffic_.size());
  options.rank = rank;
  options.master_address = "127.0.0.1";
  options.master_port = port_;
  options.token = token_;
  options.inform = nullptr;
  return rank == 0 && listener_ ? host_rendezvous(*std::move(listener_), options)
                                : attend_rendezvous(options);
}

void JoinedThreads::save_traffic(const std::string& path, const std::deque<EmulatedRank>& emulated) const {
  nlohmann::json ranks = nlohmann::json::array();
  for (const RankTraffic& own : traffic_) {
    ranks.push_back({{"messages", own.messages},
                     {"exchanged_bytes", own.exchanged_bytes},
                     {"relayed_bytes", own.relayed_bytes},
                     {"entries", emulated.at(ranks.size()).entries_given()}});
  }
  if (!(std::ofstream(path) << ranks << '\n' << std::flush))
    throw InputError("--traffic: cannot write " + path);
}

}  // namespace xferbench

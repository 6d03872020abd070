#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "base/deadline.hpp"
#include "ranks/join.hpp"
#include "ranks/link.hpp"

namespace xferbench {

inline constexpr double kHandshakeSeconds = 5;

// Rank 0's side of the handshake. It serves all callers at once, so a silent one holds nobody up.
// It listens for the whole run, so that a second claim to a rank is noticed however late it comes.
class RendezvousServer {
 public:
  RendezvousServer(Listener listener, JoinOptions options);

  // Does what is possible without waiting, and returns the ranks that it admitted. Throws RunError if
  // a caller proves to be of this job and claims a rank that is taken. No other caller can make it throw.
  std::map<int, Link> serve();
  // Adds what to wait for before the next call of serve().
  void add_interests(std::vector<pollfd>& interests) const;

  // The run begins. A rank that is still missing is refused from now on.
  void end_admissions() { admits_ = false; }

  [[nodiscard]] const Endpoint& endpoint() const { return listener_.endpoint(); }
  // Where each rank that has joined came from. For rank 0, where the first of them reached it.
  [[nodiscard]] const std::map<int, Endpoint>& origins() const { return origins_; }
  [[nodiscard]] bool complete() const;
  [[nodiscard]] const std::string& last_refusal() const { return last_refusal_; }

 private:
  struct Caller {
    Link link;
    Endpoint endpoint;
    std::string challenge;
    Deadline deadline;
  };

  void accept_callers();
  bool serve(Caller& caller, std::map<int, Link>& admitted);
  void note_refusal(std::string text);

  Listener listener_;
  JoinOptions options_;
  std::list<Caller> callers_;  // those that have not yet proved themselves
  std::map<int, Endpoint> origins_;
  std::string second_claim_;
  bool admits_ = true;
  int refusals_ = 0;
  std::string last_refusal_;
};

}  // namespace xferbench

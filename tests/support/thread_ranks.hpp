#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "ranks/communicator.hpp"
#include "ranks/transport.hpp"

namespace xferbench {

// The ranks of a run whose processes are threads. Every rank must join, and the group outlives them.
class ThreadRanks {
 public:
  struct Mailbox;

  explicit ThreadRanks(int count);
  ~ThreadRanks();

  std::unique_ptr<Transport> transport_of(int rank);
  std::unique_ptr<Communicator> join(int rank);

 private:
  std::vector<Mailbox> mailboxes_;  // by rank
};

// Runs `body` as `count` ranks, each on a thread of its own, and returns when all have ended.
// If a rank throws or returns early, the others' calls throw, as they do in a real run. The first
// exception is thrown again here.
void run_thread_ranks(int count, const std::function<void(Communicator&)>& body);

}  // namespace xferbench

#pragma once

#include <memory>

#include "ranks/join.hpp"
#include "ranks/link.hpp"
#include "ranks/transport.hpp"

// Start-up without MPI. The options hold the size, the rank and the port. Both sides return once the
// ranks have joined, and throw as join_run does.

namespace xferbench {

// Opens rank 0's port, and raises its limit of open files, of which it needs one for each rank.
Listener listen_for_ranks(const JoinOptions& options);

// Rank 0.
std::unique_ptr<Transport> host_rendezvous(Listener listener, const JoinOptions& options);

// The other ranks, which keep calling until rank 0 is there.
std::unique_ptr<Transport> attend_rendezvous(const JoinOptions& options);

}  // namespace xferbench

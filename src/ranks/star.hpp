#pragma once

#include <map>
#include <memory>

#include "ranks/link.hpp"
#include "ranks/rendezvous_server.hpp"
#include "ranks/transport.hpp"

// The transport over sockets. Every rank keeps one connection, to rank 0.

namespace xferbench {

// `links` are by rank, and a rank without one counts as lost. The hub goes on serving the callers of
// `server`.
std::unique_ptr<Transport> make_hub(std::map<int, Link> links, int size, RendezvousServer server);
std::unique_ptr<Transport> make_spoke(Link link, int rank, int size);

}  // namespace xferbench

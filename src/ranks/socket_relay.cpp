#include "ranks/socket_relay.hpp"

#include <algorithm>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "ranks/handshake.hpp"
#include "ranks/transport.hpp"
#include "ranks/wire.hpp"

namespace xferbench {
namespace {

// The share of a wait after which a connection that has not come about is given up.
constexpr double kShareToConnect = 0.2;
constexpr size_t kMostRelayCallers = 64;

struct RelayInvitation {
  Endpoint endpoint;
  std::string childs_secret;
  std::string parents_secret;
};

void serialize(auto& archive, RelayInvitation& invitation) {
  archive(invitation.endpoint.address, invitation.endpoint.port, invitation.childs_secret,
          invitation.parents_secret);
}

struct RelayCaller {
  Link link;
  bool is_child = false;
};

}  // namespace

SocketRelay::SocketRelay(std::uint32_t address)
    : listener_(Endpoint{address, 0}), childs_secret_(draw_nonce()), parents_secret_(draw_nonce()) {}

std::string SocketRelay::invitation() const {
  return pack(RelayInvitation{listener_.endpoint(), childs_secret_, parents_secret_});
}

void SocketRelay::serve(const std::string& bytes, size_t children, double wait_s) {
  const Deadline last_call = deadline_after(kShareToConnect * wait_s);
  const Deadline last_byte = deadline_after(wait_s);
  const auto message = std::make_shared<const std::string>(bytes);
  std::list<RelayCaller> callers;
  // True once the caller has been served or dropped.
  const auto is_finished = [&](RelayCaller& caller) {
    try {
      if (!caller.is_child) {
        const std::optional<std::string> secret = caller.link.receive(kMaxHandshakeBytes);
        if (secret != childs_secret_ || children == 0) return secret.has_value();
        --children;
        caller.is_child = true;
        caller.link.send(parents_secret_);
        caller.link.send(message);
      }
      return caller.link.flush();
    } catch (const RunError&) {
      return true;
    }
  };
  for (;;) {
    Endpoint origin;
    if (std::optional<Link> link = listener_.accept(origin)) callers.push_back({std::move(*link)});
    callers.remove_if(is_finished);
    if (callers.size() > kMostRelayCallers)
      callers.erase(std::ranges::find(callers, false, &RelayCaller::is_child));

    const bool is_sending = std::ranges::any_of(callers, &RelayCaller::is_child);
    const Deadline deadline = is_sending ? last_byte : last_call;
    if ((children == 0 && !is_sending) || Clock::now() >= deadline) return;
    std::vector<pollfd> interests{listener_.interest()};
    for (const RelayCaller& caller : callers) interests.push_back(caller.link.interest(!caller.is_child));
    wait_for_sockets(interests, deadline);
  }
}

std::optional<std::string> fetch_from_relay(const std::string& invitation, double wait_s) {
  try {
    const Deadline last_call = deadline_after(kShareToConnect * wait_s);
    const Deadline deadline = deadline_after(wait_s);
    const auto [endpoint, childs_secret, parents_secret] = unpack<RelayInvitation>(invitation);
    Link link = Link::dial(endpoint);
    link.send(childs_secret);
    // The parent answers only once it has the bytes itself. That the secret has left shows the connection.
    const std::optional<std::string> early = link.await_message(kMaxHandshakeBytes, last_call);
    if (!early && !link.flush()) return std::nullopt;
    if ((early ? early : link.await_message(kMaxHandshakeBytes, deadline)) != parents_secret)
      return std::nullopt;
    return link.await_message(kMaxExchangeBytes, deadline);
  } catch (const RunError&) {
    return std::nullopt;
  }
}

}  // namespace xferbench

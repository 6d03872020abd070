#include "ranks/rendezvous_server.hpp"

#include <fmt/format.h>

#include <iterator>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "ranks/handshake.hpp"

namespace xferbench {
namespace {

constexpr size_t kSpareCallers = 64;  // unproven connections kept beyond one for each missing rank
constexpr int kRefusalsShown = 8;

}  // namespace

RendezvousServer::RendezvousServer(Listener listener, JoinOptions options)
    : listener_(std::move(listener)), options_(std::move(options)), origins_{{0, listener_.endpoint()}} {}

bool RendezvousServer::complete() const { return std::cmp_equal(origins_.size(), *options_.ranks); }

std::map<int, Link> RendezvousServer::serve() {
  std::map<int, Link> admitted;
  accept_callers();
  for (auto caller = callers_.begin(); caller != callers_.end();)
    caller = serve(*caller, admitted) ? callers_.erase(caller) : std::next(caller);
  if (!second_claim_.empty()) throw RunError(second_claim_);
  return admitted;
}

void RendezvousServer::add_interests(std::vector<pollfd>& interests) const {
  interests.push_back(listener_.interest());
  for (const Caller& caller : callers_) interests.push_back(caller.link.interest(true));
}

// When too many are waiting, the oldest is dropped. If that was a rank, it calls again.
void RendezvousServer::accept_callers() {
  for (size_t accepted = 0; accepted < kSpareCallers; ++accepted) {
    Endpoint endpoint;
    std::optional<Link> link = listener_.accept(endpoint);
    if (!link) return;
    if (callers_.size() + origins_.size() > *options_.ranks + kSpareCallers) callers_.pop_front();
    callers_.push_back({std::move(*link), endpoint, make_challenge(), deadline_after(kHandshakeSeconds)});
    callers_.back().link.send(callers_.back().challenge);
  }
}

// True once the caller has been admitted, refused or dropped.
bool RendezvousServer::serve(Caller& caller, std::map<int, Link>& admitted) {
  try {
    caller.link.flush();
    const std::optional<std::string> bytes = caller.link.receive(kMaxHandshakeBytes);
    if (!bytes) return Clock::now() >= caller.deadline;
    auto [claimed, admission] = judge_application(caller.challenge, *bytes, options_);
    // This may be an early rank of the next job on this port. Without an answer it keeps calling.
    if (admission != Admission::Admitted && (complete() || !admits_)) return true;
    const auto rank = static_cast<int>(claimed);
    if (admission == Admission::Admitted && origins_.contains(rank)) {
      admission = Admission::RankTaken;
      second_claim_ = fmt::format(
          "two processes claim rank {}, at {} and at {}. Give each its own rank; if they are of two jobs, "
          "give "
          "each job its own TB_MASTER_PORT",
          rank, to_text(origins_.at(rank)), to_text(caller.endpoint));
    }
    if (admission == Admission::Admitted && !admits_) admission = Admission::TooLate;
    caller.link.send(make_reply(*bytes, admission, options_));
    caller.link.flush();
    if (admission == Admission::Admitted) {
      if (origins_.size() == 1) origins_.at(0) = caller.link.local_endpoint();
      origins_.emplace(rank, caller.endpoint);
      admitted.emplace(rank, std::move(caller.link));
    } else if (admission != Admission::RankTaken) {
      note_refusal(fmt::format("Refused rank {} from {}: {}", claimed, address_text(caller.endpoint.address),
                               explain(admission)));
    }
    return true;
  } catch (const RunError&) {
    return true;  // a stray connection
  }
}

// A refused caller may belong to another job, so it does not end this one.
void RendezvousServer::note_refusal(std::string text) {
  if (options_.inform && ++refusals_ <= kRefusalsShown) options_.inform(text);
  last_refusal_ = std::move(text);
}

}  // namespace xferbench

#include "ranks/rendezvous.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "ranks/handshake.hpp"
#include "ranks/loss_messages.hpp"
#include "ranks/rendezvous_server.hpp"
#include "ranks/star.hpp"

namespace xferbench {
namespace {

constexpr double kPollSeconds = 0.05;         // between looks for Ctrl-C
constexpr double kLongestRetrySeconds = 0.5;  // so that a thousand waiting ranks spare the name server
constexpr rlim_t kOtherOpenFiles = 32;        // what rank 0 needs beside its ranks' sockets

void wait_briefly(std::span<pollfd> interests, const JoinOptions& options) {
  wait_for_sockets(interests, deadline_after(kPollSeconds));
  if (options.interrupted != nullptr && options.interrupted->load()) throw Interrupted();
}

// Repeats `attempt`, with growing pauses, until it throws no RunError. At the deadline it passes that on.
auto retry_until(Deadline deadline, const JoinOptions& options, const auto& attempt) {
  for (double pause_s = kPollSeconds;; pause_s = std::min(2 * pause_s, kLongestRetrySeconds)) {
    try {
      return attempt();
    } catch (const RunError&) {
      const Deadline next = std::min(deadline, deadline_after(pause_s));
      wait_briefly({}, options);
      while (Clock::now() < next) wait_briefly({}, options);
      if (Clock::now() >= deadline) throw;
    }
  }
}

// A launcher's variables are inherited, so they can promise peers that nobody starts.
std::string launcher_hint(const JoinOptions& options) {
  if (!options.launch) return "";
  return fmt::format(". {} shows {} ranks; if this process should run alone, set TB_NUM_RANKS=1",
                     options.launch->variable, *options.ranks);
}

Endpoint look_up_master(const JoinOptions& options) {
  return {options.look_up(options.master_address), static_cast<std::uint16_t>(*options.master_port)};
}

InputError master_unknown(const UnknownHost& error, const JoinOptions& options) {
  return InputError(fmt::format("{}, even after {} s. Set TB_MASTER_ADDR to the address of rank 0{}",
                                error.what(), options.timeout_s, launcher_hint(options)));
}

std::string await_message(Link& link, Deadline deadline, const JoinOptions& options) {
  for (;;) {
    link.flush();
    if (std::optional<std::string> message = link.receive(kMaxHandshakeBytes)) return *message;
    if (Clock::now() >= deadline) throw RunError("no answer");
    pollfd interest = link.interest(true);
    wait_briefly({&interest, 1}, options);
  }
}

// Throws RunError if another try may succeed.
Admission apply(Link& link, Deadline deadline, const JoinOptions& options) {
  const std::string challenge =
      await_message(link, std::min(deadline, deadline_after(kHandshakeSeconds)), options);
  const std::string application = make_application(challenge, options);
  link.send(application);
  // This wait has the full time: rank 0 may have admitted us, and would count a disconnect as a lost rank.
  return read_reply(application, await_message(link, deadline, options), options);
}

InputError refused_at(const Endpoint& host, Admission admission, const JoinOptions& options) {
  return InputError(
      fmt::format("rank {} was refused at {}: {}{}", options.rank, to_text(host), explain(admission),
                  admission == Admission::TooLate ? "" : ". Start every rank alike, each with its own rank"));
}

// The name is looked up for each call, since in Kubernetes it appears late, and may first be a former pod's.
Link apply_until_admitted(const JoinOptions& options) {
  const Deadline deadline = deadline_after(options.timeout_s);
  Endpoint host;
  try {
    return retry_until(deadline, options, [&] {
      host = look_up_master(options);
      Link link = Link::dial(host);
      const Admission admission = apply(link, deadline, options);
      if (admission != Admission::Admitted) throw refused_at(host, admission, options);
      return link;
    });
  } catch (const UnknownHost& error) {
    throw master_unknown(error, options);
  } catch (const RunError& error) {
    throw RunError(fmt::format(
        "rank {} did not reach rank 0 at {} within {} s ({}). Check TB_MASTER_ADDR, TB_MASTER_PORT and the "
        "firewall, or raise --timeout{}",
        options.rank, to_text(host), options.timeout_s, error.what(), launcher_hint(options)));
  }
}

void raise_open_file_limit(int ranks) {
  rlimit limit{};
  const bool known = getrlimit(RLIMIT_NOFILE, &limit) == 0;
  const rlim_t needed = ranks + kOtherOpenFiles;
  const bool enough_already = limit.rlim_cur >= needed;
  limit.rlim_cur = limit.rlim_max;
  if ((!known || setrlimit(RLIMIT_NOFILE, &limit) != 0) && !enough_already)
    throw RunError(fmt::format("rank 0 cannot raise its limit of open files: {}", std::strerror(errno)));
  if (limit.rlim_max < needed) {
    throw InputError(
        fmt::format("rank 0 needs {} open files for {} ranks, and its hard limit is {}. Raise `ulimit -Hn`",
                    needed, ranks, limit.rlim_max));
  }
}

std::uint32_t listening_address(const JoinOptions& options) {
  // The interface wins: behind NAT, the address that the others call is none of this host's.
  if (!options.master_interface.empty() || options.master_address.empty())
    return choose_interface(list_interfaces(), options.master_interface);
  try {
    if (options.launcher_named_master)
      return listening_address_for(options.master_address, options.look_up(options.master_address),
                                   list_interfaces());
    return retry_until(deadline_after(options.timeout_s), options,
                       [&] { return look_up_master(options).address; });
  } catch (const UnknownHost& error) {
    if (options.launcher_named_master) return INADDR_ANY;
    throw master_unknown(error, options);
  }
}

// Whether rank 0 of this very job listens at `host`. That one then knows of this process too.
bool is_second_rank_zero(const Endpoint& host, const JoinOptions& options) {
  try {
    Link link = Link::dial(host);
    return apply(link, deadline_after(std::min(options.timeout_s, kHandshakeSeconds)), options) ==
           Admission::RankTaken;
  } catch (const RunError&) {
    return false;
  }
}

std::string missing_ranks_message(const RendezvousServer& server, const JoinOptions& options) {
  std::vector<int> missing;
  for (int rank = 1; rank < *options.ranks; ++rank) {
    if (!server.origins().contains(rank)) missing.push_back(rank);
  }
  std::string cure = "Check TB_MASTER_ADDR, TB_MASTER_PORT and the firewall, or raise --timeout";
  if (is_loopback(server.endpoint().address))
    cure += "; other hosts cannot reach a loopback address, so for them set TB_MASTER_IFACE";
  return fmt::format("{} did not join at {} within {} s. {}{}", rank_list(missing),
                     to_text(server.endpoint()), options.timeout_s,
                     server.last_refusal().empty() ? cure : server.last_refusal(), launcher_hint(options));
}

// The ranks that have joined, and are still there.
class JoinedRanks {
 public:
  explicit JoinedRanks(const JoinOptions& options) : options_(options) {}

  // Waits briefly for callers, and for the loss of a rank.
  void admit_from(RendezvousServer& server) {
    std::vector<pollfd> interests{watch_.interest()};
    server.add_interests(interests);
    wait_briefly(interests, options_);
    for (const int rank : watch_.take_news()) check(rank);
    for (auto& [rank, link] : server.serve())
      watch_.add(rank, links_.emplace(rank, std::move(link)).first->second);
  }

  // Tells them that the run begins.
  std::map<int, Link> release() {
    for (auto& [rank, link] : links_) link.send("");
    for (int rank = 1; rank < *options_.ranks; ++rank) check(rank);
    return std::move(links_);
  }

 private:
  void check(int rank) {
    const auto found = links_.find(rank);
    if (found == links_.end()) return;
    try {
      found->second.require_open();
      found->second.flush();
    } catch (const RunError& error) {
      if (!options_.outlives_lost_ranks)
        throw RunError(fmt::format("lost rank {} before all had joined: {}", rank, error.what()));
      links_.erase(found);
    }
  }

  const JoinOptions& options_;
  std::map<int, Link> links_;
  LinkWatch watch_;
};

// If none of several ranks has come, the fault more likely lies with rank 0 or the launch than with them all.
bool may_begin_without_some(const RendezvousServer& server, const JoinOptions& options) {
  return options.outlives_lost_ranks && (server.origins().size() > 1 || *options.ranks == 2);
}

}  // namespace

Listener listen_for_ranks(const JoinOptions& options) {
  raise_open_file_limit(*options.ranks);
  const Endpoint endpoint{listening_address(options), static_cast<std::uint16_t>(*options.master_port)};
  try {
    return Listener(endpoint);
  } catch (const InputError&) {
    if (is_second_rank_zero(endpoint, options)) throw refused_at(endpoint, Admission::RankTaken, options);
    throw;
  }
}

std::unique_ptr<Transport> host_rendezvous(Listener listener, const JoinOptions& options) {
  RendezvousServer server(std::move(listener), options);
  if (options.inform && options.launch) {
    options.inform(fmt::format("Waiting {} s for the others at {}{}", options.timeout_s,
                               to_text(server.endpoint()), launcher_hint(options)));
  } else if (options.inform) {
    options.inform(fmt::format(
        "Waiting {} s for the others: TB_NUM_RANKS={} TB_RANK=1..{} TB_MASTER_ADDR={} TB_MASTER_PORT={}",
        options.timeout_s, *options.ranks, *options.ranks - 1, address_text(server.endpoint().address),
        server.endpoint().port));
  }
  JoinedRanks joined(options);
  for (const Deadline deadline = deadline_after(options.timeout_s);
       !server.complete() && Clock::now() < deadline;) {
    joined.admit_from(server);
  }
  if (!server.complete()) {
    const std::string missing = missing_ranks_message(server, options);
    if (!may_begin_without_some(server, options)) throw RunError(missing);
    if (options.inform) options.inform(missing + ". The others go on");
  }
  server.end_admissions();
  return make_hub(joined.release(), *options.ranks, std::move(server));
}

std::unique_ptr<Transport> attend_rendezvous(const JoinOptions& options) {
  Link link = apply_until_admitted(options);
  try {
    await_message(link, deadline_after(options.timeout_s + kHandshakeSeconds), options);
  } catch (const RunError& error) {
    throw RunError(fmt::format("rank {} joined, but the run never began ({}); rank 0's output says why",
                               options.rank, error.what()));
  }
  return make_spoke(std::move(link), options.rank, *options.ranks);
}

}  // namespace xferbench

#include "ranks/join.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/error.hpp"
#include "base/module_loader.hpp"
#include "ranks/handshake.hpp"
#include "ranks/lockstep.hpp"
#include "ranks/rendezvous.hpp"

namespace xferbench {
namespace {

constexpr int kMaxSocketRanks = 65536;
constexpr int kDefaultMasterPort = 29500;
constexpr const char* kWithoutLauncher =
    "join the ranks with TB_NUM_RANKS and TB_RANK, or set TB_NUM_RANKS=1 for runs of their own";

void check_join_options(const JoinOptions& options) {
  if (!options.ranks) {
    if (options.rank == 0 || options.launch) return;
    throw InputError(
        fmt::format("TB_RANK is {} but TB_NUM_RANKS is not set; set both or neither", options.rank));
  }
  if (*options.ranks < 1 || *options.ranks > kMaxSocketRanks) {
    throw InputError(fmt::format("TB_NUM_RANKS is {}; it must be 1 to {}", *options.ranks, kMaxSocketRanks));
  }
  if (options.rank < 0 || options.rank >= *options.ranks) {
    throw InputError(fmt::format("TB_RANK is {}; with TB_NUM_RANKS={} it must be 0 to {}", options.rank,
                                 *options.ranks, *options.ranks - 1));
  }
}

std::unique_ptr<Transport> join_by_sockets(JoinOptions options) {
  const int port = options.master_port.emplace(options.master_port.value_or(kDefaultMasterPort));
  if (port < 1 || port > 65535)
    throw InputError(fmt::format("TB_MASTER_PORT is {}; it must be 1 to 65535", port));
  if (options.rank != 0 && options.master_address.empty())
    throw InputError(
        fmt::format("rank {} needs TB_MASTER_ADDR, the address that rank 0 prints", options.rank));
  load_hmac(options);          // so that its absence shows before anyone waits
  options.user = user_name();  // only here, since it may wait for a directory service
  return options.rank == 0 ? host_rendezvous(listen_for_ranks(options), options) : attend_rendezvous(options);
}

// TB_MASTER_ADDR and TB_MASTER_PORT win over what the launcher says.
std::unique_ptr<Transport> join_launch_by_sockets(JoinOptions options) {
  const Launch& launch = *options.launch;
  std::string fault = launch.fault;
  if (fault.empty() && launch.ranks > kMaxSocketRanks)
    fault = fmt::format("without MPI, at most {} ranks can join", kMaxSocketRanks);
  options.launcher_named_master = options.master_address.empty();
  if (options.launcher_named_master) options.master_address = launch.rendezvous->master_host;
  if (fault.empty() && options.master_address.empty())
    fault = "it does not say where rank 0 is; set TB_MASTER_ADDR";
  if (!fault.empty()) {
    throw InputError(fmt::format(
        "a launcher seems to have started several ranks ({} is set), but they cannot join: {}. Or {}",
        launch.variable, fault, kWithoutLauncher));
  }
  options.ranks = launch.ranks;
  options.rank = launch.rank;
  options.master_port = options.master_port.value_or(launch.rendezvous->port);
  options.job += " " + launch.rendezvous->job;
  return join_by_sockets(std::move(options));
}

std::unique_ptr<Transport> join_launch_by_mpi(const JoinOptions& options) {
  const Launch& launch = *options.launch;
  OpenTransport open = nullptr;
  try {
    open = reinterpret_cast<OpenTransport>(load_module_symbol(options.module_folder, "mpi", kMpiEntryPoint));
  } catch (const InputError& error) {
    if (launch.rendezvous) return join_launch_by_sockets(options);
    throw InputError(
        fmt::format("a launcher started this process ({} is set), but the MPI module cannot be loaded: {}. "
                    "Build with MPI installed, {}",
                    launch.variable, error.what(), kWithoutLauncher));
  }
  std::unique_ptr<Transport> transport(open(options.timeout_s));
  if (launch.ranks && *launch.ranks != transport->size()) {
    throw InputError(fmt::format(
        "the launcher started {} ranks ({}), but MPI sees {}. Use the mpirun of the MPI that xferbench was "
        "built with, or srun with --mpi=pmix or --mpi=none; or {}",
        *launch.ranks, launch.variable, transport->size(), kWithoutLauncher));
  }
  return transport;
}

std::unique_ptr<Transport> open_transport(JoinOptions options) {
  if (!options.ranks)
    return options.launch->offers_mpi ? join_launch_by_mpi(options) : join_launch_by_sockets(options);
  options.launch.reset();  // TB_NUM_RANKS overrides it
  return join_by_sockets(std::move(options));
}

}  // namespace

JoinMethod join_method(const JoinOptions& options) {
  if (options.ranks) return *options.ranks > 1 ? JoinMethod::Sockets : JoinMethod::Alone;
  if (!options.launch) return JoinMethod::Alone;
  return options.launch->offers_mpi ? JoinMethod::Mpi : JoinMethod::Sockets;
}

// A rank whose work stalls may spend one timeout arming it and one waiting for it, or ten seconds on stopping
// it, and must still be heard.
std::optional<double> wait_limit_for(const JoinOptions& options) {
  return options.interactive ? std::nullopt : std::optional(2 * options.timeout_s + 10);
}

std::unique_ptr<Communicator> join_run(const JoinOptions& options) {
  check_join_options(options);
  if (join_method(options) == JoinMethod::Alone) return std::make_unique<SingleProcess>();
  return std::make_unique<Lockstep>(open_transport(options), wait_limit_for(options));
}

}  // namespace xferbench

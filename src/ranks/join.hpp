#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ranks/communicator.hpp"
#include "ranks/endpoint.hpp"
#include "ranks/launch.hpp"

namespace xferbench {

struct JoinOptions {
  std::optional<int> ranks;  // TB_NUM_RANKS: 1 runs alone even under a launcher
  int rank = 0;              // TB_RANK
  std::string master_address;
  std::string master_interface;
  std::optional<int> master_port;
  std::string token;
  std::string job_id;  // TB_JOB_ID: stands for both `user` and `job`

  std::optional<Launch> launch;
  std::string job;                     // the scheduler's
  std::string user;                    // set by join_run
  bool launcher_named_master = false;  // set by join_run: master_address is from `launch`
  std::filesystem::path module_folder;

  std::string version;
  std::vector<std::string> arguments;  // without the program's name
  double timeout_s = 60;               // to join; a later wait has a little over twice as long
  bool interactive = false;            // rank 0 may wait for a person, so later waits have no limit
  bool outlives_lost_ranks = false;    // over sockets, the run begins without the ranks that have not come

  const std::atomic<bool>* interrupted = nullptr;
  std::function<void(const std::string&)> inform;  // rank 0: where it listens, and whom it refused
  std::function<std::uint32_t(const std::string&)> look_up = resolve_master_address;
};

enum class JoinMethod : std::uint8_t { Alone, Sockets, Mpi };

// A launch that offers both gives Mpi, and joins by sockets if the MPI module cannot be loaded.
JoinMethod join_method(const JoinOptions& options);

// How long rank 0 waits for the others once they have joined. Empty if there is no limit.
std::optional<double> wait_limit_for(const JoinOptions& options);

// Returns once the ranks have joined. Throws InputError for bad options or a module that cannot
// load, RunError if the others do not come, and Interrupted. Until it has returned there is no
// rank 0 to speak for the run, so every process shows these errors itself.
//
// Destroying the result leaves the run, and a launcher may then end the other ranks: print and
// save first.
std::unique_ptr<Communicator> join_run(const JoinOptions& options);

}  // namespace xferbench

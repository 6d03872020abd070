#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ranks/communicator.hpp"

namespace xferbench {

// The most that all ranks together may send in one exchange, and the most that one may be answered.
inline constexpr std::uint64_t kMaxExchangeBytes = std::uint64_t{1} << 30;

// How bytes travel between ranks: sockets or MPI. All of a run's calls are exchanges, so ranks that are at
// different points still complete one, and can report that. `wait_s` limits each wait for other ranks.
class Transport {
 public:
  virtual ~Transport() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  // As Communicator::addresses.
  [[nodiscard]] virtual std::vector<std::string> addresses() const { return {}; }
  // From now on, rank 0 drops a rank that has gone or is late, and does not throw.
  virtual void outlive_lost_ranks() {}

  // As Communicator::exchange, but `answer` does not throw. Throws RunError, and is then not called again.
  virtual std::string exchange(const std::string& bytes, const Answerer& answer, double wait_s) = 0;
  // Follows an exchange, on a transport that can release the ranks closer together than its answers do.
  virtual void align(double /*wait_s*/) {}

  // One step of a broadcast's tree, between two ranks other than 0. These never throw for a rank that is out
  // of reach, since rank 0 then sends the bytes itself.

  // On a parent. Returns what its children need to fetch from it, or nothing if they cannot.
  virtual std::string open_relay() { return {}; }
  virtual std::optional<std::string> fetch(int /*parent*/, const std::string& /*relay*/, double /*wait_s*/) {
    return std::nullopt;
  }
  // Ends the relay. Without bytes, it tells the children not to wait.
  virtual void pass_on(const std::optional<std::string>& /*bytes*/, std::span<const int> /*children*/,
                       double /*wait_s*/) {}
};

// The MPI module's entry point. Throws RunError. The caller owns the result.
inline constexpr const char* kMpiEntryPoint = "xferbench_mpi_transport_v2";
using OpenTransport = Transport* (*)(double timeout_s);

}  // namespace xferbench

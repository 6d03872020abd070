#pragma once

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "base/deadline.hpp"
#include "base/error.hpp"
#include "ranks/transport.hpp"

// MPI's calls, with deadlines.

namespace xferbench {

inline void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  if (MPI_Error_string(status, text.data(), &length) != MPI_SUCCESS) length = 0;
  throw RunError(fmt::format("{} failed: {}", call, std::string_view(text.data(), length)));
}

// MPI's own waits spin without end. This one spins only briefly, because the core may be wanted
// by a rank that is still measuring.
class MpiWait {
 public:
  explicit MpiWait(double wait_s) : deadline_(deadline_after(wait_s)) {}

  // False if the deadline passes first.
  [[nodiscard]] bool until(const auto& is_done) const {
    while (!is_done()) {
      const Clock::time_point now = Clock::now();
      if (now >= deadline_) return false;
      now < spin_until_ ? std::this_thread::yield()
                        : std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return true;
  }

  // For the rest of a message that has begun to move.
  [[nodiscard]] MpiWait with_grace() const {
    MpiWait longer = *this;
    longer.deadline_ = std::max(deadline_, deadline_after(1));
    return longer;
  }

 private:
  Deadline deadline_;
  Deadline spin_until_ = deadline_after(0.002);
};

// A request that misses its deadline cannot be cancelled, and still holds its bytes. So they stay here.
class MpiRequests {
 public:
  struct Request {
    std::shared_ptr<const std::string> bytes;
    MPI_Request handle = MPI_REQUEST_NULL;
  };
  using Pending = std::list<Request>::iterator;

  Pending send(std::shared_ptr<const std::string> bytes, int rank, int tag) {
    if (bytes->size() > kMaxExchangeBytes) throw too_long();
    const auto request = open_.insert(open_.end(), {std::move(bytes)});
    check_mpi(MPI_Isend(request->bytes->data(), static_cast<int>(request->bytes->size()), MPI_BYTE, rank, tag,
                        MPI_COMM_WORLD, &request->handle),
              "MPI_Isend");
    return request;
  }

  // Empty if it does not come in time. `tag` may be MPI_ANY_TAG, and becomes that of the message.
  std::optional<std::string> receive(int rank, int& tag, std::uint64_t max_bytes, const MpiWait& wait) {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    const auto has_come = [&] {
      int found = 0;
      check_mpi(MPI_Improbe(rank, tag, MPI_COMM_WORLD, &found, &message, &status), "MPI_Improbe");
      return found != 0;
    };
    if (!wait.until(has_come)) return std::nullopt;
    tag = status.MPI_TAG;
    int length = 0;
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &length), "MPI_Get_count");
    if (std::cmp_greater(length, max_bytes)) throw too_long();
    const auto bytes = std::make_shared<std::string>(length, '\0');
    const auto request = open_.insert(open_.end(), {bytes});
    check_mpi(MPI_Imrecv(bytes->data(), length, MPI_BYTE, &message, &request->handle), "MPI_Imrecv");
    return finish(request, wait) ? std::optional(std::move(*bytes)) : std::nullopt;
  }

  Pending barrier() {
    const auto request = open_.emplace(open_.end());
    check_mpi(MPI_Ibarrier(MPI_COMM_WORLD, &request->handle), "MPI_Ibarrier");
    return request;
  }

  // False if it does not end in time.
  bool finish(Pending request, const MpiWait& wait) {
    const bool ended = wait.with_grace().until([&] {
      int done = 0;
      check_mpi(MPI_Test(&request->handle, &done, MPI_STATUS_IGNORE), "MPI_Test");
      return done != 0;
    });
    if (ended) open_.erase(request);
    return ended;
  }

 private:
  static RunError too_long() {
    return RunError(
        fmt::format("the ranks tried to exchange over {} bytes at once; use fewer transfers or "
                    "iterations",
                    kMaxExchangeBytes));
  }

  std::list<Request> open_;
};

}  // namespace xferbench

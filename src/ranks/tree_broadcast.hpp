#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ranks/communicator.hpp"
#include "ranks/transport.hpp"

namespace xferbench {

inline constexpr int kTreeFanOut = 4;
// Up to so many ranks, or so many bytes, rank 0 sends a broadcast to each rank itself.
inline constexpr int kMostRanksWithoutTree = 8;
inline constexpr size_t kMostBytesWithoutTree = 256;

// Gives rank 0's bytes to every rank. Long ones go down a tree of the ranks that are not lost. Rank 0 then
// asks who still lacks them, and sends those ranks a copy itself. A firewall between the ranks, or the loss
// of a parent, therefore costs only time.
class TreeBroadcast {
 public:
  // The first two outlive it. `wait_s` limits a rank's wait for its parent, and that for its children.
  TreeBroadcast(Communicator& communicator, Transport& transport, double wait_s)
      : communicator_(communicator), transport_(transport), wait_s_(wait_s) {}

  std::string broadcast(const std::string& bytes);

 private:
  struct Place;

  [[nodiscard]] Answers announce(const std::string& bytes, std::vector<int>& parents) const;
  std::optional<std::string> relay(Place place, const std::vector<int>& parents);
  std::string fill_gaps(const std::string& bytes, std::optional<std::string> received);

  Communicator& communicator_;
  Transport& transport_;
  double wait_s_;
  bool relays_work_ = true;  // as far as rank 0 has seen
};

}  // namespace xferbench

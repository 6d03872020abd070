#include "ranks/tree_broadcast.hpp"

#include <algorithm>
#include <utility>

#include "ranks/wire.hpp"

namespace xferbench {

// What rank 0 first tells a rank.
struct TreeBroadcast::Place {
  bool in_tree = false;
  int parent = 0;
  std::vector<int> children;
  std::optional<std::string> bytes;  // if rank 0 is its parent

  void serialize(auto& archive) { archive(in_tree, parent, children, bytes); }
};

std::string TreeBroadcast::broadcast(const std::string& bytes) {
  std::vector<int> parents;  // by rank, on rank 0
  auto place = unpack<Place>(
      communicator_.exchange("", [&](const Messages& /*all*/) { return announce(bytes, parents); }));
  if (!place.in_tree) return std::move(place.bytes).value_or("");
  return fill_gaps(bytes, relay(std::move(place), parents));
}

Answers TreeBroadcast::announce(const std::string& bytes, std::vector<int>& parents) const {
  const int size = communicator_.size();
  if (!relays_work_ || size <= kMostRanksWithoutTree || bytes.size() <= kMostBytesWithoutTree)
    return {pack(Place{.bytes = bytes})};

  std::vector<int> ranks;
  for (int rank = 0; rank < size; ++rank) {
    if (!communicator_.has_lost(rank)) ranks.push_back(rank);
  }
  parents.resize(size);
  Answers answers{pack(Place{.in_tree = true})};  // rank 0 relays nothing
  for (size_t node = 1; node < ranks.size(); ++node) {
    Place place{.in_tree = true, .parent = ranks[(node - 1) / kTreeFanOut]};
    for (size_t child = kTreeFanOut * node + 1; child < ranks.size() && place.children.size() < kTreeFanOut;
         ++child) {
      place.children.push_back(ranks[child]);
    }
    if (place.parent == 0) place.bytes = bytes;
    parents[ranks[node]] = place.parent;
    answers.own[ranks[node]] = pack(place);
  }
  return answers;
}

std::optional<std::string> TreeBroadcast::relay(Place place, const std::vector<int>& parents) {
  const std::string own_relay = place.children.empty() ? "" : transport_.open_relay();
  const std::string parents_relay = communicator_.exchange(own_relay, [&](const Messages& relays) {
    Answers answers;
    for (int rank = 1; rank < std::ssize(relays); ++rank) answers.own[rank] = relays[parents[rank]];
    return answers;
  });
  if (!parents_relay.empty()) place.bytes = transport_.fetch(place.parent, parents_relay, wait_s_);
  if (!own_relay.empty()) transport_.pass_on(place.bytes, place.children, wait_s_);
  return std::move(place.bytes);
}

std::string TreeBroadcast::fill_gaps(const std::string& bytes, std::optional<std::string> received) {
  const std::string lacking = "l";
  const bool is_rank_zero = communicator_.rank() == 0;
  std::string copy =
      communicator_.exchange(received || is_rank_zero ? "" : lacking, [&](const Messages& all) {
        // Where a firewall drops the calls, each further tree would be waited for in vain.
        relays_work_ = 2 * std::ranges::count(all, lacking) < std::ssize(all) - kTreeFanOut;
        Answers answers{bytes};
        for (int rank = 0; rank < std::ssize(all); ++rank) {
          if (all[rank] != lacking) answers.own[rank] = "";
        }
        return answers;
      });
  return is_rank_zero ? bytes : std::move(received).value_or(std::move(copy));
}

}  // namespace xferbench

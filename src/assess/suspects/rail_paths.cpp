#include "assess/suspects/rail_paths.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace xferbench {
namespace {

constexpr double kNearlyAll = 0.9;
// A slow flow may have any cause, but one that passes across a full uplink speaks clearly against it.
constexpr int kWeightOfPassingFlow = 4;

// The links of one rail, between places in its order of ranks.
class RailPaths {
 public:
  RailPaths(std::span<const LinkHealth> links, const std::vector<size_t>& of_rail,
            const std::function<bool(const LinkHealth&)>& fails)
      : links_(links) {
    std::set<int> ranks;
    for (const size_t link : of_rail)
      std::ranges::copy(ranks_of(*links[link].link), std::inserter(ranks, ranks.end()));
    ranks_.assign(ranks.begin(), ranks.end());
    paths_at_.resize(ranks_.size());
    for (const size_t link : of_rail) {
      const std::vector<int> ends = ranks_of(*links[link].link);
      paths_at_[place_of(ends.front())].push_back({link, place_of(ends.back()), Direction::Out});
      paths_at_[place_of(ends.back())].push_back({link, place_of(ends.front()), Direction::In});
      if (fails(links[link])) failing_.insert(link);
      if (is_farthest(link)) {
        ++farthest_count_;
        greatest_distance_ = links[link].link->distance;
      }
      if (links[link].link->role == LinkRole::Distant)
        surplus_by_round_[links[link].link->round] += failing_.contains(link) ? 1 : -1;
    }
    link_count_ = of_rail.size();
  }

  [[nodiscard]] std::vector<UplinkGroup> groups() const {
    const auto farthest = std::ranges::count_if(failing_, [&](size_t link) { return is_farthest(link); });
    const bool widespread = farthest > 0 && static_cast<double>(farthest) >= kNearlyAll * farthest_count_;
    std::vector<Reading> readings;
    for (const auto& [first, end] : candidates(widespread)) {
      if (Reading reading = read(first, end); !reading.group.links.empty())
        readings.push_back(std::move(reading));
    }
    std::ranges::sort(readings, {}, [](const Reading& one) {
      return std::tuple(one.passing, one.group.ranks.size(), one.group.ranks.front());
    });
    if (widespread) return groups_for_widespread_loss(std::move(readings));
    const auto [groups, open] = choose(readings);
    // Where flows collide all over the fabric, a run of them is chance.
    constexpr size_t kLinksForEachStray = 10;
    return open.size() * kLinksForEachStray > link_count_ ? std::vector<UplinkGroup>() : groups;
  }

 private:
  struct Path {
    size_t link;
    int far_place;
    Direction direction;
  };
  struct Reading {
    UplinkGroup group;
    int contradictions = 0;               // links across its edge that pass, and should not
    int passing = 0;                      // across its edge, at any distance
    bool leaves_most_of_a_round = false;  // most of its flows that do not cross the edge fail too
  };

  struct Choice {
    std::vector<UplinkGroup> groups;
    std::set<size_t> open;  // the failing links that no group explains
  };

  // Takes the reading that explains the most of what is left, again and again. Flows between two groups
  // belong to both, so a quarter of its links is enough. Of equal readings, the first is taken.
  [[nodiscard]] Choice choose(const std::vector<Reading>& readings) const {
    Choice choice{.open = failing_};
    for (;;) {
      const Reading* best = nullptr;
      std::ptrdiff_t best_fit = 0;
      for (const Reading& reading : readings) {
        const std::vector<size_t>& links = reading.group.links;
        const auto open =
            std::ranges::count_if(links, [&](size_t link) { return choice.open.contains(link); });
        const std::ptrdiff_t fit = open - std::ptrdiff_t{kWeightOfPassingFlow} * reading.contradictions;
        if (4 * open <= std::ssize(links) || fit <= best_fit) continue;
        best = &reading;
        best_fit = fit;
      }
      if (best == nullptr) return choice;
      UplinkGroup& group = choice.groups.emplace_back(best->group);
      for (const size_t link : group.links) choice.open.erase(link);
      for (const Reading& other : readings) {
        if (&other != best && other.group.links == group.links) group.other_sides.push_back(other.group);
      }
    }
  }

  // One narrow place may explain it, with further ones on at most one of its sides. Otherwise the fabric is
  // narrow all over.
  [[nodiscard]] std::vector<UplinkGroup> groups_for_widespread_loss(std::vector<Reading> readings) const {
    std::erase_if(readings, [](const Reading& reading) { return reading.leaves_most_of_a_round; });
    std::vector<UplinkGroup> groups = choose(readings).groups;
    if (groups.empty()) return {group_of_all_hosts()};
    const UplinkGroup& first = groups.front();
    if (static_cast<double>(first.links.size()) >= kNearlyAll * static_cast<double>(failing_.size()))
      return groups;
    return {has_one_wide_side(first) ? first : group_of_all_hosts()};
  }

  // Nothing fails within one side. Its hosts may share one switch, but with an uplink like those on the other
  // side, the greatest distance would then be slower than the flows that fail there.
  [[nodiscard]] bool has_one_wide_side(const UplinkGroup& group) const {
    std::set<bool> narrow_sides;
    double farthest_gbps = 0;
    double within_gbps = std::numeric_limits<double>::max();
    for (const size_t link : failing_) {
      if (is_farthest(link)) farthest_gbps = std::max(farthest_gbps, links_[link].best_gbps());
      if (std::ranges::binary_search(group.links, link)) continue;
      narrow_sides.insert(group.holds(links_[link].link->rank()));
      if (4 * links_[link].link->distance <= std::ssize(ranks_))
        within_gbps = std::min(within_gbps, links_[link].best_gbps());
    }
    return narrow_sides.size() == 1 && farthest_gbps >= kLooseSiblingShare * within_gbps;
  }

  [[nodiscard]] UplinkGroup group_of_all_hosts() const {
    UplinkGroup group;
    group.ranks = ranks_;
    group.links.assign(failing_.begin(), failing_.end());
    group.holds_all_hosts = true;
    return group;
  }

  [[nodiscard]] bool is_farthest(size_t link) const {
    return links_[link].link->role == LinkRole::Distant && links_[link].link->round == 0;
  }

  [[nodiscard]] bool has_no_distant_link(int place) const {
    return std::ranges::none_of(paths_at_[place % paths_at_.size()], [&](const Path& path) {
      return links_[path.link].link->role == LinkRole::Distant;
    });
  }

  [[nodiscard]] int place_of(int rank) const {
    return static_cast<int>(std::ranges::lower_bound(ranks_, rank) - ranks_.begin());
  }

  // Each run of places whose links of one distance fail outward, inward, or both. One that goes round from
  // the last place to the first ends beyond the last.
  [[nodiscard]] std::set<std::pair<int, int>> failing_runs() const {
    std::map<std::pair<int, Direction>, std::set<int>> failing;
    for (int place = 0; place < std::ssize(paths_at_); ++place) {
      for (const auto& [link, far_place, direction] : paths_at_[place]) {
        if (!failing_.contains(link)) continue;
        const int distance = links_[link].link->distance;
        failing[{distance, direction}].insert(place);
        if (failing[{distance, reversed(direction)}].contains(place))
          failing[{distance, Direction::Both}].insert(place);
      }
    }
    std::set<std::pair<int, int>> runs;
    for (const auto& [kind, places] : failing) {
      for (const int first : places) {
        if (places.contains(first - 1)) continue;
        int end = first;
        while (places.contains(end)) ++end;
        if (end - first == std::ssize(ranks_)) continue;
        runs.emplace(first, end);
        if (end < std::ssize(ranks_) || !places.contains(0)) continue;
        while (places.contains(end - static_cast<int>(ranks_.size()))) ++end;
        runs.emplace(first, end);
      }
    }
    return runs;
  }

  // The groups to try, each from its first place to the one after its last. An uplink has two sides, and
  // either may be the group if its hosts are consecutive. With half of the hosts on each side, all flows over
  // the greatest distance fail, and only the shorter ones show where the sides meet.
  [[nodiscard]] std::set<std::pair<int, int>> candidates(bool widespread) const {
    const auto count = static_cast<int>(ranks_.size());
    std::set<std::pair<int, int>> groups;
    const auto add_sides = [&](int first, int size) {
      for (const auto& [start, length] :
           {std::pair(first % count, size), std::pair((first + size) % count, count - size)}) {
        if (size < count && start + length <= count) groups.emplace(start, start + length);
      }
    };
    for (int first = 0; count <= kMostHostsToTryAllGroups && first < count; ++first) {
      for (int size = 1; 2 * size <= count; ++size) add_sides(first, size);
    }
    for (const auto& [first, end] : failing_runs()) {
      // A host with a fault of its own has no distant links, and may be on either side.
      for (const int before : {0, has_no_distant_link(first + count - 1) ? 1 : 0}) {
        for (const int after : {0, has_no_distant_link(end) ? 1 : 0}) {
          if (2 * (end - first) <= count) add_sides(first + count - before, end - first + before + after);
        }
      }
      if (!widespread) continue;
      for (const int edge : {first, end}) {
        add_sides(edge, count / 2);
        add_sides(edge, (count + 1) / 2);
      }
    }
    return groups;
  }

  // Over a shorter distance than the group is long, few flows leave it, and a weak uplink may carry those.
  // Further tests of single NICs are here only if they broke, and that counts at any distance.
  [[nodiscard]] Reading read(int first, int end) const {
    const int smaller_side = std::min(end - first, static_cast<int>(ranks_.size()) - (end - first));
    Reading reading;
    reading.group.ranks.assign(ranks_.begin() + first, ranks_.begin() + end);
    std::map<int, int> surplus_within_sides = surplus_by_round_;
    for (const Direction direction : {Direction::In, Direction::Out}) {
      std::vector<size_t> failing;
      int across = 0;
      int distant = 0;
      int distant_failing = 0;
      for (const std::vector<Path>& paths : std::span(paths_at_).subspan(first, end - first)) {
        for (const Path& path : paths) {
          if (path.direction != direction || (path.far_place >= first && path.far_place < end)) continue;
          const bool fails = failing_.contains(path.link);
          const SurveyLink& link = *links_[path.link].link;
          const bool is_distant =
              link.distance >= std::min(smaller_side, greatest_distance_) || link.role == LinkRole::FollowUp;
          ++across;
          if (link.role == LinkRole::Distant) surplus_within_sides[link.round] -= fails ? 1 : -1;
          distant += is_distant ? 1 : 0;
          distant_failing += is_distant && fails ? 1 : 0;
          if (fails) failing.push_back(path.link);
        }
      }
      if (distant == 0 || distant_failing < kNearlyAll * distant) continue;
      // A single host may be slow by itself under load, so one of its flows must also have failed alone.
      const auto ran_alone = [&](size_t link) { return links_[link].link->role != LinkRole::Distant; };
      if (smaller_side == 1 && std::ranges::none_of(failing, ran_alone)) continue;
      reading.group.direction = reading.group.links.empty() ? direction : Direction::Both;
      reading.group.links.insert(reading.group.links.end(), failing.begin(), failing.end());
      reading.contradictions += distant - distant_failing;
      reading.passing += across - static_cast<int>(failing.size());
    }
    std::ranges::sort(reading.group.links);
    reading.leaves_most_of_a_round =
        std::ranges::any_of(surplus_within_sides, [](const auto& round) { return round.second > 0; });
    return reading;
  }

  std::span<const LinkHealth> links_;
  std::vector<int> ranks_;
  std::vector<std::vector<Path>> paths_at_;  // by place
  std::set<size_t> failing_;
  std::map<int, int> surplus_by_round_;  // the distant links that fail, less those that pass
  int farthest_count_ = 0;
  int greatest_distance_ = std::numeric_limits<int>::max();  // among the hosts that have distant links
  size_t link_count_ = 0;
};

}  // namespace

std::vector<UplinkGroup> groups_on_rail(std::span<const LinkHealth> links, const std::vector<size_t>& of_rail,
                                        const std::function<bool(const LinkHealth&)>& fails) {
  return RailPaths(links, of_rail, fails).groups();
}

}  // namespace xferbench

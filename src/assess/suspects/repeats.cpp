#include "assess/suspects/repeats.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "assess/links/round_schedule.hpp"

namespace xferbench {
namespace {

// Bounds the tests that are spent on finding which link failed a shared one. A stall costs its timeout.
constexpr int kMostSplittingCost = 1000;
constexpr int kCostOfStall = 125;
constexpr size_t kMostPieces = 8;

using LinkList = std::vector<size_t>;

// As few lists as leave each link alone on its hosts, or else `most`.
std::vector<LinkList> apart_on_each_host(const LinkList& chosen, std::span<const LinkHealth> links,
                                         const PartFinder& parts, size_t most) {
  RoundSchedule rounds;
  std::vector<LinkList> lists;
  for (const size_t link : chosen) {
    std::vector<HostResource> hosts;
    for (const int rank : ranks_of(*links[link].link))
      hosts.push_back({std::to_string(parts.first_rank_on_host(rank))});
    const size_t round = rounds.claim(hosts) % most;
    lists.resize(std::max(lists.size(), round + 1));
    lists[round].push_back(link);
  }
  return lists;
}

// A figure is repeated beside all that ran on its host, so that the conditions are the same. But NICs that
// ran together may have held each other up in host memory, so each gets its hosts to itself.
std::vector<LinkList> repeats_of_unclear(const LinkList& members, std::span<const LinkHealth> links,
                                         const PartFinder& parts) {
  LinkList unclear = members;
  std::erase_if(unclear, [&](size_t link) { return links[link].state != LinkHealth::State::Pending; });
  if (unclear.empty()) return {};
  const SurveyLink& first = *links[unclear.front()].link;
  if (first.shares_fabric()) return {members};
  if (is_nic_link(first.type)) return apart_on_each_host(unclear, links, parts, unclear.size());
  const auto host_of = [&](size_t link) { return parts.first_rank_on_host(links[link].link->rank()); };
  std::set<int> hosts;
  for (const size_t link : unclear) hosts.insert(host_of(link));
  LinkList again = members;
  std::erase_if(again, [&](size_t link) { return !hosts.contains(host_of(link)); });
  return {again};
}

// The links of a failed test that have no verdict.
struct Unsettled {
  LinkList together;  // those on other ranks, and those beside a link that is known to break the test
  LinkList apart;
};

Unsettled unsettled_among(const LinkList& members, std::span<const LinkHealth> links, bool may_split) {
  std::set<int> ranks_with_cause;
  for (const size_t link : members) {
    if (links[link].state == LinkHealth::State::Pending || links[link].shares_failure || links[link].passes())
      continue;
    std::ranges::copy(ranks_of(*links[link].link), std::inserter(ranks_with_cause, ranks_with_cause.end()));
  }
  Unsettled unsettled;
  for (const size_t link : members) {
    if (links[link].state == LinkHealth::State::Pending) unsettled.together.push_back(link);
    if (!links[link].shares_failure || !may_split) continue;
    const bool has_cause = std::ranges::any_of(ranks_of(*links[link].link),
                                               [&](int rank) { return ranks_with_cause.contains(rank); });
    (has_cause ? unsettled.together : unsettled.apart).push_back(link);
  }
  return unsettled;
}

std::vector<LinkList> pieces_of(const LinkList& shared, std::span<const LinkHealth> links,
                                const PartFinder& parts, bool stalled) {
  std::vector<LinkList> pieces = apart_on_each_host(shared, links, parts, stalled ? 2 : kMostPieces);
  if (pieces.size() != 1 || shared.size() == 1) return pieces;
  const auto middle = shared.begin() + std::ssize(shared) / 2;
  return {{shared.begin(), middle}, {middle, shared.end()}};
}

}  // namespace

// Shared failures of the earliest stage go first, since what they show may explain the rest.
std::vector<std::vector<size_t>> RepeatPlanner::next(const JudgedLinks& judged,
                                                     std::span<const SurveyEntry> survey,
                                                     std::span<const JudgedTest> tests,
                                                     const PartFinder& parts) {
  const std::vector<LinkHealth>& links = judged.links;
  const auto is_lost = [&](int rank) { return std::ranges::binary_search(judged.lost_ranks, rank); };
  std::map<size_t, LinkList> by_last_test;
  std::map<size_t, int> stage_of_split;
  int earliest = kLinkStages;
  for (size_t i = 0; i < links.size(); ++i) {
    if (survey[i].measurements.empty() || std::ranges::any_of(ranks_of(survey[i].link), is_lost)) continue;
    const size_t test = survey[i].measurements.back().test;
    by_last_test[test].push_back(i);
    if (!links[i].shares_failure || tests[test].passed() || stage_of_split.contains(test)) continue;
    earliest = std::min(earliest, stage_of_split[test] = parts.uses_of(survey[i].link).stage);
  }
  std::vector<LinkList> repeats;
  for (const auto& [test, members] : by_last_test) {
    if (tests[test].passed()) {
      std::ranges::move(repeats_of_unclear(members, links, parts), std::back_inserter(repeats));
      continue;
    }
    const bool may_split = stage_of_split.contains(test) && stage_of_split[test] == earliest &&
                           splitting_cost_ < kMostSplittingCost;
    const bool stalled = std::ranges::count(tests[test].failures, FailureKind::Stall, &Failure::kind) > 0;
    if (may_split) splitting_cost_ += stalled ? kCostOfStall : 1;
    Unsettled unsettled = unsettled_among(members, links, may_split);
    if (!unsettled.together.empty()) repeats.push_back(std::move(unsettled.together));
    std::ranges::move(pieces_of(unsettled.apart, links, parts, stalled), std::back_inserter(repeats));
  }
  return repeats;
}

}  // namespace xferbench

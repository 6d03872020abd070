#include "render/fleet/fleet.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>
#include <tuple>
#include <utility>

#include "model/entry_locations.hpp"
#include "topology/rails.hpp"

namespace xferbench {
namespace {

bool lies_between_hosts(const Part& part) {
  return part.kind == PartKind::Rail || part.kind == PartKind::Uplink;
}

std::set<int> ranks_of_suspect(const Suspect& suspect) {
  std::set<int> ranks(suspect.ranks.begin(), suspect.ranks.end());
  const auto add = [&](const std::string& name) {
    const std::optional<Part> part = enclosing_part(name);
    if (part && !lies_between_hosts(*part)) ranks.insert(part->rank);
  };
  add(suspect.part);
  std::ranges::for_each(suspect.alternatives, add);
  return ranks;
}

void add_to_column(LinkTallies& tallies, int column, const LinkTally& link) {
  const auto [place, is_new] = tallies.try_emplace(column, link);
  if (!is_new) place->second.add(link);
}

size_t links_in_state(const FleetHost& host, CellState state) {
  size_t count = 0;
  for (const auto& [column, tally] : host.checks) count += tally.state == state ? tally.in_state : 0;
  return count;
}

// Deals the judgements of one run out to its ranks.
class HostsOfRun {
 public:
  HostsOfRun(const Run& run, std::vector<std::string>& columns) : run_(run), columns_(columns) {
    for (int rank = 0; rank == 0 || std::cmp_less(rank, run.cluster.size()); ++rank)
      hosts_.push_back({.run = &run, .rank = rank});
    unexplained_.resize(hosts_.size());
    for (const Suspect& suspect : run.suspects) {
      for (const int rank : suspect_ranks_.emplace_back(ranks_of_suspect(suspect))) {
        if (has_rank(rank)) hosts_[rank].suspects.push_back(&suspect);
      }
    }
    for (const Finding& finding : run.findings) {
      if (!finding.of_one_host) continue;
      if (finding.severity == Severity::Problem && !is_covered_by_suspects(finding, run) &&
          has_rank(finding.rank) && hosts_[finding.rank].problem == nullptr)
        hosts_[finding.rank].problem = &finding;
    }
    for (const Check& check : run.checks) {
      const int column = column_of(check.name);
      for (const CheckedLink& link : check.links) {
        add_link(link, link.rank, column);
        if (link.peer_rank && link.peer_rank != link.rank) add_link(link, *link.peer_rank, column);
      }
    }
    if (!run.checks.empty()) return;
    for (const JudgedTest& test : run.tests) add_test(test);
  }

  std::vector<FleetHost> take() {
    for (FleetHost& host : hosts_) {
      host.state = state_of(host);
      std::ranges::sort(host.suspects, {},
                        [](const Suspect* suspect) { return std::pair(suspect->ranks.size(), suspect); });
    }
    const bool cause_is_shown =
        !run_.suspects.empty() ||
        std::ranges::any_of(hosts_, [](const FleetHost& host) { return host.state == HostOutcome::Failed; });
    // No host may look as if it had passed, when nothing tells which of them failed the run.
    if (!run_.passed && !run_.is_partial() && !run_.could_not_test && !cause_is_shown) {
      for (FleetHost& host : hosts_)
        host.state = hosts_.size() == 1 ? HostOutcome::Failed : HostOutcome::NoVerdict;
    }
    return std::move(hosts_);
  }

 private:
  [[nodiscard]] bool has_rank(int rank) const { return rank >= 0 && std::cmp_less(rank, hosts_.size()); }

  int column_of(const std::string& name) {
    const auto column = std::ranges::find(columns_, name) - columns_.begin();
    if (column == std::ssize(columns_)) columns_.push_back(name);
    return static_cast<int>(column);
  }

  void add_link(const CheckedLink& link, int rank, int column) {
    if (!has_rank(rank)) return;
    LinkTally tally{.gbps = link.gbps, .lowest = &link};
    if (link.state == CheckState::Pass) tally.state = CellState::Pass;
    if (link.state == CheckState::Slow || link.state == CheckState::Broken) {
      tally.state = link.state == CheckState::Slow ? CellState::Slow : CellState::Broken;
      if (!link.suspect) unexplained_[rank] = true;
    }
    if (link.suspect && link.state != CheckState::Pass) {
      const bool is_far = !suspect_ranks_.at(*link.suspect).contains(rank);
      if (is_far) hosts_[rank].far_suspect = &run_.suspects[*link.suspect];
      if (is_far || link.state == CheckState::Unjudged) tally.state = CellState::Elsewhere;
    }
    add_to_column(hosts_[rank].checks, column, tally);
    if (link.rail) add_to_column(hosts_[rank].rails, *link.rail, tally);
  }

  void add_test(const JudgedTest& test) {
    const int column = column_of("Tests");
    const std::vector<bool> blamed = blamed_entries(test);
    const bool blames_none = std::ranges::count(blamed, true) == 0;
    std::set<int> failed_ranks;
    for (const Failure& failure : test.failures) {
      if (failure.rank) failed_ranks.insert(*failure.rank);
    }
    for (size_t number = 0; number < blamed.size(); ++number) {
      const TestEntry entry{&test, number};
      LinkTally tally;
      if (entry.verdict().rating == Rating::Normal) tally.state = CellState::Pass;
      if (entry.verdict().rating == Rating::Low) tally.state = CellState::Slow;
      // A passing run provoked its failures.
      const bool failed = !test.passed() && !run_.passed && (blames_none || blamed[number]);
      std::set<int> ranks;
      for_each_location(test.test.entries[number], [&](const auto& used) { ranks.insert(used.rank); });
      const bool failed_here =
          failed_ranks.empty() || !blames_none ||
          std::ranges::any_of(ranks, [&](int rank) { return failed_ranks.contains(rank); });
      if (failed && failed_here) tally.state = CellState::Broken;
      for (const int rank : ranks) {
        // Every rank is in a collective, so its failure stays with those that it names.
        const bool is_bystander =
            collective_in(test.test) != nullptr && !failed_ranks.empty() && !failed_ranks.contains(rank);
        if (!has_rank(rank) || is_bystander) continue;
        add_to_column(hosts_[rank].checks, column, tally);
        if (tally.state == CellState::Broken && hosts_[rank].failure == nullptr)
          hosts_[rank].failure = &test.failures.front();
      }
      tally.gbps = entry.verdict().figure;
      if (const auto* transfer = entry.as<Transfer>()) add_to_rail(transfer->route.executor, tally);
    }
  }

  void add_to_rail(const Executor& executor, const LinkTally& tally) {
    const std::optional<int> nic = nic_of_executor(executor, run_.cluster);
    if (!nic) return;
    if (!rails_) rails_.emplace(run_.cluster);
    add_to_column(hosts_[executor.rank].rails, rails_->rail_of(executor.rank, *nic), tally);
  }

  [[nodiscard]] HostOutcome state_of(const FleetHost& host) const {
    if (std::ranges::any_of(host.suspects, [](const Suspect* suspect) { return suspect->ranks.empty(); }))
      return HostOutcome::Suspect;
    const bool has_failure = unexplained_[host.rank] || host.problem != nullptr || host.failure != nullptr;
    if (run_.could_not_test) return HostOutcome::NoVerdict;
    if (has_failure && !run_.passed) return HostOutcome::Failed;
    if (run_.is_partial()) return HostOutcome::NoVerdict;
    if (!run_.measured) return HostOutcome::Planned;
    if (!host.suspects.empty() || host.far_suspect != nullptr) return HostOutcome::Affected;
    if (links_in_state(host, CellState::Slow) > 0) return HostOutcome::Low;
    if (!run_.untested.empty()) return HostOutcome::NoVerdict;
    const bool was_tested = std::ranges::any_of(host.checks, [&](const auto& column) {
      return run_.passed || column.second.state != CellState::Unjudged;
    });
    return was_tested || hosts_.size() == 1 ? HostOutcome::Passed : HostOutcome::NoVerdict;
  }

  const Run& run_;
  std::vector<std::string>& columns_;
  std::vector<FleetHost> hosts_;              // by rank
  std::vector<bool> unexplained_;             // by rank: a link fails, and has no suspect
  std::vector<std::set<int>> suspect_ranks_;  // beside run_.suspects
  std::optional<Rails> rails_;
};

}  // namespace

void LinkTally::add(const LinkTally& more) {
  const size_t all = links + more.links;
  const size_t alike = (state <= more.state ? in_state : 0) + (more.state <= state ? more.in_state : 0);
  if (std::pair(more.state, more.gbps) < std::pair(state, gbps)) *this = more;
  links = all;
  in_state = alike;
}

const Machine* FleetHost::machine() const { return run->cluster.empty() ? nullptr : &run->cluster[rank]; }

Fleet fleet_of(std::span<const Run> runs) {
  Fleet fleet{runs};
  for (const Run& run : runs) {
    std::ranges::move(HostsOfRun(run, fleet.checks).take(), std::back_inserter(fleet.hosts));
    for (const Suspect& suspect : run.suspects) fleet.suspects.push_back({&run, &suspect});
  }
  // The place breaks each tie, so that the order is that of the files and ranks.
  std::ranges::sort(fleet.hosts, {}, [](const FleetHost& host) {
    return std::tuple(host.state, SIZE_MAX - links_in_state(host, CellState::Broken),
                      SIZE_MAX - links_in_state(host, CellState::Slow), host.run, host.rank);
  });
  std::ranges::sort(fleet.suspects, {}, [](const FleetSuspect& one) {
    return std::tuple(SIZE_MAX - one.suspect->ranks.size(), one.run, one.suspect);
  });
  return fleet;
}

bool is_covered_by_suspects(const Finding& finding, const Run& run) {
  return !run.suspects.empty() && finding.severity == Severity::Problem && finding.topic == Topic::Bandwidth;
}

std::optional<Part> enclosing_part(std::string name) {
  while (!part_named(name) && name.find('/') != std::string::npos) name.erase(name.rfind('/'));
  return part_named(name);
}

std::vector<bool> blamed_entries(const JudgedTest& test) {
  std::vector<bool> blamed(test.test.entries.size(), test.test.entries.size() == 1 && !test.passed());
  for (const Failure& failure : test.failures) {
    if (failure.entry && *failure.entry < blamed.size()) blamed[*failure.entry] = true;
  }
  return blamed;
}

std::optional<int> nic_of_executor(const Executor& executor, const Cluster& cluster) {
  if (!runs_on_nic(executor.kind) || std::cmp_greater_equal(executor.rank, cluster.size()))
    return std::nullopt;
  const Machine& machine = cluster[executor.rank];
  if (!traits_of(executor.kind).has_slots)
    return std::cmp_less(executor.index, machine.nics.size()) ? std::optional(executor.index) : std::nullopt;
  if (std::cmp_greater_equal(executor.index, machine.gpus.size())) return std::nullopt;
  const std::vector<int>& nearest = machine.gpus[executor.index].nearest_nics;
  return std::cmp_less(executor.slot, nearest.size()) ? std::optional(nearest[executor.slot]) : std::nullopt;
}

}  // namespace xferbench

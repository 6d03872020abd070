#include "run/collective_hang.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ranks/wire.hpp"
#include "run/phases.hpp"

namespace xferbench {
namespace {

struct RankArrivals {
  std::map<size_t, Arrival> by_member;
  bool joined = false;
};

void serialize(auto& archive, RankArrivals& arrivals) { archive(arrivals.by_member, arrivals.joined); }

using GpusByRank = std::map<int, std::vector<int>>;

// "rank 2 (node17) GPU 3, 4; rank 5 (node20) GPU 0"
std::string names_of(const GpusByRank& gpus, const Cluster& cluster) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> names;
  for (const auto& [rank, indices] : gpus) {
    if (names.size() == kMostNamed) {
      names.push_back(fmt::format("{} more ranks", gpus.size() - kMostNamed));
      break;
    }
    const std::string owner =
        cluster.size() > 1 ? fmt::format("rank {} ({}) ", rank, cluster[rank].hostname) : "";
    names.push_back(fmt::format("{}GPU {}", owner, fmt::join(indices, ", ")));
  }
  return fmt::format("{}", fmt::join(names, "; "));
}

// A member also waits inside its call, while the library connects. So where none has come further than that,
// only those that came least far are missing.
GpusByRank missing_among(const std::map<Arrival, GpusByRank>& gpus) {
  const Arrival furthest = std::min(gpus.rbegin()->first, Arrival::Waiting);
  GpusByRank missing;
  for (const auto& [arrival, by_rank] : gpus) {
    if (arrival >= furthest) break;
    for (const auto& [rank, indices] : by_rank) {
      missing[rank].insert(missing[rank].end(), indices.begin(), indices.end());
      std::ranges::sort(missing[rank]);
    }
  }
  return missing;
}

Failure hang_of(const Collective& collective, const Messages& by_rank, const Cluster& cluster) {
  constexpr std::array<const char*, 5> kStates = {
      "Failed", "Did not call the library", "Still inside its call", "Waiting for the others", "Finished"};
  std::vector<Arrival> arrivals(collective.executors.size(), Arrival::NotCalled);
  bool joined = true;
  for (const std::string& bytes : by_rank) {
    const RankArrivals of_rank = bytes.empty() ? RankArrivals() : unpack<RankArrivals>(bytes);
    for (const auto& [member, arrival] : of_rank.by_member) arrivals.at(member) = arrival;
    joined = joined && (of_rank.joined || of_rank.by_member.empty());
  }
  std::map<Arrival, GpusByRank> gpus;
  for (size_t member = 0; member < arrivals.size(); ++member)
    gpus[arrivals[member]][collective.executors[member].rank].push_back(collective.executors[member].index);

  const GpusByRank missing = missing_among(gpus);
  Failure failure{.kind = FailureKind::Stall,
                  .library = !joined && missing.empty() ? LibraryFault::SlowStart : LibraryFault::Stall};
  failure.message = fmt::format("{}: stalled{}, and the communicator was aborted\n", to_text(collective),
                                joined ? "" : " while the library was starting");
  failure.message +=
      !missing.empty()
          ? "Did not arrive: " + names_of(missing, cluster)
          : "Every GPU arrived, so the library's own connections hang. NCCL_DEBUG=INFO shows which they are";
  if (missing.size() == 1) failure.rank = missing.begin()->first;
  for (const auto& [arrival, those] : gpus)
    failure.message +=
        fmt::format("\n{}: {}", kStates.at(static_cast<size_t>(arrival)), names_of(those, cluster));
  failure.message += "\n--timeout sets how long a wait may take";
  return failure;
}

RankArrivals arrivals_in(CollectiveGroup* group) {
  RankArrivals arrivals;
  if (group == nullptr) return arrivals;
  arrivals.joined = group->has_joined();
  for (const OwnMember& member : group->own()) arrivals.by_member[member.number] = member.arrival;
  return arrivals;
}

}  // namespace

void measure_and_end_hangs(const std::function<void()>& measure, const TestSpec& test,
                           CollectiveGroups& groups, Communicator& communicator, const Cluster& cluster) {
  const Collective* collective = collective_in(test);
  if (collective == nullptr) return measure();
  if (groups.kept() != nullptr && groups.kept()->members() != collective->executors) groups.drop();
  try {
    measure();
  } catch (TestFailed& failed) {
    std::vector<Failure>& failures = failed.failures;
    const auto conclude = [&](const Messages& by_rank) {
      const auto count = [&](FailureKind kind) { return std::ranges::count(failures, kind, &Failure::kind); };
      const bool broken =
          count(FailureKind::Stall) + count(FailureKind::Runtime) + count(FailureKind::LostRank) > 0;
      const auto is_librarys_stall = [](const Failure& failure) {
        return failure.library == LibraryFault::Stall;
      };
      if (std::erase_if(failures, is_librarys_stall) > 0)
        failures.insert(failures.begin(), hang_of(*collective, by_rank, cluster));
      return std::string(broken ? "drop" : "");
    };
    if (!communicator.decide(pack(arrivals_in(groups.kept())), conclude).empty()) groups.drop();
    throw;
  }
}

}  // namespace xferbench

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "plan/plan.hpp"
#include "topology/availability.hpp"
#include "topology/nic_route.hpp"

namespace xferbench {
namespace {

constexpr int kSlotLetters = 26;

bool serves_own_gpu_only(ExecutorKind kind) { return traits_of(kind).family == JobFamily::Storage; }

// `*` stands for the numbers below `all`.
template <class Visit>
void for_each_number(const NumberSet& set, int all, const Visit& visit) {
  if (set.is_wildcard()) {
    for (int number = 0; number < all; ++number) visit(number);
  }
  for (const NumberRange& range : set.ranges()) {
    for (std::int64_t number = range.first; number <= range.last; ++number) visit(static_cast<int>(number));
  }
}

size_t count_numbers(const NumberSet& set, int all) {
  size_t count = set.is_wildcard() ? all : 0;
  for (const NumberRange& range : set.ranges()) count += static_cast<size_t>(range.last - range.first) + 1;
  return count;
}

// The memories or executors that one field stands for.
template <class Location>
struct Choices {
  decltype(Location::kind) kind;
  int implied_rank;
  const std::optional<NumberSet>& ranks;
  const NumberSet& indices;
  size_t offset;

  [[nodiscard]] size_t count(const Cluster& cluster) const {
    size_t sum = 0;
    for_each_rank(cluster, [&](Location /*on_rank*/, int all) { sum += count_numbers(indices, all); });
    return sum;
  }

  [[nodiscard]] std::vector<Location> list(const Cluster& cluster) const {
    std::vector<Location> locations;
    for_each_rank(cluster, [&](const Location& on_rank, int all) {
      for_each_number(indices, all, [&](int index) { locations.emplace_back(on_rank).index = index; });
    });
    return locations;
  }

  // The highest numbers are tried first, so that a range far beyond the hardware is never walked.
  template <class Visit>
  void for_each_rank(const Cluster& cluster, const Visit& visit) const {
    Location location{.kind = kind};
    const auto refuse = [&] { throw LineError(offset, why_unavailable(location, cluster).value()); };
    const auto visit_rank = [&](int rank) {
      location.rank = rank;
      const int all = index_count(location.kind, cluster[rank]);
      if (!indices.is_wildcard()) {
        location.index = indices.ranges().back().last;
        if (location.index >= all) refuse();
      }
      visit(location, all);
    };
    if (!ranks) return visit_rank(implied_rank);
    const auto rank_count = static_cast<int>(cluster.size());
    if (!ranks->is_wildcard()) {
      location.rank = ranks->ranges().back().last;
      if (location.rank >= rank_count) refuse();
    }
    for_each_number(*ranks, rank_count, visit_rank);
  }
};

Choices<Memory> choices_of(const MemorySyntax& memory, int implied_rank) {
  return {memory.kind, implied_rank, memory.rank, memory.index, memory.offset};
}

// The executor must have an index, which a bare N lacks.
Choices<Executor> choices_of(const ExecutorSyntax& executor, int implied_rank) {
  return {executor.kind, implied_rank, executor.rank, executor.index.value(), executor.offset};
}

// An entry that omits a rank anywhere is repeated for each.
int implied_ranks(const RouteSyntax& syntax, const Cluster& cluster) {
  const auto has_no_rank = [](const MemorySyntax& memory) { return !memory.rank; };
  const bool omits_one = std::ranges::any_of(syntax.sources, has_no_rank) ||
                         std::ranges::any_of(syntax.destinations, has_no_rank) ||
                         (syntax.executor.index && !syntax.executor.rank);
  return omits_one ? static_cast<int>(cluster.size()) : 1;
}

// A lower bound on the routes of one implied rank, capped at `most` + 1. It is exact unless a slot or the
// sub-index is `*`, which counts as one here.
size_t least_routes(const RouteSyntax& syntax, int implied_rank, const Cluster& cluster, size_t most) {
  size_t product = 1;
  const auto times = [&](size_t factor) { product = std::min(product * factor, most + 1); };
  const ExecutorSyntax& executor = syntax.executor;
  for (const MemorySyntax& memory : syntax.sources) times(choices_of(memory, implied_rank).count(cluster));
  if (executor.index) times(choices_of(executor, implied_rank).count(cluster));
  for (const MemorySyntax& memory : syntax.destinations)
    times(choices_of(memory, implied_rank).count(cluster));
  for (const auto* set : {&executor.slot, &executor.sub_index, &executor.sub_slot}) {
    if (*set) times(count_numbers(**set, 1));
  }
  return product;
}

// The loops for one value of the implied rank. They rewrite one route in place.
class RouteWalk {
 public:
  RouteWalk(const RouteSyntax& syntax, int implied_rank, const Cluster& cluster,
            const std::function<void(const Route&)>& visit)
      : syntax_(syntax.executor), cluster_(cluster), visit_(visit) {
    for (const auto* side : {&syntax.sources, &syntax.destinations}) {
      for (const MemorySyntax& memory : *side)
        memories_.push_back(choices_of(memory, implied_rank).list(cluster));
    }
    executors_ = syntax_.index ? choices_of(syntax_, implied_rank).list(cluster) : std::vector<Executor>(1);
    route_.sources.resize(syntax.sources.size());
    route_.destinations.resize(syntax.destinations.size());
  }

  void walk(size_t field = 0) {
    if (field == memories_.size()) {
      for (const Executor& executor : executors_) {
        if (!pairs_other_gpus(executor)) walk_executor(executor);
      }
      return;
    }
    const size_t sources = route_.sources.size();
    for (const Memory& memory : memories_[field]) {
      (field < sources ? route_.sources[field] : route_.destinations[field - sources]) = memory;
      walk(field + 1);
    }
  }

 private:
  // Executor F serves only its own GPU, so S0->F*->G* stands for one transfer for each GPU.
  [[nodiscard]] bool pairs_other_gpus(const Executor& executor) const {
    if (!serves_own_gpu_only(syntax_.kind) || executors_.size() == 1) return false;
    for (size_t field = 0; field < memories_.size(); ++field) {
      const size_t sources = route_.sources.size();
      const Memory& memory = field < sources ? route_.sources[field] : route_.destinations[field - sources];
      if (is_gpu_memory(memory.kind) && memories_[field].size() > 1 && memory.index != executor.index)
        return true;
    }
    return false;
  }

  void walk_executor(const Executor& executor) {
    route_.executor = executor;
    if (!syntax_.index) {
      if (route_.sources.size() != 1 || route_.destinations.size() != 1) {
        throw InputError(
            "a bare N needs one source and one destination to pick its NICs; or name them, as in N0.1");
      }
      route_.executor = nearest_nic_writer(route_.sources.front(), route_.destinations.front(), cluster_);
      visit_(route_);
    } else if (syntax_.slot) {
      for_each_number(*syntax_.slot, slots_near({MemoryKind::Gpu, executor.index, executor.rank}),
                      [&](int slot) {
                        route_.executor.slot = slot;
                        walk_sub_indices();
                      });
    } else {
      walk_sub_indices();
    }
  }

  void walk_sub_indices() {
    // `.*` is dropped where there are no sub-indices, except that a DMA executor has it refused later.
    const SubIndex meaning = traits_of(syntax_.kind).sub_index;
    const bool has_none =
        meaning == SubIndex::Ignored || (meaning == SubIndex::Refused && !runs_as_dma(syntax_.kind));
    if (!syntax_.sub_index || (has_none && syntax_.sub_index->is_wildcard())) return walk_sub_slots();
    for_each_number(*syntax_.sub_index, syntax_.sub_index->is_wildcard() ? sub_index_count() : 0,
                    [&](int sub_index) {
                      route_.executor.sub_index = sub_index;
                      walk_sub_slots();
                    });
  }

  void walk_sub_slots() {
    if (!syntax_.sub_slot) {
      if (traits_of(syntax_.kind).has_slots) route_.executor.sub_slot = far_slot_on_rail(route_, cluster_);
      return finish();
    }
    Memory far = far_memory(route_);
    if (route_.executor.sub_index) far = {MemoryKind::Gpu, *route_.executor.sub_index, far.rank};
    for_each_number(*syntax_.sub_slot, slots_near(far), [&](int sub_slot) {
      route_.executor.sub_slot = sub_slot;
      finish();
    });
  }

  void finish() {
    const Executor written = route_.executor;
    if (traits_of(written.kind).has_slots && !written.sub_index)
      route_.executor = spelled_out_nic(route_, cluster_);
    visit_(route_);
    route_.executor = written;
  }

  // Where `*` would match nothing it is given one value, for which the legality check names the cause.
  [[nodiscard]] int slots_near(const Memory& memory) const {
    if (why_unavailable(memory, cluster_)) return 1;
    return std::clamp(static_cast<int>(nics_nearest(memory, cluster_).size()), 1, kSlotLetters);
  }

  [[nodiscard]] int sub_index_count() const {
    const Executor& executor = route_.executor;
    const SubIndex meaning = traits_of(executor.kind).sub_index;
    if (meaning == SubIndex::FarDevice)
      return std::max(1, index_count(executor.kind, cluster_[far_memory(route_).rank]));
    const Gpu& gpu = cluster_[executor.rank].gpus[executor.index];
    return std::max(1, meaning == SubIndex::Xcc ? gpu.xccs : gpu.dma_engines);
  }

  const ExecutorSyntax& syntax_;
  const Cluster& cluster_;
  const std::function<void(const Route&)>& visit_;
  std::vector<std::vector<Memory>> memories_;  // each source's choices, then each destination's
  std::vector<Executor> executors_;            // without slots and sub-index
  Route route_;
};

}  // namespace

size_t count_routes(const RouteSyntax& syntax, const Cluster& cluster, size_t room) {
  size_t count = 0;
  const auto add = [&](size_t routes) {
    count += routes;
    if (count <= room) return;
    throw LineError(syntax.executor.offset,
                    fmt::format("the line expands to more than {} transfers, the limit for one test; narrow "
                                "its wildcards or split it",
                                kMaxTransfersPerTest));
  };
  for (int rank = 0, ranks = implied_ranks(syntax, cluster); rank < ranks; ++rank) {
    add(least_routes(syntax, rank, cluster, room));
  }
  // A `*` in these fields stands for other numbers in each route, so the routes must be walked.
  const auto is_wildcard = [](const std::optional<NumberSet>& set) { return set && set->is_wildcard(); };
  const ExecutorSyntax& executor = syntax.executor;
  if (is_wildcard(executor.slot) || is_wildcard(executor.sub_index) || is_wildcard(executor.sub_slot) ||
      serves_own_gpu_only(executor.kind)) {
    count = 0;
    for_each_route(syntax, cluster, [&](const Route&) { add(1); });
  }
  return count;
}

void for_each_route(const RouteSyntax& syntax, const Cluster& cluster,
                    const std::function<void(const Route&)>& visit) {
  try {
    for (int rank = 0, ranks = implied_ranks(syntax, cluster); rank < ranks; ++rank) {
      // If one field matches nothing, the walk would try every choice of the earlier fields in vain.
      if (least_routes(syntax, rank, cluster, 0) > 0) RouteWalk(syntax, rank, cluster, visit).walk();
    }
  } catch (const LineError&) {
    throw;
  } catch (const InputError& no_such_nics) {
    throw LineError(syntax.executor.offset, no_such_nics.what());
  }
}

}  // namespace xferbench

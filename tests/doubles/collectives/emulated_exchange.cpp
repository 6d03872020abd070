#include "tests/doubles/collectives/emulated_exchange.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <ranges>
#include <vector>

namespace xferbench {
namespace {

// Assumed: the share of its links' rate that the library reaches, and its start as so many kernel starts.
constexpr double kLibraryEfficiency = 0.95;
constexpr double kStartsPerCall = 4;

using Arrived = std::span<const ArrivedMember>;

std::span<const float> input_of(const ArrivedMember& member, size_t count) {
  return member.launch->reach(member.arguments->input, count);
}

// From the last member to the first, so that no test can rely on the order of the product's own sums.
std::vector<float> sum_of_inputs(Arrived members, size_t count) {
  std::vector<float> sum(count);
  for (const ArrivedMember& member : std::views::reverse(members))
    std::ranges::transform(input_of(member, count), sum, sum.begin(), std::plus<>());
  return sum;
}

// Returns what each member has received.
std::vector<std::span<float>> exchange_with_each_peer(Arrived members, size_t count) {
  std::vector<std::span<float>> outputs(members.size());
  for (int to = 0; to < std::ssize(members); ++to) {
    for (const auto& [from, address] : members[to].arguments->receives) {
      const auto sent = members[from].launch->reach(members[from].arguments->sends.at(to), count);
      outputs[to] = members[to].launch->reach(address, count);
      std::ranges::copy(sent, outputs[to].begin());
    }
  }
  return outputs;
}

std::vector<std::span<float>> move_data(Arrived members, CollectiveKind kind, size_t count) {
  if (kind == CollectiveKind::AllToAll) return exchange_with_each_peer(members, count);
  const bool scatters = kind == CollectiveKind::ReduceScatter;
  std::vector<float> result;
  if (kind == CollectiveKind::AllReduce || scatters) {
    result = sum_of_inputs(members, scatters ? count * members.size() : count);
  } else {
    for (const ArrivedMember& member : kind == CollectiveKind::Broadcast ? members.first(1) : members)
      std::ranges::copy(input_of(member, count), std::back_inserter(result));
  }
  std::vector<std::span<float>> outputs;
  for (const ArrivedMember& member : members) {
    const std::span own = scatters ? std::span(result).subspan(outputs.size() * count, count) : result;
    std::ranges::copy(
        own, outputs.emplace_back(member.launch->reach(member.arguments->output, own.size())).begin());
  }
  return outputs;
}

// What the members of one rank send: evenly to each other, and through their NICs to the other ranks.
struct RankTraffic {
  double seconds = 0;
  bool corrupts = false;
};

RankTraffic traffic_of(Arrived own, double bytes_to_each_peer, double bytes_through_each_nic) {
  RankTraffic traffic;
  std::vector<ChannelDemand> demands;
  for (const ArrivedMember& member : own) {
    const EmulatedLaunch& launch = *member.launch;
    const auto cross = [&](const PathLeg& leg, double bytes) {
      const DataPath& path = launch.driver.paths().now(leg);
      launch.require(!path.dead, "uncorrectable hardware error");
      traffic.corrupts = traffic.corrupts || path.corrupts;
      demands.back().add(path, bytes);
    };
    const int gpu = launch.gpu_index;
    for (const ArrivedMember& peer : own) {
      if (&peer == &member) continue;
      demands.emplace_back();
      for (const PathLeg& leg :
           legs_of({.gpu = gpu, .sources = {gpu}, .destinations = {peer.launch->gpu_index}}))
        cross(leg, bytes_to_each_peer);
    }
    if (bytes_through_each_nic == 0) continue;
    const std::vector<int>& nics = launch.gpu().nearest_nics;
    for (const bool sends : {true, false}) {
      demands.emplace_back();
      cross(nics.empty()
                ? PathLeg{.device = gpu, .reads = !sends}
                : PathLeg{.mover = DataMover::Nic, .device = nics.front(), .end = gpu, .reads = sends},
            bytes_through_each_nic);
    }
  }
  traffic.seconds = std::ranges::max(seconds_together(demands));
  return traffic;
}

RankTraffic traffic_of_all(Arrived members, CollectiveKind kind, size_t count) {
  const auto all = static_cast<double>(members.size());
  const auto share = static_cast<double>(count * sizeof(float));
  const double sent = kind == CollectiveKind::Broadcast   ? share
                      : kind == CollectiveKind::AllReduce ? 2 * share * (all - 1) / all
                                                          : share * (all - 1);
  RankTraffic worst;
  for (auto first = members.begin(); first != members.end();) {
    const auto last = std::find_if(first, members.end(), [&](const ArrivedMember& member) {
      return &member.launch->driver != &first->launch->driver;
    });
    const auto here = static_cast<double>(last - first);
    const double outward = here == all                        ? 0
                           : kind == CollectiveKind::AllToAll ? share * (all - here)
                                                              : sent / here;
    const RankTraffic traffic =
        traffic_of({first, last}, (sent - outward) / std::max(here - 1, 1.0), outward);
    worst = {std::max(worst.seconds, traffic.seconds), worst.corrupts || traffic.corrupts};
    first = last;
  }
  return worst;
}

}  // namespace

void emulate_exchange(std::span<const ArrivedMember> members) {
  const MemberArguments& first = *members.front().arguments;
  const EmulatedLaunch& root = *members.front().launch;
  for (const ArrivedMember& member : members) {
    root.require(member.arguments->kind == first.kind && member.arguments->count == first.count,
                 "the members of a collective disagree on its arguments");
  }
  const RankTraffic traffic = traffic_of_all(members, first.kind, first.count);
  const std::vector<std::span<float>> outputs = move_data(members, first.kind, first.count);
  const double seconds =
      (traffic.seconds / kLibraryEfficiency + kStartsPerCall * root.driver.options().start_up_us * 1e-6) *
      root.noise;
  for (size_t i = 0; i < members.size(); ++i) {
    if (members[i].arguments->corrupts || (traffic.corrupts && i + 1 == members.size()))
      flip_one_bit(std::as_writable_bytes(outputs[i]));
    members[i].launch->now_s += seconds;
  }
}

}  // namespace xferbench

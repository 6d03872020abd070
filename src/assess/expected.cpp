#include "assess/expected.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

namespace xferbench {
namespace {

// The bytes that each transfer puts on one channel.
class ChannelTraffic {
 public:
  // A load that takes an even share of the channel.
  void add(double bytes) { loads_.push_back(bytes); }

  // A load that some other channel holds to this pace.
  void add_paced(double bytes, double gbps) {
    paced_bytes_ += bytes;
    paced_gbps_ += gbps;
  }

  [[nodiscard]] int users() const { return static_cast<int>(loads_.size()); }

  // When an evenly sharing load of `own` bytes ends, in bytes over GB/s. By then the channel has
  // carried no more of any other such load than of this one.
  double end_of(double own, double peak_gbps) {
    if (sums_.empty()) {
      std::ranges::sort(loads_);
      sums_.resize(loads_.size() + 1);
      std::partial_sum(loads_.begin(), loads_.end(), sums_.begin() + 1);
    }
    const auto larger = std::ranges::lower_bound(loads_, own);
    const double shared = sums_[larger - loads_.begin()] + own * static_cast<double>(loads_.end() - larger);
    const double after_paced_loads = (shared + paced_bytes_) / peak_gbps;
    if (paced_gbps_ >= peak_gbps) return after_paced_loads;
    return std::min(after_paced_loads, shared / (peak_gbps - paced_gbps_));
  }

 private:
  std::vector<double> loads_;
  std::vector<double> sums_;
  double paced_bytes_ = 0;
  double paced_gbps_ = 0;
};

struct SharedChannel {
  std::set<Channel> as_named;  // by each rank and device that shares it
  ChannelTraffic even;         // as if all loads shared it evenly
  ChannelTraffic paced;        // with those that another channel holds back at their pace
  double bytes = 0;
};

struct Leg {
  const Channel* channel;
  SharedChannel* traffic;
  int times;
};

// The path of each transfer of a test. A test may hold a million, so each channel is stored once.
class TestPaths {
 public:
  TestPaths(const TestSpec& test, const Cluster& cluster) : legs_(test.entries.size()) {
    for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
      std::vector<Leg>& legs = legs_[number];
      std::vector<Crossing> path = path_of(transfer.route, cluster);
      legs.reserve(path.size());
      for (auto& [crossed, times] : path) {
        SharedChannel& shared = traffic_[crossed.identity];
        legs.push_back({&*shared.as_named.insert(std::move(crossed)).first, &shared, times});
        const double bytes = static_cast<double>(transfer.bytes) * times;
        shared.even.add(bytes);
        shared.bytes += bytes;
      }
    }
  }
  TestPaths(const TestPaths&) = delete;
  TestPaths& operator=(const TestPaths&) = delete;

  [[nodiscard]] const std::vector<Leg>& of(size_t transfer) const { return legs_[transfer]; }

  [[nodiscard]] bool is_busy_both_ways(const Channel& channel) const {
    if (channel.opposite.empty()) return false;
    const auto opposite = traffic_.find(channel.opposite);
    return opposite != traffic_.end() && 2 * opposite->second.bytes >= traffic_.at(channel.identity).bytes;
  }

 private:
  std::unordered_map<std::string, SharedChannel> traffic_;  // by identity
  std::vector<std::vector<Leg>> legs_;
};

// The leg that holds a transfer back, with the figures of ExpectedRate.
struct LimitingLeg {
  const Leg* leg = nullptr;
  int sharers = 1;
  std::optional<double> peak_gbps;
  std::optional<double> alone_gbps;
};

// The paced traffic counts on the channel `paced`, if there is one. A path has at least one leg.
LimitingLeg limiting_leg(const Transfer& transfer, const std::vector<Leg>& legs, const SharedChannel* paced) {
  const auto bytes = static_cast<double>(transfer.bytes);
  const bool crosses_link =
      std::ranges::any_of(legs, [](const Leg& leg) { return leg.channel->kind != ChannelKind::GpuMemory; });
  LimitingLeg best;
  for (const Leg& leg : legs) {
    const auto& [channel, traffic, times] = leg;
    ChannelTraffic& shared = traffic == paced ? traffic->paced : traffic->even;
    if (channel->peak_gbps == 0) {
      // A GPU's memory outruns its links, so there its peak need not be known.
      if (crosses_link && channel->kind == ChannelKind::GpuMemory) continue;
      return {&leg, shared.users()};
    }
    const double alone = channel->peak_gbps / times;
    const double fair = bytes / shared.end_of(bytes * times, channel->peak_gbps);
    const double least_alone = std::min(alone, best.alone_gbps.value_or(alone));
    if (!best.peak_gbps || fair < *best.peak_gbps) best = {&leg, shared.users(), fair};
    best.alone_gbps = least_alone;
  }
  return best;
}

// A channel with a higher peak than the limit may still have the lower sound figure.
LeastShares least_shares_of(const Transfer& transfer, const std::vector<Leg>& legs, const ExpectedRate& rate,
                            const TestPaths& paths, const Cluster& cluster) {
  LeastShares least{1, 1};
  for (const auto& [channel, traffic, times] : legs) {
    if (channel->peak_gbps == 0) continue;
    const bool is_limit = channel->identity == rate.limit.channel.identity;
    const auto bytes = static_cast<double>(transfer.bytes);
    const double fair = bytes / traffic->even.end_of(bytes * times, channel->peak_gbps);
    const double room = is_limit ? 1 : std::max(1.0, fair / *rate.peak_gbps);
    // A sound NIC fills its port in both directions at once.
    const bool both_ways =
        paths.is_busy_both_ways(*channel) &&
        (rate.limit.channel.kind != ChannelKind::NicPort || channel->part.kind != PartKind::Nic);
    const LeastShares own = least_shares_on(*channel, transfer.route, both_ways, cluster);
    least = {std::min(least.own, own.own * room), std::min(least.mean, own.mean * room)};
  }
  return least;
}

}  // namespace

std::vector<ExpectedRate> expectations_of(const TestSpec& test, const Cluster& cluster) {
  const TestPaths paths(test, cluster);

  // Even shares show what holds each transfer back. On its other channels it leaves the rest to others.
  const auto transfers = entries_of<Transfer>(test);
  std::vector<LimitingLeg> even_limits(test.entries.size());
  for (const auto& [i, transfer] : transfers) {
    const LimitingLeg& limit = even_limits[i] = limiting_leg(transfer, paths.of(i), nullptr);
    for (const auto& [channel, traffic, times] : paths.of(i)) {
      const double bytes = static_cast<double>(transfer.bytes) * times;
      if (limit.peak_gbps && traffic != limit.leg->traffic) {
        traffic->paced.add_paced(bytes, *limit.peak_gbps * times);
      } else {
        traffic->paced.add(bytes);
      }
    }
  }
  std::vector<ExpectedRate> expectations(test.entries.size());
  for (const auto& [i, transfer] : transfers) {
    const LimitingLeg& even = even_limits[i];
    const auto [leg, sharers, peak_gbps, alone_gbps] =
        even.peak_gbps ? limiting_leg(transfer, paths.of(i), even.leg->traffic) : even;
    ExpectedRate& rate = expectations[i] = {{*leg->channel, leg->times}, sharers, peak_gbps, alone_gbps};
    rate.busy_both_ways = paths.is_busy_both_ways(rate.limit.channel);
    if (rate.peak_gbps) rate.least = least_shares_of(transfer, paths.of(i), rate, paths, cluster);
  }
  return expectations;
}

std::string describe_limit(const ExpectedRate& expectation) {
  const auto& [channel, times] = expectation.limit;
  std::string text = channel.name;
  if (!channel.place.empty()) text += fmt::format(FMT_COMPILE(" ({})"), channel.place);
  if (!expectation.peak_gbps) return text;
  if (times > 1) text += times == 2 ? ", crossed twice" : fmt::format(", crossed {} times", times);
  if (expectation.sharers > 1) text += fmt::format(", shared by {}", expectation.sharers);
  if (expectation.busy_both_ways) text += ", busy both ways";
  return text;
}

}  // namespace xferbench

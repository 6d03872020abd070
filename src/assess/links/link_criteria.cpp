#include "assess/links/link_criteria.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xferbench {
namespace {

// What a link is held against among its siblings. The median is slow itself when most of them are, so the
// faster ones count too, with more room, since a sound link may be a few percent above the rest.
struct SiblingReference {
  const char* name;
  double gbps;
  double further_room;
};

// `figures` are sorted. Of two in the middle the faster is the median, so that half may be slow.
std::array<SiblingReference, 3> references_among(const std::vector<double>& figures) {
  const size_t count = figures.size();
  const size_t outliers = count / 32;
  return {{{"the median of its siblings", figures[count / 2], 0},
           {"its faster siblings", figures[count - 1 - std::max<size_t>(1, outliers)], 0.02},
           {"its fastest sibling", figures[count - 1 - outliers], 0.10}}};
}

void raise_criterion(LinkHealth& health, double gbps, std::string basis) {
  if (gbps <= health.criterion_gbps) return;
  health.criterion_gbps = gbps;
  health.basis = std::move(basis);
}

void hold_against_siblings(LinkHealth& health, const std::vector<double>& siblings, double share) {
  for (const auto& [name, gbps, further_room] : references_among(siblings)) {
    const double least = gbps * (share - further_room);
    raise_criterion(health, least, fmt::format("{:.0f}% of {}", (share - further_room) * 100, name));
    if (health.trails_siblings) continue;
    health.trails_siblings = health.figures.front().steady_gbps < least;
    if (health.trails_siblings || !health.sibling_gbps) health.sibling_gbps = gbps;
  }
}

void hold_against_floor(LinkHealth& health) {
  const LinkFigure& figure = health.figures.front();
  const Verdict& verdict = figure.verdict;
  const SurveyLink& link = *health.link;
  if (!verdict.can_saturate) {
    // Reaching this says little of the link, so it can only condemn.
    if (*verdict.figure < verdict.least_gbps) {
      raise_criterion(health, verdict.least_gbps * static_cast<double>(link.routes.size()),
                      "the least that a transfer of its size gives");
    }
    return;
  }
  // So can a figure that a cache may have served.
  const double share = verdict.expected.least.mean;
  if (verdict.cached && figure.steady_gbps >= figure.peak_gbps.value_or(0) * share) return;
  if (figure.peak_gbps) {
    raise_criterion(
        health, *figure.peak_gbps * share,
        fmt::format("{:.0f}% of the peak of {}{}", share * 100,
                    is_host_link(link.type) ? "its host link, " : "", describe_limit(verdict.expected)));
  }
  constexpr double kRounding = 1.001;
  if (link.design_floor.gbps > health.criterion_gbps * kRounding)
    raise_criterion(health, link.design_floor.gbps, link.design_floor.basis);
}

// A limit for one use of a link also lowers the floor of its other uses, unless they have limits of their
// own.
std::optional<LinkClass> class_that_lowers(LinkClass type, const HealthLimits& limits) {
  std::vector<LinkClass> candidates = {type};
  if (type == LinkClass::BothWays) candidates = {type, LinkClass::HostToGpu, LinkClass::GpuToHost};
  if (is_peer_link(type)) candidates.push_back(LinkClass::GpuToGpu);
  if (is_nic_link(type)) candidates.push_back(LinkClass::Nic);
  for (const LinkClass candidate : candidates) {
    if (limits.find(candidate) != nullptr) return candidate;
  }
  return std::nullopt;
}

void hold_against_limits(LinkHealth& health, const HealthLimits& limits) {
  const LinkClass type = health.link->type;
  const double gbps = health.figures.front().steady_gbps;
  const std::optional<LinkClass> lowering = limits.shipped ? std::nullopt : class_that_lowers(type, limits);
  if (const auto lower = lowering ? criterion_by_limits(limits, *lowering, *health.link) : std::nullopt;
      lower && lower->gbps < health.criterion_gbps) {
    if (gbps < health.criterion_gbps)
      health.note = fmt::format("under {}, which the limit for {} allows", health.basis, limits.name);
    health.criterion_gbps = lower->gbps;
    health.basis = lower->basis;
  }
  const std::optional<LinkCriterion> own = criterion_by_limits(limits, type, *health.link);
  // A follow-up without a GPU's memory is another kind of transfer than the limit is for.
  // So is one that stays within a NIC.
  if (!own || health.link->stays_in_nic()) return;
  if (health.link->role != LinkRole::Survey && !is_nic_link(type)) return;
  if (!limits.shipped || !is_gpu_memory_link(type)) {
    if (!limits.floors_only) raise_criterion(health, own->gbps, own->basis);
  } else if (gbps < own->gbps) {
    health.note = fmt::format("under {} ({:.2f}), which rests on TransferBench's kernels and not on ours",
                              own->basis, own->gbps);
  }
}

double sibling_share_of(const LinkHealth& health, const std::optional<HealthLimits>& limits) {
  const std::optional<LinkClass> type = limits ? class_that_lowers(health.link->type, *limits) : std::nullopt;
  const HealthLimit* limit = type ? limits->find(*type) : nullptr;
  if (limit != nullptr && limit->sibling_share) return *limit->sibling_share;
  const double share = health.link->sibling_share;
  return health.figures.front().verdict.too_short ? std::min(share, kLooseSiblingShare) : share;
}

}  // namespace

void set_criteria(std::span<LinkHealth> links, const std::optional<HealthLimits>& limits) {
  std::map<std::pair<LinkClass, std::string_view>, std::vector<double>> by_kind;
  // Follow-ups are mostly of faulty parts, so they count as siblings only in a kind of their own.
  for (const LinkRole role : {LinkRole::Survey, LinkRole::FollowUp, LinkRole::OtherGpu}) {
    decltype(by_kind) of_role;
    for (const LinkHealth& health : links) {
      if (health.link->role == role && !health.figures.empty() && !health.link->kind.empty() &&
          !health.figures.front().verdict.above_peak)
        of_role[{health.link->type, health.link->kind}].push_back(health.best_gbps());
    }
    by_kind.merge(of_role);
  }
  for (auto& [kind, figures] : by_kind) std::ranges::sort(figures);
  for (LinkHealth& health : links) {
    if (health.figures.empty() || health.link->shares_fabric()) continue;
    hold_against_floor(health);
    if (limits) hold_against_limits(health, *limits);
    const std::vector<double>& siblings = by_kind[{health.link->type, health.link->kind}];
    if (siblings.size() > 1) hold_against_siblings(health, siblings, sibling_share_of(health, limits));
  }
}

}  // namespace xferbench

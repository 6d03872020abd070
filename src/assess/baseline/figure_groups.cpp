#include "assess/baseline/figure_groups.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/statistics.hpp"

namespace xferbench {
namespace {

std::vector<double> sorted_rates(const FigureGroup& group) {
  std::vector<double> rates;
  rates.reserve(group.size());
  for (const HostFigure& figure : group) rates.push_back(figure.gbps());
  std::ranges::sort(rates);
  return rates;
}

// A figure within this fraction of the others is never an outlier. It is wider for the kinds of link that are
// known to scatter, such as a host link that is busy both ways. A handful of figures cannot show the scatter,
// so then all counts as sound that `healthcheck` allows between siblings.
double least_outlier_distance(const FigureGroup& group) {
  constexpr size_t kHandful = 8;
  const double allowed = 1 - group.front().link->sibling_share;
  return std::max(0.03, group.size() < kHandful && allowed > 0.1 ? allowed : allowed / 3);
}

bool differs_by_design(const FigureGroup& of_link, const FigureGroup& of_kind, double kind_centre) {
  constexpr size_t kFewestHosts = 3;
  std::set<std::string> hosts;
  for (const HostFigure& figure : of_link) hosts.insert(figure.host->hostname);
  const double offset = centre_of(of_link) / kind_centre - 1;
  const auto agrees = [&](const HostFigure& figure) {
    const double own = figure.gbps() / kind_centre - 1;
    return own * offset > 0 && std::abs(own) > least_outlier_distance(of_kind) / 2;
  };
  return hosts.size() >= kFewestHosts &&
         4 * std::ranges::count_if(of_link, agrees) >= 3 * std::ssize(of_link);
}

}  // namespace

double centre_of(const FigureGroup& group) { return median(sorted_rates(group)); }

double spread_seen_in(const FigureGroup& group) {
  if (group.size() < 2) return 0;
  const std::vector<double> rates = sorted_rates(group);
  const auto count = static_cast<double>(rates.size());
  // On average, n figures that are spread evenly cover (n - 1) / (n + 1) of their range.
  return (rates.back() - rates.front()) / median(rates) * (count + 1) / (count - 1);
}

std::vector<FigureGroup> groups_of_alike_links(const std::vector<HostFigure>& figures,
                                               std::vector<std::string>& set_apart) {
  std::map<std::string, FigureGroup> by_name;
  for (const HostFigure& figure : figures) by_name[figure.link->name].push_back(figure);
  // A limit file knows a link only by its name, so each name goes with the kind that it has on most hosts.
  std::map<std::string, std::vector<const FigureGroup*>> by_kind;
  for (const auto& [name, of_link] : by_name) {
    std::map<std::string, size_t> votes;
    for (const HostFigure& figure : of_link) ++votes[figure.link->kind];
    const std::string& kind =
        std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
    by_kind[kind.empty() ? name : kind].push_back(&of_link);
  }
  std::vector<FigureGroup> groups;
  for (const auto& [kind, links] : by_kind) {
    FigureGroup of_kind;
    for (const FigureGroup* of_link : links) of_kind.insert(of_kind.end(), of_link->begin(), of_link->end());
    const double centre = centre_of(of_kind);
    FigureGroup alike;
    for (const FigureGroup* of_link : links) {
      if (differs_by_design(*of_link, of_kind, centre)) {
        groups.push_back(*of_link);
        set_apart.push_back(of_link->front().link->name);
      } else {
        alike.insert(alike.end(), of_link->begin(), of_link->end());
      }
    }
    if (!alike.empty()) groups.push_back(std::move(alike));
  }
  return groups;
}

// Faults only slow a link. So of two figures in the middle the faster counts, and half may be slow.
std::vector<Outlier> take_outliers(FigureGroup& group) {
  constexpr double kDistancesToOutlier = 7.4;  // five standard deviations, if the figures scatter normally
  std::vector<double> distances = sorted_rates(group);
  const double usual = distances[distances.size() / 2];
  for (double& rate : distances) rate = std::abs(rate - usual);
  std::ranges::sort(distances);
  const double reach = std::max(usual * least_outlier_distance(group),
                                kDistancesToOutlier * distances[(distances.size() - 1) / 2]);
  std::vector<Outlier> outliers;
  FigureGroup kept;
  for (const HostFigure& figure : group) {
    if (std::abs(figure.gbps() - usual) > reach) {
      outliers.push_back({figure, usual});
    } else {
      kept.push_back(figure);
    }
  }
  group = std::move(kept);
  return outliers;
}

std::vector<FigureGroup> joined_where_equal(std::vector<FigureGroup> groups) {
  constexpr double kEqualRatio = 1.01;
  std::multimap<double, FigureGroup*> by_centre;
  for (FigureGroup& group : groups) by_centre.emplace(centre_of(group), &group);
  std::vector<FigureGroup> joined;
  double lowest = 0;
  for (const auto& [centre, group] : by_centre) {
    if (joined.empty() || centre > lowest * kEqualRatio) {
      joined.emplace_back();
      lowest = centre;
    }
    joined.back().insert(joined.back().end(), group->begin(), group->end());
  }
  return joined;
}

}  // namespace xferbench

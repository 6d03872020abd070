#include "assess/links/link_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "assess/figures.hpp"
#include "assess/links/link_criteria.hpp"
#include "assess/links/sibling_search.hpp"
#include "assess/suspects/failed_tests.hpp"
#include "assess/suspects/suspect_list.hpp"

namespace xferbench {
namespace {

// Shares of the criterion. Between them a figure is a near miss or a near pass, and settles nothing.
constexpr double kClearPass = 1.02;
constexpr double kClearMiss = 0.90;
constexpr size_t kMostFigures = 5;

LinkFigure figure_in(const JudgedTest& test, const LinkMeasurement& where, size_t routes) {
  const auto verdicts = std::span(test.verdicts).subspan(where.first_transfer, routes);
  LinkFigure figure{
      .where = where, .peak_gbps = 0.0, .verdict = *std::ranges::max_element(verdicts, {}, &Verdict::rating)};
  for (size_t entry = where.first_transfer; entry < where.first_transfer + routes; ++entry) {
    const Verdict& verdict = test.verdicts[entry];
    figure.gbps += *verdict.figure;
    figure.steady_gbps +=
        steady_gbps(entry_at<Transfer>(test.test, entry).bytes, test.entries[entry].samples_ms);
    if (!verdict.expected.peak_gbps) figure.peak_gbps.reset();
    if (figure.peak_gbps) *figure.peak_gbps += *verdict.expected.peak_gbps;
  }
  return figure;
}

LinkHealth::State state_by_figures(const LinkHealth& health) {
  using State = LinkHealth::State;
  if (!health.link->unusable.empty()) return State::Unusable;
  if (health.figures.empty()) return State::Pending;
  const double criterion = health.criterion_gbps;
  if (health.figures.front().steady_gbps >= criterion) return criterion > 0 ? State::Passed : State::Unjudged;
  if (health.best_gbps() >= criterion * kClearPass) return State::Recovered;
  if (health.figures.size() > 1 && health.best_gbps() < criterion * kClearMiss) return State::Missed;
  if (health.figures.size() < kMostFigures) return State::Pending;
  const size_t passes = std::ranges::count_if(
      health.figures, [&](const LinkFigure& figure) { return figure.steady_gbps >= criterion; });
  return 2 * passes > health.figures.size() ? State::Recovered : State::Missed;
}

// The measurements whose tests have run.
std::span<const LinkMeasurement> measured_in(const SurveyEntry& entry, std::span<const JudgedTest> tests) {
  const auto has_run = [&](const LinkMeasurement& where) { return where.test < tests.size(); };
  return {entry.measurements.begin(), std::ranges::partition_point(entry.measurements, has_run)};
}

void rate_low(Verdict& verdict, const LinkHealth& health, double link_gbps) {
  if (verdict.rating == Rating::Low && !health.trails_siblings && health.cause == nullptr) return;
  if (verdict.rating != Rating::Untrusted) {
    verdict.rating = Rating::Low;
    verdict.reasons.clear();
  }
  if (health.cause != nullptr) {
    verdict.reasons.push_back(explanation_of(health));
  } else if (health.trails_siblings) {
    verdict.reasons.push_back(fmt::format("{:.0f}% of its siblings", link_gbps / *health.sibling_gbps * 100));
  } else {
    verdict.reasons.push_back("under " + health.basis);
  }
}

// `link_gbps` is what the link would give if each of its routes were as fast as this one.
void revise_rating(Verdict& verdict, double link_gbps, const LinkFigure& figure, const LinkHealth& health) {
  if (health.link->shares_fabric() && !health.fails()) {
    if (verdict.rating != Rating::Low) return;
    verdict.rating = Rating::Unsaturated;
    verdict.reasons = {"all hosts shared the fabric"};
  } else if (figure.steady_gbps < health.criterion_gbps) {
    if (link_gbps < health.criterion_gbps) rate_low(verdict, health, figure.gbps);
  } else if (verdict.rating == Rating::Low && (!health.note.empty() || figure.gbps < health.criterion_gbps)) {
    verdict.rating = Rating::Normal;
    verdict.reasons = {health.note.empty() ? "but for a late iteration" : health.note};
  }
}

}  // namespace

JudgedLinks judge_links(std::span<const SurveyEntry> survey, std::span<const JudgedTest> tests,
                        const std::optional<HealthLimits>& limits, const PartFinder& parts) {
  std::vector<LinkHealth> links;
  links.reserve(survey.size());
  for (const SurveyEntry& entry : survey) {
    LinkHealth& health = links.emplace_back(LinkHealth{.link = &entry.link});
    for (const LinkMeasurement& where : measured_in(entry, tests)) {
      if (tests[where.test].passed())
        health.figures.push_back(figure_in(tests[where.test], where, entry.link.routes.size()));
    }
  }
  set_criteria(links, limits);
  for (LinkHealth& health : links) health.state = state_by_figures(health);
  blame_failed_tests(links, survey, tests);
  FaultMap faults = locate_faults(links, parts);
  std::vector<UplinkGroup> groups = judge_distant_links(links, faults, limits, parts);
  return {std::move(links), std::move(faults), std::move(groups), lost_ranks(tests)};
}

std::vector<LinkHealth> conclude_links(Assessment& run, std::span<const SurveyEntry> survey,
                                       const std::optional<HealthLimits>& limits, const Cluster& cluster) {
  JudgedLinks judged = judge_links(survey, run.tests, limits, PartFinder(cluster));
  list_suspects(run, judged, cluster);
  std::vector<LinkHealth> links = std::move(judged.links);
  for (LinkHealth& health : links) {
    const size_t routes = health.link->routes.size();
    for (LinkFigure& figure : health.figures) {
      const auto verdicts =
          std::span(run.tests[figure.where.test].verdicts).subspan(figure.where.first_transfer, routes);
      for (Verdict& verdict : verdicts)
        revise_rating(verdict, *verdict.figure * static_cast<double>(routes), figure, health);
      figure.verdict = *std::ranges::max_element(verdicts, {}, &Verdict::rating);
    }
  }
  return links;
}

bool can_judge_any(std::span<const SurveyEntry> survey, const std::function<const TestSpec&(size_t)>& test_at,
                   const std::optional<HealthLimits>& limits, const Cluster& cluster) {
  SiblingSearch siblings;
  for (const SurveyEntry& entry : survey) {
    const SurveyLink& link = entry.link;
    if (!link.flaw.empty()) return true;
    if (!link.unusable.empty()) continue;
    if (limits && limits->find(link.type) != nullptr) return true;
    siblings.add(link);
    if (siblings.found()) return true;
  }
  // The peaks come last, since each takes the paths of a whole test.
  for (const SurveyEntry& entry : survey) {
    const SurveyLink& link = entry.link;
    if (!link.unusable.empty()) continue;
    const auto [number, first_transfer] = entry.measurements.front();
    const TestSpec& test = test_at(number);
    const ExpectedRate expected = expectations_of(test, cluster).at(first_transfer);
    if (expected.peak_gbps ? could_fill(entry_at<Transfer>(test, first_transfer), expected, cluster)
                           : link.design_floor.gbps > 0)
      return true;
  }
  return false;
}

}  // namespace xferbench

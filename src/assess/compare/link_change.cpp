#include "assess/compare/link_change.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "assess/figures.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr double kLeastPassingRatio = 0.75;  // of the mean speeds, however noisy they are
constexpr double kStallSpread = 0.25;

// How many spreads of one iteration the mean of a whole run may be off by. Consecutive iterations share
// the state of their host, so more of them do not make it more certain: on a shared host the mean moves
// from run to run about as much as one iteration does within a run. The factor grows with the number of
// links, since each is another chance of a false alarm.
double spreads_of_margin(size_t samples, size_t links) {
  const double between_runs =
      std::min(2.4, 1.05 + 0.5 * std::log(static_cast<double>(std::max<size_t>(links, 1))));
  if (samples < 2) return between_runs;
  const auto freedom = static_cast<double>(samples - 1);
  const double student_t = 1.96 + 2.4 / freedom + 8.3 / std::pow(freedom, 3);  // for 95%, within 4%
  return std::max(between_runs, student_t / std::sqrt(freedom));
}

struct SpeedEstimate {
  double speed = 0;
  double margin = 0;  // as a fraction of it
};

// A link that happened to be steady on a busy host is still as uncertain as its neighbours.
double margin_of(double spread, const TestEntry& link, const RunNoise& noise) {
  return std::max(spread, noise.usual_spread) * spreads_of_margin(link.samples_ms().size(), noise.links);
}

SpeedEstimate mean_speed(const TestEntry& link, const RunNoise& noise) {
  return {speed_of(link),
          margin_of(link.samples_ms().empty() ? 0 : spread_of(link.samples_ms()), link, noise)};
}

double speed_at(const TestEntry& link, double ms) { return speed_of(link) * mean(link.samples_ms()) / ms; }

// A stall moves neither the median nor the median distance from it. Both are less exact than their
// counterparts for the mean, and they are a second try, so the margin is doubled.
SpeedEstimate median_speed(const TestEntry& link, const RunNoise& noise) {
  constexpr double kSpreadPerDistance = 1.4826;
  const double middle = median(link.samples_ms());
  std::vector<double> distances(link.samples_ms().begin(), link.samples_ms().end());
  for (double& ms : distances) ms = std::abs(ms - middle);
  return {speed_at(link, middle),
          2 * margin_of(kSpreadPerDistance * median(distances) / middle, link, noise)};
}

Judgement judge_estimates(const SpeedEstimate& before, const SpeedEstimate& after, double tolerance) {
  const double ratio = after.speed / before.speed;
  const double margin = std::hypot(before.margin, after.margin);  // of the ratio's logarithm
  Judgement judgement{Change::TooNoisy, ratio - 1, ratio < 1 ? -std::expm1(-margin) : std::expm1(margin)};
  if (std::abs(ratio - 1) <= tolerance) {
    if (margin <= tolerance) judgement.change = Change::Same;
  } else if (std::abs(std::log(ratio)) > margin) {
    judgement.change = ratio > 1 ? Change::Faster : Change::Slower;
  }
  return judgement;
}

// Medians cannot see a link that has begun to stall. So they never call it the same, and they count only
// if the means moved the same way.
std::optional<Judgement> change_of_medians(const LinkPair& pair, const RunNoise& before,
                                           const RunNoise& after, double tolerance) {
  constexpr size_t kFewestSamples = 5;
  if (before.usual_spread > kNoisySpread) return std::nullopt;  // on so busy a host, stalls move medians too
  if (std::min(pair.before.samples_ms().size(), pair.after.samples_ms().size()) < kFewestSamples)
    return std::nullopt;
  Judgement judgement =
      judge_estimates(median_speed(pair.before, before), median_speed(pair.after, after), tolerance);
  judgement.by_medians = true;
  const Change of_means = speed_of(pair.after) < speed_of(pair.before) ? Change::Slower : Change::Faster;
  return judgement.change == of_means ? std::optional(judgement) : std::nullopt;
}

// For runs whose slowest and fastest iterations are far apart. The margin then reaches to the least
// change that any two samples show.
std::optional<Judgement> change_of_ranges(const LinkPair& pair, const RunNoise& before, const RunNoise& after,
                                          double tolerance) {
  if (pair.before.samples_ms().empty() || pair.after.samples_ms().empty()) return std::nullopt;
  const auto old_ms = std::ranges::minmax(pair.before.samples_ms());
  const auto new_ms = std::ranges::minmax(pair.after.samples_ms());
  const double gain = speed_of(pair.after) / speed_of(pair.before) - 1;
  const double most = speed_at(pair.after, new_ms.min) / speed_at(pair.before, old_ms.max);
  const double least = speed_at(pair.after, new_ms.max) / speed_at(pair.before, old_ms.min);
  const double gap = 1 + tolerance + before.usual_spread + after.usual_spread;
  if (most < 1 / gap) return Judgement{Change::Slower, gain, most - 1 - gain};
  if (least > gap) return Judgement{Change::Faster, gain, gain - least + 1};
  return std::nullopt;
}

}  // namespace

RunNoise noise_of(const Assessment& run) {
  constexpr size_t kFewestLinks = 3;
  std::vector<double> spreads;
  for (const JudgedTest& test : run.tests) {
    for (const TestEntry& link : speed_entries(test)) {
      if (link.samples_ms().size() > 1) spreads.push_back(spread_of(link.samples_ms()));
    }
  }
  return {spreads.size(), spreads.size() < kFewestLinks ? 0 : median(spreads),
          std::ranges::any_of(spreads, [](double spread) { return spread > kStallSpread; })};
}

Judgement judge(const LinkPair& pair, const RunNoise& before, const RunNoise& after, double tolerance) {
  if (!pair.after) return {Change::Vanished};
  if (!pair.after.verdict().figure) return {Change::Failed};
  if (!pair.before || !pair.before.verdict().figure) return {Change::New};
  Judgement by_means =
      judge_estimates(mean_speed(pair.before, before), mean_speed(pair.after, after), tolerance);
  if (by_means.change != Change::TooNoisy) return by_means;
  if (const auto by_medians = change_of_medians(pair, before, after, tolerance)) return *by_medians;
  if (const auto by_ranges = change_of_ranges(pair, before, after, tolerance)) return *by_ranges;
  if (1 + *by_means.gain < std::min(kLeastPassingRatio, 1 - tolerance)) {
    by_means.change = before.stalls ? Change::Unclear : Change::Slower;
    by_means.stalls = !before.stalls;
  }
  return by_means;
}

std::optional<double> gain_of_medians(const LinkPair& pair) {
  if (!pair.before || !pair.after || pair.before.samples_ms().empty() || pair.after.samples_ms().empty())
    return std::nullopt;
  return speed_at(pair.after, median(pair.after.samples_ms())) /
             speed_at(pair.before, median(pair.before.samples_ms())) -
         1;
}

bool size_may_explain(const LinkPair& pair) {
  const bool has_lost = speed_of(pair.after) < speed_of(pair.before);
  const TestEntry& slower = has_lost ? pair.after : pair.before;
  const TestEntry& faster = has_lost ? pair.before : pair.after;
  if (slower.bytes() == faster.bytes() || slower.verdict().rating == Rating::Low) return false;
  return slower.bytes() < faster.bytes() || faster.verdict().cached;
}

bool is_regression(Change change) {
  return change == Change::Slower || change == Change::Failed || change == Change::Vanished;
}

double speed_of(const TestEntry& link) {
  const double ms = link.samples_ms().empty() ? 0 : mean(link.samples_ms());
  const double figure = *link.verdict().figure;
  if (const auto* pingpong = link.as<PingPong>()) return 1 / (ms > 0 ? lap_us(ms, pingpong->laps) : figure);
  if (link.as<Probe>() != nullptr) return link.unit() == "GB/s" ? figure : 1 / figure;
  return ms > 0 && link.bytes() > 0 ? gbps(link.bytes(), ms) : figure;
}

}  // namespace xferbench

#include "assess/burnin/burnin_schedule.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <string>
#include <tuple>

namespace xferbench {
namespace {

// Long enough to outweigh filling the buffers, and short enough for every link to run about once a second.
constexpr double kLoadS = 0.25;
constexpr int kFewestIterations = 3;
constexpr int kMostIterations = 200;
constexpr int kMostUrgentTests = 2;  // between two loads
constexpr double kSlowLinkEveryS = 1;

}  // namespace

BurninSchedule::BurninSchedule(const BurninPlan& plan, std::span<const LinkRecord> records,
                               FailureSearch& search)
    : plan_(plan), records_(records), search_(search), iteration_s_(plan.patterns.size(), kLoadS) {
  for (size_t link = 0; link < records.size(); ++link) {
    if (records[link].link->unusable.empty()) usable_.push_back(link);
  }
}

std::optional<BurninStep> BurninSchedule::retry(double due_by_s) const {
  std::optional<size_t> first;
  for (const size_t link : usable_) {
    const LinkRecord& record = records_[link];
    if (record.broken && record.retry_at <= due_by_s &&
        (!first || record.retry_at < records_[*first].retry_at))
      first = link;
  }
  if (!first) return std::nullopt;
  return BurninStep{.purpose = BurninStep::Purpose::Search, .links = {*first}};
}

// The link that needs it most, and as many of its class as leave each other undisturbed.
std::optional<BurninStep> BurninSchedule::alone(double now_s) const {
  std::vector<size_t> links = search_.working(usable_);
  if (links.empty()) return std::nullopt;
  const auto is_slow = [&](const LinkRecord& record) {
    return record.slow_alone && (record.awaits_blame() || now_s > record.alone_at + kSlowLinkEveryS);
  };
  const auto is_urgent = [&](const LinkRecord& record) { return record.doubted || is_slow(record); };
  // Slow links and doubted ones take turns at being first, so that neither waits for all of the others.
  std::ranges::sort(links, {}, [&](size_t link) {
    const LinkRecord& record = records_[link];
    return std::tuple(!is_urgent(record), alone_since_load_ == 0 && !is_slow(record), record.alone_at, link);
  });
  const LinkRecord& first = records_[links.front()];
  const bool is_its_turn = !is_learning() && (!first.alone || loads_ % kPatternsPerTurn == 0);
  const int allowed = is_urgent(first) ? kMostUrgentTests : is_its_turn ? 1 : 0;
  if (alone_since_load_ >= allowed) return std::nullopt;

  BurninStep step{.purpose = BurninStep::Purpose::Alone};
  std::set<HostResource> occupied;
  for (const size_t number : links) {
    const SurveyLink& link = *records_[number].link;
    if (link.type != first.link->type ||
        std::ranges::any_of(link.occupies, [&](const HostResource& one) { return occupied.contains(one); }))
      continue;
    occupied.insert(link.occupies.begin(), link.occupies.end());
    step.links.push_back(number);
  }
  std::ranges::sort(step.links);
  return step;
}

// Loads are short until each link has a history, and while a fault is being traced.
BurninStep BurninSchedule::load() {
  retries_since_load_ = alone_since_load_ = 0;
  const bool hurries = is_learning() || std::ranges::any_of(records_, &LinkRecord::awaits_blame);
  for (size_t tried = 0; tried < kPatternsPerTurn; ++tried) {
    const size_t pattern = loads_++ % plan_.patterns.size();
    const double fitting = hurries ? 0 : std::min<double>(kLoadS / iteration_s_[pattern], kMostIterations);
    BurninStep step{.pattern = pattern,
                    .links = search_.working(plan_.patterns[pattern].links),
                    .iterations = std::max(kFewestIterations, static_cast<int>(fitting))};
    if (!step.links.empty()) return step;
  }
  BurninStep step = retry(std::numeric_limits<double>::infinity()).value();
  step.waits = true;
  return step;
}

BurninStep BurninSchedule::next(double now_s) {
  if (std::vector<size_t> links = search_.next_links(); !links.empty())
    return {.purpose = BurninStep::Purpose::Search, .links = std::move(links)};
  // The first load takes the most memory, and all later tests reuse it.
  if (loads_ == 0) return load();
  if (retries_since_load_++ == 0) {
    if (std::optional<BurninStep> step = retry(now_s)) return *std::move(step);
  }
  if (std::optional<BurninStep> step = alone(now_s)) {
    ++alone_since_load_;
    return *std::move(step);
  }
  return load();
}

void BurninSchedule::note_load(const BurninStep& step, const StepTime& time) {
  iteration_s_.at(step.pattern) = (time.to_s - time.from_s) / step.iterations;
}

}  // namespace xferbench

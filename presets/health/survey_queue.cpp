#include "presets/health/survey_queue.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <span>

#include "assess/links/busy_gpus.hpp"

namespace xferbench {
namespace {

constexpr const char* kNotReached = "not reached within the time limit";

// "not reached within the time limit: GPU to GPU (48 of 56 links), Peer read (56 of 56 links)"
std::string unreached_links(std::span<const SurveyEntry> survey) {
  struct Count {
    std::string_view title;
    size_t unreached = 0;
    size_t all = 0;
  };
  std::vector<Count> counts;
  for (const SurveyEntry& entry : survey) {
    const SurveyLink& link = entry.link;
    if (!link.is_shown() || (!link.unusable.empty() && !link.left_out)) continue;
    if (counts.empty() || counts.back().title != title_of(link)) counts.push_back({title_of(link)});
    ++counts.back().all;
    if (link.unusable == kNotReached) ++counts.back().unreached;
  }
  std::vector<std::string> classes;
  for (const auto& [title, unreached, all] : counts) {
    if (unreached > 0) classes.push_back(fmt::format("{} ({} of {})", title, unreached, all));
  }
  return classes.empty() ? "" : fmt::format("links {}: {}", kNotReached, fmt::join(classes, ", "));
}

}  // namespace

SurveyQueue::SurveyQueue(std::vector<SurveyEntry>& survey, std::vector<PresetTest>& tests,
                         const PresetInput& input, Planner planner)
    : survey_(survey),
      tests_(tests),
      cluster_(input.cluster),
      settings_(input.settings),
      has_time_limit_(input.seconds_left.has_value()),
      planner_(std::move(planner)) {}

std::vector<SurveyQueue::Waiting> SurveyQueue::withdraw(size_t first_test) {
  std::vector<Waiting> all;
  for (PresetTest& test : std::span(tests_).subspan(first_test)) all.push_back({std::move(test)});
  tests_.resize(first_test);
  for (size_t link = 0; link < survey_.size(); ++link) {
    SurveyEntry& entry = survey_[link];
    while (!entry.measurements.empty() && entry.measurements.back().test >= first_test) {
      Waiting& waiting = all[entry.measurements.back().test - first_test];
      waiting.links.emplace_back(entry.measurements.back().first_transfer, link);
      entry.measurements.pop_back();
      waiting.repeats = waiting.repeats || !entry.measurements.empty();
    }
    if (entry.pingpong_test && *entry.pingpong_test >= first_test) {
      all[*entry.pingpong_test - first_test].pingpongs.emplace_back(entry.pingpong, link);
      entry.pingpong_test.reset();
    }
  }
  for (Waiting& waiting : all) {
    std::ranges::sort(waiting.links);
    if (!has_time_limit_ || waiting.links.empty()) continue;
    waiting.work = work_of(survey_[waiting.links.front().second].link.type, waiting.test.spec,
                           settings_for(waiting.test, settings_).run, cluster_);
  }
  return all;
}

void SurveyQueue::plan(const std::function<void(Results)>& planner, Results results) {
  leave_out_disturbed_links(results);
  if (has_time_limit_ && cluster_.size() > 1)
    found_fault_ = std::ranges::any_of(planner_.judge(results).links, &LinkHealth::fails);
  if (gave_up_repeats_) return;
  planner(results);
  std::vector<Waiting> planned = withdraw(results.size());
  waiting_.insert(waiting_.begin(), std::make_move_iterator(planned.begin()),
                  std::make_move_iterator(planned.end()));
  leave_out_busy_links();
}

// A job that arrives may take the memory that a test needs, which fails all links of that test. Those of
// other GPUs then start afresh.
void SurveyQueue::note_result(Results results, const TestClock& clock) {
  Waiting last = *std::exchange(running_, std::nullopt);
  if (has_time_limit_) times_.note(last.work, clock.last_test_s);
  const auto is_busy = [&](const Place& place) {
    return !why_busy(survey_[place.second].link, cluster_).empty();
  };
  if (results.back().passed() || !has_busy_gpu(cluster_)) return;
  if (std::ranges::none_of(last.links, is_busy) && std::ranges::none_of(last.pingpongs, is_busy)) return;
  for (const auto& [entry, link] : last.links) survey_[link].measurements.pop_back();
  for (const auto& [entry, link] : last.pingpongs) survey_[link].pingpong_test.reset();
  waiting_.push_front(std::move(last));
}

void SurveyQueue::leave_out(size_t link, std::string reason) {
  SurveyEntry& entry = survey_[link];
  entry.link.unusable = std::move(reason);
  entry.link.left_out = true;
  entry.measurements.clear();
  entry.pingpong_test.reset();
}

void SurveyQueue::leave_out_busy_links() {
  if (!has_busy_gpu(cluster_)) return;
  for (size_t link = 0; link < survey_.size(); ++link) {
    if (!survey_[link].link.unusable.empty()) continue;
    if (std::string reason = why_busy(survey_[link].link, cluster_); !reason.empty())
      leave_out(link, std::move(reason));
  }
}

void SurveyQueue::leave_out_disturbed_links(Results results) {
  if (!has_busy_gpu(cluster_)) return;
  const JudgedLinks judged = planner_.judge(results);
  for (size_t link = 0; link < survey_.size(); ++link) {
    const LinkHealth& health = judged.links[link];
    if (health.figures.empty() || health.passes() || health.state == LinkHealth::State::Broken) continue;
    if (const std::string reason = why_disturbed(*health.link, cluster_); !reason.empty())
      leave_out(link, "it was slow, but " + reason);
  }
}

// A link that has been measured keeps what that showed.
void SurveyQueue::leave_out_unreached(const Waiting& waiting) {
  gave_up_repeats_ = gave_up_repeats_ || waiting.repeats;
  for (const auto& [entry, link] : waiting.links) {
    if (survey_[link].measurements.empty() && !survey_[link].link.left_out) leave_out(link, kNotReached);
  }
}

void SurveyQueue::drop_left_out_links(Waiting& waiting) const {
  const auto is_left_out = [&](const Place& place) { return survey_[place.second].link.left_out; };
  const size_t dropped = std::erase_if(waiting.links, is_left_out);
  if (dropped + std::erase_if(waiting.pingpongs, is_left_out) == 0) return;
  std::vector<Entry>& entries = waiting.test.spec.entries;
  const std::vector<Entry> all = std::exchange(entries, {});
  for (auto& [entry, link] : waiting.links) {
    const auto transfers =
        std::span(all).subspan(std::exchange(entry, entries.size()), survey_[link].link.routes.size());
    entries.insert(entries.end(), transfers.begin(), transfers.end());
  }
  std::map<size_t, size_t> moved;  // both ways of a pair share one ping-pong
  for (auto& [entry, link] : waiting.pingpongs) {
    if (moved.try_emplace(entry, entries.size()).second) entries.push_back(all[entry]);
    entry = moved[entry];
  }
}

// Whether the rest would leave too little time to measure again all that has run.
bool SurveyQueue::is_short_of_time(const TestClock& clock) const {
  if (!clock.seconds_left) return false;
  double needed_s = times_.spent_s();
  for (const Waiting& waiting : waiting_) needed_s += times_.predict_s(waiting.work);
  return needed_s > *clock.seconds_left;
}

PresetTest SurveyQueue::hand_out(Waiting waiting) {
  for (const auto& [entry, link] : waiting.links)
    survey_[link].measurements.push_back({tests_.size(), entry});
  for (const auto& [entry, link] : waiting.pingpongs) {
    survey_[link].pingpong_test = tests_.size();
    survey_[link].pingpong = entry;
  }
  return tests_.emplace_back(running_.emplace(std::move(waiting)).test);
}

std::optional<PresetTest> SurveyQueue::next(Results results, const TestClock& clock) {
  if (running_) {
    note_result(results, clock);
  } else if (results.empty()) {
    std::vector<Waiting> all = withdraw(0);
    std::vector<LinkClass> classes;
    classes.reserve(all.size());
    for (const Waiting& waiting : all) classes.push_back(waiting.work.type);
    // Without a time limit they are all of one class here, and keep their order.
    for (const size_t test : most_telling_first(classes)) waiting_.push_back(std::move(all[test]));
  }
  leave_out_busy_links();
  // A miss is no fault until it has been measured again, so that comes before further links.
  if (!results.empty() && !waiting_.empty() && !waiting_.front().repeats && is_short_of_time(clock))
    plan(planner_.plan_repeats, results);
  while (true) {
    if (waiting_.empty()) plan(planner_.plan_follow_ups, results);
    if (waiting_.empty()) return std::nullopt;
    Waiting waiting = std::move(waiting_.front());
    waiting_.pop_front();
    drop_left_out_links(waiting);
    if (waiting.test.spec.entries.empty()) continue;
    if (!clock.seconds_left || times_.predict_s(waiting.work) <= *clock.seconds_left)
      return hand_out(std::move(waiting));
    leave_out_unreached(waiting);
  }
}

void SurveyQueue::run_out_of_time(Results results) {
  if (running_ && tests_.size() > results.size()) unfinished_ = running_->test.label;
  for (const Waiting& waiting : withdraw(results.size())) leave_out_unreached(waiting);
  for (const Waiting& waiting : std::exchange(waiting_, {})) leave_out_unreached(waiting);
  leave_out_busy_links();
  leave_out_disturbed_links(results);
  gave_up_repeats_ = true;
}

std::vector<std::string> SurveyQueue::untested(Results results) const {
  std::vector<std::string> notes = busy_gpu_notes(cluster_);
  if (!unfinished_.empty()) notes.push_back(fmt::format("the time limit ended the test of {}", unfinished_));
  if (gave_up_repeats_) {
    const JudgedLinks judged = planner_.judge(results);
    LinkReasons unclear;
    for (const LinkHealth& health : judged.links) {
      if (health.state == LinkHealth::State::Pending)
        unclear.emplace_back(
            health.link, fmt::format("no time was left to measure it again ({})", title_of(*health.link)));
    }
    std::ranges::move(links_by_reason(unclear), std::back_inserter(notes));
  }
  if (std::string note = unreached_links(survey_); !note.empty()) notes.push_back(std::move(note));
  if (gave_up_repeats_ && notes.empty()) notes.emplace_back("the time limit came before the last checks");
  return notes;
}

}  // namespace xferbench

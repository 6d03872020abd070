#include "presets/health/all_reduce_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "assess/links/busy_gpus.hpp"
#include "base/units.hpp"
#include "presets/collectives/members.hpp"
#include "render/text/finding_report.hpp"

namespace xferbench {

void AllReduceCheck::append_to(Experiment& experiment, const PresetInput& input, double timeout_s) {
  cluster_ = &input.cluster;
  const std::vector<Executor> members = collective_members(input.cluster);
  if (members.size() < 2 || input.cluster[members.front().rank].collective_library.name.empty()) return;
  members_ = members;
  timeout_s_ = timeout_s;
  terms_.library_was_chosen = !input.settings.system.collective_library.empty();

  const TestPicker links = experiment.picker.value();
  experiment.picker->next = [this, links](Results results, const TestClock& clock) {
    std::optional<PresetTest> test = planned_ ? std::nullopt : links.next(results, clock);
    return test || std::exchange(planned_, true) ? test : plan(results, clock);
  };
  experiment.picker->run_out_of_time = [this, links](Results results) {
    links.run_out_of_time(of_links(results));
  };
  experiment.picker->untested = [this, links](Results results) {
    std::vector<std::string> untested = links.untested(of_links(results));
    if (position_ && !has_busy_gpu(*cluster_) &&
        (!verdict_ || verdict_->state == AllReduceVerdict::State::OutOfTime))
      untested.emplace_back("the all-reduce did not end in time");
    return untested;
  };
}

Results AllReduceCheck::of_links(Results results) const {
  return results.first(position_.value_or(results.size()));
}

std::optional<std::string> AllReduceCheck::why_left_out(Results results, const TestClock& clock) const {
  if (auto reason = why_no_library(members_, *cluster_)) return reason;
  const auto architecture_of = [&](const Executor& gpu) {
    return (*cluster_)[gpu.rank].gpus[gpu.index].architecture;
  };
  if (std::ranges::count(members_, architecture_of(members_.front()), architecture_of) < std::ssize(members_))
    return "the GPUs are of different architectures";
  if (has_busy_gpu(*cluster_)) return "a GPU is in use by another process";
  if (!std::ranges::all_of(results, &JudgedTest::passed)) return "a copy has already failed";
  if (clock.seconds_left && *clock.seconds_left < kLeastSeconds)
    return fmt::format("it needs {} s of the time limit", kLeastSeconds);
  return std::nullopt;
}

std::optional<PresetTest> AllReduceCheck::plan(Results results, const TestClock& clock) {
  // The rest of the time is for the library's start, its abort and the verdict.
  constexpr double kShareOfTimeLeft = 0.6;
  if (const std::optional<std::string> reason = why_left_out(results, clock)) {
    note_ = *reason;
    return std::nullopt;
  }
  const double timeout_s =
      clock.seconds_left ? std::min(timeout_s_, *clock.seconds_left * kShareOfTimeLeft) : timeout_s_;
  terms_.wait_was_shortened = timeout_s < timeout_s_;
  position_ = results.size();
  Collective all_reduce = collective_of(CollectiveKind::AllReduce, members_, 32 * kMiB);
  all_reduce.calls = 2;
  return PresetTest{.label = "All-reduce",
                    .spec = {{Probe{all_reduce}}},
                    .adjust =
                        [timeout_s](Settings& settings) {
                          settings.run.iterations = 3;
                          settings.run.warmups = 1;
                          settings.run.timeout_s = timeout_s;
                          settings.run.inject = Fault::None;
                        },
                    .judged_later = true};
}

void AllReduceCheck::conclude(Assessment& run) {
  if (!position_ || *position_ >= run.tests.size()) return;
  const JudgedTest& test = run.tests[*position_];
  if (!test.passed() && has_busy_gpu(*cluster_)) {
    note_ = "another process began to use a GPU";
    return;
  }
  verdict_ = judge_all_reduce(test, terms_);
  if (verdict_->finding) run.findings.push_back(*verdict_->finding);
  if (verdict_->state == AllReduceVerdict::State::Failed) run.passed = false;
  const CollectiveLibraryInfo& library = (*cluster_)[members_.front().rank].collective_library;
  note_ = fmt::format("{} {} over {} GPUs", library.name, library.version, members_.size());
}

std::optional<Text> AllReduceCheck::outcome() const {
  using State = AllReduceVerdict::State;
  if (members_.empty()) return std::nullopt;
  if (verdict_ && verdict_->state == State::Passed) return Text{"PASS", Tone::Good};
  if (verdict_ && verdict_->state == State::Failed) return Text{"FAIL (1 test(s))", Tone::Bad};
  return Text{"NOT JUDGED", verdict_ ? Tone::Warning : Tone::Muted};
}

Document AllReduceCheck::details() const {
  if (!verdict_) return {Text{"   Note: not measured: " + note_, Tone::Muted}};
  Document document = {Text{"   Note: " + note_, Tone::Muted}};
  if (verdict_->finding)
    append(document, finding_report(std::vector{*verdict_->finding}, cluster_->size() > 1));
  return document;
}

}  // namespace xferbench

#include "presets/health/link_preset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "assess/links/asymmetries.hpp"
#include "assess/suspects/distant_links.hpp"
#include "assess/suspects/edge_links.hpp"
#include "assess/suspects/gpu_follow_ups.hpp"
#include "assess/suspects/gpudirect_follow_ups.hpp"
#include "assess/suspects/nic_follow_ups.hpp"
#include "base/error.hpp"
#include "presets/shapes/devices.hpp"

namespace xferbench {
namespace {

// Two neighbours, a sound partner on the rail, a trial of the rails, a partner on another, the NIC by itself,
// and the way to a GPU with a partner and without.
constexpr int kMostFollowUpBatches = 8;

std::string why_no_limits_match(const std::string& file, const Cluster& cluster) {
  const std::vector<std::string> near = near_fits(file, cluster);
  return fmt::format(
      "{}: none of its limits match this hardware{}. `xferbench topology` shows what was found", file,
      near.empty() ? "" : "; " + near.front());
}

}  // namespace

SettingTable LinkPreset::settings() {
  return {text_setting({"XFERBENCH_LIMITS", kInputFile}, limits_file_,
                       "File of limits; only those that lower a floor apply")
              .when_unset("none"),
          busy_gpus_setting()};
}

Setting LinkPreset::busy_gpus_setting() {
  return switch_setting("XFERBENCH_USE_BUSY_GPUS", uses_busy_gpus_,
                        "Also measure GPUs that another process is using");
}

Experiment LinkPreset::begin(const PresetInput& input) {
  cluster_ = &input.cluster;
  Experiment experiment;
  experiment.warnings = unequal_ranks(input.cluster);
  for (std::string& note : product_notes(input.cluster)) experiment.intro.emplace_back(Text{std::move(note)});
  if (limits_file_.value_or("none") != "none") {
    limits_ = load_health_limits(*limits_file_, input.cluster);
    if (!limits_) {
      unmatched_limits_ = why_no_limits_match(*limits_file_, input.cluster);
      if (!looks_for_lost_gpus() || !has_less_than_baseline(*limits_file_, input.cluster))
        throw InputError(unmatched_limits_);
      experiment.warnings.push_back(unmatched_limits_);
      return experiment;
    }
    limits_->floors_only = true;
    experiment.file_input = to_text(*limits_);
  }
  return experiment;
}

bool LinkPreset::is_usual(const SurveyLink& link) const {
  return link.type != LinkClass::HostMemory || cluster_->at(link.rank()).gpus.empty();
}

std::vector<SurveyLink> LinkPreset::usual_links_of(LinkClass type) const {
  std::vector<SurveyLink> links = links_of(type, *cluster_);
  std::erase_if(links, [&](const SurveyLink& link) { return !is_usual(link); });
  return links;
}

void LinkPreset::follow_up_misses(Experiment& experiment, const PresetInput& input) {
  if (input.gets_results) tests_ = experiment.tests;
  for (const SurveyEntry& entry : survey_.entries()) {
    if (entry.measurements.empty() || models_.contains(entry.link.type)) continue;
    const auto [test, transfer] = entry.measurements.front();
    const PresetTest& model = experiment.tests[test];
    models_[entry.link.type] = {entry_at<Transfer>(model.spec, transfer).bytes, model.adjust};
  }
  const bool thorough = experiment.inspects_hosts;
  const auto plan = [this, thorough](Results results) {
    const size_t done = tests_.size();
    plan_next_tests(results, thorough);
    for (PresetTest& test : std::span(tests_).subspan(done)) test.watched = thorough;
  };
  experiment.follow_up = [this, plan](Results results) {
    const auto done = std::ssize(tests_);
    plan(results);
    return std::vector<PresetTest>(tests_.begin() + done, tests_.end());
  };
  const auto judge = [this](Results results) {
    return judge_links(survey_.entries(), results, limits_, PartFinder(*cluster_));
  };
  const auto repeat = [this, thorough, judge](Results results) {
    const size_t done = tests_.size();
    plan_repeats(judge(results), results, PartFinder(*cluster_));
    for (PresetTest& test : std::span(tests_).subspan(done)) test.watched = thorough;
  };
  SurveyQueue* queue =
      &queue_.emplace(survey_.entries(), tests_, input, SurveyQueue::Planner{judge, repeat, plan});
  experiment.picker = {
      std::bind_front(&SurveyQueue::next, queue), std::bind_front(&SurveyQueue::run_out_of_time, queue),
      std::bind_front(&SurveyQueue::has_found_fault, queue), std::bind_front(&SurveyQueue::untested, queue)};
}

void LinkPreset::plan_repeats(const JudgedLinks& judged, Results results, const PartFinder& parts) {
  for (const std::vector<size_t>& links : repeats_.next(judged, survey_.entries(), results, parts)) {
    const size_t last = survey_.entries()[links.front()].measurements.back().test;
    tests_.push_back(survey_.measure_again(links, tests_[last], tests_.size()));
  }
}

// First every link gets a clear figure or a failure of its own. Then the suspects are told apart, and last
// the NICs that are sound test the fabric between them.
void LinkPreset::plan_next_tests(Results results, bool thorough) {
  const PartFinder parts(*cluster_);
  const JudgedLinks judged = judge_links(survey_.entries(), results, limits_, parts);
  const size_t done = tests_.size();
  plan_repeats(judged, results, parts);
  if (tests_.size() > done) return;

  std::vector<SurveyLink> links;
  // A NIC that is cut off may use up all batches in its search for a partner. The detours still get theirs.
  constexpr int kBatchesForDetours = 2;
  if (!judged.faults.uses.empty() && follow_up_batches_ < kMostFollowUpBatches + kBatchesForDetours) {
    if (follow_up_batches_ < kMostFollowUpBatches) {
      links = links_to_other_nics(judged, parts, thorough);
      std::ranges::move(links_without_faulty_memory(judged, parts), std::back_inserter(links));
      std::ranges::move(links_from_other_nodes(judged, parts), std::back_inserter(links));
    }
    if (links.empty()) links = links_around_gpudirect(judged, parts);
    std::erase_if(links, [&](const SurveyLink& link) {
      return std::ranges::binary_search(judged.lost_ranks, link.rank());
    });
  }
  if (!links.empty()) {
    ++follow_up_batches_;
    add_follow_ups(std::move(links));
  } else if (thorough && !std::exchange(reached_distant_hosts_, true)) {
    for (std::vector<SurveyLink>& round : distant_links(judged, parts)) add_follow_ups(std::move(round));
  } else if (links = links_across_edges(judged, parts); !links.empty()) {
    add_follow_ups(std::move(links));
  } else {
    return;
  }
  if (tests_.size() == done) plan_next_tests(results, thorough);  // none of them can run
}

// Each has the size and the settings of its class in the survey.
void LinkPreset::add_follow_ups(std::vector<SurveyLink> links) {
  std::map<LinkClass, std::vector<SurveyLink>> by_class;
  for (SurveyLink& link : links) {
    link.unusable = why_skipped(link.routes.front(), *cluster_).value_or("");
    link.parts = link.unusable.empty() ? parts_crossed(link.routes, *cluster_) : std::vector<PartCrossed>();
    by_class[link.type].push_back(std::move(link));
  }
  for (auto& [type, of_class] : by_class) {
    const auto model = models_.find(type == LinkClass::PeerRead ? LinkClass::GpuToGpu : type);
    if (model == models_.end()) continue;  // all links of that class need busy GPUs
    const size_t first = tests_.size();
    survey_.add(std::move(of_class), model->second.bytes, tests_);
    for (size_t test = first; test < tests_.size(); ++test) tests_[test].adjust = model->second.adjust;
  }
}

void insist_on_validation(Settings& settings, Experiment& experiment) {
  const Settings usual;
  const auto undo = [&](const char* name, auto& value, const auto& usual_value) {
    if (value == usual_value) return;
    value = usual_value;
    experiment.warnings.push_back(
        fmt::format("{} is not applied, since a check of health always validates in full", name));
  };
  if (settings.data.always_validate <= 0)
    undo("ALWAYS_VALIDATE", settings.data.always_validate, usual.data.always_validate);
  undo("VALIDATE_SOURCE", settings.data.validate_source, usual.data.validate_source);
  undo("FILL_PATTERN", settings.data.fill_pattern, usual.data.fill_pattern);
  undo("FILL_COMPRESS", settings.data.fill_compress, usual.data.fill_compress);
  undo("NUM_SUBITERATIONS", settings.run.subiterations, usual.run.subiterations);
}

}  // namespace xferbench

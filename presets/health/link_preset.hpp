#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assess/links/link_judge.hpp"
#include "assess/suspects/repeats.hpp"
#include "presets/health/link_survey.hpp"
#include "presets/health/survey_queue.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// What `healthcheck` and `doctor` measure, in this order.
inline constexpr std::array kHealthClasses = {
    LinkClass::MemoryRead, LinkClass::MemoryWrite, LinkClass::MemoryCopy, LinkClass::MemoryAdd,
    LinkClass::HostToGpu,  LinkClass::GpuToHost,   LinkClass::BothWays,   LinkClass::GpuToGpu,
    LinkClass::PeerRead,   LinkClass::Nic,         LinkClass::NicFromGpu, LinkClass::NicToGpu,
    LinkClass::HostMemory};

// What `overview`, `healthcheck` and `doctor` share, so that they judge a link alike: the survey, the user's
// limits, and the follow-ups.
class LinkPreset : public Preset {
 public:
  SettingTable settings() override;
  [[nodiscard]] RunTerms terms() const override { return {.spares_busy_gpus = !uses_busy_gpus_}; }

 protected:
  Setting busy_gpus_setting();

  // Reads the user's limits, which may only lower floors until the caller says otherwise.
  Experiment begin(const PresetInput& input);

  // A machine that has lost a GPU fits no baseline. If this is true, it goes without limits so that it can
  // fail, and `unmatched_limits_` says why it must not pass.
  [[nodiscard]] virtual bool looks_for_lost_gpus() const { return false; }

  // Beside GPUs, host memory is left out, since it is tested through their links.
  [[nodiscard]] bool is_usual(const SurveyLink& link) const;
  [[nodiscard]] std::vector<SurveyLink> usual_links_of(LinkClass type) const;

  // Call it once `experiment` has all its tests. If it inspects the hosts, the follow-ups also cross rails
  // and reach distant hosts.
  void follow_up_misses(Experiment& experiment, const PresetInput& input);

  const Cluster* cluster_ = nullptr;
  std::optional<std::string> limits_file_;
  std::optional<HealthLimits> limits_;
  std::string unmatched_limits_;
  LinkSurvey survey_;

 private:
  // The size and the settings of a class of links in the survey.
  struct ClassModel {
    std::uint64_t bytes = 0;
    std::function<void(Settings&)> adjust;
  };

  void plan_repeats(const JudgedLinks& judged, Results results, const PartFinder& parts);
  void plan_next_tests(Results results, bool thorough);
  void add_follow_ups(std::vector<SurveyLink> links);

  std::vector<PresetTest> tests_;  // all so far
  std::map<LinkClass, ClassModel> models_;
  std::optional<SurveyQueue> queue_;
  bool uses_busy_gpus_ = false;
  RepeatPlanner repeats_;
  int follow_up_batches_ = 0;
  bool reached_distant_hosts_ = false;
};

// A check of health validates every iteration of data that no engine can compress. This undoes the settings
// that would weaken that, with a warning for each.
void insist_on_validation(Settings& settings, Experiment& experiment);

}  // namespace xferbench

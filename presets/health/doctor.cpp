#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "assess/links/doctor_findings.hpp"
#include "presets/health/link_preset.hpp"
#include "render/text/finding_report.hpp"

namespace xferbench {
namespace {

class Doctor final : public LinkPreset {
 public:
  void set_defaults(Settings& settings) const override {
    settings.run.iterations = 30;  // long enough for a link to wake up and be seen
    settings.run.timeout_s = 20;   // on a broken machine, every pair's ping-pong waits this long
  }

  Experiment build(const PresetInput& input) override {
    Experiment experiment = begin(input);
    insist_on_validation(input.settings, experiment);
    for (const LinkClass type : kHealthClasses)
      survey_.add(usual_links_of(type), link_bytes(type, input), experiment.tests);
    for (PresetTest& test : experiment.tests) test.watched = true;
    for (const LinkClass type : {LinkClass::HostToGpu, LinkClass::GpuToGpu}) {
      survey_.add_pingpongs(type, input.cluster, experiment.tests);
    }
    experiment.inspects_hosts = true;
    follow_up_misses(experiment, input);
    experiment.assess = [this](Assessment& run, const HostFindings& of_hosts) {
      if (of_hosts) conclude_doctor(run, survey_.entries(), limits_, *of_hosts, *cluster_);
      findings_ = run.findings;
    };
    experiment.view = [this](Results) { return view(); };
    return experiment;
  }

 private:
  [[nodiscard]] size_t count(Severity severity) const {
    return std::ranges::count(findings_, severity, &Finding::severity);
  }

  [[nodiscard]] Document view() const {
    if (findings_.empty()) return {};  // the run was cut short
    Document document = finding_report(findings_, cluster_->size() > 1);
    append(document,
           {Text{}, Text{fmt::format("Problems: {}. Advice: {}. Not checked: {}. Nothing was changed.",
                                     count(Severity::Problem), count(Severity::Advice),
                                     count(Severity::NotChecked))}});
    return document;
  }

  std::vector<Finding> findings_;
};

}  // namespace

PresetInfo doctor_preset() {
  return {.name = "doctor",
          .description = "Causes of slow or hanging links, each with a cure",
          .echo_title = "Doctor",
          .needs = {.ranks = RankNeed::Any},
          .default_bytes = 0,
          .echo_general = false,
          .make = make_preset<Doctor>};
}

}  // namespace xferbench

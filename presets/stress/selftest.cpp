#include "base/error.hpp"
#include "base/units.hpp"
#include "presets/preset.hpp"
#include "presets/stress/selftest_outcomes.hpp"
#include "presets/stress/selftest_trials.hpp"

namespace xferbench {
namespace {

class SelfTest final : public Preset {
 public:
  void set_defaults(Settings& settings) const override {
    settings.run.iterations = 3;
    settings.run.warmups = 1;
  }

  Experiment build(const PresetInput& input) override {
    if (input.settings.run.inject != Fault::None)
      throw InputError("selftest plants every fault itself; leave out --inject");
    Experiment experiment{.show_peaks = false, .failures_expected = true};
    trials_ = plan_selftest(input, experiment.tests);
    // A library that cannot even run its control would cost a deadline for each trial. Its row is the last.
    experiment.ends_run = [](const JudgedTest& test) {
      return collective_in(test.test) != nullptr && test.label.ends_with(" control") && !test.passed();
    };
    experiment.view = [this](Results results) { return selftest_view(trials_, results); };
    experiment.passed = [this](Results results) { return all_faults_were_caught(trials_, results); };
    return experiment;
  }

 private:
  SelftestTrials trials_;
};

}  // namespace

PresetInfo selftest_preset() {
  return {.name = "selftest",
          .description = "Prove that validation catches every planted fault",
          .echo_title = "Selftest",
          .needs = {.ranks = RankNeed::Any},
          .default_bytes = 64 * kKiB + 12,  // no multiple of any vector or tile
          .echo_general = false,
          .uses_collectives = true,
          .make = make_preset<SelfTest>};
}

}  // namespace xferbench

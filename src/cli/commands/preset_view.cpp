#include "cli/commands/preset_view.hpp"

#include "render/run_text.hpp"
#include "render/text/suspect_report.hpp"
#include "render/text/test_report.hpp"

namespace xferbench {

void PresetView::note(const JudgedTest& test) {
  if (!noisy_entries(test).empty()) noisy_labels_.push_back(test.label);
  any_unvalidated_ = any_unvalidated_ || test.validation == Validation::Off;
  verdicts_.add(test);
}

Document PresetView::finish(const Experiment& experiment, const Run& run) {
  const Results results = experiment.series ? Results() : run.tests;
  Document view = experiment.view(results);
  for (const JudgedTest& test : results) note(test);
  if (!noisy_labels_.empty() && holds_figures(view)) view.emplace_back(noise_note(noisy_labels_));
  if (any_unvalidated_) mark_unvalidated(view);
  if (experiment.show_peaks) append(view, verdicts_.document());
  append(view, untested_report(run));
  append(view, suspect_report(run.suspects));
  return view;
}

}  // namespace xferbench

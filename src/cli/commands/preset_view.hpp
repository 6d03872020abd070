#pragma once

#include <string>
#include <vector>

#include "presets/preset.hpp"
#include "render/text/verdict_summary.hpp"
#include "results/run.hpp"

namespace xferbench {

// What a preset's run ends with: its own view, and the notes that follow every preset's.
class PresetView {
 public:
  void note(const JudgedTest& test);  // for each test of a series, since the run does not keep those

  // The experiment must have a view. Call it once.
  Document finish(const Experiment& experiment, const Run& run);

 private:
  std::vector<std::string> noisy_labels_;
  bool any_unvalidated_ = false;
  VerdictSummary verdicts_;
};

}  // namespace xferbench

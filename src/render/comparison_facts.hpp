#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assess/compare/comparison.hpp"
#include "results/run.hpp"

// A comparison in words, for every output that shows it.

namespace xferbench {

std::string_view name_of(Change change);         // "too noisy to tell"
std::string compared_run_title(const Run& run);  // "old.json (node17)"
std::vector<std::string> remarks_on(const ComparedLink& link);
std::string gain_text(const Judgement& judgement);  // "-8.0% ±1.2"; empty without a gain

// Why it failed, or cannot tell. Empty if it passed.
std::string comparison_complaint(const Comparison& comparison, std::span<const Run> runs);

struct DifferingCondition {
  std::string name;
  std::string usual;
  std::string value;
  size_t run = 0;
};

// The settings, hardware and versions in which a run departs from the commonest value, or from the first
// run's if there is a tie.
std::vector<DifferingCondition> differing_conditions(std::span<const Run> runs);

}  // namespace xferbench

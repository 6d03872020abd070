#include "presets/health/time_fitting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "assess/links/time_plan.hpp"

namespace xferbench {
namespace {

std::vector<TestWork> work_of_tests(const Experiment& experiment, std::span<const SurveyEntry> survey,
                                    const PresetInput& input, const std::optional<HealthLimits>& limits) {
  std::vector<LinkClass> classes(experiment.tests.size());
  for (const SurveyEntry& entry : survey) {
    if (!entry.measurements.empty()) classes[entry.measurements.front().test] = entry.link.type;
  }
  std::vector<TestWork> all;
  for (const PresetTest& test : experiment.tests) {
    const LinkClass type = classes[all.size()];
    TestWork& work =
        all.emplace_back(work_of(type, test.spec, settings_for(test, input.settings).run, input.cluster));
    if (input.size || (limits && limits->find(type) != nullptr)) work.least_bytes = work.bytes;
  }
  return all;
}

// These two return whether they changed anything.
bool hurry_iterations(Settings& settings) {
  if (settings.given.contains("NUM_ITERATIONS")) return false;
  settings.run.iterations = kHurriedIterations;
  if (!settings.given.contains("NUM_WARMUPS")) settings.run.warmups = kHurriedWarmups;
  return true;
}

bool shrink_tests(std::vector<PresetTest>& tests, std::vector<TestWork>& work) {
  const std::map<LinkClass, std::uint64_t> sizes = smaller_sizes(work);
  bool changed = false;
  for (size_t i = 0; i < tests.size(); ++i) {
    changed = changed || sizes.at(work[i].type) < work[i].bytes;
    work[i].bytes = sizes.at(work[i].type);
    for (const auto& [number, transfer] : entries_of<Transfer>(tests[i].spec)) transfer.bytes = work[i].bytes;
  }
  return changed;
}

}  // namespace

void fit_to_time(Experiment& experiment, std::span<const SurveyEntry> survey, const PresetInput& input,
                 const std::optional<HealthLimits>& limits, double time_limit_s) {
  std::vector<TestWork> work = work_of_tests(experiment, survey, input, limits);
  const Economy economy = choose_economy(work, most_gpus(input.cluster), *input.seconds_left);
  const auto tell = [&](const std::string& what) {
    experiment.intro.emplace_back(Text{fmt::format("To fit into {} s, {}.", time_limit_s, what)});
  };
  if (economy >= Economy::FewerIterations && hurry_iterations(input.settings))
    tell(fmt::format("each test has {} iterations", kHurriedIterations));
  if (economy == Economy::SmallerSizes && shrink_tests(experiment.tests, work))
    tell("links are measured with the smallest size that still fills them");
  if (input.settings.given.contains("XFERBENCH_TIMEOUT") || work.empty()) return;
  const TestWork& longest = *std::ranges::max_element(work, {}, &TestWork::iteration_s);
  double& timeout_s = input.settings.run.timeout_s;
  timeout_s = std::min(timeout_s, wait_limit_s(longest, time_limit_s));
}

}  // namespace xferbench

#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "assess/expected.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "plan/check.hpp"
#include "presets/registry.hpp"
#include "render/text/render_text.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {

// `healthcheck`, `overview` and `doctor`, given figures of the tests' choosing.
class LinkPresets : public testing::Test {
 protected:
  static constexpr double kSoundShare = 0.94;

  void build(const std::string& name) {
    const PresetInfo& info = *find_preset(name);
    preset = info.make();
    if (!limits.empty())
      assign(*find_setting(preset->settings(), "XFERBENCH_LIMITS"), folder.write("limits.json", limits));
    PresetInput input{cluster, settings, size, repository_folder() / "configs"};
    input.gets_results = gets_results;
    experiment = prepare(info, *preset, input);
    for (const PresetTest& test : experiment.tests)
      check_test(test.spec, settings_for(test, settings), cluster);
  }

  // A route takes its next share from `shares`, and keeps the last. A share of 0 fails the test.
  TestResult result_of(const TestSpec& test) {
    TestResult result{.test = test};
    const std::vector<ExpectedRate> expected = expectations_of(test, cluster);
    result.entries.resize(test.entries.size());
    for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
      std::vector<double>& planned = shares[to_text(transfer.route, cluster.size() > 1)];
      const double share = planned.empty() ? usual_share : planned.front();
      if (planned.size() > 1) planned.erase(planned.begin());
      if (share == 0) return {.test = test, .failures = {{}}};
      const double ms = gbps(transfer.bytes, 1) / (share * expected[number].peak_gbps.value_or(100));
      for (const double factor : iteration_factors) result.entries[number].samples_ms.push_back(ms * factor);
    }
    for (const auto& [number, pingpong] : entries_of<PingPong>(test)) {
      if (to_text(pingpong.ping, false) == stalled_ping) return {.test = test, .failures = {{}}};
      result.entries[number].samples_ms = {pingpong.laps * 0.0025};
    }
    return result;
  }

  bool run(const std::string& name) {
    build(name);
    judged = {};
    for (std::vector<PresetTest> batch = experiment.tests; !batch.empty();) {
      for (const PresetTest& test : batch) judged.tests.push_back(judge_test(result_of(test.spec), cluster));
      batch = experiment.follow_up ? experiment.follow_up(judged.tests) : std::vector<PresetTest>();
    }
    experiment.assess(judged, host_findings);
    text = render_text(experiment.view(judged.tests));
    return judged.passed;
  }

  [[nodiscard]] std::vector<std::string> config_lines() const {
    std::vector<std::string> lines;
    lines.reserve(experiment.tests.size());
    for (const PresetTest& test : experiment.tests) lines.push_back(to_line(test.spec, false));
    return lines;
  }

  void relink(int one, int other, const GpuLink& link) {
    cluster.back().gpus[one].links[other] = cluster.back().gpus[other].links[one] = link;
  }

  std::string refusal() {
    try {
      build("healthcheck");
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  Cluster cluster = {shipped_machine("h100-8")};
  Settings settings;
  std::optional<std::uint64_t> size;
  std::string limits;
  bool gets_results = true;
  double usual_share = kSoundShare;
  std::map<std::string, std::vector<double>> shares;
  std::vector<double> iteration_factors = {1};  // of every transfer's time
  std::string stalled_ping;
  std::vector<Finding> host_findings;

  ScratchFolder folder;
  std::unique_ptr<Preset> preset;
  Experiment experiment;
  Assessment judged;
  std::string text;
};

}  // namespace xferbench

#include "presets/registry.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <variant>

#include "tests/presets/built_preset.hpp"

namespace xferbench {
namespace {

Strings all_preset_names() {
  Strings names;
  for (const PresetInfo& info : all_presets()) names.push_back(info.name);
  return names;
}

size_t figures_in(const Document& view) {
  size_t figures = 0;
  for (const DocumentItem& block : view) {
    const auto* table = std::get_if<Table>(&block);
    if (table == nullptr) continue;
    for_each_row(*table, [&](const Row& row) {
      for (const Cell& cell : row.cells) figures += cell.value ? 1 : 0;
    });
  }
  return figures;
}

class EveryPreset : public ::testing::TestWithParam<std::string> {
 protected:
  static Cluster full_machine() {
    return {make_machine({.nodes = 2, .gpus = 2, .nics = 2, .vendor = GpuVendor::Nvidia, .drives = 2})};
  }
};

TEST_P(EveryPreset, IsDescribedAndItsSettingsAreDistinct) {
  const PresetInfo& info = *find_preset(GetParam());
  EXPECT_THAT(info.description.size(), ::testing::AllOf(::testing::Gt(0), ::testing::Le(56)));
  const std::unique_ptr<Preset> preset = info.make();
  std::set<std::string> names;
  for (const Setting& setting : preset->settings()) {
    EXPECT_TRUE(names.insert(setting.name).second) << setting.name;
    const std::optional<std::string> text = setting.text();
    if (!text) continue;
    assign(setting, *text);
    EXPECT_EQ(setting.text(), text) << setting.name;
  }
  for (const std::string& argument : info.arguments) EXPECT_TRUE(names.contains(argument)) << argument;
}

TEST_P(EveryPreset, LabelsItsTestsAndShowsNoFigureWithoutAPass) {
  const BuiltPreset built(GetParam(), full_machine());
  const Experiment& experiment = built.experiment();
  std::set<std::string> labels;
  std::vector<JudgedTest> failures;
  for (const PresetTest& test : experiment.tests) {
    EXPECT_TRUE(!test.label.empty() && labels.insert(test.label).second) << test.label;
    failures.push_back(judge_test(failed_result(test.spec), full_machine()));
  }
  if (!experiment.view || experiment.failures_expected) return;
  EXPECT_EQ(figures_in(built.view({})), 0);
  EXPECT_EQ(figures_in(built.view(failures)), 0);
  if (built.view(failures).empty()) return;  // doctor has findings in place of a table
  EXPECT_THAT(built.text(failures), ::testing::HasSubstr("FAIL"));
}

TEST_P(EveryPreset, RunsOrNamesTheMissingHardware) {
  const Needs needs = find_preset(GetParam())->needs;
  const std::string without_gpu = refusal_of(GetParam(), {cpu_only_machine(2)});
  EXPECT_EQ(without_gpu.empty(), needs.gpus == 0 && !needs.nic && !needs.storage) << without_gpu;

  const std::set<std::string> need_more = {"collectives", "one2all_latency", "ring_latency"};
  if (needs.gpus > 1 || needs.nic || needs.storage || need_more.contains(GetParam())) return;
  EXPECT_EQ(refusal_of(GetParam(), nvidia_gpus(1)), "");
}

INSTANTIATE_TEST_SUITE_P(Registry, EveryPreset, ::testing::ValuesIn(all_preset_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace xferbench

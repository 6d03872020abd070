#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "assess/links/health_limits.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

// The limit file that release 0.1.0 shipped. It is never regenerated.
TEST(ReleasedLimits, EveryFigureAndWayOfMeasuringIsRead) {
  const auto file = repository_folder() / "tests/fixtures/0.1.0/limits-shipped.json";
  const auto sets = nlohmann::json::parse(contents_of(file), nullptr, true, true).at("limits");
  ASSERT_FALSE(sets.empty());
  for (const auto& set : sets) {
    Machine machine = shipped_machine("mi300x-8");
    for (Gpu& gpu : machine.gpus) {
      gpu.name = set.at("match").value("gpu_name", gpu.name);
      gpu.architecture = set.at("match").value("architecture", gpu.architecture);
      gpu.compute_units = set.at("match").value("compute_units", gpu.compute_units);
    }
    const HealthLimits limits = load_health_limits(file, {machine}).value();
    EXPECT_EQ(limits.name, set.at("name").get<std::string>());
    EXPECT_EQ(limits.tolerance, set.at("tolerance").get<double>());
    nlohmann::json checks;
    for (const auto& [type, limit] : limits.by_class) {
      nlohmann::json& check = checks[std::string(limit_key(type))] = {{"gbps", limit.gbps}};
      if (limit.bytes) check["bytes"] = *limit.bytes;
      if (limit.sub_executors) check["sub_executors"] = *limit.sub_executors;
      if (limit.gpu_memory) check["gpu_memory"] = std::string(1, letter_of(*limit.gpu_memory));
      for (const auto& [name, value] : limit.settings) check["settings"][name] = std::stoi(value);
    }
    EXPECT_EQ(checks, set.at("checks"));
  }
}

TEST(ReleasedLimits, HaveNoToleranceUnlessGivenButABaselineHasOne) {
  const auto tolerance_with = [](const std::string& field) {
    const ScratchFolder folder;
    const std::string file =
        folder.write("limits.json", R"({"schema": 1, "limits": [{"name": "ours", )" + field +
                                        R"("checks": {"hbm_read": {"gbps": 1}}}]})");
    return load_health_limits(file, {shipped_machine("h100-8")}).value().tolerance;
  };
  EXPECT_EQ(tolerance_with(""), 0);
  EXPECT_EQ(tolerance_with(R"("measured_hosts": 8, )"), 0.03);
}

}  // namespace

}  // namespace xferbench

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "results/result_json.hpp"

namespace xferbench {
namespace {

Run run_with_a_suspect() {
  Run run;
  run.cluster.emplace_back().nodes.emplace_back();
  run.passed = false;
  run.suspects = {{.part = "R3/nic4",
                   .direction = Direction::Out,
                   .alternatives = {"R2/nic4"},
                   .ranks = {2, 3},
                   .host = "node17",
                   .name = "mlx5_4",
                   .pci_address = "0000:9c:00.0",
                   .guid = "b83f:d203:00a1:0004",
                   .slot = "slot 4",
                   .firmware = "28.39.1002",
                   .evidence = "slow",
                   .cure = "replace it"}};
  run.checks = {{"NIC to NIC", {{"NIC 04", 3, 2, 4, 20.5, 44.0, CheckState::Slow, 0}, {.name = "NIC 05"}}}};
  return run;
}

nlohmann::json without_topology(const Run& run) {
  auto json = nlohmann::json::parse(result_json_opening(run) + result_json_closing(run));
  json.erase("topology");
  return json;
}

TEST(SuspectsJson, GivesBackSuspectsAndChecks) {
  const auto run = run_with_a_suspect();
  const auto loaded = parse_run(without_topology(run).dump(), "a.json");
  EXPECT_EQ(loaded.suspects, run.suspects);
  EXPECT_EQ(loaded.checks, run.checks);
}

TEST(SuspectsJson, GivesBackWhetherAFindingIsOfOneHost) {
  auto run = run_with_a_suspect();
  run.findings = {{.rank = 1}, {.of_one_host = false}};
  EXPECT_EQ(parse_run(without_topology(run).dump(), "a.json").findings, run.findings);
}

TEST(SuspectsJson, AHiddenSerialIsNullAndAPassHasAnEmptyList) {
  auto run = run_with_a_suspect();
  const nlohmann::json suspect = without_topology(run).at("suspects").at(0);
  EXPECT_EQ(suspect.at("direction"), "out");
  EXPECT_TRUE(suspect.at("serial").is_null());
  run.suspects.clear();
  EXPECT_EQ(without_topology(run).at("suspects"), nlohmann::json::array());
}

TEST(SuspectsJson, RefusesALinkThatBlamesNoSuspect) {
  auto run = run_with_a_suspect();
  run.suspects.clear();
  EXPECT_THROW(parse_run(without_topology(run).dump(), "a.json"), InputError);
}

}  // namespace
}  // namespace xferbench

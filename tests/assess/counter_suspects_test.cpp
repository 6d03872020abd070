#include "assess/counters/counter_suspects.hpp"

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "assess/counters/counter_findings.hpp"
#include "assess/suspects/suspect_words.hpp"
#include "tests/support/machines.hpp"

namespace xferbench {
namespace {

class CounterSuspects : public testing::Test {
 protected:
  void rise(const std::string& part, const std::string& name, std::uint64_t by) {
    const CounterReading before{.part = part_named(part).value(), .name = name, .value = 0};
    CounterReading after = before;
    after.value = by;
    run.counters.push_back(judge_counters({before}, {after}, 10).at(0));
  }

  void suspect_either_nic() {
    run.suspects = {{.part = "R0/nic4",
                     .direction = Direction::Out,
                     .alternatives = {"R1/nic4"},
                     .evidence = "slow" + std::string(kUntoldApart) + " R1/nic4"}};
  }

  std::vector<std::string> named() {
    weigh_counters(run, cluster);
    std::vector<std::string> parts;
    parts.reserve(run.suspects.size());
    for (const Suspect& suspect : run.suspects)
      parts.push_back(suspect.part + (suspect.alternatives.empty() ? "" : "?"));
    return parts;
  }

  Cluster cluster = make_cluster(shipped_machine("h100-8"), 4);
  Assessment run;
};

TEST_F(CounterSuspects, OnlyACounterThatFailsItsPartMakesASuspect) {
  rise("R1/gpu2/hostlink", "pcie_replays", 50);
  rise("R1/nic0", "port_xmit_wait", 1000000);
  rise("R2/gpu5", "xid_48", 1);
  rise("R2/gpu5/memory", "ecc_uncorrected", 1);
  EXPECT_THAT(named(), testing::ElementsAre("R2/gpu5/memory"));
  EXPECT_THAT(run.suspects[0].evidence,
              testing::MatchesRegex("uncorrected ECC errors rose from 0 to 1.*Xid 48.*"));
  EXPECT_EQ(run.suspects[0].host, "host2");
}

TEST_F(CounterSuspects, TheyChooseBetweenCandidates) {
  suspect_either_nic();
  rise("R1/nic4", "symbol_error", 5);
  EXPECT_THAT(named(), testing::ElementsAre("R1/nic4"));
  EXPECT_EQ(run.suspects[0].host, "host1");
  EXPECT_THAT(run.suspects[0].evidence,
              testing::MatchesRegex("slow; of the parts[^;]*; symbol errors rose.*"));
}

TEST_F(CounterSuspects, CongestionAndLossOnThePathChooseNobody) {
  suspect_either_nic();
  rise("R0/nic4", "port_xmit_wait", 500);
  rise("R1/nic4", "out_of_sequence", 500);
  EXPECT_THAT(named(), testing::ElementsAre("R0/nic4?"));
  EXPECT_THAT(run.suspects[0].evidence, testing::HasSubstr("congestion may have a share"));
}

TEST_F(CounterSuspects, ErrorsAtBothEndsLeaveTheQuestionOpen) {
  suspect_either_nic();
  rise("R0/nic4", "symbol_error", 5);
  rise("R1/nic4", "symbol_error", 5);
  EXPECT_THAT(named(), testing::ElementsAre("R0/nic4?"));
}

TEST_F(CounterSuspects, MostNicsOfARailStandForItsSwitch) {
  for (const char* nic : {"R0/nic4", "R1/nic4", "R3/nic4", "R1/nic2", "R2/nic2"}) rise(nic, "link_downed", 1);
  EXPECT_THAT(named(), testing::UnorderedElementsAre("rail4", "R1/nic2", "R2/nic2"));
}

TEST_F(CounterSuspects, ARailCountsHostsAndNotRanks) {
  cluster[1] = cluster[0];
  cluster[3] = cluster[2];
  for (const char* nic : {"R0/nic4", "R1/nic4", "R2/nic4", "R3/nic4"}) rise(nic, "link_downed", 1);
  EXPECT_THAT(named(), testing::ElementsAre("rail4?"));
}

TEST_F(CounterSuspects, SeveralGpusOfAMeshWithErrorsMayOnlyShareFaultyLinks) {
  cluster = make_cluster(shipped_machine("mi300x-8"), 2);
  for (const char* part : {"R0/gpu1/fabric", "R0/gpu2/fabric", "R0/gpu4/fabric", "R1/gpu3/fabric"})
    rise(part, "ras_uncorrected", 1);
  ASSERT_THAT(named(), testing::ElementsAre("R0/gpu1/fabric?", "R0/gpu2/fabric?", "R0/gpu4/fabric?",
                                            "R1/gpu3/fabric"));
  EXPECT_THAT(run.suspects[1].alternatives, testing::ElementsAre("R0/gpu1-gpu2", "R0/gpu2-gpu4"));
}

TEST_F(CounterSuspects, RanksOfOneHostNameAPartOnce) {
  cluster[1] = cluster[0];
  for (const char* part : {"R0/switch1", "R1/switch1", "R0/gpu3/hostlink", "R1/gpu3/hostlink"})
    rise(part, "aer_uncorrected", 1);
  EXPECT_THAT(named(), testing::UnorderedElementsAre("R0/switch1", "R0/gpu3/hostlink"));
}

TEST_F(CounterSuspects, AnUnhealthyFabricFailsItsPort) {
  const CounterReadings state = {
      {{PartKind::FabricPort, 0, 1}, "nvlink_fabric_fault", "degraded bandwidth", 1}};
  run.counters = judge_counters(state, state, 10);
  EXPECT_THAT(named(), testing::ElementsAre("R0/gpu1/fabric"));
  EXPECT_THAT(counter_findings(cluster[0], run.counters),
              testing::Contains(Finding{Severity::Problem, Topic::FabricHealth, "GPU 01",
                                        "the NVLink fabric reports a fault: degraded bandwidth",
                                        run.counters[0].cure}));
}

TEST_F(CounterSuspects, ANicThatNoTestUsedIsNotAccused) {
  rise("R0/nic1", "link_downed", 1);
  rise("R0/nic2", "link_downed", 1);
  excuse_unused_nics(run.counters, {2});
  EXPECT_THAT(named(), testing::ElementsAre("R0/nic2"));
}

TEST_F(CounterSuspects, WithoutCountersNothingIsCalledSound) {
  EXPECT_THAT(counter_findings(cluster[0], {}),
              testing::AllOf(testing::SizeIs(33),
                             testing::Each(testing::Field(&Finding::severity, Severity::NotChecked))));
}

TEST_F(CounterSuspects, ALargeRunKeepsEveryFaultyPartAndLittleElse) {
  for (int nic = 0; nic < 8; ++nic) {
    const std::string part = "R0/nic" + std::to_string(nic);
    rise(part, "symbol_error", 0);
    rise(part, "port_xmit_wait", 9);
    rise(part, "link_downed", nic < 6 ? 1 : 0);
  }
  EXPECT_EQ(counters_to_keep(run.counters, 1), run.counters);
  EXPECT_THAT(counters_to_keep(run.counters, 1024),
              testing::AllOf(testing::SizeIs(6),
                             testing::Each(testing::Field(&CounterChange::verdict, CounterVerdict::Fails))));
}

}  // namespace
}  // namespace xferbench

#include <gmock/gmock.h>

#include <csignal>
#include <list>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/reserved_port.hpp"
#include "tests/support/run_program.hpp"
#include "topology/machine_json.hpp"

// `healthcheck` names the part to replace, through the whole command line.

namespace xferbench {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class NamedSuspects : public testing::Test {
 protected:
  [[nodiscard]] Invocation healthcheck(const std::string& machine, std::vector<std::string> options) const {
    options.insert(options.begin(), {emulated_executable(), "--machine", machine});
    options.insert(options.end(),
                   {"healthcheck", "--json", folder.file("run.json"), "--csv", folder.file("run.csv")});
    return {.arguments = std::move(options), .environment = {"XFERBENCH_TEST_SHRINK=1"}, .time_limit_s = 900};
  }

  [[nodiscard]] nlohmann::json saved_suspects() const {
    return nlohmann::json::parse(contents_of(folder.file("run.json"))).at("suspects");
  }

  [[nodiscard]] std::vector<std::string> parts() const {
    std::vector<std::string> named;
    for (const nlohmann::json& suspect : saved_suspects()) {
      EXPECT_FALSE(suspect.contains("alternatives")) << suspect;
      named.push_back(suspect.at("part").get<std::string>() + ' ' +
                      suspect.at("direction").get<std::string>());
    }
    return named;
  }

  ScratchFolder folder;
};

TEST_F(NamedSuspects, OfSixteenHostsAreExactlyTheThreeThatWerePlanted) {
  const ProgramResult run = run_program(healthcheck(
      shipped_machine_path("h100-8"), {"--ranks", "16", "--plant", "R3/nic4:slow-out=0.5", "--plant",
                                       "R7/nic1:dead", "--plant", "R11/gpu6/memory:slow=0.6"}));
  EXPECT_EQ(run.status, 1);
  ASSERT_THAT(parts(), ElementsAre("R3/nic4 out", "R7/nic1 both", "R11/gpu6/memory both")) << run.out;
  const nlohmann::json sender = saved_suspects().at(0);
  EXPECT_EQ(sender.at("host"), "h100-8-3");
  EXPECT_EQ(sender.at("name"), "mlx5_4");
  EXPECT_EQ(sender.at("pci_address"), "0000:84:00.0");
  const std::string last_line = lines_of(run.out.substr(run.out.find("\nSuspects:\n"))).at(4);
  EXPECT_THAT(last_line,
              ContainsRegex("^ R11/gpu6/memory on h100-8-11 .*serial " +
                            saved_suspects().at(2).at("serial").get<std::string>() + ".*Evidence: .*Cure: "));
  EXPECT_THAT(run.err, ContainsRegex("It involves R7/nic1 on h100-8-7 .mlx5_1, 0000:30:00.0, GUID 0x"));
  EXPECT_THAT(contents_of(folder.file("run.csv")), HasSubstr(",h100-8-3,,suspect,R3/nic4,"));
  EXPECT_THAT(run_xferbench({"report", folder.file("run.json")}).out, HasSubstr(last_line));
}

TEST_F(NamedSuspects, ADeadOrCorruptGpuIsToldFromItsMemory) {
  const std::string machine = case_machine_path("a100-mesh");
  EXPECT_EQ(
      run_program(healthcheck(machine, {"--plant", "gpu1:dead", "--plant", "gpu2/memory:corrupt"})).status,
      1);
  EXPECT_THAT(parts(), testing::UnorderedElementsAre("R0/gpu1 both", "R0/gpu2/memory both"));
  EXPECT_EQ(run_program(healthcheck(machine, {})).status, 0);
  EXPECT_THAT(parts(), IsEmpty());
}

TEST_F(NamedSuspects, APcieSwitchIsOneAndNotTheDevicesBehindIt) {
  EXPECT_EQ(run_program(healthcheck(case_machine_path("a100-mesh"),
                                    {"--plant", "switch1:slow-in=0.5", "--plant", "switch3:corrupt"}))
                .status,
            1);
  ASSERT_THAT(parts(), ElementsAre("R0/switch1 in", "R0/switch3 both"));
  EXPECT_EQ(saved_suspects().at(0).at("pci_address"), "0000:54:00.0");
  run_program(
      healthcheck(case_machine_path("a100-mesh"), {"--ranks", "2", "--plant", "R1/switch2:slow=0.5"}));
  EXPECT_THAT(parts(), ElementsAre("R1/switch2 both"));
  run_program(healthcheck(case_machine_path("a100-mesh"), {"--plant", "switch0:dead"}));
  ASSERT_EQ(saved_suspects().size(), 1U);
  EXPECT_EQ(saved_suspects().at(0).at("part"), "R0/switch0");
  run_program(healthcheck(case_machine_path("l40s"), {"--plant", "switch1:slow=0.5"}));
  EXPECT_THAT(parts(), ElementsAre("R0/switch1 both"));
}

TEST_F(NamedSuspects, AFaultyGpuOrPartnerHidesNoFaultOfGpuDirect) {
  const std::string machine = case_machine_path("a100-mesh");
  run_program(healthcheck(
      machine, {"--ranks", "2", "--plant", "gpu1/hostlink:slow=0.3", "--plant", "nic1/gpudirect:slow=0.6",
                "--plant", "R1/gpu2/memory:dead", "--plant", "R1/nic2/gpudirect:dead"}));
  EXPECT_THAT(parts(), ElementsAre("R0/gpu1/hostlink both", "R0/nic1/gpudirect both", "R1/gpu2/memory both",
                                   "R1/nic2/gpudirect both"));
  run_program(healthcheck(machine, {"--ranks", "2", "--plant", "rail3:slow-in=0.2", "--plant",
                                    "nic3/gpudirect:corrupt", "--plant", "gpu0/hostlink:dead"}));
  EXPECT_THAT(parts(), ElementsAre("rail3 in", "R0/gpu0/hostlink both", "R0/nic3/gpudirect both"));
}

TEST_F(NamedSuspects, TheNicsOfAHostByItselfAreAmongThem) {
  const ProgramResult run = run_program(healthcheck(
      case_machine_path("a100-mesh"),
      {"--plant", "nic0:slow-out=0.6", "--plant", "nic2:dead", "--plant", "nic3/gpudirect:slow-in=0.5"}));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(parts(), ElementsAre("R0/nic0 out", "R0/nic2 both", "R0/nic3/gpudirect in")) << run.out;
}

TEST_F(NamedSuspects, AHostByItselfThatIsNotSetUpForRdmaHasNone) {
  Machine machine = case_machine("a100-mesh");
  const auto check_with = [&](const std::string& plant) {
    return run_program(
        healthcheck(folder.write("host.json", machine_file_text({machine})), {"--plant", plant}));
  };
  machine.lacks_peer_memory = true;
  for (Gpu& gpu : machine.gpus) gpu.dma_buf = false;
  ProgramResult run = check_with("nic*/gpudirect:dead");
  EXPECT_EQ(run.status, 0) << run;
  EXPECT_THAT(run.out, ContainsRegex("not measured: [^\n]*neither dma-buf nor a peer-memory module"));
  machine.lockable_bytes = 8 << 20;
  run = check_with("nic*:dead");
  EXPECT_EQ(run.status, 0) << run;
  EXPECT_THAT(run.out, ContainsRegex("not measured: [^\n]*ulimit -l"));
}

TEST_F(NamedSuspects, AnUplinkOfHalfTheHostsIsOne) {
  Machine machine = case_machine("a100-mesh");
  machine.gpus.clear();
  machine.nics.resize(1);
  const std::string host = folder.write("host.json", machine_file_text({machine}));
  for (const char* plant : {"R0-R3/uplink:slow=0.7", "R0-R3/uplink:slow=0.3", "R0-R3/uplink:slow=0.15"}) {
    EXPECT_EQ(run_program(healthcheck(host, {"--ranks", "8", "--plant", plant})).status, 1) << plant;
    ASSERT_EQ(saved_suspects().size(), 1U);
    EXPECT_EQ(saved_suspects().at(0).at("part"), "R0-R3/uplink");
    EXPECT_THAT(saved_suspects().at(0).at("alternatives"), ElementsAre("R4-R7/uplink"));
  }
}

TEST_F(NamedSuspects, AFabricThatIsNarrowEverywhereIsADoubt) {
  const std::string host =
      folder.write("host.json", machine_file_text({make_machine({.gpus = 0, .nics = 1})}));
  const ProgramResult run =
      run_program(healthcheck(host, {"--ranks", "6", "--plant", "R0-R1/uplink:slow=0.6", "--plant",
                                     "R2-R3/uplink:slow=0.6", "--plant", "R4-R5/uplink:slow=0.6"}));
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr("NOT JUDGED\n   Note: flows over 3 hosts give"));
  EXPECT_THAT(contents_of(folder.file("run.json")),
              HasSubstr("No test can tell whether the fabric is built so"));
}

TEST_F(NamedSuspects, ASmallBarIsMentionedOnlyWhereItCanBeTheCause) {
  Machine machine = make_machine({.gpus = 2, .nics = 2});
  for (Gpu& gpu : machine.gpus) gpu.large_bar = false;
  const std::string host = folder.write("host.json", machine_file_text({machine}));
  const auto mentions_bar = [&](const std::string& plant) {
    const ProgramResult run = run_program(healthcheck(host, {"--plant", plant}));
    EXPECT_EQ(run.status, 1) << plant;
    return run.out.find("BAR size") != std::string::npos;
  };
  EXPECT_FALSE(mentions_bar("gpu1/hostlink:slow=0.5"));
  EXPECT_FALSE(mentions_bar("nic1/gpudirect:slow=0.3"));
  EXPECT_TRUE(mentions_bar("nic1/gpudirect:dead"));
}

TEST_F(NamedSuspects, ALostRankIsOneAndTheOthersAreStillJudged) {
  const std::string hosts =
      folder.write("hosts.json", machine_file_text(make_cluster(case_machine("gb200-tray"), 4)));
  const ReservedPort port;
  std::list<RunningProgram> ranks;
  for (int rank = 0; rank < 4; ++rank) {
    Invocation own =
        healthcheck(hosts, {"--plant", "gpu0/memory:corrupt", "--plant", "R1/gpu1/hostlink:slow-in=0.5"});
    own.environment.insert(own.environment.end(),
                           {"TB_NUM_RANKS=4", "TB_RANK=" + std::to_string(rank), "TB_MASTER_ADDR=127.0.0.1",
                            "TB_MASTER_PORT=" + std::to_string(port.number())});
    ranks.emplace_back(own);
  }
  ranks.front().wait_for_output("Test FAIL 1 ");
  ranks.back().send(SIGKILL);
  const ProgramResult run = ranks.front().finish();
  EXPECT_EQ(run.status, 1) << run;
  EXPECT_THAT(run.err, HasSubstr("lost rank 3; the others go on without it"));
  EXPECT_THAT(parts(), ElementsAre("R3 both", "R0/gpu0/memory both", "R1/gpu1/hostlink in")) << run.out;
}

}  // namespace
}  // namespace xferbench

// The losses that docs/diagnosis.md says are caught, and the machines that must never be accused.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "tests/cases/case_runner.hpp"
#include "tests/cases/modelled_check.hpp"

namespace xferbench {
namespace {

using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class SoundCase : public testing::TestWithParam<MachineCase> {};

TEST_P(SoundCase, PassesWithAHundredSeeds) {
  const MachineCase& sound = GetParam();
  const Cluster cluster = case_cluster(sound.machine.stem().string(), sound.ranks);
  ModelledChecker checker(cluster, sound.command[0]);
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    const ModelledCheck check = checker.run({}, seed);
    ASSERT_TRUE(check.passed) << "seed " << seed << '\n' << check.text;
  }
}

TEST_P(SoundCase, PassesOnTheCommandLineWithAnotherSeedAndNoWordOfFailure) {
  MachineCase sound = GetParam();
  sound.seed = 2 + sound.name.size();
  sound.absent.emplace_back("(?i)fatal|abort|traceback|no such file|fail|\\[ERROR\\]");
  EXPECT_TRUE(meets_case(run_case(sound), sound));
}

std::vector<MachineCase> sound_checks() {
  std::vector<MachineCase> cases = sound_cases();
  std::erase_if(cases, [](const MachineCase& one) { return one.command[0] == "cmdline"; });
  return cases;
}

INSTANTIATE_TEST_SUITE_P(, SoundCase, testing::ValuesIn(sound_checks()), case_test_name);

struct WeakPart {
  const char* machine;
  int ranks;
  const char* part;
  double caught_at;   // the share of its siblings' rate at which it must fail
  const char* named;  // by every link that fails
};

void PrintTo(const WeakPart& weak, std::ostream* out) { *out << weak.machine << ' ' << weak.part; }

class Sensitivity : public testing::TestWithParam<WeakPart> {};

TEST_P(Sensitivity, ItsStatedLossFailsAndThreePercentPasses) {
  const auto& [machine, ranks, part, caught_at, named] = GetParam();
  const Cluster cluster = case_cluster(machine, ranks);
  std::uint64_t seed = 0;
  for (const char* effect : {"slow", "slow-in", "slow-out"}) {
    const ModelledCheck weak =
        run_modelled(cluster, {fmt::format("{}:{}={}", part, effect, caught_at)}, ++seed);
    EXPECT_FALSE(weak.passed) << effect << '\n' << weak.text;
    EXPECT_THAT(weak.accused, Each(ContainsRegex(named))) << weak.text;
    const ModelledCheck behind = run_modelled(cluster, {fmt::format("{}:{}=0.97", part, effect)}, seed);
    EXPECT_TRUE(behind.passed) << effect << '\n' << behind.text;
  }
}

TEST_P(Sensitivity, AGreatLossAccusesNoOtherPartAndDoctorAgrees) {
  const auto& [machine, ranks, part, caught_at, named] = GetParam();
  const Cluster cluster = case_cluster(machine, ranks);
  const ModelledCheck weak = run_modelled(cluster, {fmt::format("{}:slow=0.01", part)});
  EXPECT_THAT(weak.accused, testing::AllOf(Not(IsEmpty()), Each(ContainsRegex(named)))) << weak.text;
  EXPECT_FALSE(run_modelled(cluster, {fmt::format("{}:slow={}", part, caught_at)}, 1, "doctor").passed);
}

// Only a link that is the only one of its GPUs leaves alternatives: the ports at its ends.
TEST_P(Sensitivity, ItIsTheOnlySuspectWithItsDirection) {
  const auto& [machine, ranks, part, caught_at, named] = GetParam();
  const std::string name = part[0] == 'R' ? part : std::string("R0/") + part;
  const Cluster cluster = case_cluster(machine, ranks);
  for (const auto& [effect, share, direction] :
       {std::tuple{"slow", caught_at, "both"}, {"slow-in", 0.03, "in"}, {"slow-out", 0.5, "out"}}) {
    ModelledCheck check = run_modelled(cluster, {fmt::format("{}:{}={}", part, effect, share)});
    if (std::string_view(machine) == "h100-nvl-pairs")
      std::erase_if(check.suspects, [](const std::string& one) { return one.ends_with("/fabric"); });
    EXPECT_THAT(check.suspects, testing::ElementsAre(fmt::format("{} {}", name, direction))) << effect << '\n'
                                                                                             << check.text;
  }
}

constexpr auto kWeakParts = std::to_array<WeakPart>({
    {"dgx-h100", 1, "gpu3/memory", 0.90, "^GPU 03$"},
    {"mi300x", 1, "gpu3/memory", 0.90, "^GPU 03$"},
    {"rtx3090-pair", 1, "gpu1/memory", 0.90, "^GPU 01$"},
    {"h100-alone", 2, "R1/gpu0/memory", 0.90, "^R1 GPU 00$"},
    {"dgx-h100", 1, "gpu3/hostlink", 0.85, "^GPU 03$"},
    {"l40s", 1, "gpu3/hostlink", 0.85, "^GPU 03$"},
    {"gb200-tray", 2, "R1/gpu2/hostlink", 0.85, "^R1 GPU 02$"},
    {"frontier", 1, "gpu5/hostlink", 0.85, "^GPU 05$"},
    {"mi300a", 1, "gpu1/hostlink", 0.85, "^GPU 01$"},
    {"hgx-b200", 1, "gpu3/fabric", 0.90, "GPU 03"},
    {"a100-mesh", 1, "gpu1-gpu2", 0.90, "GPU 0[12] to GPU 0[12]"},
    {"v100-cube", 1, "gpu2-gpu3", 0.90, "GPU 0[23] to GPU 0[23]"},
    {"h100-nvl-pairs", 1, "gpu2-gpu3", 0.90, "GPU 0[23] to GPU 0[23]"},
    {"mi300x", 1, "gpu3-gpu5", 0.85, "GPU 0[35] to GPU 0[35]"},
    {"mi100-hives", 1, "gpu1-gpu2", 0.85, "GPU 0[12] to GPU 0[12]"},
    {"mi250", 1, "gpu0-gpu1", 0.85, "GPU 0[01] to GPU 0[01]"},
    {"dgx-h100", 1, "gpu3/peer-reads", 0.90, "GPU 03"},
    {"l40s", 1, "gpu3/peer-reads", 0.85, "GPU 03"},
    {"dgx-a100", 2, "R1/nic3", 0.90, "R1 NIC 03"},
    {"dgx-h100", 3, "R2/nic4", 0.90, "R2 NIC 04"},
    {"azure-ndv5", 2, "R1/nic6/gpudirect", 0.90, "R1 GPU 0. by NIC 06"},
});

INSTANTIATE_TEST_SUITE_P(, Sensitivity, testing::ValuesIn(kWeakParts));

TEST(Floors, APartWithoutSoundSiblingsFailsAtHalfItsRate) {
  for (const char* machine :
       {"h100-alone", "gh200", "w7900", "v100-cube", "mi300x", "frontier", "gb200-tray"}) {
    for (const char* part : {"gpu*/memory", "gpu*/hostlink"})
      EXPECT_FALSE(run_modelled(case_cluster(machine), {std::string(part) + ":slow=0.5"}).passed)
          << machine << part;
  }
  for (const char* machine : {"a100-mesh", "rtx3090-pair", "hgx-b200", "mi100-hives", "mi250", "mi300a"})
    EXPECT_FALSE(run_modelled(case_cluster(machine), {"gpu*/fabric:slow=0.5"}).passed) << machine;
  for (const char* plant : {"R*/nic*:slow=0.8", "R*/nic*/gpudirect:slow=0.8", "R*/gpu*/peer-reads:slow=0.7"})
    EXPECT_FALSE(run_modelled(case_cluster("dgx-h100", 2), {plant}).passed) << plant;
}

TEST(Siblings, TheSlowAreNamedWhenTheyAreHalfOrMost) {
  for (const char* part : {"memory", "fabric"}) {
    for (const int slow : {4, 6}) {
      std::vector<std::string> plants;
      plants.reserve(slow);
      for (int gpu = 0; gpu < slow; ++gpu) plants.push_back(fmt::format("gpu{}/{}:slow=0.9", gpu, part));
      const ModelledCheck check = run_modelled(case_cluster("dgx-h100"), plants);
      EXPECT_THAT(check.accused,
                  testing::AllOf(Not(IsEmpty()), Each(ContainsRegex(fmt::format("GPU 0[0-{}]", slow - 1)))))
          << part << slow;
    }
  }
}

TEST(Variations, AnyChoiceOfASoundMachinesGpusPasses) {
  for (const char* name :
       {"dgx-h100", "v100-cube", "mi250", "mi100-hives", "h100-nvl-pairs", "a100-mesh", "frontier"}) {
    const Machine whole = case_cluster(name).front();
    for (unsigned mask = 1; mask < 1U << whole.gpus.size(); mask += whole.gpus.size() > 4 ? 7 : 1) {
      std::vector<int> chosen;
      for (int gpu = 0; gpu < std::ssize(whole.gpus); ++gpu) {
        if ((mask >> gpu & 1) != 0) chosen.push_back(gpu);
      }
      const ModelledCheck check = run_modelled({with_gpus(whole, chosen)}, {}, mask);
      EXPECT_TRUE(check.passed) << name << ' ' << testing::PrintToString(chosen) << '\n' << check.text;
    }
  }
}

Cluster renamed(Cluster cluster, const std::string& name) {
  for (Machine& machine : cluster) {
    for (Gpu& gpu : machine.gpus) gpu.name = name;
  }
  return cluster;
}

TEST(Variations, AnUnknownProductGetsTheRulesOfItsKinds) {
  for (const char* name : {"dgx-h100", "v100-cube", "a100-mesh", "h100-nvl-pairs", "domain-each"}) {
    const Cluster cluster = renamed(case_cluster(name), "Next year's GPU");
    EXPECT_TRUE(run_modelled(cluster).passed) << name;
    for (const char* plant : {"gpu*/memory:slow=0.5", "gpu*/fabric:slow=0.5"})
      EXPECT_FALSE(run_modelled(cluster, {plant}).passed) << name << plant;
  }
  for (const char* name : {"a100-mesh-link-lost", "v100-cube-links-lost", "h100-nvl-bridge-lost"})
    EXPECT_FALSE(run_modelled(renamed(case_cluster(name), "Next year's GPU")).passed) << name;
}

TEST(Variations, CutDownModelsPassUnderHalfOfTheirPeakAndFailAtHalfOfThat) {
  Cluster mi308x = renamed(case_cluster("mi300x"), "AMD Instinct MI308X");
  for (Gpu& gpu : mi308x[0].gpus) gpu.compute_units = 80;
  for (const Cluster& cluster : {renamed(case_cluster("dgx-h100"), "NVIDIA H20"), mi308x}) {
    EXPECT_TRUE(run_modelled(cluster).passed);
    EXPECT_FALSE(run_modelled(cluster, {"gpu*/memory:slow=0.5"}).passed);
  }
}

TEST(Variations, HostsOfDifferentProductsAreNotHeldAgainstEachOther) {
  Cluster cluster = case_cluster("dgx-h100", 4);
  const Cluster older = case_cluster("dgx-a100", 4);
  std::copy(older.begin() + 2, older.end(), cluster.begin() + 2);
  const ModelledCheck check = run_modelled(cluster);
  EXPECT_TRUE(check.passed) << check.text;
}

TEST(Variations, PartitionsAreNotHeldToTheWholeMemoryAndEachLinkIsTestedOnce) {
  Machine machine = with_gpus(case_cluster("mi300x").front(), {0, 0, 0, 0, 1, 1, 1, 1});
  for (size_t index = 0; index < machine.gpus.size(); ++index) {
    Gpu& gpu = machine.gpus[index];
    gpu.compute_units /= 4;
    gpu.pci_address.back() = static_cast<char>('0' + index % 4);
    for (size_t peer = 0; peer < gpu.links.size(); ++peer) {
      if (peer != index) gpu.links[peer] = {.type = LinkType::Xgmi, .hops = 1, .peer_access = true};
    }
  }
  const ModelledCheck check = run_modelled({machine}, {"gpu*/memory:slow=0.25"});
  EXPECT_TRUE(check.passed) << check.text;
  EXPECT_THAT(run_modelled({machine}, {"gpu*/fabric:slow-out=0.5", "gpu0/fabric:slow-out=0.1"}).accused,
              testing::ElementsAre("GPU 00 to GPU 04"));
}

TEST(Variations, SixteenHostsTakeOnlyTwoDistancesMoreThanFourAndNameTheirFaults) {
  const Cluster cluster = case_cluster("dgx-h100", 16);
  const ModelledCheck sound = run_modelled(cluster);
  EXPECT_TRUE(sound.passed) << sound.text;
  // Sixteen hosts run the distances 8, 7, 4 and 2. Four run 2 and 1.
  EXPECT_EQ(sound.tests, run_modelled(case_cluster("dgx-h100", 4)).tests + 2);
  const ModelledCheck faulty = run_modelled(cluster, {"R5/nic3:slow-out=0.9", "R11/gpu6/memory:slow=0.9"});
  EXPECT_THAT(std::set(faulty.accused.begin(), faulty.accused.end()),
              testing::ElementsAre("R11 GPU 06", "R5 NIC 03 to R6 NIC 03"));
}

TEST(Variations, AWholeSlowGpuHostOrRailIsOneSuspect) {
  for (const char* machine :
       {"dgx-a100", "mi300x", "v100-cube", "mi250", "l40s", "h100-nvl-pairs", "gb200-tray"}) {
    for (const char* share : {"0.02", "0.8"}) {
      const ModelledCheck gpu = run_modelled(case_cluster(machine), {fmt::format("gpu2:slow={}", share)});
      EXPECT_THAT(gpu.suspects, testing::ElementsAre("R0/gpu2 both")) << machine << share << '\n' << gpu.text;
    }
    const ModelledCheck host = run_modelled(case_cluster(machine, 2), {"R1:slow=0.6"});
    EXPECT_THAT(host.suspects, testing::ElementsAre("R1 both")) << machine << '\n' << host.text;
  }
  EXPECT_THAT(run_modelled(case_cluster("dgx-a100", 3), {"rail2:slow-in=0.5", "R1:slow-out=0.7"}).suspects,
              testing::ElementsAre("rail2 in", "R1 out"));
}

TEST(Variations, AFaultInTheTopologyHasItsSuspect) {
  const auto suspects_of = [](const char* machine, int ranks = 1) {
    return run_modelled(case_cluster(machine, ranks)).suspects;
  };
  EXPECT_THAT(suspects_of("a100-mesh-link-lost"), testing::ElementsAre("R0/gpu1-gpu2 both"));
  EXPECT_THAT(suspects_of("mi300x-pair-on-pcie"), testing::ElementsAre("R0/gpu3-gpu5 both"));
  EXPECT_THAT(suspects_of("b200-one-gpu-off-fabric"), testing::ElementsAre("R0/gpu2/fabric both"));
  EXPECT_THAT(suspects_of("h100-no-nvlink"), testing::Contains("R0/fabric both"));
  EXPECT_THAT(suspects_of("dgx-a100-nic-half-rate", 2), testing::ElementsAre("R1/nic3 both"));
  EXPECT_THAT(suspects_of("dgx-h100-nic-down", 2), testing::ElementsAre("R1/nic10 both"));
  EXPECT_THAT(suspects_of("dgx-h100-rail-down", 2), testing::ElementsAre("rail4 both"));
}

TEST(Variations, ANodeOfEightGpusHasItsVerdictWithinTenModelledSeconds) {
  for (const char* machine : {"dgx-h100", "dgx-a100", "hgx-b200", "mi300x"}) {
    const double seconds = run_modelled(case_cluster(machine)).seconds;
    fmt::print("{}: {:.1f} s\n", machine, seconds);
    EXPECT_LT(seconds, 10) << machine;
  }
}

TEST(Variations, AHostByItselfFailsForAPortThatIsDownOnlyIfTheOthersAreUp) {
  EXPECT_THAT(run_modelled(case_cluster("dgx-h100-rail-down")).accused,
              testing::ElementsAre("NIC 04 (mlx5_4)"));
  const ModelledCheck uncabled = run_modelled(case_cluster("dgx-h100-all-ports-down"));
  EXPECT_TRUE(uncabled.passed);
  EXPECT_THAT(uncabled.text, HasSubstr("and 7 more: is down"));
}

TEST(CommandLine, ADeadOrCorruptPartAccusesOnlyItsOwnLinks) {
  struct Fault {
    const char* sound_case;
    const char* plant;
    const char* named;
  };
  for (const auto& [sound_case, plant, named] :
       {Fault{"dgx-h100 healthcheck", "gpu3/memory:corrupt", "GPU 03:"},
        {"dgx-h100 healthcheck", "gpu3:dead", "GPU 03:"},
        {"mi300x healthcheck", "gpu2-gpu6:dead", "GPU 0[26] to GPU 0[26]:"},
        {"mi250 healthcheck", "gpu0-gpu1:dead", "GPU 0[01] to GPU 0[01]:"},
        {"dgx-a100 two hosts", "R1/nic3:dead", ".*R1 NIC 03"},
        {"dgx-a100 two hosts", "R1/nic3/gpudirect:dead", ".*R1 GPU 0. by NIC 03"}}) {
    MachineCase faulty = case_named(sound_case);
    faulty.options = {"--plant", plant};
    faulty.status = 1;
    faulty.names = {fmt::format("(?m)^ {}.*no figure", named)};
    faulty.absent = {fmt::format("(?m)^ (?!{}).*no figure", named), "Criteria"};
    EXPECT_TRUE(meets_case(run_case(faulty), faulty)) << plant;
  }
}

TEST(CommandLine, NoSettingLetsCorruptDataPass) {
  for (const char* name : {"h100-alone healthcheck", "h100-alone doctor"}) {
    MachineCase corrupt = case_named(name);
    corrupt.options = {"--plant", "gpu0/hostlink:corrupt"};
    corrupt.command.emplace_back("--always-validate=-1");
    corrupt.status = 1;
    corrupt.names = {"ALWAYS_VALIDATE is not applied"};
    EXPECT_TRUE(meets_case(run_case(corrupt), corrupt));
  }
}

TEST(CommandLine, AHalvedLinkThatHasTrainedFullyMayBeSharedAndANarrowOneIsNot) {
  for (const char* name : {"h100-alone healthcheck", "h100-alone doctor"}) {
    MachineCase halved = case_named(name);
    halved.options = {"--plant", "gpu0/hostlink:slow=0.53"};
    halved.status = 1;
    halved.names = {"its host link, PCIe 5 x16", "something else may share it"};
    EXPECT_TRUE(meets_case(run_case(halved), halved));
  }
  MachineCase narrow = case_named("h100-all-x8");
  narrow.absent = {"may share"};
  EXPECT_TRUE(meets_case(run_case(narrow), narrow));
}

}  // namespace
}  // namespace xferbench

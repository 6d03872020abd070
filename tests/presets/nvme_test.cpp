#include <gmock/gmock.h>

#include "assess/judged_test.hpp"
#include "base/units.hpp"
#include "tests/presets/built_preset.hpp"

namespace xferbench {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Nvme, CoversEachPairAloneAndThenAllAtOnce) {
  const Cluster cluster = {make_machine({.nodes = 2, .gpus = 2, .drives = 2})};
  EXPECT_THAT(BuiltPreset("nvme", cluster, {"NVME_MODE=2", "NUM_FILE_SE=4"}).lines(),
              ElementsAre("S0->C0->H0:4", "S1->C1->H1:4", "S0->F0->G0:4", "S1->F0->G0:4", "S0->F1->G1:4",
                          "S1->F1->G1:4", "S0->C0->H0:4 S1->C1->H1:4", "S0->F0->G0:4 S1->F1->G1:4"));
  EXPECT_THAT(BuiltPreset("nvme", cluster, {"NVME_MODE=1", "NVME_PAIRED=1", "NUM_GPU_DEVICES=1"}).lines(),
              ElementsAre("H0->C0->S0:0", "H1->C1->S1:0", "G0->F0->S0:0", "H0->C0->S0:0 H1->C1->S1:0"));
}

TEST(Nvme, HostsTakeTurnsOnlyOnSharedStorage) {
  Cluster cluster = make_cluster(make_machine({.drives = 1}), 2);
  const std::string both = "R0S0->R0C0->R0H0:0 R1S0->R1C0->R1H0:0";
  EXPECT_THAT(BuiltPreset("nvme", cluster, {"NVME_MODE=2"}).lines(), ElementsAre(both, both));
  cluster[0].drives[0].shared = cluster[1].drives[0].shared = true;
  EXPECT_THAT(BuiltPreset("nvme", cluster, {"NVME_MODE=2"}).lines(),
              ElementsAre("R0S0->R0C0->R0H0:0", "R1S0->R1C0->R1H0:0", both));
}

// The suspects when each drive is read at 6 GB/s, but for the second, whose iterations have those rates.
Strings suspects_of_nvme(const Machine& machine, const std::vector<double>& second_gbps,
                         const std::string& why_cached = "", std::uint64_t bytes = kDefaultBytes) {
  const BuiltPreset nvme("nvme", {machine}, {"NVME_MODE=2"}, bytes);
  Assessment run;
  for (size_t test = 0; test < machine.drives.size(); ++test) {
    EntryResult measured{.storage = StorageMethod{"host", "io_uring", "", test == 1 ? "" : why_cached}};
    for (const double rate : test == 1 ? second_gbps : std::vector{6.0})
      measured.samples_ms.push_back(gbps(bytes, rate));
    run.tests.push_back(judge_test({.test = nvme.test(test), .entries = {measured}}, {machine}));
  }
  nvme.experiment().assess(run, {});
  EXPECT_EQ(run.passed, run.suspects.empty());
  Strings parts;
  for (const Suspect& suspect : run.suspects) parts.push_back(suspect.part);
  return parts;
}

TEST(Nvme, ADriveIsHeldOnlyAgainstItsLikeAndByItsBestIteration) {
  const Machine machine = make_machine({.drives = 2});
  EXPECT_THAT(suspects_of_nvme(machine, {3, 3}), ElementsAre("R0/drive1"));
  EXPECT_THAT(suspects_of_nvme(machine, {5, 5}), IsEmpty());
  EXPECT_THAT(suspects_of_nvme(machine, {5.9, 5.8, 2}), IsEmpty());
  EXPECT_THAT(suspects_of_nvme(machine, {3, 3}, "it lies in memory"), IsEmpty());
  EXPECT_THAT(suspects_of_nvme(machine, {3, 3}, "", kMiB), IsEmpty());
  for (const auto& differ : std::vector<void (*)(Drive&)>{
           [](Drive& drive) { drive.identity.model = "Another SSD"; },
           [](Drive& drive) { drive.place.path[0].width = 2; },
           [](Drive& drive) { drive.file_system = "ext4"; }, [](Drive& drive) { drive.name = "nvme0n1"; }}) {
    Machine unlike = machine;
    differ(unlike.drives[1]);
    EXPECT_THAT(suspects_of_nvme(unlike, {3, 3}), IsEmpty());
  }
}

TEST(Nvme, WrongDataAccusesTheDriveAndAFullDiskDoesNot) {
  const Cluster cluster = {make_machine({.drives = 1})};
  const BuiltPreset nvme("nvme", cluster);
  for (const FailureKind kind :
       {FailureKind::FlippedBits, FailureKind::Runtime, FailureKind::SourceDamaged}) {
    Assessment run{.tests = {judge_test({.test = nvme.test(0), .failures = {{kind, 0}}}, cluster)}};
    nvme.experiment().assess(run, {});
    EXPECT_EQ(run.suspects.size(), kind == FailureKind::FlippedBits ? 1 : 0);
  }
}

}  // namespace
}  // namespace xferbench

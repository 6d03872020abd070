// Whole runs of the presets on the emulated runtime. The NIC presets run in the RDMA rig.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "presets/registry.hpp"
#include "tests/presets/emulated_runs.hpp"

namespace xferbench {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

struct PresetRun {
  std::string name;
  Strings environment;  // shortens the longest sweeps
  int ranks = 1;
  GpuVendor vendor = GpuVendor::Nvidia;
};

void PrintTo(const PresetRun& run, std::ostream* stream) { *stream << run.name; }

const Strings kSmallGrid = {"BLOCKSIZES=256,512", "UNROLLS=2", "NUM_SUB_EXECS=2,4"};

const std::vector<PresetRun> kPresetRuns = {
    {"a2a"},
    {"a2a", {}, 2, GpuVendor::Amd},
    {"a2a_latency"},
    {"a2asweep", kSmallGrid},
    {"all_load"},
    {"all_store"},
    {"bmasweep", {"NUM_SUB_EXECS=2"}},
    {"collectives", {"XFERBENCH_COLLECTIVE_LIBRARY=none", "LAST_SIZE=16K"}},
    {"gfxsweep", kSmallGrid},
    {"hbm", {"UNROLLS=4"}},
    {"hbm", {"UNROLLS=4", "USE_WALLCLOCK=0", "SHOW_DETAILS=2"}, 2, GpuVendor::Amd},
    {"hostlink"},
    {"load", {"SIZE_LIST=1M"}},
    {"loaded_latency"},
    {"nvme"},
    {"nvme", {"XFERBENCH_TEST_DIRECT_STORAGE=1"}, 2, GpuVendor::Amd},
    {"one2all"},
    {"one2all_latency"},
    {"overview"},
    {"p2p"},
    {"p2p", {}, 1, GpuVendor::Amd},
    {"p2p_latency"},
    {"p2p_latency", {}, 2, GpuVendor::Amd},
    {"pcopy"},
    {"poda2a", {}, 2},
    {"podp2p", {}, 2},
    {"ring_latency", {}, 2},
    {"rings", {}, 2},
    {"rsweep", {"SWEEP_TEST_LIMIT=5", "SWEEP_MAX=6", "SWEEP_RAND_BYTES=1", "SWEEP_FILE=replay.cfg"}},
    {"rwrite"},
    {"scaling", {"SWEEP_MAX=2"}},
    {"scatter", {"PIECE_SIZES=4K,1M"}, 2, GpuVendor::Amd},
    {"schmoo", {"SWEEP_MAX=2"}},
    {"sizes", {"SWEEP_MAX_POW2=14"}},
    {"smoketest", {"SIZE_LIST=16K"}},
    {"store", {"SIZE_LIST=1M"}},
    {"sweep", {"SWEEP_MAX=2", "SWEEP_EXE=G", "SWEEP_SRC=N", "SWEEP_FILE=replay.cfg"}},
    {"tdmsweep", {"BLOCKSIZES=64", "NUM_SUB_EXECS=2"}},
};

class EmulatedPreset : public ::testing::TestWithParam<PresetRun> {
 protected:
  static ProgramResult run(const Strings& arguments) {
    const PresetRun& preset = GetParam();
    return run_shrunk_on(
        make_cluster(make_machine({.gpus = 2, .vendor = preset.vendor, .drives = 2}), preset.ranks, "pod"),
        arguments, preset.environment);
  }
};

TEST_P(EmulatedPreset, RunsToAValidatedEnd) {
  const ScratchFolder folder;
  const ProgramResult result =
      run({GetParam().name, "--json", folder.file("run.json"), "--csv", folder.file("run.csv")});
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, Not(HasSubstr("FAIL")));

  const auto document = nlohmann::json::parse(contents_of(folder.file("run.json")));
  EXPECT_EQ(document.at("status"), "pass");
  size_t entries = 0;
  for (const auto& test : document.at("tests")) {
    entries += test.at("transfers").size() + test.at("pingpongs").size();
    for (const auto& transfer : test.at("transfers")) EXPECT_EQ(transfer.at("validation"), "pass");
    for (const auto& pingpong : test.at("pingpongs")) EXPECT_GT(pingpong.at("round_trip_us"), 0);
  }
  EXPECT_GT(entries, 0);
  EXPECT_EQ(lines_of(contents_of(folder.file("run.csv"))).size(), 1 + entries);
}

INSTANTIATE_TEST_SUITE_P(Presets, EmulatedPreset, ::testing::ValuesIn(kPresetRuns), [](const auto& test) {
  return test.param.name + (test.param.vendor == GpuVendor::Amd ? "_amd" : "");
});

TEST(EmulatedPresets, EveryPresetIsRunHereOrElsewhere) {
  std::set<std::string> names = {"a2a_n",    "nica2a", "nicp2p",      "nicrings",  // in the rig
                                 "atomics",  "empty",  "mem_latency", "wallclock",
                                 "selftest", "doctor", "healthcheck", "burnin"};  // in tests/cli
  names.insert("hostmem");  // in copies_presets_test.cpp, since the host may have no huge pages
  for (const PresetRun& run : kPresetRuns) names.insert(run.name);
  for (const PresetInfo& info : all_presets()) EXPECT_TRUE(names.contains(info.name)) << info.name;
}

TEST(EmulatedPresets, AFailedCellShowsFailAndTheRestStillRuns) {
  const ProgramResult result =
      run_shrunk_on(amd_gpus(2), {"p2p", "--inject", "bit-flip"}, {"P2P_MODE=1", "NUM_CPU_DEVICES=0"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.out, HasSubstr("  GPU 00  ->      FAIL      FAIL\n  GPU 01  ->      FAIL      FAIL\n"));
  EXPECT_THAT(result.out, HasSubstr("\n[ERROR] Test FAIL "));
}

TEST(EmulatedPresets, HbmNoticesAShortRead) {
  const ProgramResult result = run_shrunk_on(amd_gpus(1), {"hbm", "--inject", "short-read"},
                                             {"UNROLLS=4", "ELEM_BYTES=16", "BLOCKSIZES=256"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.out, ::testing::ContainsRegex("FAIL +FAIL +FAIL"));
}

TEST(EmulatedPresets, SevenGpusOfABoardOfEightFailUnlessTheUserChoseThem) {
  const Cluster seven = amd_gpus(7);
  for (const char* name : {"healthcheck", "doctor"}) {
    const ProgramResult lost = run_shrunk_on(seven, {name}, {"HIP_VISIBLE_DEVICES=0,1,2,3,4,5,6,7"});
    EXPECT_EQ(lost.status, 1) << lost;
    EXPECT_THAT(lost.out, ::testing::ContainsRegex("problem +GPU count: 7 x .*their board would have 8"));
    EXPECT_THAT(lost.out, HasSubstr("[ERROR] Test FAIL "));
  }
  const ProgramResult chosen =
      run_shrunk_on(seven, {"healthcheck"}, {"CUDA_VISIBLE_DEVICES=-1", "HIP_VISIBLE_DEVICES=0,1,2,4,5,6,7"});
  EXPECT_EQ(chosen.status, 0) << chosen;
}

TEST(EmulatedPresets, MissingHardwareIsStatus2) {
  for (const char* name : {"a2a", "nicp2p", "smoketest"}) {
    const ProgramResult result = run_shrunk_on({cpu_only_machine()}, {name});
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(std::string("[ERROR] ") + name + " needs"));
  }
}

TEST(EmulatedPresets, ASweepsReplayFileRunsAgain) {
  const ScratchFolder folder;
  const std::string file = folder.file("replay.cfg");
  const ProgramResult sweep = run_shrunk_on(amd_gpus(2), {"rsweep", "1M"},
                                            {"SWEEP_TEST_LIMIT=3", "SWEEP_MAX=4", "SWEEP_FILE=" + file});
  EXPECT_THAT(sweep.out, HasSubstr("Sweep Test limit reached"));
  const ProgramResult replay = run_shrunk_on(amd_gpus(2), {file});
  EXPECT_EQ(replay.status, 0) << replay;
  EXPECT_THAT(replay.out, ::testing::AllOf(HasSubstr("Test 3:"), Not(HasSubstr("Test 4:"))));
}

TEST(EmulatedPresets, DryrunListsTheTestsForAMachineFile) {
  const ProgramResult result =
      run_xferbench({"dryrun", "nica2a", "--machine", shipped_machine_path("h100-8"), "--json", "-"});
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(nlohmann::json::parse(result.out).at("tests").at(0).at("transfers").size(), 8 * 7);
}

}  // namespace
}  // namespace xferbench

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "base/units.hpp"
#include "tests/presets/built_preset.hpp"
#include "tests/presets/emulated_runs.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

Cluster gpus_with_batches(int count, int nodes = 1) {
  Machine machine = make_machine({.nodes = nodes, .gpus = count, .vendor = GpuVendor::Nvidia});
  for (Gpu& gpu : machine.gpus) gpu.batch_copy = true;
  return {machine};
}

// Judged results in which each transfer has that rate. Pinning takes 30 ms, and releasing 10 more.
std::vector<JudgedTest> results_at_rates(const BuiltPreset& preset, const Cluster& cluster,
                                         const std::function<double(const Transfer&)>& rate) {
  std::vector<JudgedTest> results;
  for (const PresetTest& test : preset.experiment().tests) {
    const auto* transfer = std::get_if<Transfer>(&test.spec.entries.front());
    EntryResult measured{.samples_ms = {40}, .readings = {{10}}};
    if (transfer != nullptr) measured = {.samples_ms = {gbps(transfer->bytes, 1) / rate(*transfer)}};
    results.push_back(judge_test({.test = test.spec, .entries = {measured}}, cluster));
  }
  return results;
}

// As on an H200: 2.7 us for each call, 1 us for each piece of a batch, and a kernel a little under the link.
double sound_scatter_gbps(const Transfer& transfer) {
  const ExecutorKind kind = transfer.route.executor.kind;
  if (kind == ExecutorKind::Gfx) return 50;
  const auto piece = static_cast<double>(transfer.piece_bytes);
  return piece / (piece / 55 + (kind == ExecutorKind::Dma ? 2700 : 1000));
}

TEST(ScatterPreset, SaysWhichWayIsFastestFromWhichSize) {
  const Cluster cluster = gpus_with_batches(1);
  const BuiltPreset scatter("scatter", cluster, {"PIECE_SIZES=16M,4K,1M,256K,1M"});
  // At 16M the calls lead by 1%, which is no reason to change.
  const std::string text = scatter.text(results_at_rates(scatter, cluster, [](const Transfer& transfer) {
    const bool ahead = transfer.piece_bytes == 16 * kMiB && transfer.route.executor.kind == ExecutorKind::Dma;
    return ahead ? 55.4 : sound_scatter_gbps(transfer);
  }));
  EXPECT_THAT(text, HasSubstr("Host to GPU: kernel from 4K, batch from 1M\n"));
  EXPECT_THAT(text, HasSubstr("Within a GPU: kernel from 4K"));
  EXPECT_THAT(text, Not(HasSubstr("GPU to GPU")));
}

TEST(ScatterPreset, SmallPiecesAreNotLowButASlowLinkIs) {
  const Cluster cluster = gpus_with_batches(2);
  const BuiltPreset scatter("scatter", cluster, {"PIECE_SIZES=256,4K,256K,4M"});
  const auto is_with_host = [](const JudgedTest& test) {
    return test.verdicts[0].expected.limit.channel.kind == ChannelKind::Pcie;
  };
  const auto sound = [](const Transfer& transfer) {
    return transfer.piece_bytes == 256 ? sound_scatter_gbps(transfer) / 4 : sound_scatter_gbps(transfer);
  };
  for (const JudgedTest& test : results_at_rates(scatter, cluster, sound)) {
    if (!is_with_host(test)) continue;
    EXPECT_LT(test.verdicts[0].rating, Rating::Low) << entry_text(test.test.entries[0], false);
  }
  for (const JudgedTest& test : results_at_rates(scatter, cluster, [](const Transfer&) { return 12; })) {
    if (!is_with_host(test) || entry_at<Transfer>(test.test, 0).piece_bytes != 4 * kMiB) continue;
    EXPECT_EQ(test.verdicts[0].rating, Rating::Low) << entry_text(test.test.entries[0], false);
  }
}

TEST(ScatterPreset, GpusThatAreAloneInTheirRanksCopyWithinTheirPod) {
  const Machine machine = gpus_with_batches(1).front();
  const Strings one_size = {"PIECE_SIZES=1M"};
  EXPECT_EQ(BuiltPreset("scatter", make_cluster(machine, 2, "pod"), one_size).experiment().tests.back().label,
            "R1 GPU 00 -> R0 GPU 00 1M kernel");
  EXPECT_EQ(BuiltPreset("scatter", make_cluster(machine, 2), one_size).experiment().tests.back().label,
            "R1 GPU 00 -> R1 GPU 00 1M kernel");
}

TEST(ScatterPreset, FitsItsPiecesToTheSizeAndTheMachine) {
  Cluster cluster = gpus_with_batches(1);
  EXPECT_THAT(refusal_of("scatter", cluster, {}, 1024), HasSubstr("the size 1K holds no piece of 4K"));
  EXPECT_THAT(refusal_of("scatter", cluster, {}, 9 * kGiB), HasSubstr("the test needs"));  // with its gaps
  cluster[0].gpus[0].batch_copy = false;
  const BuiltPreset scatter("scatter", cluster, {"PIECE_SIZES=3K,1M"}, 10 * kKiB);
  EXPECT_THAT(scatter.sizes(), ::testing::AllOf(::testing::SizeIs(6), ::testing::Each(9 * kKiB)));
  EXPECT_THAT(scatter.experiment().warnings, ::testing::ElementsAre(HasSubstr("needs batched copies"),
                                                                    HasSubstr("larger than the size 10K")));
}

TEST(HostMemoryPreset, SaysAfterHowManyCopiesPinningPays) {
  const Cluster cluster = gpus_with_batches(1, 2);
  const BuiltPreset hostmem("hostmem", cluster, {}, 100'000'000);
  std::vector<JudgedTest> results = results_at_rates(hostmem, cluster, [](const Transfer& transfer) {
    const bool to_gpu = is_gpu_memory(transfer.route.destinations[0].kind);
    const Memory& host = (to_gpu ? transfer.route.sources : transfer.route.destinations)[0];
    if (host.kind == MemoryKind::Pageable) return to_gpu ? 12.5 : 4.0;  // 8 and 25 ms
    if (host.kind == MemoryKind::ManagedOnHost) return 1.0;
    return host.index == 0 ? 50.0 : 10.0;  // 2 and 10 ms
  });
  for (const JudgedTest& test : results) EXPECT_LT(test.verdicts[0].rating, Rating::Low);
  const std::string text = hostmem.text(results);
  EXPECT_THAT(text, ContainsRegex("CPU 00 +registered │ +30.00 +10.00 │ +7 +2 │"));
  EXPECT_THAT(text, ContainsRegex("CPU 01 +pinned │ +30.00 +10.00 │ +never +3 │"));

  for (size_t i = 0; i < results.size(); ++i) {
    if (hostmem.experiment().tests[i].label.find("huge") == std::string::npos) continue;
    results[i] = judge_test({.test = results[i].test, .skip_reason = "there are none"}, cluster);
  }
  EXPECT_THAT(hostmem.text(results), ContainsRegex("huge pages │ +N/A +N/A │ +N/A +N/A │"));
  EXPECT_THAT(hostmem.text(results), HasSubstr("N/A for huge pages: there are none"));
}

class CopiesOnTheEmulator : public ::testing::TestWithParam<std::string> {
 protected:
  static ProgramResult run(Strings options, const Strings& flags, Strings environment = {}) {
    options.push_back(GetParam());
    options.insert(options.end(), flags.begin(), flags.end());
    environment.insert(environment.end(), {"XFERBENCH_TEST_SHRINK=1", "PIECE_SIZES=32K", "XFERBENCH_SEED=1"});
    return run_emulated("h100-8", options, environment);
  }
};

TEST_P(CopiesOnTheEmulator, ACorruptingLinkFailsItsOwnTestsAmongThoseOfSeveralRanks) {
  const ProgramResult result =
      run({"--ranks", "2", "--plant", "R1/gpu5/hostlink:corrupt"}, {"--json", "-"}, {"NUM_CPU_DEVICES=1"});
  ASSERT_EQ(result.status, 1) << result.err;
  const auto document = nlohmann::json::parse(result.out);
  size_t failed = 0;
  for (const auto& test : document.at("tests")) {
    const std::string label = test.at("label");
    if (test.at("status") == "skipped" || test.at("transfers").empty()) continue;
    const auto has = [&](const char* text) { return label.find(text) != std::string::npos; };
    // A kernel's list of pieces crosses the host link too.
    const bool crosses =
        has("R1 GPU 05") && (has("CPU") || (label.starts_with("R1 GPU 05") && has("kernel")));
    EXPECT_EQ(test.at("status"), crosses ? "fail" : "pass") << label;
    if (!crosses) {
      EXPECT_NE(test.at("transfers").at(0).at("rating"), "low") << label;
    }
    for (const auto& failure : test.at("failures")) {
      // An error of the GPU would fail its later tests whatever they cross.
      EXPECT_NE(failure.at("kind"), "runtime") << label;
      if (has("CPU")) continue;
      EXPECT_THAT(failure.at("message").get<std::string>(), HasSubstr("host link of GPU 5")) << label;
    }
    failed += crosses ? 1 : 0;
  }
  EXPECT_GE(failed, 7U);
}

TEST_P(CopiesOnTheEmulator, AnInjectedFaultFailsEveryCopy) {
  const ProgramResult result = run({}, {"--inject", "short", "--json", "-"}, {"NUM_GPU_DEVICES=1"});
  ASSERT_EQ(result.status, 1) << result.err;
  const auto document = nlohmann::json::parse(result.out);
  for (const auto& test : document.at("tests")) {
    if (test.at("status") == "skipped") continue;
    EXPECT_EQ(test.at("status"), test.at("transfers").empty() ? "pass" : "fail") << test.at("label");
  }
}

TEST_P(CopiesOnTheEmulator, SavedRunsOpenAndCompare) {
  const ScratchFolder folder;
  const Strings one_gpu = {"NUM_GPU_DEVICES=1"};
  const ProgramResult sound =
      run({}, {"--json", folder.file("a.json"), "--csv", folder.file("a.csv")}, one_gpu);
  ASSERT_EQ(sound.status, 0) << sound;
  ASSERT_EQ(run({"--plant", "gpu0/hostlink:slow=0.5"}, {"--json", folder.file("b.json")}, one_gpu).status, 0);
  const ProgramResult report =
      run_xferbench({"report", folder.file("a.json"), "--html", folder.file("a.html")});
  ASSERT_EQ(report.status, 0) << report;
  EXPECT_THAT(run_xferbench({"report", folder.file("a.json")}).out,
              HasSubstr(GetParam() == "scatter" ? "The fastest way" : "pinning G0 E0"));
  EXPECT_THAT(contents_of(folder.file("a.csv")), HasSubstr(",piece_bytes,"));
  const std::string link =
      GetParam() == "scatter" ? "C0->G0->G0 in pieces of 32K" : "E0->D0->G0 in one piece";
  EXPECT_THAT(contents_of(folder.file("a.html")), HasSubstr(link.substr(link.find(' '))));

  EXPECT_EQ(run_xferbench({"compare", folder.file("a.json"), folder.file("a.json")}).status, 0);
  const ProgramResult slower = run_xferbench({"compare", folder.file("a.json"), folder.file("b.json")});
  EXPECT_EQ(slower.status, 1) << slower;
  EXPECT_THAT(slower.out, HasSubstr(link));
}

INSTANTIATE_TEST_SUITE_P(, CopiesOnTheEmulator, ::testing::Values("scatter", "hostmem"),
                         [](const auto& test) { return test.param; });

TEST(HostMemoryPreset, ASkippedTestIsNeitherPassedNorFailedInAnyOutput) {
  const ScratchFolder folder;
  Cluster cluster = gpus_with_batches(1);
  cluster[0].gpus[0].managed_memory = false;
  const ProgramResult result = run_shrunk_on(
      cluster, {"hostmem", "--show-details", "--json", folder.file("a.json"), "--csv", folder.file("a.csv")});
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out,
              HasSubstr("N/A for managed faults: this GPU or its driver cannot move managed pages"));
  const auto test = nlohmann::json::parse(contents_of(folder.file("a.json"))).at("tests").back();
  EXPECT_EQ(test.at("status"), "skipped");
  EXPECT_FALSE(test.at("transfers").at(0).contains("gbps"));
  EXPECT_THAT(lines_of(contents_of(folder.file("a.csv"))).back(), HasSubstr(",skipped,skipped,,"));

  EXPECT_EQ(run_xferbench({"compare", folder.file("a.json"), folder.file("a.json")}).status, 0);
  EXPECT_EQ(run_xferbench({"report", folder.file("a.json"), "--junit", folder.file("a.xml")}).status, 0);
  EXPECT_THAT(contents_of(folder.file("a.xml")), HasSubstr("<skipped message=\"this GPU"));
}

}  // namespace
}  // namespace xferbench

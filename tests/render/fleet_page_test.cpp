#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "render/fleet/fleet_text.hpp"
#include "render/html/html_page.hpp"
#include "render/text/render_text.hpp"
#include "tests/results/sample_results.hpp"
#include "tests/support/machines.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// From the first `start` to the next `end`.
std::string part_of_page(const std::string& page, const std::string& start, const std::string& end) {
  const size_t first = page.find(start);
  if (first == std::string::npos) {
    ADD_FAILURE() << "the page lacks " << start;
    return "";
  }
  return page.substr(first, page.find(end, first) - first);
}

std::string section_of(const std::string& page, const std::string& id) {
  return part_of_page(page, "<section id=\"" + id + "\"", "</section>");
}

size_t times_in(const std::string& text, const std::string& word) {
  size_t count = 0;
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

void expect_in_order(const std::string& text, const std::vector<std::string>& words) {
  size_t position = 0;
  for (const std::string& word : words) {
    position = text.find(word, position);
    ASSERT_NE(position, std::string::npos) << word;
  }
}

// Each host has checked every GPU's memory, and sent to the next host on every rail.
Run checked_run(int ranks, const Machine& machine = example_machine()) {
  Run run = sample_run({}, make_cluster(machine, ranks));
  run.checks = {{"GPU memory"}, {"NIC to NIC"}};
  for (int rank = 0; rank < ranks; ++rank) {
    for (size_t gpu = 0; gpu < machine.gpus.size(); ++gpu)
      run.checks[0].links.push_back(
          {.name = gpu_subject(gpu), .rank = rank, .gbps = 900, .state = CheckState::Pass});
    for (int rail = 0; ranks > 1 && rail < std::ssize(machine.nics); ++rail)
      run.checks[1].links.push_back(
          {nic_subject(rail), rank, (rank + 1) % ranks, rail, 48, 45, CheckState::Pass});
  }
  return run;
}

void blame(Run& run, const Suspect& suspect, CheckedLink& link, CheckState state) {
  link.state = state;
  link.gbps = state == CheckState::Slow ? std::optional(12.0) : std::nullopt;
  if (run.suspects.empty() || run.suspects.back() != suspect) run.suspects.push_back(suspect);
  link.suspect = run.suspects.size() - 1;
  run.findings.push_back({Severity::Problem, Topic::Bandwidth, link.name, "too slow", "", link.rank});
  run.passed = false;
}

CheckedLink& link_from(Run& run, int rank, int rail) {
  return run.checks[1].links.at(rank * run.cluster[0].nics.size() + rail);
}

std::vector<std::string> states_of(std::span<const Run> runs) {
  std::vector<std::string> states;
  for (const FleetHost& host : fleet_of(runs).hosts)
    states.push_back(fmt::format("{} {}", host_name(host), name_of(host.state)));
  return states;
}

Run run_with_a_slow_receiver() {
  Run run = checked_run(4);
  blame(run,
        {.part = "R2/nic1",
         .direction = Direction::In,
         .host = "host2",
         .name = "mlx5_1",
         .pci_address = "0000:9c:00.0",
         .serial = "MT123",
         .evidence = "it receives 12 GB/s",
         .cure = "reseat its cable"},
        link_from(run, 1, 1), CheckState::Slow);
  return run;
}

TEST(FleetPage, OpensWithTheSuspectsAndThenTheGrids) {
  const auto run = run_with_a_slow_receiver();
  const std::string page = html_page(run);
  expect_in_order(
      page, {"id=\"suspects\"", "R2/nic1", "host2", "inbound", "mlx5_1", "0000:9c:00.0", "MT123",
             "it receives 12 GB/s", "reseat its cable", "id=\"hosts\"", "id=\"nics\"", "id=\"verdicts\""});
  expect_in_order(section_of(page, "hosts"),
                  {"GPU memory", "NIC to NIC", "host2", "▼ 12.0", "host1", "○ 12.0", "host0", "host3"});
  expect_in_order(section_of(page, "nics"),
                  {"Rail 0", "Rail 3", "host2", "✓ 48.0", "▼ 12.0", "✓ 48.0", "host1"});
  EXPECT_EQ(page, html_page(saved(run)));
}

TEST(FleetPage, DoesNotAccuseTheSoundEndOfASlowLink) {
  EXPECT_THAT(states_of({{run_with_a_slow_receiver()}}),
              ElementsAre("host2 suspect", "host1 affected", "host0 passed", "host3 passed"));
}

TEST(FleetPage, ABrokenHostComesBeforeASlowOne) {
  auto run = run_with_a_slow_receiver();
  blame(run, {.part = "R3/gpu0/memory"}, run.checks[0].links[9], CheckState::Broken);
  run.checks[0].links[0].state = CheckState::Slow;
  EXPECT_THAT(states_of({&run, 1}),
              ElementsAre("host3 suspect", "host2 suspect", "host0 failed", "host1 affected"));
}

TEST(FleetPage, ARailIsOneSuspectAndItsHostsShareARow) {
  auto run = checked_run(40);
  Suspect rail{.part = "rail2"};
  for (int rank = 0; rank < 40; ++rank) rail.ranks.push_back(rank);
  for (int rank = 0; rank < 40; ++rank) blame(run, rail, link_from(run, rank, 2), CheckState::Slow);
  const std::string page = html_page(run);
  EXPECT_THAT(section_of(page, "suspects"), HasSubstr("40 hosts"));
  EXPECT_EQ(times_in(section_of(page, "nics"), "<td class=\"slow\""), 1);
  EXPECT_THAT(section_of(page, "hosts"),
              AllOf(HasSubstr(">affected</b> by rail2"), Not(HasSubstr(">suspect<"))));
  EXPECT_EQ(times_in(section_of(page, "topology"), "✕ rail2"), 1);
}

TEST(FleetPage, AnUplinkIsNoFaultOfItsHosts) {
  auto run = checked_run(4);
  blame(run, {.part = "R2-R3/uplink", .ranks = {2, 3}}, link_from(run, 3, 0), CheckState::Slow);
  EXPECT_THAT(states_of({&run, 1}),
              ElementsAre("host3 affected", "host0 affected", "host2 affected", "host1 passed"));
  EXPECT_EQ(times_in(section_of(html_page(run), "topology"), "✕ uplink"), 1);
}

TEST(FleetPage, AFailureOnOneRankDoesNotFailTheOthersOfItsTest) {
  TestResult result = sample_failure(sample_copy(0, 1));
  Transfer far = sample_copy(0, 1);
  far.route.executor.rank = far.route.sources[0].rank = far.route.destinations[0].rank = 1;
  result.test.entries.emplace_back(far);
  result.failures = {{.message = "the GPU is lost", .rank = 1}};
  EXPECT_THAT(states_of({{sample_run({result}, make_cluster(example_machine(), 2))}}),
              ElementsAre("host1 failed", "host0 no verdict"));
}

TEST(FleetPage, ALinkThatAnotherCheckExplainsDoesNotLookSound) {
  auto run = checked_run(2);
  blame(run, {.part = "R0/gpu0/memory"}, run.checks[0].links[0], CheckState::Slow);
  blame(run, {.part = "R0/gpu0/memory"}, link_from(run, 0, 0), CheckState::Unjudged);
  EXPECT_EQ(fleet_of({&run, 1}).hosts[0].checks.at(1).state, CellState::Elsewhere);
}

TEST(FleetPage, TheLineOfASoundNicThatSentToAFaultyOneIsNeitherRedNorGreen) {
  Transfer transfer = sample_copy(0, 0);
  transfer.route.executor = executor_of(ExecutorKind::Nic, 1);
  transfer.route.executor.sub_index = transfer.route.executor.rank = transfer.route.sources[0].rank = 1;
  transfer.route.destinations[0].rank = 2;
  auto run = run_with_a_slow_receiver();
  run.tests = sample_run({sample_result({transfer}, {10})}, run.cluster).tests;
  EXPECT_THAT(part_of_page(section_of(html_page(run), "topology"), "host1 (R1)", "</svg>"),
              AllOf(HasSubstr("○"), Not(HasSubstr("var(--bad)")), Not(HasSubstr("var(--good)"))));
}

TEST(FleetPage, NoHostPassesARunThatFailedForNoStatedReason) {
  auto run = checked_run(2);
  run.passed = false;
  EXPECT_THAT(states_of({&run, 1}), ElementsAre("host0 no verdict", "host1 no verdict"));
}

TEST(FleetPage, MarksEachKindOfPartInWordsAndByShape) {
  const std::vector<std::array<std::string, 3>> cases = {{"R0/gpu1", "gpu1", "<rect"},
                                                         {"R0/gpu1/memory", "gpu1/memory", "<rect"},
                                                         {"R0/gpu1/fabric", "gpu1/fabric", "<rect"},
                                                         {"R0/gpu1/hostlink", "gpu1/hostlink", "<path"},
                                                         {"R0/gpu0-gpu2", "gpu0-gpu2", "<path"},
                                                         {"R0/nic3", "nic3", "<rect"},
                                                         {"R0/numa1", "numa1", "<rect"},
                                                         {"R0", "whole host", "<rect"},
                                                         {"R0/nic3/gpudirect", "nic3/gpudirect", "<rect"},
                                                         {"R0/gpu0/peer-reads", "gpu0/peer-reads", "<rect"},
                                                         {"R0/fabric", "fabric", "<rect"},
                                                         {"R0/nic3/later", "nic3/later", "<rect"},
                                                         {"R0/gpu9/hostlink", "gpu9/hostlink", "<rect"}};
  for (const auto& [part, label, shape] : cases) {
    auto run = checked_run(1);
    blame(run, {.part = part}, run.checks[0].links[0], CheckState::Slow);
    const std::string page = html_page(saved(run));
    EXPECT_EQ(page.find("<section"), page.find("<section id=\"suspects\"")) << part;
    EXPECT_THAT(section_of(page, "topology"),
                AllOf(HasSubstr("✕ " + label + "<"), HasSubstr(shape + " class=\"mark\"")));
  }
  EXPECT_THAT(html_page(checked_run(1)),
              AllOf(Not(HasSubstr("class=\"mark")), Not(HasSubstr("id=\"suspects\""))));
}

TEST(FleetPage, NamesAndMarksBothPartsThatNoTestCouldTellApart) {
  auto run = checked_run(2);
  run.cluster[1].nics[0].identity.serial = "FAR7";
  blame(run, {.part = "R0/nic0", .alternatives = {"R1/nic0"}}, link_from(run, 0, 0), CheckState::Slow);
  const std::string page = html_page(run);
  EXPECT_THAT(section_of(page, "suspects"), AllOf(HasSubstr("R0/nic0 or R1/nic0"), HasSubstr("FAR7")));
  EXPECT_EQ(times_in(section_of(page, "topology"), "? nic0"), 2);
}

TEST(FleetPage, ALowOrFailedLinkIsNeverGreenThoughAnotherTestOfItWasGood) {
  const TestResult good = sample_result({sample_copy(0, 1)}, {1.7});
  const auto drawing = [](const xferbench::Run& run) {
    return part_of_page(html_page(run), "<svg", "</svg>");
  };
  auto run = sample_run({good, sample_result({sample_copy(0, 1)}, {1.8})});
  EXPECT_THAT(drawing(run), AllOf(HasSubstr("var(--good)"), Not(HasSubstr("▼"))));
  run.tests[1].verdicts[0].rating = Rating::Low;  // as one that trails its siblings is, at 87% of its peak
  EXPECT_THAT(drawing(run), AllOf(Not(HasSubstr("var(--good)")), HasSubstr("var(--bad)"), HasSubstr("▼")));
  EXPECT_THAT(drawing(sample_run({good, sample_failure(sample_copy(0, 1))})),
              AllOf(Not(HasSubstr("var(--good)")), HasSubstr("G0-&#62;G0-&#62;G1: failed")));
}

TEST(FleetPage, DrawsAlikeSoundHostsOnce) {
  auto run = checked_run(64);
  run.cluster[9].gpus[0].compute_units += 1;
  const std::string page = html_page(run);
  EXPECT_EQ(times_in(section_of(page, "topology"), "<svg"), 2);
  EXPECT_THAT(page, HasSubstr("62 alike hosts"));
  EXPECT_THAT(section_of(page, "hosts"), AllOf(HasSubstr("64 hosts"), HasSubstr("host63")));
}

TEST(FleetPage, StaysUnderFiveMegabytesWhenAThousandHostsFail) {
  constexpr int kHosts = 1024;
  auto run = checked_run(kHosts, shipped_machine("h100-8"));
  for (int check = 0; check < 11; ++check)
    run.checks.push_back({fmt::format("Check {}", check), run.checks[0].links});
  ChartData matrix{.chart = {.kind = ChartKind::Matrix}};
  for (int rank = 0; rank < kHosts; ++rank) {
    run.cluster[rank].gpus[0].compute_units += rank;
    for (int rail = 0; rail < 4; ++rail) {
      blame(run, {.part = fmt::format("R{}/nic{}", rank, rail), .evidence = std::string(300, '<')},
            link_from(run, rank, rail), CheckState::Slow);
      run.findings.back().evidence = fmt::format("{} on rail {} {:200}", rank, rail, "");
    }
    run.view_text += std::string(5000, '>') + "\n";
    matrix.rows.push_back(fmt::format("R{}", rank));
    matrix.values.emplace_back(kHosts, rank == 1000 ? 1.25 : 48.0);
  }
  matrix.columns = matrix.rows;
  run.charts = {matrix, matrix, matrix};
  run.view_text += "the last line\n";
  const std::string page = html_page(run);
  EXPECT_LT(page.size(), 5'000'000);
  EXPECT_THAT(section_of(page, "suspects"), HasSubstr("more suspects did not fit"));
  EXPECT_THAT(section_of(page, "hosts"), HasSubstr("host1023 "));
  EXPECT_THAT(section_of(page, "matrices"),
              AllOf(HasSubstr("the worst 72 of 1024 rows"), HasSubstr(">1.25<")));
  EXPECT_THAT(section_of(page, "figures"), HasSubstr("the last line"));
}

// A sound host, one of a release without suspects, one that was killed, and one with a suspect.
std::vector<Run> separate_runs() {
  std::vector<Run> runs = {checked_run(1), sample_run({sample_result({sample_copy(0, 1)}, {1.7})}),
                           sample_run({}), checked_run(1)};
  for (size_t i = 0; i < runs.size(); ++i) {
    runs[i].cluster[0].hostname = fmt::format("node{}", i);
    runs[i].file = fmt::format("{}.json", i);
  }
  runs[1].findings = {{Severity::Problem, Topic::Bandwidth, "GPU 01", "far under its siblings"}};
  runs[1].passed = runs[2].passed = false;
  runs[2].cut_short = true;
  blame(runs[3], {.part = "R0/gpu2/memory", .host = "node3", .serial = "S77", .cure = "replace it"},
        runs[3].checks[0].links[2], CheckState::Slow);
  return runs;
}

TEST(FleetPage, AFindingOfNoOneHostFailsNone) {
  std::vector runs = {checked_run(2)};
  runs[0].passed = false;
  runs[0].findings = {{Severity::Problem, Topic::Collectives, "GPU 01", "it hangs", "", 1}};
  EXPECT_THAT(states_of(runs), ElementsAre(testing::EndsWith("failed"), testing::EndsWith("passed")));
  runs[0].findings[0].of_one_host = false;
  EXPECT_THAT(states_of(runs), testing::Each(testing::EndsWith("no verdict")));
}

TEST(FleetPage, JoinsSeparateRuns) {
  const auto runs = separate_runs();
  EXPECT_THAT(states_of(runs),
              ElementsAre("node3 suspect", "node1 failed", "node2 no verdict", "node0 passed"));
  expect_in_order(html_page_of_runs(runs),
                  {"2 of 4 failed", "R0/gpu2/memory", "S77", "3.json", "id=\"hosts\"",
                   "GPU 01: far under its siblings", "the run was cut short", "id=\"topology\""});
  expect_in_order(render_text(fleet_summary(fleet_of(runs))),
                  {"R0/gpu2/memory", "node3", "S77", "replace it", "1.json", "far under its siblings",
                   "cut short", "4 hosts in 4 runs: 1 suspect, 1 failed, 1 no verdict, 1 passed"});
}

TEST(FleetPage, UsersTextStaysText) {
  const std::string markup = "\"><script>x</script>";
  std::vector<xferbench::Run> runs = {checked_run(20), run_of_every_kind()};
  auto& run = runs[0];
  blame(run,
        {"R1/" + markup,
         Direction::In,
         {markup},
         {},
         markup,
         markup,
         markup,
         markup,
         markup,
         markup,
         markup,
         markup,
         markup},
        link_from(run, 1, 0), CheckState::Slow);
  link_from(run, 1, 0).name = run.checks[0].name = run.file = run.note = run.started = run.command[1] =
      markup;
  run.findings.push_back({Severity::Problem, Topic::Acs, markup, markup, markup, 5});
  run.versions = {{markup, markup}};
  runs[1].tests[2].failures[0].message = markup;
  for (Machine& machine : run.cluster) machine.hostname = machine.nics[0].name = markup;
  for (const std::string& page : {html_page(run), html_page_of_runs(runs)})
    EXPECT_THAT(page, AllOf(Not(HasSubstr("<script")), HasSubstr("&#60;script&#62;")));
}

TEST(FleetPage, RanksThatAFileLacksAreLeftOut) {
  auto run = checked_run(2);
  blame(run, {.part = "R7/gpu1", .ranks = {-1, 9}}, link_from(run, 0, 0), CheckState::Slow);
  run.checks[0].links[0].rank = run.findings[0].rank = 99;
  EXPECT_THAT(html_page(run), HasSubstr("R7/gpu1"));
  run.cluster.clear();
  EXPECT_THAT(html_page(run), HasSubstr("R7/gpu1"));
}

TEST(Markup, CutsALongTextBetweenLetters) {
  EXPECT_EQ(escaped("a<é", 4), "a&#60;é");
  EXPECT_EQ(escaped("a<é", 3), "a&#60;…");
}

}  // namespace
}  // namespace xferbench

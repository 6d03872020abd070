#include <gmock/gmock.h>

#include <algorithm>

#include "render/csv/result_csv.hpp"
#include "render/html/html_page.hpp"
#include "render/run_text.hpp"
#include "render/text/render_text.hpp"
#include "tests/results/sample_results.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(ResultCsv, HasOneRecordForEachEntry) {
  auto run = run_of_every_kind();
  run.cluster[0].hostname = "box";
  run.tests[0].label = "=A1,x";
  std::string csv;
  for (const JudgedTest& test : run.tests) csv += result_csv_records(test, run);
  EXPECT_EQ(
      csv,
      "1,\"'=A1,x\",box,0,transfer,G0,G0,G1,,100000000,8,,pass,pass,50.000000,,2.000000,2.000000,0."
      "100000,2,0,,,64.000000,normal,\n"
      "2,,box,0,pingpong,N,G0,G1,N->G1->G0,,,1000,pass,pass,,3.000000,3.000000,3.000000,1.000000,2,1,,,,,\n"
      "3,,box,0,transfer,G1,G1,G0,,100000000,8,,fail,fail,,,,,,,,,,64.000000,,\n");
  EXPECT_EQ(std::ranges::count(result_csv_header(run), ','), std::ranges::count(lines_of(csv)[2], ','));
}

TEST(ResultCsv, AProblemIsAFailingRecord) {
  auto run = sample_run({});
  run.findings = {{Severity::Problem, Topic::Bandwidth, "GPU 01", "slow, twice"}, {Severity::Advice}};
  const std::string csv = result_csv_findings(run);
  EXPECT_EQ(csv, ",\"GPU 01: slow, twice\",host0,,finding,,,,,,,,fail,,,,,,,,,,,,,\n");
  EXPECT_EQ(std::ranges::count(csv, ',') - 1, std::ranges::count(result_csv_header(run), ','));
}

TEST(RunSummary, ItsSummarySaysWhyATestFailed) {
  EXPECT_THAT(render_text(run_summary(saved(run_of_every_kind()))),
              HasSubstr("Test 3 failed: one bit is flipped"));
}

TEST(HtmlPage, UsersTextStaysText) {
  const std::string markup = "\"><script>x</script>";
  auto run = run_of_every_kind();
  run.cluster[0].hostname = run.cluster[0].nics[0].name = run.cluster[0].gpus[0].name = run.command[1] =
      markup;
  run.view_text = run.error = run.note = run.started = run.settings[0].second = markup;
  for (JudgedTest& test : run.tests) {
    test.label = markup;
    test.warnings = {markup};
  }
  run.tests[2].failures[0].message = markup;
  for (const ChartKind kind : {ChartKind::Matrix, ChartKind::Curves}) {
    run.charts.push_back({{kind, markup, markup, markup, markup}, {markup}, {markup}, {{1}}});
  }
  EXPECT_THAT(html_page(saved(run)), AllOf(Not(HasSubstr("<script")), HasSubstr("&#60;script&#62;"),
                                           Not(HasSubstr("http:")), Not(HasSubstr("https:"))));
}

TEST(HtmlPage, PutsVerdictsFirstAndDrawsWhatWasMeasured) {
  auto run = run_of_every_kind();
  for (const std::uint64_t bytes : {4096, 8192, 16384}) {
    run.tests.push_back(judge_test(sample_result({sample_copy(0, 1, bytes)}, {1}), run.cluster));
  }
  const std::string page = html_page(saved(run));
  size_t position = 0;
  for (const char* part : {"id=\"verdicts\"", "Test 3 failed", "id=\"topology\"", "class=\"link\"",
                           "class=\"curve\"", "id=\"latency\"", "NUM_ITERATIONS"}) {
    position = page.find(part, position);
    ASSERT_NE(position, std::string::npos) << part;
  }
}

TEST(HtmlPage, DrawsTheWorstLinkBetweenEachPairOfRanks) {
  const auto by_nic = [](int nic, int to_rank, double ms) {
    Transfer transfer = sample_copy(0, 0);
    transfer.route.executor = executor_of(ExecutorKind::Nic, nic);
    transfer.route.executor.sub_index = nic;
    transfer.route.destinations[0].rank = to_rank;
    return sample_result({transfer}, {ms});
  };
  auto run = sample_run({by_nic(0, 1, 2.5), by_nic(1, 1, 10), by_nic(0, 2, 2.2)},
                        make_cluster(example_machine(), 3));
  run.cluster[2].hostname = "<b>";
  const std::string page = html_page(saved(run));
  const size_t start = page.find("Between ranks");
  ASSERT_NE(start, std::string::npos);
  EXPECT_THAT(page.substr(start, page.find("</figure>", start) - start),
              AllOf(HasSubstr("R1G0: 10.00 GB/s, 20% of peak"), HasSubstr("R2G0: 45.45 GB/s"),
                    Not(HasSubstr("40.00 GB/s")), Not(HasSubstr("<b>"))));
  EXPECT_THAT(html_page(saved(run_of_every_kind())), Not(HasSubstr("Between ranks")));
}

}  // namespace
}  // namespace xferbench

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "render/monitoring/prometheus.hpp"
#include "render/monitoring/verdict_line.hpp"

namespace xferbench {
namespace {

xferbench::Run run_that_blames(const std::string& host, const std::string& part) {
  xferbench::Run run;
  run.name = "healthcheck";
  run.passed = false;
  run.cluster.emplace_back().hostname = host;
  run.suspects = {{.part = part, .direction = Direction::Out, .host = host, .evidence = "slow\nand \xFF"}};
  return run;
}

TEST(VerdictLine, HoldsHostAndPartInItsFirst80Bytes) {
  const std::string part = "R1023/gpu15/peer-reads";
  const std::string in_domain = "gpu-0417." + std::string(200, 'd');
  const std::string long_name = "pool-" + std::string(54, 'x') + "-0417";
  for (const std::string& host : {std::string("gpu-0417"), in_domain, long_name}) {
    const std::string line = verdict_line(run_that_blames(host, part), {});
    EXPECT_THAT(line.substr(0, 80), testing::AllOf(testing::StartsWith("FAIL " + host.substr(0, 5)),
                                                   testing::HasSubstr("-0417 " + part + " (out)")));
    EXPECT_THAT(line, testing::AllOf(testing::HasSubstr(host), testing::HasSubstr("slow and \uFFFD")));
  }
}

TEST(VerdictLine, DoesNotPutARailOnOneHost) {
  auto run = run_that_blames("node1", "rail4");
  run.suspects[0].host.clear();
  run.suspects[0].ranks = {0, 1, 2};
  EXPECT_THAT(verdict_line(run, {}), testing::StartsWith("FAIL node1 and 2 more hosts, rail4 (out): "));
}

TEST(VerdictLine, OfARunWithoutAVerdictNamesNoPart) {
  for (bool xferbench::Run::* cause :
       {&xferbench::Run::interrupted, &xferbench::Run::could_not_test, &xferbench::Run::cut_short}) {
    auto run = run_that_blames("node17", "R0/nic4");
    run.*cause = true;
    EXPECT_THAT(verdict_line(run, {}), testing::StartsWith("FAIL node17: could not test: "));
    EXPECT_THAT(verdict_line(run, {}) + prometheus_text({&run, 1}), testing::Not(testing::HasSubstr("nic4")));
  }
}

TEST(Prometheus, ShowsOnlyTheNewestRunOfAHost) {
  std::vector<xferbench::Run> runs = {run_that_blames("a", "R0/nic1"), run_that_blames("a", "R0/nic2"),
                                      run_that_blames("b", "R0/nic3")};
  runs[0].started = "2026-01-02T00:00:00Z";
  runs[1].started = runs[2].started = "2026-01-01T00:00:00Z";
  EXPECT_THAT(
      prometheus_text(runs),
      testing::AllOf(
          testing::HasSubstr("nic1"), testing::Not(testing::HasSubstr("nic2")), testing::HasSubstr("nic3"),
          testing::HasSubstr("_timestamp_seconds{host=\"a\",command=\"healthcheck\"} 1767312000\n")));
}

}  // namespace
}  // namespace xferbench

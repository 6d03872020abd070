#include "assess/baseline/baseline.hpp"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace xferbench {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A host whose GPUs read their memory at these rates.
BaselineHost host_reading_at(const std::string& name, const std::vector<double>& rates,
                             std::uint64_t bytes = 1 << 30) {
  BaselineHost host{name, name, {.gpus = static_cast<int>(rates.size()), .gpu_model = "X"}};
  for (const double gbps : rates) {
    host.links.push_back({LinkClass::MemoryRead,
                          "GPU " + std::to_string(host.links.size()),
                          "alike",
                          {0},
                          0.94,
                          gbps,
                          {bytes}});
  }
  return host;
}

const HealthLimit& read_limit_of(const Baseline& baseline) {
  return baseline.kinds.at(0).limits.by_class.at(LinkClass::MemoryRead);
}

TEST(BaselineStatistics, AnOutlierIsNamedAndMovesNothing) {
  const std::vector hosts = {host_reading_at("a", {100, 100.5, 99.5}), host_reading_at("b", {100, 95, 100})};
  const Baseline baseline = make_baseline(hosts, 0.03);
  EXPECT_THAT(baseline.left_out, ElementsAre(HasSubstr("b: GPU memory read, GPU 1 is an outlier at 95.00")));
  EXPECT_EQ(read_limit_of(baseline).gbps, 100);
  EXPECT_EQ(read_limit_of(baseline).tolerance, std::nullopt);
}

TEST(BaselineStatistics, OfTwoHostsTheSlowOneIsLeftOut) {
  const std::vector hosts = {host_reading_at("slow", {95, 95.2, 94.9}),
                             host_reading_at("b", {100, 100.1, 99.9})};
  const Baseline baseline = make_baseline(hosts, 0.03);
  EXPECT_THAT(baseline.left_out, ElementsAre(HasSubstr("slow: 3 of its 3 links are outliers")));
  EXPECT_EQ(read_limit_of(baseline).gbps, 100);
}

TEST(BaselineStatistics, WarnsIfMostHostsMayBeSlow) {
  const std::vector hosts = {host_reading_at("a", {95, 95}), host_reading_at("b", {95, 95}),
                             host_reading_at("c", {100, 100})};
  EXPECT_THAT(make_baseline(hosts, 0.03).warnings, Contains(HasSubstr("c is faster than the others")));
}

TEST(BaselineStatistics, AWideSpreadBecomesTheTolerance) {
  const std::vector hosts = {host_reading_at("a", {97, 98, 99, 100, 100, 100, 101, 102, 103})};
  const Baseline baseline = make_baseline(hosts, 0.03);
  EXPECT_THAT(baseline.left_out, IsEmpty());
  EXPECT_NEAR(read_limit_of(baseline).tolerance.value_or(0), 0.06 * 10 / 8, 0.0011);
}

TEST(BaselineStatistics, ALinkThatDiffersOnAllHostsGetsItsOwnFigure) {
  std::vector<BaselineHost> hosts;
  for (const char* name : {"a", "b", "c"}) hosts.push_back(host_reading_at(name, {100, 100, 100, 95}));
  const Baseline baseline = make_baseline(hosts, 0.03);
  EXPECT_THAT(baseline.left_out, IsEmpty());
  EXPECT_EQ(read_limit_of(baseline).gbps, 95);
  ASSERT_EQ(read_limit_of(baseline).groups.size(), 1U);
  EXPECT_EQ(read_limit_of(baseline).groups[0].gbps, 100);
  EXPECT_THAT(read_limit_of(baseline).groups[0].links, ElementsAre("GPU 0", "GPU 1", "GPU 2"));
  // On one host, however often it is measured, the same is a fault.
  for (BaselineHost& host : hosts) host.hostname = "a";
  EXPECT_EQ(make_baseline(hosts, 0.03).left_out.size(), 3U);
}

TEST(BaselineStatistics, FiguresOfAnotherSizeAreNotMixedIn) {
  const std::vector hosts = {host_reading_at("small", {98, 98}, 1 << 20), host_reading_at("b", {100, 100})};
  const Baseline baseline = make_baseline(hosts, 0.03);
  EXPECT_THAT(baseline.left_out, ElementsAre(HasSubstr("at 1M, not 1G")));
  EXPECT_EQ(read_limit_of(baseline).gbps, 100);
  EXPECT_EQ(read_limit_of(baseline).bytes, 1U << 30);
}

}  // namespace
}  // namespace xferbench

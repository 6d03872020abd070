#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "presets/collectives/link_traffic.hpp"
#include "presets/collectives/members.hpp"
#include "tests/presets/built_preset.hpp"

namespace xferbench {
namespace {

std::string members_text(const Cluster& cluster, std::optional<int> most = {}) {
  std::string text;
  for (const Executor& member : collective_members(cluster, most)) text += to_text(member, true);
  return text;
}

// The bytes that the transfers of a collective's traffic send, by their source and executor: "R0G1 I".
std::map<std::string, std::uint64_t> bytes_sent(CollectiveKind kind, const Cluster& cluster,
                                                std::uint64_t bytes) {
  const std::vector<Executor> members = collective_members(cluster);
  const TestSpec test = LinkTraffic(members, cluster).test_for(collective_of(kind, members, bytes));
  std::map<std::string, std::uint64_t> sent;
  for (const auto& [number, transfer] : entries_of<Transfer>(test))
    sent[to_text(transfer.route.sources, true) + " " + letter_of(transfer.route.executor.kind)] +=
        transfer.bytes;
  return sent;
}

TEST(CollectiveMembers, TakeEachGpuOnce) {
  const Machine four = make_machine({.gpus = 4});
  EXPECT_EQ(members_text(make_cluster(four, 2), 2), "R0G0R0G1R1G0R1G1");
  Cluster one_host(2, make_cluster(four, 1).front());
  EXPECT_EQ(members_text(one_host), "R0G0R0G1R1G2R1G3");
  EXPECT_EQ(members_text(Cluster(5, one_host.front())), "R0G0R1G1R2G2R3G3");
  one_host[1].collective_library.variables = {"NCCL_HOSTID=other"};
  EXPECT_EQ(members_text(one_host, 1), "R0G0R1G0");
}

TEST(CollectiveMembers, WarnOfLibrariesAndVariablesThatDiffer) {
  Cluster cluster = make_cluster(make_machine({.gpus = 1}), 3);
  for (Machine& machine : cluster) machine.collective_library = {.name = "RCCL", .version = "2.22.3"};
  cluster[1].collective_library.variables = {"NCCL_ALGO=Ring", "NCCL_IB_HCA=mlx5_1"};
  cluster[2].collective_library.version = "2.21.5";
  EXPECT_THAT(unequal_libraries(collective_members(cluster), cluster),
              testing::ElementsAre(testing::StartsWith("rank 2 has RCCL 2.21.5"),
                                   testing::StartsWith("NCCL_ALGO differs between ranks 0 and 1")));
}

TEST(LinkTraffic, IsARingThroughASwitchAndFillsEveryLinkOfAMesh) {
  const Strings all_reduce = {"COLLECTIVES=all_reduce"};
  EXPECT_EQ(
      BuiltPreset("collectives", {shipped_machine("h100-8")}, all_reduce, 8 * kMiB).test(0).entries.size(),
      8);
  EXPECT_EQ(
      BuiltPreset("collectives", {shipped_machine("mi300x-8")}, all_reduce, 8 * kMiB).test(0).entries.size(),
      56);
  for (const char* machine : {"h100-8", "mi300x-8"}) {
    EXPECT_THAT(bytes_sent(CollectiveKind::AllReduce, {shipped_machine(machine)}, 8 * kMiB),
                testing::AllOf(testing::SizeIs(8), testing::Each(testing::Pair(testing::_, 14 * kMiB))));
  }
}

TEST(LinkTraffic, LeavesEachHostThroughAllItsNics) {
  const Cluster cluster = make_cluster(shipped_machine("h100-8"), 2);
  // The ring carries 15 of the 16 shares through each GPU, and out of each host.
  const auto ring = bytes_sent(CollectiveKind::AllGather, cluster, 128 * kMiB);
  EXPECT_EQ(ring.at("R1G3 I"), 15 * kMiB);
  EXPECT_EQ(ring.at("R1G3 G"), 105 * kMiB);
  const auto all_to_all = bytes_sent(CollectiveKind::AllToAll, cluster, 16 * kMiB);
  EXPECT_EQ(all_to_all.at("R1G3 I"), 8 * kMiB);
  EXPECT_EQ(all_to_all.at("R1G3 G"), 7 * kMiB);
  const auto broadcast = bytes_sent(CollectiveKind::Broadcast, cluster, 8 * kMiB);
  EXPECT_EQ(broadcast.at("R0G3 I"), kMiB);
  EXPECT_FALSE(broadcast.contains("R1G3 I"));
}

TEST(LinkTraffic, GoesThroughTheHostWithoutPeerAccessAndNeedsNicsBetweenHosts) {
  const Machine apart = make_machine({.gpus = 2, .peer_access = false});
  EXPECT_THAT(BuiltPreset("collectives", {apart}, {"COLLECTIVES=broadcast"}, kMiB).lines(),
              testing::ElementsAre(testing::ContainsRegex("G0->G0->P0.*P1->G1->G1")));
  EXPECT_THAT(refusal_of("collectives", make_cluster(apart, 2)), testing::HasSubstr("nothing to run"));
}

TEST(CollectivesPreset, ChoosesSizesAndRefusesWhatCannotRun) {
  const Strings broadcast = {"COLLECTIVES=Broadcast_perf", "FIRST_SIZE=1M", "LAST_SIZE=20M"};
  EXPECT_THAT(BuiltPreset("collectives", nvidia_gpus(2), broadcast).sizes(),
              testing::ElementsAre(kMiB, 4 * kMiB, 16 * kMiB, 20 * kMiB));
  EXPECT_THAT(refusal_of("collectives", nvidia_gpus(1)), testing::HasSubstr("needs two GPUs"));
  EXPECT_THAT(refusal_of("collectives", nvidia_gpus(2), {"COLLECTIVES=gather"}),
              testing::HasSubstr("no collective"));
  EXPECT_THAT(refusal_of("collectives", nvidia_gpus(2), broadcast, kMiB), testing::HasSubstr("not both"));
  EXPECT_THAT(refusal_of("collectives", nvidia_gpus(2), {"FIRST_SIZE=2M", "LAST_SIZE=1M"}),
              testing::HasSubstr("larger"));
}

}  // namespace
}  // namespace xferbench

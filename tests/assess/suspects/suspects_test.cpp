#include <gmock/gmock.h>

#include <algorithm>
#include <span>

#include "tests/assess/suspects/fleet_model.hpp"

namespace xferbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using enum FleetEffect;
using Piece = FleetPiece;

constexpr FleetShape kSmallHosts{.hosts = 4, .gpus = 2, .nics = 2};

TEST(Suspects, AWholeGpuHostOrRailIsOneSuspect) {
  for (const bool mesh : {false, true}) {
    for (const FleetEffect effect : {Slow, Dead, Corrupt}) {
      const FleetShape shape{.mesh = mesh, .hosts = 2, .gpus = 4, .nics = 4};
      EXPECT_THAT(suspects_for(shape, {{Piece::Gpu, 1, 2, 0, effect}}), ElementsAre("R1/gpu2 both"));
      EXPECT_THAT(suspects_for(shape, {{Piece::Host, 1, 0, 0, effect}}), ElementsAre("R1 both"));
      EXPECT_THAT(suspects_for(shape, {{Piece::Rail, 0, 3, 0, effect}}), ElementsAre("rail3 both"));
    }
  }
}

TEST(Suspects, ThePartitionsOfACardAreOneSuspect) {
  const FleetShape shape{.mesh = true, .partitions = 2};
  const FleetCheck check =
      check_fleet(shape, {{Piece::Memory, 0, 2}, {Piece::Memory, 0, 3}, {Piece::Memory, 0, 5}});
  ASSERT_THAT(suspects_in(check), ElementsAre("R0/gpu2/memory both", "R0/gpu5/memory both"));
  EXPECT_THAT(check.run.suspects[0].evidence, HasSubstr("the partitions 2, 3 of this card"));
  EXPECT_THAT(suspects_for(shape, {{Piece::Gpu, 0, 2}, {Piece::Memory, 0, 3}}), ElementsAre("R0/gpu2 both"));
}

TEST(Suspects, ARailThatIsSlowOnMostHostsListsThem) {
  const FleetCheck check =
      check_fleet({.hosts = 5, .gpus = 2, .nics = 2},
                  {{Piece::Nic, 0, 1}, {Piece::Nic, 1, 1}, {Piece::Nic, 2, 1}, {Piece::Nic, 4, 1}});
  ASSERT_THAT(suspects_in(check), ElementsAre("rail1 both"));
  EXPECT_THAT(check.run.suspects[0].ranks, ElementsAre(0, 1, 2, 4));
}

TEST(Suspects, AFaultHidesNoOtherOnItsPath) {
  const FleetShape shape{.gpus = 4, .nics = 4};
  EXPECT_THAT(suspects_for(shape, {{Piece::Memory, 0, 1, 0, Dead}, {Piece::Fabric, 0, 1, 0, SlowIn}}),
              ElementsAre("R0/gpu1/memory both", "R0/gpu1/fabric in or R0/gpu1/peer-reads"));
  EXPECT_THAT(
      suspects_for(shape, {{Piece::Memory, 0, 1, 0, Slow, 0.005}, {Piece::HostLink, 0, 1, 0, SlowOut}}),
      ElementsAre("R0/gpu1/memory both", "R0/gpu1/hostlink out"));
  EXPECT_THAT(
      suspects_for(kSmallHosts, {{Piece::Nic, 1, 0, 0, SlowOut, 0.2}, {Piece::Nic, 2, 0, 0, SlowIn, 0.6}}),
      ElementsAre("R1/nic0 out", "R2/nic0 in"));
  EXPECT_THAT(suspects_for(kSmallHosts, {{Piece::GpuDirect, 1, 0}, {Piece::Nic, 2, 0, 0, Dead}}),
              ElementsAre("R1/nic0/gpudirect both", "R2/nic0 both"));
  EXPECT_THAT(suspects_for(kSmallHosts, {{Piece::Rail, 0, 1}, {Piece::Nic, 2, 1, 0, Slow, 0.2}}),
              ElementsAre("rail1 both", "R2/nic1 both"));
  EXPECT_THAT(suspects_for(kSmallHosts, {{Piece::Host, 2}, {Piece::Nic, 2, 1, 0, Dead}}),
              ElementsAre("R2 both", "R2/nic1 both"));
}

TEST(Suspects, ASlowSwitchIsNotTakenForAFaultOfAPartnerThatHasSlowHostMemory) {
  EXPECT_THAT(suspects_for({.hosts = 3, .gpus = 4, .nics = 4, .rails_are_joined = false},
                           {{Piece::Host, 1, 0, 3, Lost},
                            {Piece::Switch, 2, 0, 0, Slow, 0.75},
                            {Piece::Node, 0, 0, 0, Slow, 0.2}}),
              ElementsAre("R1 both", "R0/numa0 both", "R2/switch0 both"));
}

TEST(Suspects, ASlowUplinkIsNotTakenForGpuDirectOnAHostThatHasSlowHostMemory) {
  const FleetFault uplink{.piece = Piece::Uplink, .host = 0, .index = 2, .share = 0.3, .rail = 0};
  EXPECT_THAT(suspects_for({.hosts = 5, .gpus = 4, .nics = 4}, {uplink, {Piece::Node, 4, 0, 0, Slow, 0.03}}),
              ElementsAre("R3-R4/uplink both or R0-R2/uplink", "R4/numa0 both"));
}

TEST(Suspects, ADetourIsHeldAgainstANicThatHasSoundHostMemory) {
  EXPECT_THAT(suspects_for({.mesh = true, .hosts = 7, .gpus = 4, .nics = 4, .rails_are_joined = false},
                           {{Piece::GpuDirect, 3, 2, 0, Slow, 0.72},
                            {Piece::Gpu, 3, 2, 0, Corrupt},
                            {Piece::Node, 4, 0, 0, Corrupt}}),
              ElementsAre("R3/gpu2 both", "R3/nic2/gpudirect both", "R4/numa0 both"));
}

TEST(Suspects, ASecondNumaNodeTellsLinksFromMemory) {
  const FleetShape shape{.gpus = 2, .nics = 2};
  EXPECT_THAT(suspects_for(shape, {{Piece::Node}}), ElementsAre("R0/numa0 both"));
  EXPECT_THAT(suspects_for(shape, {{Piece::HostLink, 0, 0}, {Piece::HostLink, 0, 1}}),
              ElementsAre("R0 both"));
}

TEST(Suspects, ALossThatAllHostLinksOfAHostOrACpuShareIsOneSuspect) {
  const auto slow_links = [](int first, int end, FleetEffect effect) {
    std::vector<FleetFault> faults;
    for (int gpu = first; gpu < end; ++gpu) faults.push_back({Piece::HostLink, 1, gpu, 0, effect, 0.6});
    return faults;
  };
  const FleetShape shape{.hosts = 2};
  const FleetCheck all = check_fleet(shape, slow_links(0, 8, Slow));
  EXPECT_THAT(suspects_in(all), ElementsAre("R1 both"));
  EXPECT_THAT(all.text, HasSubstr("it affects the host links of 8 GPUs alike"));
  EXPECT_THAT(suspects_for(shape, slow_links(4, 8, SlowIn)), ElementsAre("R1/numa1 out"));
  EXPECT_THAT(suspects_for(shape, slow_links(5, 8, Slow)), testing::SizeIs(3));

  std::vector<FleetFault> with_nics = slow_links(0, 8, Slow);
  for (FleetFault& fault : with_nics) fault.piece = Piece::Switch;
  EXPECT_THAT(suspects_for(shape, with_nics), ElementsAre("R1 both"));

  std::vector<FleetFault> with_memory = slow_links(0, 8, Slow);
  with_memory.push_back({Piece::Memory, 1, 3, 0, Dead});
  EXPECT_THAT(suspects_for(shape, with_memory), ElementsAre("R1 both", "R1/gpu3/memory both"));

  std::vector<FleetFault> with_worse = slow_links(0, 8, SlowOut);
  with_worse[2].share = 0.2;
  EXPECT_THAT(suspects_for(shape, with_worse), ElementsAre("R1 out", "R1/gpu2/hostlink out"));
}

TEST(Suspects, NicsThatAreAllNearTheirFloorAreNotTakenForAFaultOfGpuDirect) {
  int failures = 0;
  for (int seed = 1; seed <= 10; ++seed) {
    const FleetCheck check =
        check_fleet({.hosts = 2, .gpus = 2, .nics = 2},
                    {{Piece::Rail, 0, 0, 0, Slow, 0.88}, {Piece::Rail, 0, 1, 0, Slow, 0.88}}, seed);
    failures += check.run.passed ? 0 : 1;
    EXPECT_THAT(suspects_in(check), testing::Each(Not(HasSubstr("gpudirect")))) << seed;
  }
  EXPECT_GT(failures, 0);
}

TEST(Suspects, TwoHostsTellTheirCablesApartOnlyIfTheirRailsAreJoined) {
  FleetShape shape{.hosts = 2, .gpus = 4, .nics = 4};
  const FleetFault cable{.piece = Piece::Nic, .host = 1, .index = 2, .effect = SlowIn, .in_cable = true};
  EXPECT_THAT(suspects_for(shape, {cable}), ElementsAre("R1/nic2 in"));
  shape.rails_are_joined = false;
  EXPECT_THAT(suspects_for(shape, {{Piece::Nic, 1, 2, 0, SlowIn}}), ElementsAre("R1/nic2 in"));
  const FleetCheck check = check_fleet(shape, {cable});
  EXPECT_THAT(suspects_in(check), ElementsAre("R0/nic2 out or R1/nic2"));
  EXPECT_THAT(check.text, HasSubstr("no test could tell it from R1/nic2"));
}

TEST(Suspects, ALinkThatIsItsGpusOnlyOneIsNotToldFromTheirPorts) {
  EXPECT_THAT(suspects_for({.mesh = true, .gpus = 2, .nics = 2}, {{Piece::DirectLink, 0, 0, 1, SlowOut}}),
              ElementsAre("R0/gpu0-gpu1 out or R0/gpu0/fabric or R0/gpu1/fabric"));
}

TEST(Suspects, ASwitchIsToldFromItsDevicesByTheTrafficBetweenThem) {
  for (const int hosts : {1, 3}) {
    const FleetShape shape{.hosts = hosts, .gpus = 4, .nics = 4};
    EXPECT_THAT(suspects_for(shape, {{Piece::Switch, 0, 2, 0, Slow, 0.8}}), ElementsAre("R0/switch2 both"));
    EXPECT_THAT(suspects_for(shape, {{Piece::Switch, 0, 2, 0, Corrupt}}), ElementsAre("R0/switch2 both"));
    EXPECT_THAT(suspects_for(shape, {{Piece::HostLink, 0, 2}, {Piece::Nic, 0, 2}}),
                ElementsAre("R0/gpu2/hostlink both or R0/switch2", "R0/nic2 both or R0/switch2"));
  }
  EXPECT_THAT(suspects_for({.hosts = 2, .gpus = 2, .nics = 2},
                           {{Piece::Switch, 0, 0}, {Piece::Switch, 0, 1}, {Piece::Switch, 1, 1}}),
              ElementsAre("R0/switch0 both", "R0/switch1 both", "R1/switch1 both"));
}

TEST(Suspects, AHostByItselfCrossesRailsOnlyForAFaultAndWaitsForOneDeadLinkAtMost) {
  const FleetShape shape{.gpus = 4, .nics = 4, .rails_are_joined = false};
  const auto failed_tests = [](const FleetCheck& check) {
    return std::ranges::count(check.run.tests, false, &JudgedTest::passed);
  };
  const FleetCheck sound = check_fleet(shape, {});
  EXPECT_TRUE(sound.run.passed);
  EXPECT_EQ(failed_tests(sound), 0);
  EXPECT_THAT(sound.text, HasSubstr("does not cross the port or the cable"));
  const FleetCheck slow = check_fleet(shape, {{Piece::Nic, 0, 1, 0, SlowIn}, {Piece::Nic, 0, 3}});
  EXPECT_THAT(suspects_in(slow), ElementsAre("R0/nic1 both", "R0/nic3 both"));
  EXPECT_EQ(failed_tests(slow), 1);
}

TEST(Suspects, ALostRankIsOneSuspectAndTheOthersAreJudged) {
  const FleetCheck check =
      check_fleet(kSmallHosts, {{Piece::Host, 2, 0, 3, Lost}, {Piece::Nic, 1, 0, 0, SlowOut}});
  EXPECT_THAT(suspects_in(check), ElementsAre("R2 both", "R1/nic0 out"));
  EXPECT_THAT(check.text, Not(HasSubstr("INCOMPLETE")));
}

TEST(Rounds, OnlyThoseAtGrowingDistancesGrowWithTheHosts) {
  const auto tests_for = [](int hosts) {
    return check_fleet({.hosts = hosts, .gpus = 1, .nics = 1},
                       {{Piece::Nic, 3, 0, 0, Dead}, {Piece::Nic, 9, 0, 0, SlowOut}, {Piece::Memory, 12}});
  };
  const FleetCheck few = tests_for(18);
  const FleetCheck many = tests_for(130);
  EXPECT_EQ(many.surveyed, few.surveyed);
  // Each of the survey's tests may be repeated for a disturbed figure.
  const auto planned = [](const FleetCheck& check) {
    return std::ranges::count_if(check.run.tests, [](const JudgedTest& test) {
      return test.label.find("measurement") == std::string::npos;
    });
  };
  EXPECT_EQ(planned(many), planned(few) + 3);
  EXPECT_EQ(suspects_in(many), suspects_in(few));
}

TEST(Rounds, AllRailsRunAtOnce) {
  const FleetCheck check = check_fleet({.hosts = 2}, {});
  const auto survey = std::span(check.run.tests).first(check.surveyed);
  for (const char* title : {"NIC to NIC", "RDMA from GPU", "RDMA into GPU"}) {
    EXPECT_EQ(
        std::ranges::count_if(survey, [&](const JudgedTest& test) { return test.label.starts_with(title); }),
        2)
        << title;
  }
}

TEST(Checks, EachLinkThatFailsPointsAtItsSuspect) {
  const FleetCheck check = check_fleet(kSmallHosts, {{Piece::Memory, 0, 1}, {Piece::Nic, 2, 1, 0, SlowIn}});
  ASSERT_THAT(suspects_in(check), ElementsAre("R0/gpu1/memory both", "R2/nic1 in"));
  const auto nics = std::ranges::find(check.run.checks, "NIC to NIC", &Check::name);
  ASSERT_NE(nics, check.run.checks.end());
  EXPECT_EQ(nics->links.size(), 8U);
  for (const CheckedLink& link : nics->links) {
    const bool is_slow = link.peer_rank == 2 && link.rail == 1;
    EXPECT_EQ(link.state, is_slow ? CheckState::Slow : CheckState::Pass) << link.name;
    EXPECT_EQ(link.suspect, is_slow ? std::optional<size_t>(1) : std::nullopt) << link.name;
  }
}

TEST(OneJudge, DoctorAndOverviewNameTheSameSuspects) {
  const std::vector<FleetFault> dead = {{Piece::Nic, 2, 1, 0, Dead}};
  for (const char* preset : {"doctor", "overview"}) {
    const FleetCheck check = check_fleet(kSmallHosts, dead, 1, preset);
    EXPECT_THAT(suspects_in(check), ElementsAre("R2/nic1 both")) << check.text;
    EXPECT_THAT(check.text, HasSubstr("Suspects:\n R2/nic1 on host2 [mlx5_1, 0000:30:00.0"));
  }
  const FleetCheck slow = check_fleet(kSmallHosts, {{Piece::Nic, 2, 1}}, 1, "overview");
  EXPECT_TRUE(slow.run.passed);
  EXPECT_THAT(slow.run.suspects, IsEmpty());
  EXPECT_THAT(slow.text, HasSubstr("Look at R2/nic1 on host2"));
}

}  // namespace
}  // namespace xferbench

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "tests/assess/suspects/fleet_model.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using enum FleetEffect;
using Piece = FleetPiece;

TEST(Uplinks, TheHostsBehindABadUplinkAreOneSuspect) {
  for (const FleetEffect effect : {Slow, Dead}) {
    const FleetCheck check =
        check_fleet({.hosts = 32, .gpus = 2, .nics = 2}, {{Piece::Uplink, 8, 15, 0, effect}});
    ASSERT_THAT(suspects_in(check), ElementsAre("R8-R15/uplink both"));
    EXPECT_THAT(check.run.suspects[0].ranks, ElementsAre(8, 9, 10, 11, 12, 13, 14, 15));
    EXPECT_EQ(check.run.suspects[0].host, "host8 to host15");
  }
}

TEST(Uplinks, AFabricThatIsOversubscribedEverywherePasses) {
  const FleetCheck check =
      check_fleet({.hosts = 32, .gpus = 1, .nics = 1}, {{Piece::Uplink, 0, 7, 0, Slow, 0.25},
                                                        {Piece::Uplink, 8, 15, 0, Slow, 0.25},
                                                        {Piece::Uplink, 16, 23, 0, Slow, 0.25},
                                                        {Piece::Uplink, 24, 31, 0, Slow, 0.25}});
  EXPECT_TRUE(check.run.passed) << check.text;
  EXPECT_THAT(check.text, HasSubstr("No test can tell whether the fabric is built so"));
}

constexpr FleetShape kThirtyTwoHosts{.hosts = 32, .gpus = 1, .nics = 1};

TEST(Uplinks, AnUplinkOfMostHostsIsNamedByEitherOfItsSides) {
  EXPECT_THAT(suspects_for(kThirtyTwoHosts, {{Piece::Uplink, 4, 27, 0, SlowOut, 0.1}}),
              ElementsAre("R4-R27/uplink out"));
  EXPECT_THAT(suspects_for(kThirtyTwoHosts, {{Piece::Uplink, 0, 23, 0, Slow, 0.1}}),
              ElementsAre("R24-R31/uplink both or R0-R23/uplink"));
}

// With its direction, and with no alternative but the other side of the same uplink.
void expect_only_uplink(const FleetShape& shape, const FleetFault& fault) {
  const std::string own = fault.part() + " " + fault.direction();
  const std::vector<std::string> named = suspects_for(shape, {fault});
  SCOPED_TRACE(fmt::format("{} of {} hosts, at {:.2f}", own, shape.hosts, fault.share));
  if (fault.host > 0 && fault.index < shape.hosts - 1) {
    EXPECT_THAT(named, ElementsAre(own));
    return;
  }
  FleetFault other = fault;
  other.host = fault.host == 0 ? fault.index + 1 : 0;
  other.index = fault.host == 0 ? shape.hosts - 1 : fault.host - 1;
  other.effect = fault.effect == SlowIn ? SlowOut : fault.effect == SlowOut ? SlowIn : fault.effect;
  EXPECT_THAT(named,
              ElementsAre(testing::AnyOf(own + " or " + other.part(),
                                         other.part() + " " + other.direction() + " or " + fault.part())));
}

TEST(Uplinks, HalfOrAThirdOfTheHostsFailAndAreNamed) {
  for (const auto& [hosts, behind] : std::initializer_list<std::pair<int, int>>{
           {4, 2}, {5, 2}, {6, 2}, {6, 3}, {7, 3}, {8, 4}, {12, 4}, {16, 8}}) {
    for (const int first : {0, 1}) {
      for (const auto& [effect, share] : {std::pair(Slow, 0.04), std::pair(Slow, 0.5), std::pair(Slow, 0.75),
                                          std::pair(SlowOut, 0.75), std::pair(Dead, 1.0)})
        expect_only_uplink({.hosts = hosts, .gpus = 1, .nics = 1},
                           {Piece::Uplink, first, first + behind - 1, 0, effect, share});
    }
  }
  const FleetCheck half = check_fleet(kThirtyTwoHosts, {{Piece::Uplink, 0, 15}});
  EXPECT_FALSE(half.run.passed);
  EXPECT_THAT(half.text, HasSubstr("give that figure as `nic_distant` in --limits"));
}

TEST(Uplinks, OneRailIsEnough) {
  for (const int hosts : {4, 8}) {
    for (const FleetEffect effect : {Slow, SlowIn})
      expect_only_uplink(
          {.hosts = hosts, .gpus = 2, .nics = 2},
          {.piece = Piece::Uplink, .host = 1, .index = hosts / 2, .effect = effect, .rail = 1});
  }
}

TEST(Uplinks, ASingleHostsNicsClearEachOther) {
  for (const int hosts : {2, 3, 8}) {
    for (const FleetEffect effect : {Slow, SlowOut, Dead})
      expect_only_uplink({.hosts = hosts, .gpus = 2, .nics = 2}, {Piece::Uplink, 0, 0, 0, effect});
  }
}

TEST(Uplinks, AreNamedBesideANicThatNoTestCanTellFromThem) {
  const FleetShape shape{.hosts = 8, .gpus = 1, .nics = 1};
  EXPECT_THAT(suspects_for(shape, {{Piece::Uplink, 0, 6, 0, Slow, 0.05}}),
              ElementsAre("R7/nic0 both or R7-R7/uplink or R0-R6/uplink"));
  EXPECT_THAT(suspects_for(shape, {{Piece::Uplink, 3, 4, 0, Slow, 0.2}, {Piece::Nic, 3, 0, 0, Dead}}),
              ElementsAre("R3/nic0 both", "R4/nic0 both or R3-R4/uplink or R4-R4/uplink"));
  EXPECT_THAT(
      suspects_for({.hosts = 3, .gpus = 2, .nics = 2, .rails_are_joined = false}, {{Piece::Uplink, 1, 1}}),
      ElementsAre("R1 both or R1-R1/uplink"));
  // Its loopback shows that this fault lies inside the NIC.
  EXPECT_THAT(suspects_for(shape, {{Piece::Nic, 7}}), ElementsAre("R7/nic0 both"));
}

TEST(Uplinks, AFurtherTestShowsOnWhichSideASlowFirstHostIs) {
  const FleetShape shape{.hosts = 12, .gpus = 1, .nics = 1};
  const FleetFault slow_host{Piece::Host, 0, 0, 0, Slow, 0.6};
  EXPECT_THAT(suspects_for(shape, {slow_host, {Piece::Uplink, 1, 2, 0, SlowIn, 0.6}}),
              ElementsAre("R1-R2/uplink in", "R0 both"));
  EXPECT_THAT(suspects_for(shape, {slow_host, {Piece::Uplink, 0, 2, 0, SlowIn, 0.4}}),
              ElementsAre("R0-R2/uplink in or R3-R11/uplink", "R0 both"));
}

TEST(Uplinks, TwoWithHalfOfTheHostsBetweenThemFail) {
  const FleetShape shape{.hosts = 16, .gpus = 1, .nics = 1};
  EXPECT_THAT(suspects_for(shape, {{Piece::Uplink, 1, 4}, {Piece::Uplink, 9, 12}}),
              ElementsAre("R1-R4/uplink both", "R9-R12/uplink both"));
  EXPECT_THAT(suspects_for(shape, {{Piece::Uplink, 1, 4}, {Piece::Uplink, 5, 8}}),
              ElementsAre("R1-R8/uplink both"));
  // Here the switch of the other eight hosts has an uplink of the same rate.
  EXPECT_THAT(
      suspects_for(shape,
                   {{Piece::Uplink, 0, 3}, {Piece::Uplink, 4, 7}, {Piece::Uplink, 8, 15, 0, Slow, 0.25}}),
      IsEmpty());
}

TEST(Uplinks, ANetworkThatIsSlowBetweenAllHostsAccusesNoNic) {
  for (const int hosts : {3, 4, 9}) {
    std::vector<FleetFault> uplinks;
    uplinks.reserve(hosts);
    for (int host = 0; host < hosts; ++host) uplinks.push_back({Piece::Uplink, host, host});
    EXPECT_THAT(suspects_for({.hosts = hosts, .gpus = 4, .nics = 4}, uplinks),
                ElementsAre(fmt::format("R0-R{}/uplink both", hosts - 1)));
  }
}

TEST(Uplinks, ThreeOrMoreAlikeMayBeTheFabricsDesign) {
  for (const int behind : {2, 3, 12}) {
    for (const double share : {0.3, 0.7}) {
      std::vector<FleetFault> uplinks;
      for (const int first : {0, behind, 2 * behind})
        uplinks.push_back({Piece::Uplink, first, first + behind - 1, 0, Slow, std::max(share, 1.0 / behind)});
      const FleetCheck check = check_fleet({.hosts = 3 * behind, .gpus = 1, .nics = 1}, uplinks);
      EXPECT_THAT(suspects_in(check), IsEmpty()) << behind << " hosts each, at " << share;
      EXPECT_THAT(check.text, HasSubstr("No test can tell whether the fabric is built so"));
    }
  }
}

TEST(Uplinks, ALimitForDistantFlowsSettlesWhatTheFabricIsBuiltFor) {
  const ScratchFolder folder;
  const auto check_with = [&](int gbps, const std::vector<FleetFault>& faults) {
    const std::string text =
        R"({"schema": 1, "limits": [{"name": "fabric", "checks": {"nic_distant": {"gbps": )" +
        std::to_string(gbps) + "}}}]}";
    return check_fleet(kThirtyTwoHosts, faults, 1, "healthcheck", folder.write("limits.json", text));
  };
  const FleetFault half{Piece::Uplink, 0, 15, 0, Slow, 0.25};
  EXPECT_THAT(suspects_in(check_with(40, {half})), ElementsAre("R0-R15/uplink both or R16-R31/uplink"));
  EXPECT_THAT(
      suspects_in(check_with(40, {{Piece::Uplink, 0, 7}, {Piece::Uplink, 8, 15}, {Piece::Uplink, 16, 23}})),
      ElementsAre("R0-R31/uplink both"));
  for (const FleetCheck& check :
       {check_with(10, {half}), check_with(10, {{Piece::Uplink, 0, 7, 0, Slow, 0.25}}), check_with(40, {})}) {
    EXPECT_TRUE(check.run.passed) << check.text;
    EXPECT_THAT(check.text, Not(HasSubstr("No test can tell")));
  }
}

}  // namespace
}  // namespace xferbench

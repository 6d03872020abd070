// Plants faults at random, and holds the suspects against them.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/assess/suspects/random_case.hpp"

namespace xferbench {
namespace {

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define XFERBENCH_SANITIZED
#endif
#endif
#if defined(NDEBUG) && !defined(XFERBENCH_SANITIZED)
constexpr int kCases = 1200;
constexpr int kMostHosts = 1024;
#else
constexpr int kCases = 100;
constexpr int kMostHosts = 32;
#endif

bool names(const Suspect& suspect, const FleetFault& fault) {
  return suspect.part == fault.part() || std::ranges::count(suspect.alternatives, fault.part()) > 0;
}

bool doubts_only_uplinks(const Suspect& suspect) {
  return std::ranges::all_of(suspect.alternatives,
                             [](const std::string& part) { return part.ends_with("/uplink"); });
}

// Where the faults are apart, the suspects are exactly the planted parts.
std::vector<std::string> mistakes_in(const FleetCheck& check, const RandomCase& made) {
  std::vector<std::string> mistakes;
  if (check.run.passed) mistakes.emplace_back("passed");
  for (const FleetFault& fault : made.faults) {
    const auto suspect =
        std::ranges::find_if(check.run.suspects, [&](const Suspect& one) { return names(one, fault); });
    if (suspect == check.run.suspects.end()) {
      mistakes.push_back("missed " + fault.part());
    } else if (!suspect->alternatives.empty() &&
               !(made.may_be_an_uplink(fault) && doubts_only_uplinks(*suspect))) {
      if (!made.cannot_be_singled_out(fault)) mistakes.push_back("unsure of " + fault.part());
    } else if (name_of(suspect->direction) != fault.direction()) {
      if (suspect->direction != Direction::Both || !made.has_no_telling_direction(fault))
        mistakes.push_back("wrong direction of " + fault.part());
    }
  }
  for (const Suspect& suspect : check.run.suspects) {
    if (std::ranges::none_of(made.faults, [&](const FleetFault& fault) { return names(suspect, fault); }))
      mistakes.push_back("accused " + suspect.part);
  }
  return mistakes;
}

bool is_piece_of(const Part& piece, const Part& whole) {
  const bool of_nic = piece.kind == PartKind::Nic || piece.kind == PartKind::GpuDirect;
  if (whole.kind == PartKind::Rail) return piece.kind == PartKind::Nic && piece.index == whole.index;
  // The hosts of a rail that are named may lack those whose NIC is faulty too.
  if (whole.kind == PartKind::Uplink)
    return piece.kind == whole.kind && piece.rank >= whole.rank && piece.index <= whole.index;
  if (piece.kind == PartKind::Rail || piece.kind == PartKind::Uplink || piece.rank != whole.rank)
    return false;
  const bool is_link = piece.kind == PartKind::DirectLink;
  const bool has_index = piece.index == whole.index || (is_link && piece.other == whole.index);
  switch (whole.kind) {
    case PartKind::Host:
      return true;
    case PartKind::HostFabric:
      return is_link || piece.kind == PartKind::FabricPort;
    case PartKind::Gpu:
      return has_index && !of_nic && piece.kind != PartKind::NumaNode && piece.kind != PartKind::PcieSwitch &&
             piece.kind != PartKind::Host;
    case PartKind::FabricPort:
      return has_index && is_link;
    default:
      return false;
  }
}

// Whether to mend one of a suspect's candidates is to work on this faulty part.
bool leads_to(const Suspect& suspect, const FleetFault& fault, const RandomCase& made) {
  const Part planted = part_named(fault.part()).value();
  const auto overlaps = [&](const std::string& name) {
    const Part part = part_named(name).value();
    return part == planted || is_piece_of(part, planted) || is_piece_of(planted, part);
  };
  // Slow flows that two uplinks share, or that fit no group, show only that the fault is between the hosts.
  const bool is_between_hosts = suspect.evidence.find("lie in a switch on this path") != std::string::npos ||
                                (suspect.part.ends_with("/uplink") &&
                                 std::ranges::count(made.faults, FleetPiece::Uplink, &FleetFault::piece) > 1);
  return (fault.piece == FleetPiece::Uplink && is_between_hosts) || overlaps(suspect.part) ||
         std::ranges::any_of(suspect.alternatives, overlaps);
}

// Where faults overlap, one may hide another, and a larger part may stand for its faulty pieces. Every
// suspect must still lead to a fault. Once those are mended, another check must go on in the same way, until
// all that is left looks sound or is stated as a doubt.
std::vector<std::string> mistakes_while_mending(FleetCheck check, RandomCase made, int seed) {
  std::vector<std::string> mistakes;
  while (!check.run.passed) {
    for (const Suspect& suspect : check.run.suspects) {
      if (std::ranges::none_of(made.faults,
                               [&](const FleetFault& fault) { return leads_to(suspect, fault, made); }))
        mistakes.push_back(fmt::format("accused {} for {}", suspect.part, made.description()));
    }
    const RandomCase before = made;
    const size_t mended = std::erase_if(made.faults, [&](const FleetFault& fault) {
      return std::ranges::any_of(check.run.suspects,
                                 [&](const Suspect& one) { return leads_to(one, fault, before); });
    });
    if (mended == 0) mistakes.push_back("named no fault of " + made.description());
    if (!mistakes.empty() || made.faults.empty()) return mistakes;
    check = check_fleet(made.shape, made.faults, seed);
  }
  const bool doubts_fabric = check.text.find("No test can tell whether the fabric") != std::string::npos &&
                             std::ranges::count(made.faults, FleetPiece::Uplink, &FleetFault::piece) > 1;
  for (const FleetFault& fault : made.faults) {
    if (fault.piece == FleetPiece::Uplink ? !doubts_fabric : !made.looks_sound(fault))
      mistakes.push_back("passed with " + fault.part());
  }
  return mistakes;
}

class RandomFaults : public testing::Test {
 protected:
  void check_case(int number, const FleetShape& shape) {
    const RandomCase made = random_case(number, shape);
    check_case(number, made, made.faults_are_apart());
  }

  void check_case(int number, const RandomCase& made, bool apart) {
    const FleetCheck check = check_fleet(made.shape, made.faults, number);
    const std::vector<std::string> mistakes =
        apart ? mistakes_in(check, made) : mistakes_while_mending(check, made, number);
    EXPECT_TRUE(mistakes.empty()) << fmt::format(
        "case {}, faults {}: {}\n  {}\n  suspects: {}", number, apart ? "apart" : "overlapping",
        made.description(), fmt::join(mistakes, ", "), fmt::join(suspects_in(check), ", "));
    for (const FleetFault& fault : made.faults) planted.emplace(fault.piece, fault.effect);
    ++(apart ? cases_apart_ : cases_overlapping_);
    most_tests_ = std::max(most_tests_, check.run.tests.size() - check.surveyed);
    most_batches_ = std::max(most_batches_, check.batches);
  }

  void TearDown() override {
    fmt::print(
        "{} cases with faults apart, {} overlapping. After the survey: at most {} tests, in {} batches\n",
        cases_apart_, cases_overlapping_, most_tests_, most_batches_);
  }

  std::set<std::pair<FleetPiece, FleetEffect>> planted;

 private:
  int cases_apart_ = 0;
  int cases_overlapping_ = 0;
  size_t most_tests_ = 0;
  size_t most_batches_ = 0;
};

TEST_F(RandomFaults, EachIsNamedWithItsDirectionAndNoSoundPartIs) {
  for (int number = 0; number < kCases; ++number) check_case(number, random_shape(number, kMostHosts));
  constexpr size_t kPiecesAndEffects = 13 * 5 + 1;
  if (kCases >= 1000) {
    EXPECT_EQ(planted.size(), kPiecesAndEffects);
  }
}

TEST_F(RandomFaults, AnUplinkOfAnyNumberOfHostsIsFoundBesideThem) {
  for (int number = 0; number < kCases / 4; ++number)
    check_case(number, random_case_with_uplink(number, random_shape(number, 32)), false);
}

// Every build runs these, since each needs a rule that few other cases do.
TEST_F(RandomFaults, TheSameHoldsWhereOneFaultSpoilsTheTestsOfAnother) {
  for (const int number : {81,    89,    541,   744,   862,   967,   1002,  1160,  1270,  1275,  1425,  1463,
                           1575,  1615,  1635,  1745,  1873,  2066,  2110,  2229,  2460,  2560,  2721,  5226,
                           6598,  6690,  6762,  8079,  8556,  9147,  9531,  9571,  9629,  11003, 11341, 12145,
                           12245, 12563, 14111, 14204, 14777, 14942, 17044, 17136, 21203, 21673, 21887})
    check_case(number, random_shape(number, 1024));
  for (const int number :
       {113,  147,  201,   239,   274,   286,   541,   2547,  5006,  5058,  5134,  5153,  5559,  7667,
        8018, 9308, 11401, 11685, 14796, 14877, 16220, 16486, 20239, 20547, 20797, 21301, 21464, 21529})
    check_case(number, random_case_with_uplink(number, random_shape(number, 32)), false);
}

TEST_F(RandomFaults, TheSameHoldsForManyHostsOfEightGpusAndNics) {
  for (const auto& [number, hosts] :
       {std::pair(2002, kMostHosts / 8), std::pair(2003, kMostHosts / 16), std::pair(2004, kMostHosts / 16)})
    check_case(number, {.mesh = number % 2 == 1, .hosts = hosts});
}

TEST(RandomShapes, ASoundClusterHasNoSuspect) {
  for (int number = 1; number < kCases / 12; ++number) {
    const FleetCheck check = check_fleet(random_shape(number, kMostHosts), {}, number);
    EXPECT_TRUE(check.run.passed && check.run.suspects.empty()) << "case " << number << '\n' << check.text;
  }
}

}  // namespace
}  // namespace xferbench

#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "presets/preset.hpp"
#include "presets/shapes/readings.hpp"

// Which faults `selftest` plants, and in which work.

namespace xferbench {

struct PlantedFault {
  Fault fault;
  FailureKind diagnosis;
};

inline constexpr std::array<PlantedFault, 11> kPlantedFaults = {{
    {Fault::Skip, FailureKind::NeverWritten},
    {Fault::SkipAfterWarmup, FailureKind::NeverWritten},
    {Fault::SelfCopy, FailureKind::NeverWritten},
    {Fault::Short, FailureKind::NeverWritten},
    {Fault::Overrun, FailureKind::OutOfBounds},
    {Fault::Underrun, FailureKind::OutOfBounds},
    {Fault::BitFlip, FailureKind::FlippedBits},
    {Fault::Swap, FailureKind::ForeignData},
    {Fault::Shift, FailureKind::ForeignData},
    {Fault::ShortRead, FailureKind::WrongChecksum},
    {Fault::DropPong, FailureKind::Stall},
}};

struct SelftestTrials {
  std::vector<std::string> names;  // of the subjects that are tested
  // Each trial's subject and fault. Test 2i is the control of trial i, and test 2i + 1 has the fault.
  std::vector<Place> places;
  std::map<std::string, std::vector<std::string>> skipped;  // by reason
};

// Adds the tests of all trials to `tests`, which is empty.
SelftestTrials plan_selftest(const PresetInput& input, std::vector<PresetTest>& tests);

}  // namespace xferbench

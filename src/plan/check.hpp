#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "model/test_spec.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// A refusal for which one entry is to blame.
class IllegalEntry : public InputError {
 public:
  IllegalEntry(size_t number, const std::string& message) : InputError(message), number_(number) {}
  [[nodiscard]] size_t number() const { return number_; }

 private:
  size_t number_;
};

// Returns the warnings of a test that can run. Otherwise throws InputError with cause and cure:
// absent hardware, memory out of reach, a setting that cannot take effect, too little free memory.
// Without `shows_figures`, it does not warn of what only changes the test's speed.
std::vector<std::string> check_test(const TestSpec& test, const Settings& settings, const Cluster& cluster,
                                    bool shows_figures = true);

// Throws InputError for a setting that this hardware cannot honour in any test. Part of check_test.
void check_settings(const Settings& settings, const Cluster& cluster);

// The cause and the cure, if these settings cannot apply to a transfer that has a piece size.
std::optional<std::string> why_settings_bar_pieces(const Transfer& transfer, const Settings& settings);

// What the test's memory letters mean on this hardware, where that is not what they mean on AMD.
std::vector<std::string> memory_notes(const TestSpec& test, const Cluster& cluster);

// The first entry of the test that the fault of --inject applies to.
struct FaultTarget {
  size_t entry = 0;    // its number in the test: a transfer's, or for drop-pong a ping-pong's
  size_t partner = 0;  // for swap, the other transfer
};

// In a collective, drop-pong keeps the last GPU from calling the library.
bool applies_to_collectives(Fault fault);

// Throws InputError, saying what the fault needs, if it applies to nothing here.
FaultTarget fault_target(const TestSpec& test, const Settings& settings, const Cluster& cluster);

}  // namespace xferbench

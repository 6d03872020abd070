#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "cli/session.hpp"
#include "presets/preset.hpp"

// For a preset that pairs ranks. Only rank 0 holds its tests, and sends every other rank the entries that the
// rank has a share in. So no other rank does work for each pair.

namespace xferbench {

// On rank 0. Each call of send() or end() answers one receive_share() of every other rank.
class ShareSender {
 public:
  // Make it before the preset is built, which may change the settings on this rank alone.
  explicit ShareSender(const Session& session) : session_(session), settings_of_others_(session.settings) {}

  // `position` is the test's place among the experiment's tests, or in its series.
  void send(const PresetTest& test, size_t position) const;
  void end() const;

 private:
  const Session& session_;
  Settings settings_of_others_;
};

// This rank's share of the next test, which may have no entries. Empty after the last test.
std::optional<PresetTest> receive_share(const Session& session,
                                        const std::function<TestSpec(size_t position)>& build_whole_test);

}  // namespace xferbench

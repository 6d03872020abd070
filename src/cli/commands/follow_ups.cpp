#include "cli/commands/follow_ups.hpp"

#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <optional>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "cli/commands/adjustments.hpp"
#include "run/test_wire.hpp"

namespace xferbench {
namespace {

struct SentTest {
  std::vector<WireEntry> entries;
  SettingValues adjustments;
  bool watched = false;
};

void serialize(auto& archive, SentTest& test) { archive(test.entries, test.adjustments, test.watched); }

SentTest to_send(const PresetTest& test, const Settings& settings) {
  SentTest sent{.adjustments = adjustments_between(settings, settings_for(test, settings)),
                .watched = test.watched};
  for (const Entry& entry : test.spec.entries) {
    std::optional<WireEntry> wire = to_wire(entry);
    if (!wire) throw RunError(test.label + ": a probe cannot be sent to the other ranks");
    sent.entries.push_back(std::move(*wire));
  }
  return sent;
}

PresetTest as_received(SentTest sent) {
  PresetTest test{.adjust = adjuster(std::move(sent.adjustments)), .watched = sent.watched};
  for (WireEntry& entry : sent.entries) test.spec.entries.push_back(from_wire(std::move(entry)));
  return test;
}

}  // namespace

std::vector<PresetTest> broadcast_follow_ups(std::vector<PresetTest> tests, const Session& session) {
  if (session.communicator->size() == 1) return tests;
  std::vector<SentTest> sent;
  sent.reserve(tests.size());
  for (const PresetTest& test : tests) sent.push_back(to_send(test, session.settings));
  const std::string bytes = session.communicator->broadcast(pack(sent));
  if (session.is_rank_zero()) return tests;
  std::vector<PresetTest> received;
  for (SentTest& test : unpack<std::vector<SentTest>>(bytes))
    received.push_back(as_received(std::move(test)));
  return received;
}

}  // namespace xferbench

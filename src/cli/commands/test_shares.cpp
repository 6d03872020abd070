#include "cli/commands/test_shares.hpp"

#include <algorithm>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "cli/commands/adjustments.hpp"
#include "model/entry_locations.hpp"
#include "plan/check.hpp"
#include "plan/counts.hpp"
#include "run/test_wire.hpp"

namespace xferbench {
namespace {

struct SentShare {
  size_t position = 0;
  size_t whole_size = 0;
  int fair_count = 0;
  SettingValues adjustments;
  std::map<size_t, WireEntry> entries;  // by number
};

void serialize(auto& archive, SentShare& share) {
  archive(share.position, share.whole_size, share.fair_count, share.adjustments, share.entries);
}

bool can_be_divided(const TestSpec& test) {
  const auto is_plain_transfer = [](const Entry& entry) {
    return std::holds_alternative<Transfer>(entry) && !touches_storage(std::get<Transfer>(entry).route);
  };
  return std::ranges::all_of(test.entries, is_plain_transfer) ||
         count_of<PingPong>(test) == test.entries.size();
}

std::map<int, std::vector<size_t>> numbers_by_rank(const TestSpec& test) {
  std::map<int, std::vector<size_t>> by_rank;
  for (size_t number = 0; number < test.entries.size(); ++number) {
    for_each_location(test.entries[number], [&](const auto& used) {
      std::vector<size_t>& numbers = by_rank[used.rank];
      if (numbers.empty() || numbers.back() != number) numbers.push_back(number);
    });
  }
  return by_rank;
}

SentShare with_entries(SentShare share, const TestSpec& test, const std::vector<size_t>& numbers) {
  for (const size_t number : numbers) share.entries.emplace(number, to_wire(test.entries[number]).value());
  return share;
}

}  // namespace

void ShareSender::send(const PresetTest& test, size_t position) const {
  const TestSpec& whole = test.spec;
  if (!can_be_divided(whole)) throw RunError(test.label + ": this test cannot be divided among the ranks");
  const Settings settings = settings_for(test, session_.settings);
  SentShare of_all{.position = position,
                   .whole_size = whole.entries.size(),
                   .fair_count = has_open_counts(whole) ? fair_count(whole, settings, session_.cluster) : 0,
                   .adjustments = adjustments_between(settings_of_others_, settings)};
  // A planted fault may make its entries touch other ranks, so every rank gets them.
  if (settings.run.inject != Fault::None) {
    const FaultTarget target = fault_target(whole, settings, session_.cluster);
    of_all = with_entries(std::move(of_all), whole, {target.entry, target.partner});
  }
  Answers shares{pack(of_all)};
  for (const auto& [rank, numbers] : numbers_by_rank(whole)) {
    if (rank != 0) shares.own[rank] = pack(with_entries(of_all, whole, numbers));
  }
  session_.communicator->exchange("", [&](const Messages&) { return std::move(shares); });
}

void ShareSender::end() const {
  session_.communicator->exchange("", [](const Messages&) { return Answers(); });
}

std::optional<PresetTest> receive_share(const Session& session,
                                        const std::function<TestSpec(size_t position)>& build_whole_test) {
  const std::string bytes = session.communicator->exchange("", nullptr);
  if (bytes.empty()) return std::nullopt;
  auto sent = unpack<SentShare>(bytes);
  PresetTest test{.adjust = adjuster(std::move(sent.adjustments))};
  TestShare share{.whole_size = sent.whole_size,
                  .fair_count = sent.fair_count,
                  .build_whole = std::bind_front(build_whole_test, sent.position)};
  for (auto& [number, entry] : sent.entries) {
    share.numbers.push_back(number);
    test.spec.entries.push_back(from_wire(std::move(entry)));
  }
  test.spec.share = std::make_shared<const TestShare>(std::move(share));
  return test;
}

}  // namespace xferbench

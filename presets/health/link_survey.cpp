#include "presets/health/link_survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "assess/links/round_schedule.hpp"
#include "base/units.hpp"
#include "presets/health/link_pingpong.hpp"

namespace xferbench {
namespace {

TestSpec& test_for_link(std::vector<PresetTest>& tests, size_t index, const auto& make_label) {
  if (index == tests.size()) return tests.emplace_back(PresetTest{.label = make_label()}).spec;
  PresetTest& shared = tests.at(index);
  if (!shared.label.ends_with(" and others")) shared.label += " and others";
  return shared.spec;
}

}  // namespace

bool LinkSurvey::keeps(const SurveyLink& link, bool begins_test) {
  if (keeps_all_ || siblings_.found()) return keeps_all_ || begins_test;
  siblings_.add(link);
  return true;
}

void LinkSurvey::add(const LinkSource& links, std::uint64_t bytes, std::vector<PresetTest>& tests) {
  const size_t first = tests.size();
  RoundSchedule rounds;
  links([&](SurveyLink&& link) {
    if (!link.unusable.empty()) {
      if (keeps(link, false)) entries_.push_back({std::move(link)});
      return;
    }
    const size_t index = first + rounds.claim(link.occupies);
    TestSpec& test =
        test_for_link(tests, index, [&] { return fmt::format("{}, {}", title_of(link), link.name); });
    const size_t first_transfer = test.entries.size();
    for (const Route& route : link.routes)
      test.entries.emplace_back(Transfer{route, bytes, link.sub_executors});
    if (keeps(link, first_transfer == 0)) entries_.push_back({std::move(link), {{index, first_transfer}}});
  });
  // The tests grew side by side. A copy has the operands of each together, which spares every later pass
  // over a large test a cache miss for each entry.
  std::ranges::move(std::vector(tests.begin() + first, tests.end()), tests.begin() + first);
}

void LinkSurvey::add(std::vector<SurveyLink> links, std::uint64_t bytes, std::vector<PresetTest>& tests) {
  const LinkSource each = [&](const LinkVisit& visit) {
    for (SurveyLink& link : links) visit(std::move(link));
  };
  add(each, bytes, tests);
}

void LinkSurvey::add_pingpongs(LinkClass type, const Cluster& cluster, std::vector<PresetTest>& tests) {
  const size_t first = tests.size();
  RoundSchedule rounds;
  std::map<std::string, const SurveyEntry*> earlier;
  for (SurveyEntry& entry : entries_) {
    if (entry.link.type != type) continue;
    const std::optional<PingPong> pingpong = pingpong_over(entry.link, cluster);
    if (!pingpong) continue;
    const SurveyEntry* owner = earlier.emplace(to_line({{*pingpong}}, true), &entry).first->second;
    if (owner == &entry) {
      entry.pingpong_test = first + rounds.claim({{cluster.at(pingpong->ping.executor.rank).host_id},
                                                  {cluster.at(pingpong->pong.executor.rank).host_id}});
      TestSpec& test = test_for_link(tests, *entry.pingpong_test, [&] {
        return fmt::format("{}, {}, round trip", title_of(type), entry.link.name);
      });
      entry.pingpong = test.entries.size();
      test.entries.emplace_back(*pingpong);
    } else {
      entry.pingpong_test = owner->pingpong_test;
      entry.pingpong = owner->pingpong;
    }
  }
}

PresetTest LinkSurvey::measure_again(std::span<const size_t> links, const PresetTest& last, size_t number) {
  PresetTest test{.adjust = last.adjust};
  for (const size_t link : links) {
    SurveyEntry& entry = entries_[link];
    const auto transfers = std::span(last.spec.entries)
                               .subspan(entry.measurements.back().first_transfer, entry.link.routes.size());
    entry.measurements.push_back({number, test.spec.entries.size()});
    test.spec.entries.insert(test.spec.entries.end(), transfers.begin(), transfers.end());
  }
  const SurveyEntry& first = entries_[links.front()];
  test.label = fmt::format("{}, {}{}, measurement {}", title_of(first.link), first.link.name,
                           links.size() > 1 ? " and others" : "", first.measurements.size());
  return test;
}

std::uint64_t link_bytes(LinkClass type, const PresetInput& input) {
  if (input.size) return *input.size;
  // Siblings need one size, so the fullest device of any rank decides.
  std::uint64_t bytes = is_gpu_memory_link(type) ? kGiB : kDefaultBytes;
  for (const Machine& machine : input.cluster) {
    const std::uint64_t buffers = is_peer_link(type) ? 2 * machine.gpus.size() + 2 : 5;
    for (const Gpu& gpu : machine.gpus) {
      if (!gpu.busy) bytes = std::min(bytes, gpu.free_bytes / buffers);
    }
    if (is_gpu_memory_link(type) || is_peer_link(type)) continue;
    const std::uint64_t on_node = std::max(buffers, is_nic_link(type) ? 2 * machine.nics.size() + 1 : 0);
    for (const NumaNode& node : machine.nodes) {
      if (node.memory_allowed) bytes = std::min(bytes, node.free_bytes / on_node);
    }
  }
  return std::bit_floor(std::max(bytes, kMiB));
}

}  // namespace xferbench

#include "assess/compare/link_pairs.hpp"

#include <fmt/format.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace xferbench {
namespace {

constexpr size_t kKeyOfRepeats = 1;

bool has_figure(const TestEntry& place) { return place && place.verdict().figure; }

}  // namespace

KeyedLinks keyed_links(const Assessment& run) {
  KeyedLinks links;
  for (const JudgedTest& test : run.tests) {
    if (run.passed && !test.passed()) continue;
    // The all-reduce of `healthcheck` is optional, and its speed is not judged.
    if (!run.checks.empty() && collective_in(test.test) != nullptr) continue;
    const auto identity = [](const TestEntry& link) {
      return fmt::format("{} {}", link.name(), link.bytes());
    };
    const std::vector<TestEntry> entries = speed_entries(test);
    size_t test_hash = 0;  // whatever the order of the entries
    for (const TestEntry& link : entries) test_hash += std::hash<std::string>()(identity(link));
    for (const TestEntry& link : entries) {
      const std::string in_test = fmt::format("{} {}", identity(link), test_hash);
      const std::string counted = fmt::format("{} {}", in_test, link.sub_executors());
      // The label of such a test starts with the title of its check.
      const std::string in_check =
          run.checks.empty() ? "" : link.name() + " " + test.label.substr(0, test.label.find(','));
      links.push_back({link, {counted + " " + test.label, counted, in_test, identity(link), in_check}});
    }
  }
  return links;
}

std::vector<LinkPair> pair_links(const KeyedLinks& before, const KeyedLinks& after) {
  std::vector<TestEntry> partners(before.size());
  std::vector<bool> taken(after.size());
  std::set<std::string_view> seen;
  for (size_t level = 0; level < KeyedLink().keys.size(); ++level) {
    std::multimap<std::string_view, size_t> waiting;  // places in `after`; equal keys keep their order
    for (size_t i = 0; i < after.size(); ++i) {
      if (!taken[i] && !after[i].keys.at(level).empty()) waiting.emplace(after[i].keys.at(level), i);
    }
    for (size_t i = 0; i < before.size() && !waiting.empty(); ++i) {
      const auto first = waiting.lower_bound(before[i].keys.at(level));
      if (partners[i] || first == waiting.end() || first->first != before[i].keys.at(level)) continue;
      const KeyedLink& partner = after[first->second];
      taken[first->second] = true;
      waiting.erase(first);
      partners[i] = partner.place;
      seen.insert(before[i].keys[kKeyOfRepeats]);
      seen.insert(partner.keys[kKeyOfRepeats]);
    }
  }
  std::vector<LinkPair> pairs;
  for (size_t i = 0; i < before.size(); ++i) {
    if (partners[i] || !seen.contains(before[i].keys[kKeyOfRepeats]))
      pairs.push_back({before[i].place, partners[i]});
  }
  for (size_t i = 0; i < after.size(); ++i) {
    const bool is_repeat = seen.contains(after[i].keys[kKeyOfRepeats]) && has_figure(after[i].place);
    if (!taken[i] && !is_repeat) pairs.push_back({{}, after[i].place});
  }
  return pairs;
}

}  // namespace xferbench

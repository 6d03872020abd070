#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "presets/health/links.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// Schedules links into as few tests as leave each one undisturbed.
class LinkSurvey {
 public:
  // Appends to `tests`, as does the next.
  void add(std::vector<SurveyLink> links, std::uint64_t bytes, std::vector<PresetTest>& tests);
  // A round trip over each link of this class, one at a time on each host. Both ways of a pair share one.
  void add_pingpongs(LinkClass type, const Cluster& cluster, std::vector<PresetTest>& tests);
  // The test of this number that measures some entries again, all of which `last` measured last.
  PresetTest measure_again(std::span<const size_t> links, const PresetTest& last, size_t number);

  [[nodiscard]] const std::vector<SurveyEntry>& entries() const { return entries_; }
  [[nodiscard]] std::vector<SurveyEntry>& entries() { return entries_; }

 private:
  std::vector<SurveyEntry> entries_;
};

// The size as typed. Otherwise one that outgrows the caches, cut down if memory is short.
std::uint64_t link_bytes(LinkClass type, const PresetInput& input);

}  // namespace xferbench

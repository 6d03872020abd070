#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "assess/links/sibling_search.hpp"
#include "presets/health/links.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// Schedules links into as few tests as leave each one undisturbed.
class LinkSurvey {
 public:
  using LinkSource = std::function<void(const LinkVisit&)>;

  // For a survey that will get no results, since the links take several times the memory of their tests. It
  // then keeps only the first link of each test, and all links until two are siblings. These still tell the
  // class of each test, and whether anything can be judged.
  void keep_only_samples() { keeps_all_ = false; }

  // Appends to `tests`, as do the next two.
  void add(const LinkSource& links, std::uint64_t bytes, std::vector<PresetTest>& tests);
  void add(std::vector<SurveyLink> links, std::uint64_t bytes, std::vector<PresetTest>& tests);
  // A round trip over each link of this class, one at a time on each host. Both ways of a pair share one.
  void add_pingpongs(LinkClass type, const Cluster& cluster, std::vector<PresetTest>& tests);
  // The test of this number that measures some entries again, all of which `last` measured last.
  PresetTest measure_again(std::span<const size_t> links, const PresetTest& last, size_t number);

  [[nodiscard]] const std::vector<SurveyEntry>& entries() const { return entries_; }
  [[nodiscard]] std::vector<SurveyEntry>& entries() { return entries_; }

 private:
  bool keeps(const SurveyLink& link, bool begins_test);

  std::vector<SurveyEntry> entries_;
  bool keeps_all_ = true;
  SiblingSearch siblings_;  // among the samples
};

// The size as typed. Otherwise one that outgrows the caches, cut down if memory is short.
std::uint64_t link_bytes(LinkClass type, const PresetInput& input);

}  // namespace xferbench

#include "assess/compare/comparison.hpp"

#include <algorithm>
#include <deque>
#include <string>
#include <tuple>
#include <utility>

#include "base/statistics.hpp"

namespace xferbench {
namespace {

using ComparedRuns = std::span<const Assessment* const>;

// One link in each run, by the run's position. A run has no item if the link is a repeat of one that it
// has, such as a second look at a miss.
using LinkAcrossRuns = std::map<size_t, TestEntry>;

// The links of the run that has most, and then those that it lacks.
std::vector<LinkAcrossRuns> links_across(ComparedRuns runs) {
  std::vector<size_t> counts;
  for (const Assessment* run : runs) counts.push_back(link_count(*run));
  const size_t fullest_run = std::ranges::max_element(counts) - counts.begin();
  const KeyedLinks fullest = keyed_links(*runs[fullest_run]);
  std::map<TestEntry, size_t> rows;
  std::vector<LinkAcrossRuns> links;
  std::map<std::tuple<std::string, std::uint64_t, int>, LinkAcrossRuns> others;  // name, size, occurrence
  for (size_t i = 0; i < runs.size(); ++i) {
    std::map<std::pair<std::string, std::uint64_t>, int> seen;
    for (const auto& [before, after] :
         i == fullest_run ? pair_links(fullest, fullest) : pair_links(fullest, keyed_links(*runs[i]))) {
      if (!before) {
        others[{after.name(), after.bytes(), seen[{after.name(), after.bytes()}]++}][i] = after;
        continue;
      }
      const auto [row, is_new] = rows.try_emplace(before, links.size());
      if (is_new) links.emplace_back();
      links[row->second][i] = after;
    }
  }
  for (auto& [key, link] : others) {
    for (size_t i = 0; i < runs.size(); ++i) link.try_emplace(i);
    links.push_back(std::move(link));
  }
  return links;
}

// The run with the median speed. Of two in the middle it is the faster. There is none if most runs lack
// the link.
std::optional<size_t> median_run(const LinkAcrossRuns& link) {
  std::vector<size_t> runs;
  for (const auto& [run, entry] : link) {
    if (entry) runs.push_back(run);
  }
  if (runs.size() * 2 < link.size()) return std::nullopt;
  std::erase_if(runs, [&](size_t run) { return !link.at(run).verdict().figure; });
  std::ranges::sort(runs, {}, [&](size_t run) { return speed_of(link.at(run)); });
  return runs.empty() ? std::nullopt : std::optional(runs[runs.size() / 2]);
}

// Where most runs stall, the median is one of those, and its noise hides that a sound run is ahead. So the
// median is also held against that run.
Judgement judge_against_median(const LinkPair& pair, const RunNoise& of_median, const RunNoise& of_run,
                               double tolerance) {
  Judgement judgement = judge(pair, of_median, of_run, tolerance);
  if (judgement.change != Change::TooNoisy) return judgement;
  const Change reversed = judge({pair.after, pair.before}, of_run, of_median, tolerance).change;
  if (reversed == Change::Slower) judgement.change = Change::Faster;
  if (reversed == Change::Unclear) judgement.change = Change::Unclear;
  return judgement;
}

// Noise moves links this way and that, so a loss that most links of a quiet run share is real, also where
// each link by itself is too noisy to show it.
void mark_common_loss(const std::vector<ComparedLink*>& links, double tolerance) {
  constexpr size_t kFewestLinks = 3;
  std::vector<double> gains;
  for (const ComparedLink* link : links) {
    if (const auto gain = gain_of_medians(link->pair)) gains.push_back(*gain);
  }
  if (gains.size() < kFewestLinks) return;
  if (median(gains) >= -tolerance || percentile(gains, 80) >= -tolerance / 2) return;
  for (ComparedLink* link : links) {
    Judgement& judgement = link->judgement;
    if (judgement.change != Change::TooNoisy) continue;
    if (std::max(*judgement.gain, gain_of_medians(link->pair).value_or(0)) >= -tolerance) continue;
    judgement.change = Change::Slower;
    judgement.with_others = true;
  }
}

void add_compared(Comparison& comparison, ComparedLink link) {
  const bool of_many = comparison.of_many;
  const bool counts_against =
      link.judgement.change == Change::Slower || (of_many && link.judgement.change == Change::Faster);
  if (counts_against && size_may_explain(link.pair)) link.judgement.change = Change::OtherSize;
  const Change change = link.judgement.change;
  ++comparison.tally[change];
  // Where one of many runs is ahead, most are behind it, and a fault that most hosts share is still a fault.
  const bool is_ahead = of_many && (change == Change::Faster || change == Change::New);
  if (is_ahead) comparison.runs_ahead.insert(link.run);
  if (is_regression(change)) comparison.runs_behind.insert(link.run);
  if (!of_many || is_ahead || is_regression(change) || cannot_tell(change)) comparison.links.push_back(link);
}

}  // namespace

Comparison compare_runs(ComparedRuns runs, double tolerance, bool by_median) {
  const bool of_many = by_median || runs.size() > 2;
  Comparison comparison{.of_many = of_many};
  std::vector<RunNoise> noise;
  for (size_t run = 0; run < runs.size(); ++run) {
    noise.push_back(noise_of(*runs[run]));
    if (!runs[run]->passed && (of_many || run > 0)) comparison.runs_failed.insert(run);
  }
  std::deque<ComparedLink> judged;
  std::vector<std::vector<ComparedLink*>> quiet_links(runs.size());  // by run
  const auto add = [&](const LinkPair& pair, size_t before, size_t after) {
    const auto judge_pair = of_many ? judge_against_median : judge;
    judged.push_back({after, pair, judge_pair(pair, noise[before], noise[after], tolerance)});
    if (std::max(noise[before].usual_spread, noise[after].usual_spread) < kNoisySpread)
      quiet_links[after].push_back(&judged.back());
  };
  if (of_many) {
    for (const LinkAcrossRuns& link : links_across(runs)) {
      ++comparison.link_count;
      const std::optional<size_t> middle = median_run(link);
      const TestEntry typical = middle ? link.at(*middle) : TestEntry();
      for (const auto& [run, entry] : link) {
        if (entry != typical) add({typical, entry}, middle.value_or(run), run);
      }
    }
  } else {
    for (const LinkPair& pair : pair_links(keyed_links(*runs[0]), keyed_links(*runs[1]))) add(pair, 0, 1);
    comparison.link_count = judged.size();
  }
  for (const std::vector<ComparedLink*>& links : quiet_links) mark_common_loss(links, tolerance);
  for (const ComparedLink& link : judged) add_compared(comparison, link);
  return comparison;
}

size_t link_count(const Assessment& run) {
  size_t count = 0;
  for (const JudgedTest& test : run.tests)
    count += test.skipped() ? 0 : std::ranges::count_if(test.test.entries, measures_speed);
  return count;
}

}  // namespace xferbench

#pragma once

#include <cstdint>
#include <optional>

#include "assess/compare/link_pairs.hpp"

// How a link changed from one run to another.

namespace xferbench {

// What the samples of all of a run's links show of its host.
struct RunNoise {
  size_t links = 0;
  double usual_spread = 0;  // the median over its links; 0 if they are too few
  bool stalls = false;      // the iterations of some link differ widely
};

RunNoise noise_of(const Assessment& run);

enum class Change : std::uint8_t {
  Same,
  Faster,
  Slower,
  TooNoisy,
  Unclear,    // it lost too much to pass, but the earlier run stalled too, so the host may be the cause
  OtherSize,  // it changed, but so did its size, which may be the cause
  Failed,
  Vanished,
  New,
};

struct Judgement {
  Change change = Change::Same;
  std::optional<double> gain;  // in speed: 0.1 is a tenth faster
  double margin = 0;           // the gain or loss that noise could explain
  bool by_medians = false;     // since outliers blur the means
  bool stalls = false;         // it is slower only in some iterations
  bool with_others = false;    // its own noise would hide the loss, but the run's other links share it
};

// `tolerance` is a fraction.
Judgement judge(const LinkPair& pair, const RunNoise& before, const RunNoise& after, double tolerance);
std::optional<double> gain_of_medians(const LinkPair& pair);  // empty unless both sides have samples
bool is_regression(Change change);
inline bool cannot_tell(Change change) { return change == Change::Unclear || change == Change::OtherSize; }

// Whether the slower side of a pair has a smaller size, or the faster one a size that a cache holds. A figure
// that is rated low at its own size has no such excuse.
bool size_may_explain(const LinkPair& pair);

double speed_of(const TestEntry& link);  // higher is better; it has a figure

}  // namespace xferbench

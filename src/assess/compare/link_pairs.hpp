#pragma once

#include <array>
#include <string>
#include <vector>

#include "assess/judged_test.hpp"

// The same link in two runs: which entry of one run stands for which of the other.

namespace xferbench {

// A side is empty if its run does not have the link.
struct LinkPair {
  TestEntry before;
  TestEntry after;
};

// A link with the keys by which its partner is looked for, from the most telling to the least: with the label
// of its test, with the counts, with the rest of its test, alone, and without its size. Only the links of a
// check of health have the last, since their size follows free memory.
struct KeyedLink {
  TestEntry place;
  std::array<std::string, 5> keys;
};

using KeyedLinks = std::vector<KeyedLink>;

KeyedLinks keyed_links(const Assessment& run);

// Every link of `before` in order, and then those that only `after` has. Tests may have been
// reordered or relabelled, and counts may differ. Left out: the failures that a passing run
// provoked, and the unmatched repeats of a link that did match, such as a second look at a miss.
std::vector<LinkPair> pair_links(const KeyedLinks& before, const KeyedLinks& after);

}  // namespace xferbench

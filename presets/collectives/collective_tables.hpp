#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/collective.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// One size of one collective, with the positions of the tests that measure it.
struct CollectiveRow {
  std::uint64_t bytes = 0;
  std::optional<size_t> out_of_place;
  std::optional<size_t> in_place;
  std::optional<size_t> links;
};

struct CollectiveSweep {
  CollectiveKind kind = CollectiveKind::AllReduce;
  size_t members = 0;
  std::vector<CollectiveRow> rows;
};

// The library's figures beside those of the links, and what their ratio says. `library` is its name.
Document collective_table(const CollectiveSweep& sweep, const std::string& library, Results results);

// As the programs of nccl-tests print their results.
Document nccl_tests_table(const CollectiveSweep& sweep, Results results);

}  // namespace xferbench

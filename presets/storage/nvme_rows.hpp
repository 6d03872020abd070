#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "presets/preset.hpp"

// The table of `nvme`.

namespace xferbench {

// Transfers that run at once, first as writes and then as reads.
struct NvmeRow {
  struct Place {
    size_t test = 0;
    size_t first_entry = 0;
  };

  std::string mover;    // "GPU 03", "All GPUs"
  std::string storage;  // "S1", "all"
  std::vector<Route> reads;
  std::array<std::optional<Place>, 2> places;  // of the writes and of the reads; empty if they are left out
};

// The rows in groups. Those of a group belong to different ranks, and may run side by side.
using NvmeGroups = std::vector<std::vector<NvmeRow>>;

// For the first `gpus` GPUs of each rank. With `paired`, GPU i uses only path i modulo their number.
NvmeGroups nvme_rows(const Cluster& cluster, int gpus, bool paired);

Document nvme_view(const NvmeGroups& groups, Results results, const std::string& title);

}  // namespace xferbench

#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "topology/machine.hpp"

// The faults of --plant. docs/testing.md lists the parts and effects.

namespace xferbench {

// Which way data crosses a part, seen from that part. For a link, seen from its first GPU.
enum class PlantSide : std::uint8_t { In, Out, Both };

enum class PlantEffect : std::uint8_t { Slow, Dead, Corrupt, Errors, Busy };

struct Plant {
  static constexpr int kEveryRank = -1;

  std::string text;  // as it was given
  int rank = 0;
  std::optional<int> last_rank;  // of the hosts behind an uplink
  std::string part;              // without the rank, so empty for a whole host. A * stands for every index
  PlantEffect effect = PlantEffect::Slow;
  PlantSide side = PlantSide::Both;
  double factor = 1;  // the share of its rate that a slow part still gives
  double from_s = 0;
  double to_s = INFINITY;

  [[nodiscard]] bool names(std::string_view part_name) const;
  [[nodiscard]] bool is_on_rank(int number) const {
    return rank == kEveryRank || (number >= rank && number <= last_rank.value_or(rank));
  }
  [[nodiscard]] bool holds_at(double seconds) const { return seconds >= from_s && seconds < to_s; }
};

// Reads PART:EFFECT[@FROM-TO]. Throws InputError.
Plant parse_plant(const std::string& text);

// Throws InputError unless the part exists. Rank r is machine r modulo their number.
void require_planted_part(const Plant& plant, const Cluster& machines, int ranks);

// NVLink, xGMI or the like.
bool is_fabric(const GpuLink& link);

// Such a link that passes no switch and no third GPU.
bool is_direct_link(const GpuLink& link);

}  // namespace xferbench

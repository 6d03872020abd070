#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The judged links of a run, as result files keep them.

namespace xferbench {

enum class CheckState : std::uint8_t {
  Pass,
  Slow,      // under its criterion
  Broken,    // its test failed, or the topology shows a flaw
  Unjudged,  // it was not measured, or there is nothing to hold it against
};

inline std::string_view name_of(CheckState state) {
  constexpr std::array<std::string_view, 4> kNames = {"pass", "slow", "broken", "unjudged"};
  return kNames.at(static_cast<size_t>(state));
}

struct CheckedLink {
  std::string name;              // "GPU 00 to GPU 01"
  int rank = 0;                  // of a link between hosts, the sender
  std::optional<int> peer_rank;  // of a link between hosts, the receiver
  std::optional<int> rail;       // of a link between NICs
  std::optional<double> gbps;
  std::optional<double> criterion_gbps;
  CheckState state = CheckState::Unjudged;
  std::optional<size_t> suspect;  // the place in Assessment::suspects of the part that is to blame
  std::string part;               // the one that it is meant to test, "R0/gpu2/hostlink"; empty in old files

  bool operator==(const CheckedLink&) const = default;
};

struct Check {
  std::string name;  // "GPU to GPU"
  std::vector<CheckedLink> links;

  bool operator==(const Check&) const = default;
};

}  // namespace xferbench

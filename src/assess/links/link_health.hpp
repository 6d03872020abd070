#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "assess/links/link.hpp"
#include "assess/verdict.hpp"

namespace xferbench {

// One measurement of a link. Its figures are sums over the link's routes.
struct LinkFigure {
  LinkMeasurement where;
  double gbps = 0;
  double steady_gbps = 0;  // without the slowest tenth of the iterations; this one is judged
  std::optional<double> peak_gbps;
  Verdict verdict;  // of the route that fared worst
};

struct LinkHealth {
  enum class State : std::uint8_t {
    Pending,   // not measured yet, or not often enough to be clear
    Unjudged,  // there is nothing to hold it against
    Unusable,  // it cannot be measured
    Passed,
    Recovered,  // missed, and then passed
    Missed,
    Broken,     // a test of it failed
    Explained,  // missed or broken, as it had to be, since it crosses a part that another link shows faulty
  };

  const SurveyLink* link = nullptr;
  State state = State::Pending;
  std::vector<LinkFigure> figures;     // of its tests that passed, in running order
  bool shares_failure = false;         // it is broken, but another link of the same test may be the cause
  bool corrupts = false;               // it is broken because its data arrived damaged
  size_t failed_test = 0;              // if it is broken
  const SurveyLink* cause = nullptr;   // the faulty link, if one explains it
  std::optional<int> lost_rank;        // if that explains it
  std::optional<double> sibling_gbps;  // what the sound links of its kind give; empty without siblings
  double criterion_gbps = 0;           // the highest that its floor, its siblings and its limit set
  std::string basis;                   // "94% of the median of its siblings"
  bool trails_siblings = false;        // its first figure is too far under `sibling_gbps`
  std::string note;                    // of a figure that passes, but is under a floor or a limit

  // The best figure of a link that recovered, else the first. Null if there is none.
  [[nodiscard]] const LinkFigure* figure() const;
  [[nodiscard]] double best_gbps() const;  // of the steady figures; 0 if there is none
  [[nodiscard]] bool passes() const {
    return state == State::Passed || state == State::Recovered || state == State::Unjudged;
  }
  // Its note tells why the flows between distant hosts cannot be judged, although they are slow.
  [[nodiscard]] bool doubts_fabric() const { return link->role == LinkRole::Distant && !note.empty(); }
  [[nodiscard]] bool fails() const {
    return state == State::Missed || state == State::Broken || !link->flaw.empty();
  }
};

// The evidence against a link that fails: "27.47 and 27.50 GB/s, under 43.94, which is ...".
std::string failure_of(const LinkHealth& health);

std::string explanation_of(const LinkHealth& health);  // "it crosses the faulty memory of GPU 05"

}  // namespace xferbench

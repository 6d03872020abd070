#include "assess/links/link_health.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace xferbench {

const LinkFigure* LinkHealth::figure() const {
  if (figures.empty()) return nullptr;
  return state == State::Recovered ? &*std::ranges::max_element(figures, {}, &LinkFigure::steady_gbps)
                                   : &figures.front();
}

double LinkHealth::best_gbps() const {
  return figures.empty() ? 0 : std::ranges::max_element(figures, {}, &LinkFigure::steady_gbps)->steady_gbps;
}

std::string failure_of(const LinkHealth& health) {
  if (health.state == LinkHealth::State::Broken)
    return health.shares_failure ? "a test that it shared with other links did not pass"
                                 : "its test did not pass";
  if (health.state != LinkHealth::State::Missed) return health.link->flaw;
  std::vector<double> rates;
  rates.reserve(health.figures.size());
  for (const LinkFigure& figure : health.figures) rates.push_back(figure.gbps);
  return fmt::format("{:.2f} GB/s, where it needs {:.2f} ({}){}{}", fmt::join(rates, " and "),
                     health.criterion_gbps, health.basis, health.link->flaw.empty() ? "" : "; ",
                     health.link->flaw);
}

std::string explanation_of(const LinkHealth& health) {
  if (health.lost_rank) return fmt::format("rank {} was lost", *health.lost_rank);
  const LinkClass type = health.cause->type;
  if (is_gpu_memory_link(type) || type == LinkClass::HostMemory)
    return "it crosses the faulty memory of " + health.cause->name;
  if (is_host_link(type)) return "it crosses the faulty host link of " + health.cause->name;
  if (health.link->indirect) return "it may lead over the faulty link from " + health.cause->name;
  return is_peer_link(type) ? "writes over the same link are faulty"
                            : "the same NICs are faulty with host memory";
}

}  // namespace xferbench

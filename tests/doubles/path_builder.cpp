#include "tests/doubles/path_builder.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>

#include "model/pattern.hpp"

namespace xferbench {
namespace {

// Only a host's NICs have a direction as seen from that host.
bool covers_part(const Plant& plant, const std::string& part) {
  if (!plant.part.empty()) return plant.names(part);
  const bool is_device = part.find_first_of("/-") == std::string::npos && !part.starts_with("switch");
  return is_device && (plant.side == PlantSide::Both || part.starts_with("nic"));
}

}  // namespace

double seeded_fraction(const EmulatorOptions& options, std::string_view name) {
  std::uint64_t key = term_key(options.seed * 0xD1342543DE82EF95ULL, options.rank);
  for (const char letter : name) key = term_key(key << 32 | scramble(key, letter), 0);
  return scramble(key, 0) / 0x1p32;
}

double seeded_noise(const EmulatorOptions& options, std::string_view operation) {
  constexpr double kMostNoise = 0.006;
  return 1 + kMostNoise * seeded_fraction(options, operation);
}

double PathBuilder::sibling_share(const std::string& owner, double spread) const {
  return 1 - spread * seeded_fraction(options_, owner);
}

std::uint64_t PathBuilder::channel_named(const std::string& name) const {
  return std::hash<std::string>()(host_ + ' ' + name);
}

void PathBuilder::add_hop(const std::string& channel, double gbps) {
  path_.hops.push_back({channel_named(channel), 1 / gbps, 0, 1 / gbps});
}

void PathBuilder::add_direction(const std::string& name, PlantSide side, PathHop hop) {
  hop.channel = channel_named(name + " in");
  hop.opposite = channel_named(name + " out");
  if (side == PlantSide::Out) std::swap(hop.channel, hop.opposite);
  path_.hops.push_back(hop);
}

void PathBuilder::add_link(const std::string& name, const std::string& owner, const SoundLink& link,
                           const Passage& passage) {
  const SoundShares& shares = passage.by_kernel ? link.kernel : link.dma;
  const auto ns_per_byte = [&](double share, double spread) {
    const double gbps = link.peak_gbps * share;
    return 1 /
           ((passage.by_kernel ? gbps : std::min(gbps, link.most_dma_gbps)) * sibling_share(owner, spread));
  };
  add_direction(name, passage.side,
                {.ns_per_byte = ns_per_byte(passage.inbound ? shares.in : shares.out, link.spread),
                 .both_ways_ns_per_byte = ns_per_byte(
                     passage.inbound ? shares.in_both_ways : shares.out_both_ways, link.both_ways_spread)});
}

double PathBuilder::cross_part(const std::string& part, PlantSide side) {
  double factor = 1;
  for (const Plant& plant : options_.plants) {
    const bool this_way = plant.side == side || plant.side == PlantSide::Both;
    if (!this_way || !plant.is_on_rank(options_.rank) || !plant.holds_at(at_s_) || !covers_part(plant, part))
      continue;
    factor = std::min(factor, plant.factor);
    path_.dead = path_.dead || plant.effect == PlantEffect::Dead;
    path_.corrupts = path_.corrupts || plant.effect == PlantEffect::Corrupt;
    if (plant.effect == PlantEffect::Errors) path_.erring_parts.push_back(plant.part.empty() ? "" : part);
  }
  return factor;
}

double PathBuilder::sound_gbps(size_t first) const {
  double gbps = INFINITY;
  for (const PathHop& hop : std::span(path_.hops).subspan(first)) {
    if (!hop.is_fault) gbps = std::min(gbps, 1 / hop.ns_per_byte);
  }
  return gbps;
}

void PathBuilder::slow_down(size_t first, const std::string& name, PlantSide side, double factor) {
  if (factor == 1) return;
  PathHop fault{.ns_per_byte = 1 / (sound_gbps(first) * factor), .is_fault = true};
  for (const PathHop& hop : std::span(path_.hops).subspan(first)) {
    if (!hop.is_fault)
      fault.both_ways_ns_per_byte = std::max(fault.both_ways_ns_per_byte, hop.both_ways_ns_per_byte / factor);
  }
  add_direction("fault of " + name, side, fault);
}

}  // namespace xferbench

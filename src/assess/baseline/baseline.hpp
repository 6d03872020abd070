#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assess/links/health_limits.hpp"
#include "assess/links/limit_match.hpp"

// Limits from the figures of good machines.

namespace xferbench {

// How a link was measured. Figures are comparable only if this is equal. What is unset was as usual.
struct LinkMethod {
  std::uint64_t bytes = 0;
  std::optional<int> sub_executors;
  std::optional<MemoryKind> gpu_memory;
  SettingValues settings;

  auto operator<=>(const LinkMethod&) const = default;
};

// A link of a saved run.
struct SavedLink {
  LinkClass type = LinkClass::HostMemory;
  std::string name;  // without ranks
  std::string kind;  // as in SurveyLink
  std::vector<int> ranks;
  double sibling_share = kLooseSiblingShare;
  std::optional<double> gbps;  // empty for a pair of GPUs that cannot reach each other
  LinkMethod method;
};

// One host in one run.
struct BaselineHost {
  std::string hostname;
  std::string title;  // "node17 (runs/a.json)"
  MachineKind kind;
  std::vector<SavedLink> links;
};

struct KindBaseline {
  MachineKind match;
  HealthLimits limits;
};

struct Baseline {
  std::vector<KindBaseline> kinds;
  std::vector<std::string> left_out;  // a sentence for each host or figure
  std::vector<std::string> warnings;
};

// `least_tolerance` is a fraction. A kind of machine without any figure gets no limits.
Baseline make_baseline(std::span<const BaselineHost> hosts, double least_tolerance);

}  // namespace xferbench

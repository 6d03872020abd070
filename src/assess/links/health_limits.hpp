#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "assess/links/link.hpp"
#include "settings/setting_table.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

struct LimitFigure {
  double gbps = 0;
  std::optional<double> tolerance;  // in place of that of its set
  std::optional<double> spread;     // of the figures that it was made from; only for the reader
};

struct LinkGroupLimit : LimitFigure {
  std::set<std::string> links;  // their names, without ranks
};

// A figure that every link of one class must reach, and the way of measuring that it rests on.
struct HealthLimit : LimitFigure {
  std::optional<double> sibling_share;  // in place of the share of its siblings that a link must reach
  std::optional<std::uint64_t> bytes;
  std::optional<int> sub_executors;
  std::optional<MemoryKind> gpu_memory;
  SettingValues settings;
  std::vector<LinkGroupLimit> groups;  // links that have a figure of their own
  std::set<std::string> may_lack;      // pairs of GPUs that need not reach each other
  int min_ranks = 1;                   // a run with fewer ranks goes without this limit
};

inline constexpr std::string_view kDistantLimitKey = "nic_distant";

struct HealthLimits {
  std::string name;
  double tolerance = 0;  // the part of each figure that may be missing
  std::map<LinkClass, HealthLimit> by_class;
  std::optional<double> distant_gbps;  // of each flow between distant hosts, while all hosts send
  // The shipped limits lower no floor, and those for GPU memory give only a note. A user's replace the
  // floors.
  bool shipped = false;
  bool floors_only = false;   // they may lower a floor, but raise none
  size_t measured_hosts = 0;  // above 0 in a baseline, whose figures hold only at its own sizes
  // In a run on several kinds of machine, these give the figures, and `by_class` only says how to measure.
  std::vector<std::shared_ptr<const HealthLimits>> by_rank;

  [[nodiscard]] const HealthLimit* find(LinkClass type) const {
    return by_class.contains(type) ? &by_class.at(type) : nullptr;
  }
};

// What one link must reach.
struct LinkCriterion {
  double gbps = 0;
  std::string basis;  // "97% of the limit for MI300X"
};

// By the limit for `type`, which may be another class than the link's own. Empty if there is none.
std::optional<LinkCriterion> criterion_by_limits(const HealthLimits& limits, LinkClass type,
                                                 const SurveyLink& link);

// The first set of the file that fits every rank or else, of a baseline, the first for each rank. Throws
// InputError for a damaged file, wherever the damage is.
std::optional<HealthLimits> load_health_limits(const std::filesystem::path& file, const Cluster& cluster);

// For each set that is written for some GPU of the cluster and yet does not fit: what differs.
std::vector<std::string> near_fits(const std::filesystem::path& file, const Cluster& cluster);

// Whether some host has the GPUs that a baseline in the file is for, but fewer of them or slower NICs.
bool has_less_than_baseline(const std::filesystem::path& file, const Cluster& cluster);

std::string_view limit_key(LinkClass type);  // "host_to_device"

// Equal for equal limits.
std::string to_text(const HealthLimits& limits);

// Those of the limit's settings that the user has not set.
void apply_limit_settings(const HealthLimit& limit, Settings& settings);

// The settings that the user has set, and that some limit asks another value of.
SettingValues departures_from(const HealthLimits& limits, Settings settings);

}  // namespace xferbench

#include "assess/links/health_limits.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <tuple>
#include <utility>

#include "assess/links/limit_match.hpp"
#include "base/error.hpp"
#include "base/json_input.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr int kLimitsSchema = 1;

// In the order of LinkClass.
constexpr auto kLimitKeys = std::to_array<std::string_view>(
    {"hbm_read", "hbm_write", "hbm_copy", "hbm_add", "host_to_device", "device_to_host", "bidirectional",
     "all_to_all", "nic", "host_memory", "peer_read", "nic_from_gpu", "nic_to_gpu"});

SettingValues read_limit_settings(const JsonInput& input) {
  Settings scratch;
  const SettingTable table = general_settings(scratch);
  SettingValues values;
  for (const std::string& name : input.keys()) {
    const auto setting = std::ranges::find(table, in_lower_case(name),
                                           [](const Setting& row) { return in_lower_case(row.name); });
    if (setting == table.end() || !setting->has_any(kInLimitFiles))
      input.refuse(fmt::format("{:.60} is not one of the general GFX_, NUM_ and USE_ settings", name));
    if (std::ranges::count(values, setting->name, &SettingValues::value_type::first) > 0)
      input.refuse(setting->name + " appears twice");
    const JsonInput value = input.at(name);
    const std::string typed = value.as_typed();
    try {
      assign(*setting, typed);
    } catch (const InputError& error) {
      input.refuse(error.what());
    }
    values.emplace_back(setting->name, setting->text().value_or(""));
    if (scratch.run.interactive || scratch.run.iterations == 0) value.refuse("a check must end by itself");
  }
  return values;
}

std::optional<double> read_tolerance(const JsonInput& input) {
  const auto tolerance = input.find("tolerance");
  if (tolerance && tolerance->number() >= 1)
    tolerance->refuse("expected a fraction below 1, such as 0.03 for 3%");
  return tolerance ? std::optional(tolerance->number()) : std::nullopt;
}

LimitFigure read_limit_figure(const JsonInput& input) {
  const auto spread = input.find("spread");
  return {input.at("gbps").number(), read_tolerance(input),
          spread ? std::optional(spread->number()) : std::nullopt};
}

std::set<std::string> read_link_names(const JsonInput& list) {
  std::set<std::string> names;
  for (const JsonInput& name : list.items()) names.insert(name_without_ranks(without_blanks(name.text())));
  return names;
}

HealthLimit read_limit(const JsonInput& input) {
  input.allow_only({"gbps", "tolerance", "spread", "siblings", "bytes", "sub_executors", "gpu_memory",
                    "settings", "groups", "may_lack", "min_ranks"});
  HealthLimit limit{read_limit_figure(input)};
  if (const auto groups = input.find("groups")) {
    for (const JsonInput& group : groups->items()) {
      group.allow_only({"gbps", "tolerance", "spread", "links"});
      limit.groups.push_back({read_limit_figure(group), read_link_names(group.at("links"))});
    }
  }
  if (const auto names = input.find("may_lack")) limit.may_lack = read_link_names(*names);
  if (const auto ranks = input.find("min_ranks")) limit.min_ranks = ranks->integer();
  if (const auto share = input.find("siblings")) {
    limit.sibling_share = share->number();
    if (*limit.sibling_share >= 1) share->refuse("expected a fraction below 1, such as 0.4 for 40%");
  }
  if (const auto bytes = input.find("bytes")) {
    limit.bytes = bytes->size();
    if (*limit.bytes == 0 || *limit.bytes % 4 != 0) bytes->refuse("expected a positive multiple of 4");
  }
  if (const auto count = input.find("sub_executors")) {
    limit.sub_executors = count->integer();
    if (*limit.sub_executors == 0) count->refuse("expected at least 1");
  }
  if (const auto letter = input.find("gpu_memory")) {
    const std::string text = in_lower_case(without_blanks(letter->text()));
    if (text != "g" && text != "f" && text != "u") letter->refuse("expected G, F or U");
    limit.gpu_memory = memory_kind_from_letter(static_cast<char>(std::toupper(text[0])));
  }
  if (const auto settings = input.find("settings")) limit.settings = read_limit_settings(*settings);
  return limit;
}

HealthLimits read_limit_set(const JsonInput& input) {
  input.allow_only({"name", "match", "measured_hosts", "tolerance", "checks"});
  HealthLimits limits{.name = input.at("name").text()};
  if (const auto hosts = input.find("measured_hosts")) limits.measured_hosts = hosts->integer();
  // A baseline's figures are medians, which half of all sound links miss.
  limits.tolerance = read_tolerance(input).value_or(limits.measured_hosts > 0 ? 0.03 : 0);
  const JsonInput checks = input.at("checks");
  std::vector<std::string_view> keys(kLimitKeys.begin(), kLimitKeys.end());
  keys.push_back(kDistantLimitKey);
  checks.allow_only(keys);
  if (const auto check = checks.find(kDistantLimitKey)) {
    check->allow_only({"gbps"});
    limits.distant_gbps = check->at("gbps").number();
  }
  for (size_t type = 0; type < kLimitKeys.size(); ++type) {
    if (const auto check = checks.find(kLimitKeys.at(type)))
      limits.by_class[static_cast<LinkClass>(type)] = read_limit(*check);
  }
  if (limits.by_class.empty() && !limits.distant_gbps) checks.refuse("holds no limit");
  return limits;
}

struct MatchedLimits {
  std::optional<LimitMatch> match;
  std::shared_ptr<const HealthLimits> limits;
};

bool is_measured_alike(const HealthLimit& one, const HealthLimit& other) {
  const auto method = [](const HealthLimit& limit) {
    return std::tie(limit.bytes, limit.sub_executors, limit.gpu_memory, limit.settings);
  };
  return method(one) == method(other);
}

// For a run on several kinds of machine. Empty unless a baseline has a set for each of them.
std::optional<HealthLimits> limits_by_rank(const std::vector<MatchedLimits>& sets, const Cluster& cluster) {
  HealthLimits joined{.name = "each kind of machine"};
  for (const Machine& machine : cluster) {
    const auto set = std::ranges::find_if(sets, [&](const MatchedLimits& one) {
      return one.limits->measured_hosts > 0 && one.match && !one.match->misfit(machine, "");
    });
    if (set == sets.end()) return std::nullopt;
    joined.by_rank.push_back(set->limits);
    joined.measured_hosts = set->limits->measured_hosts;
    for (const auto& [type, limit] : set->limits->by_class) {
      HealthLimit& common = joined.by_class.try_emplace(type, limit).first->second;
      common.may_lack.insert(limit.may_lack.begin(), limit.may_lack.end());
      if (is_measured_alike(common, limit)) continue;
      throw InputError(
          fmt::format("the limits for {} measure {} in another way than those for an earlier rank. "
                      "Check each kind of machine in a run of its own",
                      set->limits->name, limit_key(type)));
    }
  }
  return joined;
}

}  // namespace

std::optional<HealthLimits> load_health_limits(const std::filesystem::path& file, const Cluster& cluster) {
  const JsonInput document = JsonInput::load(file, kMiB);
  document.require_schema(kLimitsSchema);
  document.allow_only({"schema", "source", "limits", "left_out"});
  std::vector<MatchedLimits> sets;
  for (const JsonInput& input : document.at("limits").items()) {
    MatchedLimits& set = sets.emplace_back();
    set.limits = std::make_shared<const HealthLimits>(read_limit_set(input));
    if (const auto match = input.find("match")) set.match.emplace(*match);
  }
  const auto fitting = std::ranges::find_if(
      sets, [&](const MatchedLimits& set) { return !set.match || !set.match->misfit(cluster); });
  std::optional<HealthLimits> chosen =
      fitting != sets.end() ? *fitting->limits : limits_by_rank(sets, cluster);
  if (chosen)
    std::erase_if(chosen->by_class,
                  [&](const auto& limit) { return limit.second.min_ranks > std::ssize(cluster); });
  return chosen;
}

std::optional<LinkCriterion> criterion_by_limits(const HealthLimits& limits, LinkClass type,
                                                 const SurveyLink& link) {
  if (!limits.by_rank.empty()) {
    // A link between two kinds of machine is as fast as its slower end.
    const Route& route = link.routes.front();
    const int far_rank = route.destinations.empty() ? link.rank() : route.destinations.front().rank;
    auto near = criterion_by_limits(*limits.by_rank.at(link.rank()), type, link);
    auto far = criterion_by_limits(*limits.by_rank.at(far_rank), type, link);
    if (!near || !far) return std::nullopt;
    return far->gbps < near->gbps ? far : near;
  }
  const HealthLimit* limit = limits.find(type);
  if (limit == nullptr) return std::nullopt;
  const LimitFigure* figure = limit;
  for (const LinkGroupLimit& group : limit->groups) {
    if (group.links.contains(name_without_ranks(link.name))) figure = &group;
  }
  const double share = 1 - figure->tolerance.value_or(limits.tolerance);
  return LinkCriterion{figure->gbps * share,
                       fmt::format("{:.0f}% of the limit for {}", share * 100, limits.name)};
}

std::vector<std::string> near_fits(const std::filesystem::path& file, const Cluster& cluster) {
  const JsonInput document = JsonInput::load(file, kMiB);
  std::vector<std::string> lines;
  for (const JsonInput& set : document.at("limits").items()) {
    const auto field = set.find("match");
    if (!field) continue;
    const LimitMatch match(*field);
    const auto has_such_gpu = [&](const Machine& machine) {
      return std::ranges::any_of(machine.gpus, [&](const Gpu& gpu) { return match.fits(gpu); });
    };
    const std::optional<std::string> misfit = match.misfit(cluster);
    if (misfit && std::ranges::any_of(cluster, has_such_gpu))
      lines.push_back(fmt::format("the limits for {} are not applied: {}", set.at("name").text(), *misfit));
  }
  return lines;
}

bool has_less_than_baseline(const std::filesystem::path& file, const Cluster& cluster) {
  const JsonInput document = JsonInput::load(file, kMiB);
  for (const JsonInput& set : document.at("limits").items()) {
    const auto field = set.find("match");
    if (!field || read_limit_set(set).measured_hosts == 0) continue;
    const LimitMatch match(*field);
    if (std::ranges::any_of(cluster, [&](const Machine& machine) { return match.wants_more_parts(machine); }))
      return true;
  }
  return false;
}

std::string_view limit_key(LinkClass type) { return kLimitKeys.at(static_cast<size_t>(type)); }

std::string to_text(const HealthLimits& limits) {
  std::string text = fmt::format("tolerance {} {}", limits.tolerance, limits.measured_hosts > 0);
  for (const auto& [type, limit] : limits.by_class) {
    text +=
        fmt::format("; {} {} {} {} {} {} {}", limit_key(type), limit.gbps, limit.sibling_share.value_or(1),
                    limit.bytes.value_or(0), limit.sub_executors.value_or(0),
                    static_cast<char>(limit.gpu_memory.value_or(MemoryKind::Gpu)), limit.settings);
    text += fmt::format(" {} {}", limit.tolerance.value_or(1), limit.may_lack);
    for (const LinkGroupLimit& group : limit.groups)
      text += fmt::format(" {} {} {}", group.gbps, group.tolerance.value_or(1), group.links);
  }
  std::set<const HealthLimits*> kinds;
  for (const auto& of_rank : limits.by_rank) {
    if (kinds.insert(of_rank.get()).second) text += "; " + to_text(*of_rank);
  }
  if (limits.distant_gbps) text += fmt::format("; {} {}", kDistantLimitKey, *limits.distant_gbps);
  return text;
}

void apply_limit_settings(const HealthLimit& limit, Settings& settings) {
  const SettingTable table = general_settings(settings);
  for (const auto& [name, value] : limit.settings) {
    if (const Setting& setting = *find_setting(table, name); !setting.is_given()) assign(setting, value);
  }
}

SettingValues departures_from(const HealthLimits& limits, Settings settings) {
  SettingValues departures;
  for (const auto& given : values_of(general_settings(settings))) {
    const auto asks_otherwise = [&](const auto& of_class) {
      const SettingValues& asked = of_class.second.settings;
      const auto same_name = std::ranges::find(asked, given.first, &SettingValues::value_type::first);
      return same_name != asked.end() && *same_name != given;
    };
    if (settings.given.contains(given.first) && std::ranges::any_of(limits.by_class, asks_otherwise))
      departures.push_back(given);
  }
  return departures;
}

}  // namespace xferbench

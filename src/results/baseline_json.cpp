#include "results/baseline_json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/json_writer.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr size_t kMostLeftOutListed = 100;  // a limit file is read only up to 1 MiB

std::string json_strings(const auto& texts, std::string_view separator) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(json_text(text));
  return fmt::to_string(fmt::join(items, separator));
}

std::string figure_members(const LimitFigure& figure) {
  std::string text = fmt::format(R"("gbps": {})", figure.gbps);
  if (figure.spread) text += fmt::format(R"(, "spread": {})", *figure.spread);
  if (figure.tolerance) text += fmt::format(R"(, "tolerance": {})", *figure.tolerance);
  return text;
}

std::string check_object(const HealthLimit& limit) {
  std::string text = "{" + figure_members(limit);
  if (limit.bytes) text += fmt::format(R"(, "bytes": "{}")", format_size(*limit.bytes));
  if (limit.sub_executors) text += fmt::format(R"(, "sub_executors": {})", *limit.sub_executors);
  if (limit.gpu_memory) text += fmt::format(R"(, "gpu_memory": "{}")", static_cast<char>(*limit.gpu_memory));
  if (limit.min_ranks > 1) text += fmt::format(R"(, "min_ranks": {})", limit.min_ranks);
  const auto add_line = [&](std::string_view key, const std::string& value) {
    text += fmt::format(",\n          \"{}\": {}", key, value);
  };
  std::vector<std::string> items;
  for (const auto& [name, value] : limit.settings) items.push_back(json_text(name) + ": " + json_text(value));
  if (!items.empty()) add_line("settings", fmt::format("{{{}}}", fmt::join(items, ", ")));
  if (!limit.may_lack.empty()) add_line("may_lack", "[" + json_strings(limit.may_lack, ", ") + "]");
  items.clear();
  for (const LinkGroupLimit& group : limit.groups)
    items.push_back(fmt::format("\n            {{{}, \"links\": [{}]}}", figure_members(group),
                                json_strings(group.links, ", ")));
  if (!items.empty()) add_line("groups", fmt::format("[{}]", fmt::join(items, ",")));
  return text + "}";
}

std::string match_object(const MachineKind& kind) {
  std::string text = fmt::format(R"({{"gpus": {})", kind.gpus);
  if (kind.gpus > 0) text += R"(, "gpu_model": )" + json_text(kind.gpu_model);
  text += R"(, "cpu_model": )" + json_text(kind.cpu_model);
  if (kind.cpu_cores) text += fmt::format(R"(, "cpu_cores": {})", *kind.cpu_cores);
  if (kind.nic_gbit) text += fmt::format(R"(, "nic_gbit": {})", *kind.nic_gbit);
  return text + "}";
}

std::string limit_set_object(const KindBaseline& kind) {
  std::vector<std::string> checks;
  checks.reserve(kind.limits.by_class.size());
  for (const auto& [type, limit] : kind.limits.by_class)
    checks.push_back(fmt::format("        \"{}\": {}", limit_key(type), check_object(limit)));
  return fmt::format(R"(    {{
      "name": {},
      "match": {},
      "measured_hosts": {},
      "tolerance": {},
      "checks": {{
{}
      }}
    }})",
                     json_text(kind.limits.name), match_object(kind.match), kind.limits.measured_hosts,
                     kind.limits.tolerance, fmt::join(checks, ",\n"));
}

}  // namespace

std::string limit_file_text(const Baseline& baseline, const std::string& source) {
  std::vector<std::string> sets;
  sets.reserve(baseline.kinds.size());
  for (const KindBaseline& kind : baseline.kinds) sets.push_back(limit_set_object(kind));
  std::vector<std::string> left_out = baseline.left_out;
  if (left_out.size() > kMostLeftOutListed) {
    left_out.resize(kMostLeftOutListed);
    left_out.push_back(fmt::format("and {} more", baseline.left_out.size() - kMostLeftOutListed));
  }
  return fmt::format(
      "{{\n  \"schema\": 1,\n  \"source\": {},\n  \"limits\": [\n{}\n  ]{}\n}}\n", json_text(source),
      fmt::join(sets, ",\n"),
      left_out.empty() ? "" : ",\n  \"left_out\": [\n    " + json_strings(left_out, ",\n    ") + "\n  ]");
}

}  // namespace xferbench

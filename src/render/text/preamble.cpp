#include "render/text/preamble.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "render/csv/result_csv.hpp"
#include "settings/setting_names.hpp"

namespace xferbench {
namespace {

void add_echo_rows(Document& document, const SettingTable& table) {
  constexpr size_t kMeaningColumn = 38;
  for (const Setting& setting : table) {
    const std::string value = shown_value(setting);
    const std::string meaning =
        setting.echo.empty() ? setting.help : fmt::format(fmt::runtime(setting.echo), value);
    document.emplace_back(Text{fmt::format("{:<20} = {:>12} : {}", setting.name, value, meaning), Tone::Plain,
                               Shown::TextOnly, kMeaningColumn});
    document.emplace_back(Text{fmt::format("{:<20},{},{}", setting.name,
                                           csv_field(fmt::format("{:>12}", value)), csv_field(meaning)),
                               Tone::Plain, Shown::CsvOnly});
  }
  document.emplace_back(Text{});
}

bool has_hardware(const Cluster& cluster, SettingGroup::Hardware hardware) {
  return hardware == SettingGroup::Hardware::Any || std::ranges::any_of(cluster, [&](const Machine& machine) {
           if (hardware == SettingGroup::Hardware::Drive) return !machine.drives.empty();
           return hardware == SettingGroup::Hardware::Gpu ? !machine.gpus.empty() : !machine.nics.empty();
         });
}

}  // namespace

std::string version_line() { return "xferbench " XFERBENCH_VERSION " (compatible with TransferBench v1.71)"; }

Document banner(const std::string& note) {
  return {Text{version_line() + (note.empty() ? "" : " [" + note + "]")}, Text{std::string(109, '=')}};
}

Document general_echo(const Settings& settings, const Cluster& cluster) {
  const SettingValues changed = changed_settings(settings);
  Settings copy = settings;
  SettingTable shown;
  for (const SettingGroup& group : general_setting_groups(copy)) {
    for (const Setting& setting : group.settings) {
      const bool is_changed =
          std::ranges::count(changed, setting.name, &SettingValues::value_type::first) > 0;
      if (is_changed || has_hardware(cluster, group.hardware)) shown.push_back(setting);
    }
  }
  std::ranges::sort(shown, {}, &Setting::name);
  Document document = {
      Text{fmt::format("{:<38}(Suppress by setting HIDE_ENV=1)", "[Common]"), Tone::Plain, Shown::TextOnly},
      Text{"EnvVar,Value,Description", Tone::Plain, Shown::CsvOnly}};
  add_echo_rows(document, shown);
  return document;
}

Document preset_echo(const std::string& title, const SettingTable& table) {
  if (table.empty()) return {};
  Document document = {Text{fmt::format("[{} Related]", title), Tone::Plain, Shown::TextOnly}};
  add_echo_rows(document, table);
  return document;
}

}  // namespace xferbench

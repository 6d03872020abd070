#include <fmt/format.h>

#include <charconv>
#include <map>
#include <string_view>

#include "assess/links/busy_gpus.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "presets/burnin/load_patterns.hpp"
#include "presets/health/link_preset.hpp"

namespace xferbench {
namespace {

double parse_duration(std::string_view text) {
  constexpr double kYearS = 365 * 24 * 3600;
  const std::map<std::string_view, double> units = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}};
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const auto unit = units.find(text.substr(end - text.data()));
  if (error != std::errc() || unit == units.end())
    throw InputError("give seconds, or a number with s, m or h, such as 90s, 10m or 1.5h");
  const double seconds = number * unit->second;
  if (seconds >= 1 && seconds <= kYearS) return seconds;
  throw InputError("a burn-in takes from a second to a year");
}

class Burnin final : public LinkPreset {
 public:
  SettingTable settings() override {
    SettingTable table = LinkPreset::settings();
    table.insert(table.begin(),
                 {.name = "XFERBENCH_DURATION",
                  .help = "Wall time of the whole run",
                  .accepted = "seconds, or a number with s, m or h",
                  .parse = [this](std::string_view text) { duration_s_ = parse_duration(text); },
                  .text = [this] { return fmt::format("{}s", duration_s_); }});
    return table;
  }

  void set_defaults(Settings& settings) const override {
    settings.run.warmups = 0;  // their data is not checked
  }

  Experiment build(const PresetInput& input) override {
    Experiment experiment = begin(input);
    insist_on_validation(input.settings, experiment);
    if (input.settings.given.contains("NUM_ITERATIONS"))
      experiment.warnings.emplace_back(
          "NUM_ITERATIONS is not applied, since --duration sets how long a burn-in takes");
    std::map<LinkClass, std::vector<SurveyLink>> links;
    LinkReasons unloaded;
    const bool any_busy = has_busy_gpu(input.cluster);
    for (const LinkClass type : kHealthClasses) {
      links[type] = usual_links_of(type);
      std::erase_if(links[type], [](const SurveyLink& link) { return link.loopback; });
      for (SurveyLink& link : links[type]) {
        // Its dips could be the job's doing, and the load would slow the job.
        if (any_busy && link.unusable.empty()) link.unusable = why_disturbed(link, input.cluster);
        if (!link.by_design && link.flaw.empty()) unloaded.emplace_back(&link, link.unusable);
      }
    }
    for (const std::string& note : links_by_reason(unloaded))
      experiment.intro.emplace_back(Text{"Not loaded: " + note});

    BurninPlan& plan = experiment.burnin.emplace(plan_load(links, input));
    plan.duration_s = duration_s_;
    plan.limits = limits_;
    for (size_t i = 0; i < plan.patterns.size(); ++i) {
      if (plan.patterns[i].links.empty()) continue;
      experiment.tests.push_back(
          {plan.patterns[i].label,
           test_of(plan, {.pattern = i, .links = plan.patterns[i].links}, input.cluster)});
    }
    if (experiment.tests.empty() && any_busy) throw InputError(busy_gpu_notes(input.cluster).front());
    experiment.intro.emplace_back(Text{
        fmt::format("Loading all parts at once for {}, and checking all data.", elapsed_text(duration_s_))});
    return experiment;
  }

 private:
  double duration_s_ = 300;
};

}  // namespace

PresetInfo burnin_preset() {
  return {.name = "burnin",
          .description = "Loads all parts for a time, to catch passing faults",
          .echo_title = "Burn-in",
          .needs = {.ranks = RankNeed::Any},
          .default_bytes = 0,
          .echo_general = false,
          .make = make_preset<Burnin>};
}

}  // namespace xferbench

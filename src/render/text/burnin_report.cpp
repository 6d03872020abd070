#include "render/text/burnin_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/units.hpp"

namespace xferbench {
namespace {

struct PartFigure {
  std::string part;
  double value = 0;
};

// The lowest percentage, or the highest of any other figure.
std::optional<PartFigure> worst_part(const Timeline& timeline, TimelineFigure figure,
                                     const std::string& kind = "") {
  const bool lowest = figure == TimelineFigure::Percent;
  std::optional<PartFigure> worst;
  for (const auto& [part, samples] : timeline.samples) {
    const std::optional<FigureRange> range = range_of(samples, figure);
    if (!range || (!kind.empty() && kind_title_of(part) != kind)) continue;
    const double value = lowest ? range->least : range->most;
    if (!worst || (lowest ? value < worst->value : value > worst->value)) worst = {part, value};
  }
  return worst;
}

Table kinds_table(const Timeline& timeline) {
  using enum TimelineFigure;
  std::map<std::string, std::vector<TimelineSample>> kinds;  // the extremes of each part
  for (const auto& [part, samples] : timeline.samples) {
    const std::optional<FigureRange> range = range_of(samples, Gbps);
    std::vector<TimelineSample>& extremes = kinds[kind_title_of(part)];
    if (!range) continue;
    extremes.emplace_back()[Gbps] = range->least;
    extremes.emplace_back()[Gbps] = range->most;
  }
  Table table = word_table({{"Parts", "Carried (GB/s)", "Lowest second", "Hottest", "Most power"}});
  for (const auto& [kind, extremes] : kinds) {
    const auto text_of = [&, &title = kind](TimelineFigure figure, const char* unit) {
      const std::optional<PartFigure> worst = worst_part(timeline, figure, title);
      return worst ? fmt::format("{:.0f}{} ({})", worst->value, unit, worst->part) : "";
    };
    const std::optional<FigureRange> carried = range_of(extremes, Gbps);
    add_words(table, {kind, carried ? fmt::format("{:.4g} to {:.4g}", carried->least, carried->most) : "",
                      text_of(Percent, "% of usual"), text_of(Celsius, " C"), text_of(Watts, " W")});
  }
  return table;
}

}  // namespace

std::string kind_title_of(const std::string& part) {
  static const std::map<PartKind, std::string> titles = {{PartKind::Gpu, "GPUs"},
                                                         {PartKind::GpuMemory, "GPU memory"},
                                                         {PartKind::HostLink, "Host links"},
                                                         {PartKind::FabricPort, "Fabric ports"},
                                                         {PartKind::DirectLink, "Links between GPUs"},
                                                         {PartKind::Nic, "NICs"},
                                                         {PartKind::NumaNode, "Host memory"}};
  const std::optional<Part> named = part_named(part);
  return named && titles.contains(named->kind) ? titles.at(named->kind) : "Other parts";
}

std::optional<FigureRange> range_of(const std::vector<TimelineSample>& samples, TimelineFigure figure) {
  std::optional<FigureRange> range;
  for (const TimelineSample& sample : samples) {
    const std::optional<double> value = sample[figure];
    if (value)
      range = {std::min(range ? range->least : *value, *value),
               std::max(range ? range->most : *value, *value)};
  }
  return range;
}

std::string burnin_status(const Timeline& timeline) {
  const auto first = std::ranges::find(timeline.events, true, &BurninEvent::fails);
  if (first != timeline.events.end()) {
    return fmt::format("{} fault(s); first {} {}",
                       std::ranges::count(timeline.events, true, &BurninEvent::fails), first->part,
                       first->what);
  }
  std::string status = "no faults";
  if (const auto lowest = worst_part(timeline, TimelineFigure::Percent))
    status += fmt::format("; lowest {} {:.0f}%", lowest->part, lowest->value);
  if (const auto hottest = worst_part(timeline, TimelineFigure::Celsius))
    status += fmt::format("; hottest {} {:.0f} C", hottest->part, hottest->value);
  return status;
}

Document burnin_report(const Timeline& timeline, bool broke_off, bool left_parts_out) {
  Document document = {Text{}};
  if (!timeline.samples.empty()) document.emplace_back(kinds_table(timeline));
  if (timeline.bytes > 0) {
    document.emplace_back(
        Text{fmt::format("{} were moved and checked. Moving took {:.0f}% of the time.",
                         approximate_size(static_cast<std::uint64_t>(std::min(timeline.bytes, 1e19))),
                         std::min(100.0, 100 * timeline.busy_s / timeline.elapsed_s))});
  }
  if (!timeline.events.empty()) append(document, {Text{}, Text{"Events:"}});
  for (const BurninEvent& event : timeline.events)
    document.emplace_back(Text{(event.fails ? " fault: " : " note:  ") + describe(event),
                               event.fails ? Tone::Bad : Tone::Warning});
  const bool fails = broke_off || std::ranges::any_of(timeline.events, &BurninEvent::fails);
  const std::string time = timeline.elapsed_s < timeline.duration_s
                               ? fmt::format("the {} that ran, of {}", elapsed_text(timeline.elapsed_s),
                                             elapsed_text(timeline.duration_s))
                               : elapsed_text(timeline.elapsed_s);
  const char* verdict = fails                ? "FAIL"
                        : left_parts_out     ? "INCOMPLETE"
                        : timeline.bytes > 0 ? "PASS"
                                             : "NOT JUDGED";
  append(document,
         {Text{}, Text{fmt::format("Burn-in: {} in {}", verdict, time), fails            ? Tone::Bad
                                                                        : left_parts_out ? Tone::Warning
                                                                                         : Tone::Good}});
  return document;
}

}  // namespace xferbench

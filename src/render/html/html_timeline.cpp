#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "base/units.hpp"
#include "render/html/html_page.hpp"
#include "render/text/burnin_report.hpp"

namespace xferbench {
namespace {

constexpr size_t kMostCurves = 8;  // of one chart, the worst first
constexpr std::array<const char*, kMostCurves> kCurveColours = {"#2f7ed8", "#1aa37a", "#9b6bdf", "#d98a1c",
                                                                "#18a8c4", "#c2569b", "#7d9a1e", "#7f8ba0"};

// The plot stretches with the page, while its labels are text beside it and keep their size.
constexpr std::string_view kTimelineStyle = R"(<style>
.time { overflow: visible }
.time .plot { position: relative; height: 130px; margin: 14px 14px 26px 40px; color: var(--soft); font-size: 11px }
figure.time svg { width: 100%; height: 100%; min-width: 0; overflow: visible }
.time svg * { vector-effect: non-scaling-stroke }
.time .plot b, .time .plot i { position: absolute; font: inherit; white-space: nowrap }
.time .plot b { right: 100%; padding-right: 6px; transform: translateY(-50%) }
.time .plot i { top: 100%; padding-top: 4px; transform: translateX(-50%) }
.time .plot i.event { top: auto; bottom: 100%; padding: 0; font-weight: 700 }
.time rect { fill: currentColor; fill-opacity: .14; stroke: currentColor; stroke-opacity: .6 }
</style>)";

struct TimeCurve {
  const std::string* part;
  const std::vector<TimelineSample>* samples;
  FigureRange range;
  bool at_fault = false;
};

struct TimeChart {
  TimelineFigure figure;
  const char* title;
  const char* unit;
};

constexpr std::array kTimeCharts = {TimeChart{TimelineFigure::Percent, "bandwidth, in % of the usual", "%"},
                                    TimeChart{TimelineFigure::Celsius, "temperature", " C"},
                                    TimeChart{TimelineFigure::Watts, "power", " W"},
                                    TimeChart{TimelineFigure::Mhz, "clock", " MHz"},
                                    TimeChart{TimelineFigure::PcieGeneration, "PCIe generation", ""},
                                    TimeChart{TimelineFigure::PcieWidth, "PCIe lanes", ""},
                                    TimeChart{TimelineFigure::PortGbps, "rate of the port", " GB/s"}};

// A round step that cuts `span` into at most `pieces`.
double round_step(double span, double pieces, std::span<const double> multiples, double base) {
  for (int power = 0;; ++power) {
    for (const double multiple : multiples) {
      const double step = multiple * std::pow(base, power);
      if (span <= step * pieces) return step;
    }
  }
}

bool is_about(const BurninEvent& event, const std::string& part) {
  return event.part == part || part.starts_with(event.part + '/') || event.part.starts_with(part + '/') ||
         std::ranges::count(event.alternatives, part) > 0;
}

class TimePlot {
 public:
  TimePlot(const Timeline& timeline, FigureRange range)
      : timeline_(timeline), seconds_(std::clamp(timeline.elapsed_s, 1.0, 1e9)) {
    step_ = round_step(std::min(range.most - range.least, 1e9), 4, std::array{1.0, 2.0, 5.0}, 10);
    least_ = std::floor(range.least / step_) * step_;
    steps_ = static_cast<int>(std::clamp(std::ceil((range.most - least_) / step_), 1.0, 6.0));
  }

  std::string draw(const std::vector<TimeCurve>& curves, TimelineFigure figure) {
    add_axes();
    for (size_t i = 0; i < timeline_.events.size(); ++i) {
      const auto concerns = [&](const TimeCurve& curve) {
        return is_about(timeline_.events[i], *curve.part);
      };
      if (shapes_.size() < 20'000 && std::ranges::any_of(curves, concerns)) add_event(i);
    }
    for (size_t i = curves.size(); i-- > 0;) {
      shapes_ += fmt::format(R"(<polyline stroke="{}" stroke-width="{}" points=")", kCurveColours.at(i),
                             curves[i].at_fault ? 2.5 : 1.5);
      for (const TimelineSample& sample :
           std::span(*curves[i].samples).first(std::min(curves[i].samples->size(), kMostTimelineSamples))) {
        if (sample[figure]) add_point(x_of(sample.seconds + 0.5), y_of(*sample[figure]));
      }
      shapes_ += "\"/>";
    }
    return fmt::format(
        R"(<div class="plot"><svg role="img" viewBox="0 0 100 100" preserveAspectRatio="none">{}</svg>{}</div>)",
        shapes_, labels_);
  }

 private:
  // A page has many points, and rounding them first is several times as fast as the format "{:.1f}".
  void add_point(double x, double y) {
    shapes_ += fmt::format(FMT_COMPILE("{},{} "), std::round(x * 10) / 10, std::round(y * 10) / 10);
  }

  [[nodiscard]] double x_of(double seconds) const { return std::min(100.0, 100 * seconds / seconds_); }
  [[nodiscard]] double y_of(double value) const {
    return std::clamp(100 - 100 * (value - least_) / (step_ * steps_), 0.0, 100.0);
  }

  void add_axes() {
    for (int i = 0; i <= steps_; ++i) {
      const double value = least_ + i * step_;
      shapes_ += fmt::format(R"(<line class="grid" x2="100" y1="{0:.1f}" y2="{0:.1f}"/>)", y_of(value));
      labels_ += fmt::format(R"(<b style="top:{:.1f}%">{:g}</b>)", y_of(value), value);
    }
    const double step_s = round_step(seconds_, 6, std::array{1.0, 2.0, 5.0, 10.0, 15.0, 30.0}, 60);
    for (int i = 0; i * step_s <= seconds_; ++i)
      labels_ += fmt::format(R"(<i style="left:{:.1f}%">{}</i>)", x_of(i * step_s), elapsed_text(i * step_s));
  }

  void add_event(size_t number) {
    const BurninEvent& event = timeline_.events[number];
    const char* tone = event.fails ? "bad" : "warn";
    const double left = x_of(event.from_s);
    const double width = std::max(0.2, x_of(event.to_s) - left);
    shapes_ +=
        fmt::format(R"(<rect class="{}" x="{:.1f}" width="{:.1f}" height="100"><title>{}</title></rect>)",
                    tone, left, width, escaped(describe(event), 300));
    labels_ += fmt::format(R"(<i class="event {}" style="left:{:.1f}%">{}</i>)", tone,
                           event.fails ? left : left + width, number + 1);
  }

  const Timeline& timeline_;
  double seconds_;
  double step_ = 1;
  double least_ = 0;
  int steps_ = 1;
  std::string shapes_;
  std::string labels_;
};

std::string curve_legend(const std::vector<TimeCurve>& curves, const TimeChart& chart, size_t left_out) {
  std::string legend;
  for (size_t i = 0; i < curves.size(); ++i) {
    const std::optional<FigureRange> carried = chart.figure == TimelineFigure::Percent
                                                   ? range_of(*curves[i].samples, TimelineFigure::Gbps)
                                                   : std::nullopt;
    const FigureRange range = carried.value_or(curves[i].range);
    legend += fmt::format(R"(<span><i style="background:{}"></i>{}: {:.4g} to {:.4g}{}</span>)",
                          kCurveColours.at(i), escaped(*curves[i].part, 100), range.least, range.most,
                          carried ? " GB/s" : chart.unit);
  }
  if (left_out > 0) legend += fmt::format("<span>and {} that fared no worse</span>", left_out);
  return R"(<p class="legend">)" + legend + "</p>";
}

// A clock or a link that never changed needs no chart.
std::string time_chart(const Timeline& timeline, const std::string& kind, std::vector<TimeCurve> curves,
                       const TimeChart& chart) {
  const bool more_is_worse = chart.figure == TimelineFigure::Celsius || chart.figure == TimelineFigure::Watts;
  const auto has_changed = [](const TimeCurve& curve) { return curve.range.least < curve.range.most; };
  if (chart.figure > TimelineFigure::Watts && std::ranges::none_of(curves, has_changed)) return "";
  std::ranges::sort(curves, {}, [&](const TimeCurve& curve) {
    return std::tuple(!curve.at_fault, more_is_worse ? -curve.range.most : curve.range.least, *curve.part);
  });
  const size_t left_out = curves.size() - std::min(curves.size(), kMostCurves);
  curves.resize(curves.size() - left_out);
  FigureRange range = chart.figure == TimelineFigure::Percent ? FigureRange{90, 100} : curves.front().range;
  for (const TimeCurve& curve : curves)
    range = {std::min(range.least, curve.range.least), std::max(range.most, curve.range.most)};
  return fmt::format("<figure class=\"time\"><figcaption>{}: {}</figcaption>{}{}</figure>\n", kind,
                     chart.title, TimePlot(timeline, range).draw(curves, chart.figure),
                     curve_legend(curves, chart, left_out));
}

std::string event_notices(const Timeline& timeline) {
  const BoundedList list = bounded_list(timeline.events.size(), 50'000, [&](size_t i) {
    const BurninEvent& event = timeline.events[i];
    return fmt::format(R"(<div class="notice {}"><b>{}.</b> {}{}</div>)", event.fails ? "bad" : "warn", i + 1,
                       escaped(describe(event)),
                       event.detail.empty() ? "" : "<pre>" + escaped(event.detail) + "</pre>");
  });
  return list.html + left_out_note(list.left_out, "event");
}

}  // namespace

std::string html_timeline(const Run& run) {
  if (!run.timeline) return "";
  const Timeline& timeline = *run.timeline;
  std::string html = fmt::format("{}<p>{} of {}: {}.</p>{}", kTimelineStyle, elapsed_text(timeline.elapsed_s),
                                 elapsed_text(timeline.duration_s), escaped(burnin_status(timeline)),
                                 event_notices(timeline));
  for (const TimeChart& chart : kTimeCharts) {
    std::map<std::string, std::vector<TimeCurve>> kinds;
    for (const auto& [part, samples] : timeline.samples) {
      const std::optional<FigureRange> range = range_of(samples, chart.figure);
      const auto blames = [&, &name = part](const BurninEvent& event) {
        return event.fails && is_about(event, name);
      };
      if (range)
        kinds[kind_title_of(part)].push_back(
            {&part, &samples, *range, std::ranges::any_of(timeline.events, blames)});
    }
    for (auto& [kind, curves] : kinds) html += time_chart(timeline, kind, std::move(curves), chart);
  }
  return html;
}

}  // namespace xferbench

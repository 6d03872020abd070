#include "results/timeline_json.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/json_writer.hpp"
#include "results/optional_fields.hpp"

namespace xferbench {
namespace {

std::string object_on_one_line(const auto& write_fields) {
  JsonWriter json(JsonWriter::Layout::OneLine);
  json.object([&] { write_fields(json); });
  return std::string(json.text());
}

std::string sample_line(const std::string& part, const TimelineSample& sample) {
  std::string line = fmt::format(R"({{"seconds":{},"part":{})", sample.seconds, json_text(part));
  for (size_t i = 0; i < sample.figures.size(); ++i) {
    if (sample.figures[i] && std::isfinite(*sample.figures[i]))
      line += fmt::format(R"(,"{}":{:.4g})", kTimelineFigureNames.at(i), *sample.figures[i]);
  }
  if (!sample.throttle_reasons.empty())
    line += R"(,"throttle_reasons":)" + json_text(sample.throttle_reasons);
  if (!sample.counter_rises.empty()) {
    line += R"(,"counter_rises":)" + object_on_one_line([&](JsonWriter& json) {
              for (const auto& [name, rise] : sample.counter_rises) json.field(name, rise);
            });
  }
  return line + "}";
}

double in_tenths(double seconds) { return std::round(seconds * 10) / 10; }

std::string event_line(const BurninEvent& event) {
  return object_on_one_line([&](JsonWriter& json) {
    json.field("kind", name_of(event.kind));
    json.field("fails", event.fails);
    json.field("from_seconds", in_tenths(event.from_s));
    json.field("to_seconds", in_tenths(event.to_s));
    json.field("part", event.part);
    json.field("direction", name_of(event.direction));
    json.field("alternatives", event.alternatives);
    json.field("what", event.what);
    json.field("meanwhile", event.meanwhile);
    json.field("detail", event.detail);
    json.field("cure", event.cure);
  });
}

BurninEvent read_event(const JsonInput& input) {
  return {
      .kind = enumerator_at(input, "kind", BurninEventKind::Throttling).value_or(BurninEventKind::Breakdown),
      .fails = switch_at(input, "fails", true),
      .from_s = input.at("from_seconds").number(),
      .to_s = input.at("to_seconds").number(),
      .part = text_at(input, "part"),
      .direction = enumerator_at(input, "direction", Direction::Both).value_or(Direction::Both),
      .alternatives = texts_of(items_at(input, "alternatives")),
      .what = text_at(input, "what"),
      .meanwhile = text_at(input, "meanwhile"),
      .detail = text_at(input, "detail"),
      .cure = text_at(input, "cure")};
}

TimelineSample read_sample(const JsonInput& input) {
  TimelineSample sample{.seconds = input.at("seconds").number()};
  for (size_t i = 0; i < sample.figures.size(); ++i)
    sample.figures[i] = number_at(input, kTimelineFigureNames.at(i));
  for (const JsonInput& reason : items_at(input, "throttle_reasons"))
    sample.throttle_reasons.insert(reason.text());
  if (const auto rises = input.find("counter_rises")) {
    for (const std::string& name : rises->keys()) sample.counter_rises[name] = rises->at(name).whole_number();
  }
  return sample;
}

}  // namespace

std::string timeline_members(const Timeline& timeline) {
  std::vector<std::pair<double, std::string>> timed;
  for (const auto& [part, samples] : timeline.samples) {
    for (const TimelineSample& sample : samples)
      timed.emplace_back(sample.seconds, sample_line(part, sample));
  }
  std::ranges::sort(timed);
  std::vector<std::string> samples;
  samples.reserve(timed.size());
  for (auto& [seconds, line] : timed) samples.push_back(std::move(line));
  std::vector<std::string> events;
  events.reserve(timeline.events.size());
  for (const BurninEvent& event : timeline.events) events.push_back(event_line(event));
  const std::string totals = object_on_one_line([&](JsonWriter& json) {
    json.field("duration_seconds", timeline.duration_s);
    json.field("elapsed_seconds", in_tenths(timeline.elapsed_s));
    json.field("busy_seconds", in_tenths(timeline.busy_s));
    json.field("bytes", timeline.bytes);
  });
  return fmt::format(" \"burnin\": {},\n \"events\": [\n{}\n ],\n \"timeline\": [\n{}\n ],\n", totals,
                     fmt::join(events, ",\n"), fmt::join(samples, ",\n"));
}

std::optional<Timeline> read_timeline(const JsonInput& document) {
  const std::optional<JsonInput> totals = document.find("burnin");
  if (!totals) return std::nullopt;
  Timeline timeline{.duration_s = totals->at("duration_seconds").number(),
                    .elapsed_s = totals->at("elapsed_seconds").number(),
                    .busy_s = totals->at("busy_seconds").number(),
                    .bytes = totals->at("bytes").number()};
  for (const JsonInput& event : items_at(document, "events")) timeline.events.push_back(read_event(event));
  for (const JsonInput& sample : items_at(document, "timeline"))
    timeline.samples[sample.at("part").text()].push_back(read_sample(sample));
  return timeline;
}

}  // namespace xferbench

#include "results/counters_json.hpp"

#include <optional>

#include "results/optional_fields.hpp"

namespace xferbench {

void write_counters(JsonWriter& json, std::span<const CounterChange> counters) {
  json.key("counters").objects(counters, [&](const CounterChange& counter) {
    json.field("part", name_of(counter.part));
    json.field("name", counter.name);
    json.field_if_any("place", counter.place);
    json.field("before", counter.before);
    json.field("after", counter.after);
    if (counter.rise > 0) json.field("rise", counter.rise);
    json.field("verdict", name_of(counter.verdict));
    json.field_if_any("evidence", counter.evidence);
    json.field_if_any("cure", counter.cure);
  });
}

std::vector<CounterChange> read_counters(const JsonInput& document) {
  std::vector<CounterChange> counters;
  for (const JsonInput& input : items_at(document, "counters")) {
    const std::optional<Part> part = part_named(input.at("part").text());
    if (!part) continue;
    const auto count_at = [&](const char* key) {
      const auto field = input.find(key);
      return field ? std::optional(field->whole_number()) : std::nullopt;
    };
    counters.push_back(
        {.part = *part,
         .name = input.at("name").text(),
         .place = text_at(input, "place"),
         .before = count_at("before"),
         .after = count_at("after"),
         .rise = count_at("rise").value_or(0),
         .verdict = enumerator_at(input, "verdict", CounterVerdict::Normal).value_or(CounterVerdict::Unknown),
         .evidence = text_at(input, "evidence"),
         .cure = text_at(input, "cure")});
  }
  return counters;
}

}  // namespace xferbench

#include "results/suspects_json.hpp"

#include <array>
#include <utility>

#include "results/optional_fields.hpp"

namespace xferbench {
namespace {

constexpr auto kSuspectTexts =
    std::to_array<std::pair<const char*, std::string Suspect::*>>({{"host", &Suspect::host},
                                                                   {"name", &Suspect::name},
                                                                   {"pci_address", &Suspect::pci_address},
                                                                   {"serial", &Suspect::serial},
                                                                   {"guid", &Suspect::guid},
                                                                   {"slot", &Suspect::slot},
                                                                   {"firmware", &Suspect::firmware},
                                                                   {"evidence", &Suspect::evidence},
                                                                   {"cure", &Suspect::cure}});

void write_suspect(JsonWriter& json, const Suspect& suspect) {
  json.field("part", suspect.part);
  json.field("direction", name_of(suspect.direction));
  json.field_if_any("alternatives", suspect.alternatives);
  json.field_if_any("ranks", suspect.ranks);
  for (const auto& [key, field] : kSuspectTexts) json.key(key).text_or_null(suspect.*field);
}

Suspect read_suspect(const JsonInput& input) {
  Suspect suspect{.part = input.at("part").text(),
                  .direction = enumerator_at(input, "direction", Direction::Both).value_or(Direction::Both),
                  .alternatives = texts_of(items_at(input, "alternatives"))};
  for (const JsonInput& rank : items_at(input, "ranks")) suspect.ranks.push_back(rank.integer());
  for (const auto& [key, field] : kSuspectTexts) suspect.*field = text_at(input, key);
  return suspect;
}

void write_checked_link(JsonWriter& json, const CheckedLink& link) {
  json.field("name", link.name);
  json.field("rank", link.rank);
  json.field_if_any("part", link.part);
  json.field_if_any("peer_rank", link.peer_rank);
  json.field_if_any("rail", link.rail);
  json.field_if_any("gbps", link.gbps);
  json.field_if_any("criterion_gbps", link.criterion_gbps);
  json.field("state", name_of(link.state));
  json.field_if_any("suspect", link.suspect);
}

CheckedLink read_checked_link(const JsonInput& input, size_t suspects) {
  CheckedLink link{
      .name = text_at(input, "name"),
      .rank = input.at("rank").integer(),
      .gbps = number_at(input, "gbps"),
      .criterion_gbps = number_at(input, "criterion_gbps"),
      .state = enumerator_at(input, "state", CheckState::Unjudged).value_or(CheckState::Unjudged)};
  link.part = text_at(input, "part");
  if (const auto rank = input.find("peer_rank")) link.peer_rank = rank->integer();
  if (const auto rail = input.find("rail")) link.rail = rail->integer();
  if (const auto suspect = input.find("suspect")) {
    link.suspect = suspect->whole_number();
    if (*link.suspect >= suspects) suspect->refuse("there is no such suspect");
  }
  return link;
}

}  // namespace

void write_suspects_and_checks(JsonWriter& json, const Assessment& run) {
  if (!run.checks.empty()) {
    json.key("checks").objects(run.checks, [&](const Check& check) {
      json.field("name", check.name);
      json.key("links").objects(check.links,
                                [&](const CheckedLink& link) { write_checked_link(json, link); });
    });
  }
  json.key("suspects").objects(run.suspects, [&](const Suspect& suspect) { write_suspect(json, suspect); });
}

void read_suspects_and_checks(const JsonInput& document, Assessment& run) {
  for (const JsonInput& suspect : items_at(document, "suspects"))
    run.suspects.push_back(read_suspect(suspect));
  for (const JsonInput& input : items_at(document, "checks")) {
    Check& check = run.checks.emplace_back(Check{.name = input.at("name").text()});
    for (const JsonInput& link : items_at(input, "links"))
      check.links.push_back(read_checked_link(link, run.suspects.size()));
  }
}

}  // namespace xferbench

#include "results/suspects_json.hpp"

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "results/optional_fields.hpp"

namespace xferbench {
namespace {

using nlohmann::ordered_json;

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

ordered_json suspect_json(const Suspect& suspect) {
  ordered_json json = {{"part", suspect.part}, {"direction", name_of(suspect.direction)}};
  if (!suspect.alternatives.empty()) json["alternatives"] = suspect.alternatives;
  if (!suspect.ranks.empty()) json["ranks"] = suspect.ranks;
  for (const auto& [key, field] : kSuspectTexts)
    json[key] = (suspect.*field).empty() ? ordered_json() : ordered_json(suspect.*field);
  return json;
}

Suspect read_suspect(const JsonInput& input) {
  Suspect suspect{.part = input.at("part").text(),
                  .direction = enumerator_at(input, "direction", Direction::Both).value_or(Direction::Both),
                  .alternatives = texts_of(items_at(input, "alternatives"))};
  for (const JsonInput& rank : items_at(input, "ranks")) suspect.ranks.push_back(rank.integer());
  for (const auto& [key, field] : kSuspectTexts) suspect.*field = text_at(input, key);
  return suspect;
}

ordered_json checked_link_json(const CheckedLink& link) {
  ordered_json json = {{"name", link.name}, {"rank", link.rank}};
  if (!link.part.empty()) json["part"] = link.part;
  if (link.peer_rank) json["peer_rank"] = *link.peer_rank;
  if (link.rail) json["rail"] = *link.rail;
  if (link.gbps) json["gbps"] = *link.gbps;
  if (link.criterion_gbps) json["criterion_gbps"] = *link.criterion_gbps;
  json["state"] = name_of(link.state);
  if (link.suspect) json["suspect"] = *link.suspect;
  return json;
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

void write_suspects_and_checks(ordered_json& document, const Assessment& run) {
  for (const Check& check : run.checks) {
    ordered_json links = ordered_json::array();
    for (const CheckedLink& link : check.links) links.push_back(checked_link_json(link));
    document["checks"].push_back({{"name", check.name}, {"links", std::move(links)}});
  }
  document["suspects"] = ordered_json::array();
  for (const Suspect& suspect : run.suspects) document["suspects"].push_back(suspect_json(suspect));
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

#include "tests/doubles/plant.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <regex>
#include <vector>

#include "base/error.hpp"
#include "topology/part.hpp"

namespace xferbench {
namespace {

[[noreturn]] void refuse_plant(const std::string& text, std::string_view why) {
  throw InputError(fmt::format("--plant {}: {}", text, why));
}

// Not a number, unless all of the text is one.
double number_in(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return text.empty() || *end != '\0' ? NAN : number;
}

void read_part(Plant& plant, const std::string& part) {
  static const std::regex rail(R"(rail(\d+|\*))");
  static const std::regex on_host(R"((?:R(\d{1,6}|\*)(?:/(?=.)|$))?)"
                                  R"((gpu(?:\d+|\*)(?:/memory|/hostlink|/fabric|/peer-reads|-gpu(?:\d+|\*))?)"
                                  R"(|nic(?:\d+|\*)(?:/gpudirect)?|(?:switch|drive)(?:\d+|\*))?)");
  static const std::regex uplink(R"(R(\d{1,6})-R(\d{1,6})/uplink)");
  std::smatch fields;
  if (std::regex_match(part, fields, uplink)) {
    plant.rank = std::stoi(fields[1]);
    plant.last_rank = std::stoi(fields[2]);
    plant.part = "uplink";
    if (plant.last_rank < plant.rank) refuse_plant(plant.text, "the lower rank comes first");
    return;
  }
  if (std::regex_match(part, fields, rail)) {
    plant.rank = Plant::kEveryRank;
    plant.part = "nic" + fields[1].str();
    return;
  }
  if (part.empty() || !std::regex_match(part, fields, on_host)) {
    refuse_plant(
        plant.text,
        "a part is written like gpu2, gpu2/memory, gpu2/hostlink, gpu2/fabric, gpu2/peer-reads, "
        "gpu2-gpu5, nic4, nic4/gpudirect, switch3 or drive1, after R1/ if it is not on rank 0; or like R1, "
        "rail4 or R0-R7/uplink");
  }
  if (fields[1].matched) plant.rank = fields[1] == "*" ? Plant::kEveryRank : std::stoi(fields[1]);
  plant.part = fields[2];
}

void read_effect(Plant& plant, const std::string& effect) {
  static const std::regex slow(R"(slow(-in|-out)?=(.*))");
  if (plant.last_rank && !effect.starts_with("slow")) refuse_plant(plant.text, "an uplink can only be slow");
  if (plant.part.starts_with("drive") && (effect == "corrupt" || effect == "errors"))
    refuse_plant(plant.text, "a drive can be slow or dead; --inject bit-flip damages its data");
  if (effect == "dead" || effect == "corrupt") {
    plant.effect = effect == "dead" ? PlantEffect::Dead : PlantEffect::Corrupt;
    return;
  }
  if (effect == "errors") {
    if (plant.part.ends_with("/peer-reads") || plant.part.ends_with("/gpudirect") ||
        plant.part.starts_with("switch"))
      refuse_plant(plant.text, "that part has no error counters");
    plant.effect = PlantEffect::Errors;
    return;
  }
  if (effect == "busy") {
    static const std::regex whole_gpu(R"(gpu(\d+|\*))");
    if (!std::regex_match(plant.part, whole_gpu)) refuse_plant(plant.text, "only a whole GPU can be busy");
    plant.effect = PlantEffect::Busy;
    return;
  }
  std::smatch fields;
  if (!std::regex_match(effect, fields, slow)) {
    refuse_plant(plant.text,
                 "the effect must be slow=F, slow-in=F, slow-out=F, dead, corrupt, errors or busy");
  }
  if (fields[1].matched) plant.side = fields[1] == "-in" ? PlantSide::In : PlantSide::Out;
  plant.factor = number_in(fields[2]);
  if (std::isnan(plant.factor) || plant.factor <= 0 || plant.factor > 1) {
    refuse_plant(plant.text, "F is the share of its rate that the part still gives: above 0, and at most 1");
  }
}

void read_period(Plant& plant, const std::string& period) {
  const size_t dash = period.find('-');
  plant.from_s = number_in(period.substr(0, dash));
  plant.to_s = dash == std::string::npos ? NAN : number_in(period.substr(dash + 1));
  if (!(plant.from_s < plant.to_s)) {
    refuse_plant(plant.text, "@FROM-TO takes seconds after the start, the smaller first, as in @2-3.5");
  }
}

std::vector<std::string> plantable_parts(const Machine& machine) {
  std::vector<std::string> parts{""};
  for (size_t gpu = 0; gpu < machine.gpus.size(); ++gpu) {
    const std::vector<GpuLink>& links = machine.gpus[gpu].links;
    for (const char* piece : {"", "/memory", "/hostlink"})
      parts.push_back(fmt::format("gpu{}{}", gpu, piece));
    if (std::ranges::any_of(links, is_fabric)) parts.push_back(fmt::format("gpu{}/fabric", gpu));
    if (links.size() > 1) parts.push_back(fmt::format("gpu{}/peer-reads", gpu));
    for (size_t peer = gpu + 1; peer < links.size(); ++peer) {
      if (is_direct_link(links[peer])) parts.push_back(fmt::format("gpu{}-gpu{}", gpu, peer));
    }
  }
  for (size_t nic = 0; nic < machine.nics.size(); ++nic) {
    parts.push_back(fmt::format("nic{}", nic));
    if (!machine.gpus.empty()) parts.push_back(fmt::format("nic{}/gpudirect", nic));
  }
  for (size_t number = 0; number < pcie_switches(machine).size(); ++number)
    parts.push_back(fmt::format("switch{}", number));
  if (!machine.nics.empty()) parts.emplace_back("uplink");
  for (size_t drive = 0; drive < machine.drives.size(); ++drive)
    parts.push_back(fmt::format("drive{}", drive));
  return parts;
}

}  // namespace

bool Plant::names(std::string_view part_name) const {
  for (const char wanted : part) {
    const size_t digits = std::min(part_name.find_first_not_of("0123456789"), part_name.size());
    if (wanted == '*' ? digits == 0 : !part_name.starts_with(wanted)) return false;
    part_name.remove_prefix(wanted == '*' ? digits : 1);
  }
  return part_name.empty();
}

Plant parse_plant(const std::string& text) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos) refuse_plant(text, "write PART:EFFECT, such as gpu2/memory:slow=0.5");
  const size_t at = text.find('@', colon);
  Plant plant{.text = text};
  read_part(plant, text.substr(0, colon));
  read_effect(plant, text.substr(0, at).substr(colon + 1));
  if (at != std::string::npos) read_period(plant, text.substr(at + 1));
  return plant;
}

void require_planted_part(const Plant& plant, const Cluster& machines, int ranks) {
  if (plant.last_rank.value_or(plant.rank) >= ranks)
    refuse_plant(plant.text, fmt::format("the last rank of this run is {}", ranks - 1));
  for (int rank = 0; rank < ranks; ++rank) {
    if (!plant.is_on_rank(rank)) continue;
    for (const std::string& part : plantable_parts(machines[rank % machines.size()])) {
      if (plant.names(part)) return;
    }
  }
  const bool is_link = plant.part.find("-gpu") != std::string::npos;
  refuse_plant(plant.text, fmt::format("the machine has no {}{}", plant.part,
                                       is_link ? ". That name is for a direct link, lower index first; the "
                                                 "ports to a switch are gpuN/fabric"
                                               : ""));
}

bool is_fabric(const GpuLink& link) { return link.type != LinkType::None && link.type != LinkType::Pcie; }

bool is_direct_link(const GpuLink& link) { return is_fabric(link) && !link.switched && link.hops <= 1; }

}  // namespace xferbench

#include "render/text/suspect_report.hpp"

#include <fmt/ranges.h>

#include <set>
#include <vector>

#include "assess/suspects/suspect_list.hpp"
#include "topology/path.hpp"

namespace xferbench {

std::string suspect_identity(const Suspect& suspect) {
  std::vector<std::string> facts;
  const auto add = [&](const char* label, const std::string& value) {
    if (!value.empty()) facts.push_back(label + value);
  };
  add("", suspect.name);
  add("", suspect.pci_address);
  add("", suspect.slot);
  if (suspect.serial != suspect.guid) add("serial ", suspect.serial);
  add("GUID ", suspect.guid);
  add("firmware ", suspect.firmware);
  std::string text = suspect.part;
  if (suspect.direction != Direction::Both) text += fmt::format(" ({})", name_of(suspect.direction));
  if (!suspect.host.empty()) text += " on " + suspect.host;
  return facts.empty() ? text : fmt::format("{} [{}]", text, fmt::join(facts, ", "));
}

std::string suspect_line(const Suspect& suspect) {
  return fmt::format("{}. Evidence: {}. Cure: {}.", suspect_identity(suspect), suspect.evidence,
                     suspect.cure);
}

std::string failure_place(const TestSpec& test, const Failure& failure, const Cluster& cluster) {
  const size_t entry = failure.entry.value_or(test.entries.size() == 1 ? 0 : test.entries.size());
  const Transfer* transfer =
      entry < test.entries.size() ? std::get_if<Transfer>(&test.entries[entry]) : nullptr;
  std::set<Part> devices;
  if (transfer != nullptr && failure.kind != FailureKind::LostRank) {
    for (const Crossing& crossing : path_of(transfer->route, cluster)) {
      const Part& part = crossing.channel.part;
      if (part.kind == PartKind::Host) continue;
      devices.insert({part.kind == PartKind::Nic || part.kind == PartKind::Drive ? part.kind : PartKind::Gpu,
                      part.rank, part.index});
    }
  }
  if (devices.empty() && failure.rank) devices.insert({PartKind::Host, *failure.rank});
  std::string lines;
  for (const Part& device : devices)
    lines += "\nIt involves " + suspect_identity(suspect_for(device, Direction::Both, "", cluster));
  return lines;
}

Document suspect_report(std::span<const Suspect> suspects) {
  if (suspects.empty()) return {};
  Document document = {Text{}, Text{"Suspects:"}};
  for (const Suspect& suspect : suspects)
    document.emplace_back(Text{" " + suspect_line(suspect), Tone::Bad, Shown::Always, 3});
  return document;
}

}  // namespace xferbench

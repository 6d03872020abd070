#include "render/text/identity_table.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "topology/part.hpp"

namespace xferbench {

Document identity_table(const Cluster& cluster) {
  constexpr std::array<std::pair<const char*, std::string Identity::*>, 9> kColumns = {{
      {"Model", &Identity::model},
      {"Serial", &Identity::serial},
      {"UUID", &Identity::uuid},
      {"Node GUID", &Identity::node_guid},
      {"Port GUID", &Identity::port_guid},
      {"Module", &Identity::module_id},
      {"Slot", &Identity::slot},
      {"Firmware", &Identity::firmware},
      {"Driver", &Identity::driver},
  }};
  std::map<PartKind, std::vector<std::pair<Part, const Identity*>>> by_kind;
  const auto add = [&](const Part& part, const Identity& identity) {
    if (identity != Identity()) by_kind[part.kind].emplace_back(part, &identity);
  };
  for (int rank = 0; rank < std::ssize(cluster); ++rank) {
    const Machine& machine = cluster[rank];
    add({PartKind::Host, rank}, machine.identity);
    for (int gpu = 0; gpu < std::ssize(machine.gpus); ++gpu)
      add({PartKind::Gpu, rank, gpu}, machine.gpus[gpu].identity);
    for (int nic = 0; nic < std::ssize(machine.nics); ++nic)
      add({PartKind::Nic, rank, nic}, machine.nics[nic].identity);
    for (int drive = 0; drive < std::ssize(machine.drives); ++drive)
      add({PartKind::Drive, rank, drive}, machine.drives[drive].identity);
  }
  Document document;
  for (const PartKind kind : {PartKind::Host, PartKind::Gpu, PartKind::Nic, PartKind::Drive}) {
    const auto& parts = by_kind[kind];
    if (parts.empty()) continue;
    std::vector<std::vector<std::string>> rows = {{"Part"}};
    for (const auto& [part, identity] : parts) rows.push_back({name_of(part)});
    for (const auto& column : kColumns) {
      const auto value = [&](const auto& part) { return part.second->*column.second; };
      if (std::ranges::all_of(parts, [&](const auto& part) { return value(part).empty(); })) continue;
      const bool is_kernel = kind == PartKind::Host && column.second == &Identity::driver;
      rows[0].emplace_back(is_kernel ? "Kernel" : column.first);
      for (size_t i = 0; i < parts.size(); ++i)
        rows[i + 1].push_back(value(parts[i]).empty() ? "-" : value(parts[i]));
    }
    append(document, {Text{}, word_table(rows)});
  }
  return document;
}

}  // namespace xferbench

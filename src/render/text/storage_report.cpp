#include "render/text/storage_report.hpp"

#include <fmt/format.h>

#include <set>
#include <vector>

#include "base/units.hpp"
#include "plan/storage_use.hpp"
#include "topology/pcie.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

std::vector<std::string> drive_row(const Memory& storage, const Cluster& cluster) {
  const Drive& drive = drive_of(storage, cluster);
  const PciHop link = narrowest_link(pcie_links(drive.place.path));
  const std::string size = drive.is_users()                    ? approximate_size(drive.bytes)
                           : drive.kind == StorageKind::Folder ? approximate_size(drive.free_bytes) + " free"
                                                               : "";
  std::vector<std::string> row = {to_text(storage, cluster.size() > 1),
                                  drive.path,
                                  drive.problem.empty() ? kind_of_entry(drive) : drive.problem,
                                  size,
                                  drive.name,
                                  pci_address_at(drive.place),
                                  drive.place.node_known ? std::to_string(drive.place.node) : "",
                                  pcie_gbps(link) > 0 ? pcie_name(link) : ""};
  for (std::string& word : row) {
    if (word.empty()) word = "-";
  }
  return row;
}

}  // namespace

std::string storage_mark(const StorageMethod& method) {
  return method.why_cached.empty() ? method.path : method.path + " cached";
}

Document storage_notes(std::span<const JudgedTest> tests) {
  constexpr size_t kMostNotes = 12;
  std::set<std::string> notes;
  for (const JudgedTest& test : tests) {
    for (const auto& [number, transfer] : entries_of<Transfer>(test.test)) {
      const StorageMethod* method = TestEntry{&test, number}.storage();
      if (method == nullptr || notes.size() >= kMostNotes) continue;
      if (!method->why_staged.empty()) notes.insert("Staged through host memory: " + method->why_staged);
      if (method->why_cached.empty()) continue;
      notes.insert(fmt::format("Cached: a cache may set the pace of {}, because {}",
                               to_text(storage_end(transfer.route), test.with_rank), method->why_cached));
    }
  }
  Document document;
  for (const std::string& note : notes) document.emplace_back(Text{note, Tone::Plain, Shown::TextOnly});
  return document;
}

Document drive_table(const Cluster& cluster) {
  std::vector<std::vector<std::string>> rows = {
      {"Storage", "Path", "Kind", "Size", "Disk", "PCIe Bus ID", "NUMA", "Link"}};
  for (int rank = 0; rank < std::ssize(cluster); ++rank) {
    for (int index = 0; index < std::ssize(cluster[rank].drives); ++index)
      rows.push_back(drive_row({MemoryKind::Storage, index, rank}, cluster));
  }
  if (rows.size() == 1) return {};
  return {Text{}, word_table(rows)};
}

}  // namespace xferbench
